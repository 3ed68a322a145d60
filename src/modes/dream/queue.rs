//! The review queue: how much waits, for how long, and how fast those files change.

use serde::Serialize;
use serde_json::Value;

use super::report::{Check, Issue};
use super::{Workspace, read_or_issue};
use crate::sys::DAY;
use crate::text::{count, time, yaml};

const FILE: &str = ".github/quality/review-queue.jsonl";
const URGENT_REASONS: [&str; 3] = ["manual-flag", "heir-feedback", "drift-detected"];
pub const HEALTHY_SIZE: usize = 5;
pub const HEALTHY_DAYS: i64 = 30;
const MOST_OPEN: usize = 10;
const LONGEST_URGENT_WAIT: i64 = 14 * DAY;
const LONGEST_WAIT: i64 = 60 * DAY;

struct Entry {
    file: String,
    added: i64,
    is_urgent: bool,
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Queue {
    pub open: usize,
    pub oldest_days: i64,
    pub backpressure: f64,
    pub needs_attention: bool,
    /// What is out of its band, and what to do about it.
    pub signals: Vec<String>,
}

/// `None` for an entry that is no longer open.
fn parse(line: &str) -> Result<Option<Entry>, String> {
    let value: Value = serde_json::from_str(line).map_err(|_| "is not JSON")?;
    let field = |key: &str| {
        value
            .as_object()
            .and_then(|fields| yaml::field(fields, key))
            .and_then(Value::as_str)
            .map(str::trim)
            .ok_or_else(|| format!("lacks `{key}`"))
    };
    let keyword = |key: &str| field(key).map(|word| word.to_lowercase().replace(['_', ' '], "-"));
    if !["pending", "in-review"].contains(&keyword("status")?.as_str()) {
        return Ok(None);
    }
    let is_urgent = URGENT_REASONS.contains(&keyword("reason")?.as_str())
        || keyword("priority")
            .is_ok_and(|priority| ["high", "critical"].contains(&priority.as_str()));
    let added =
        time::parse(field("addedAt")?).ok_or("has an `addedAt` that is not an ISO 8601 time")?;
    Ok(Some(Entry {
        file: field("file")?.trim_start_matches("./").to_owned(),
        added,
        is_urgent,
    }))
}

pub fn read(workspace: &Workspace, now: i64, issues: &mut Vec<Issue>) -> Option<Queue> {
    workspace.root.join(FILE).symlink_metadata().ok()?;
    let text = read_or_issue(&workspace.root, FILE)
        .map_err(|issue| issues.push(*issue))
        .ok()?
        .normalized();
    let mut open = Vec::new();
    for (at, line) in text
        .lines()
        .enumerate()
        .filter(|(_, line)| !line.trim().is_empty())
    {
        match parse(line) {
            Ok(entry) => open.extend(entry),
            Err(fault) => issues.push(Issue::new(
                Check::ReviewQueue,
                FILE,
                Some(at + 1),
                format!("line {} {fault}", at + 1),
            )),
        }
    }
    let since = format!("--since={}", time::iso(now - 90 * DAY));
    let log = |git: crate::git::Git| {
        git.args([
            "log",
            "-z",
            "--name-only",
            "--no-renames",
            "--no-show-signature",
            "--relative",
            "--format=",
            &since,
        ])
    };
    let mut commits = std::collections::HashMap::new();
    for path in (!open.is_empty())
        .then(|| workspace.ask_git(log))
        .flatten()
        .unwrap_or_default()
    {
        *commits
            .entry(path.trim_start_matches('\n').to_owned())
            .or_insert(0) += 1;
    }
    Some(assess(&open, now, |file| {
        commits.get(file).copied().unwrap_or(0)
    }))
}

fn assess(open: &[Entry], now: i64, commits_to: impl Fn(&str) -> u32) -> Queue {
    let older_than = |age: i64, only_urgent: bool| {
        open.iter()
            .filter(|entry| now - entry.added > age && (entry.is_urgent || !only_urgent))
            .count()
    };
    let (urgent, stale) = (
        older_than(LONGEST_URGENT_WAIT, true),
        older_than(LONGEST_WAIT, false),
    );
    let oldest_days = open
        .iter()
        .map(|entry| (now - entry.added) / DAY)
        .max()
        .unwrap_or(0)
        .max(0);
    let signals = [
        (open.len() > HEALTHY_SIZE).then(|| {
            format!(
                "{} are open: set time aside to review some before adding more.",
                count(open.len(), "review")
            )
        }),
        (urgent > 0).then(|| {
            format!(
                "{} of high priority waited over 14 days: do those first.",
                count(urgent, "review")
            )
        }),
        (stale > 0).then(|| {
            format!(
                "{} waited over 60 days: do them, or close those that no longer matter.",
                count(stale, "review")
            )
        }),
        (stale == 0 && oldest_days >= HEALTHY_DAYS)
            .then(|| format!("The oldest review has waited {oldest_days} days: take it next.")),
    ];
    let backpressure = open.iter().fold(0.0, |sum, entry| {
        sum + 1.0 + f64::from(1 + commits_to(&entry.file)).log2()
    });
    let needs_attention = open.len() > MOST_OPEN || urgent > 0 || stale > 0;
    Queue {
        open: open.len(),
        oldest_days,
        backpressure,
        needs_attention,
        signals: signals.into_iter().flatten().collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_threshold_from_both_sides() {
        let queue = |size: usize, is_urgent, now| {
            assess(
                &(0..size)
                    .map(|_| Entry {
                        file: String::new(),
                        added: 0,
                        is_urgent,
                    })
                    .collect::<Vec<_>>(),
                now,
                |_| 0,
            )
        };
        assert_eq!(
            [10, 11].map(|size| queue(size, false, 0).needs_attention),
            [false, true]
        );
        assert_eq!(
            [14 * DAY, 14 * DAY + 1].map(|now| queue(1, true, now).needs_attention),
            [false, true]
        );
        assert_eq!(
            [60 * DAY, 60 * DAY + 1].map(|now| queue(1, false, now).needs_attention),
            [false, true]
        );
        assert_eq!(
            [5, 6].map(|size| queue(size, false, 0).signals.len()),
            [0, 1]
        );
        assert_eq!(
            [30 * DAY - 1, 30 * DAY].map(|now| queue(1, false, now).signals.len()),
            [0, 1]
        );
    }
}
