//! The review queue: how much waits, for how long, and how fast those files change.

use std::collections::HashMap;

use serde::Serialize;
use serde_json::Value;

use super::git_query::ask_git;
use super::issue::{Check, Issue};
use super::reading;
use super::workspace::Workspace;
use crate::sys::DAY;
use crate::text::{count, time, yaml};

pub const QUEUE_FILE: &str = ".github/quality/review-queue.jsonl";

const OPEN_STATUSES: [&str; 2] = ["pending", "in-review"];
const URGENT_REASONS: [&str; 3] = ["manual-flag", "heir-feedback", "drift-detected"];
const URGENT_PRIORITIES: [&str; 2] = ["high", "critical"];

// Beyond these limits, the report gives advice.
pub const HEALTHY_SIZE: usize = 5;
pub const HEALTHY_DAYS: i64 = 30;

// Beyond these, the workspace needs attention.
const MAX_OPEN: usize = 10;
const MAX_URGENT_WAIT: i64 = 14 * DAY;
const MAX_WAIT: i64 = 60 * DAY;

/// How far back a file's commits count towards the backpressure.
const RECENT_HISTORY: i64 = 90 * DAY;

#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Queue {
    pub open: usize,
    pub oldest_days: i64,
    /// The number of open reviews, with more weight for files that change often.
    pub backpressure: f64,
    pub needs_attention: bool,
    /// A sentence of advice for each limit that was passed.
    pub signals: Vec<String>,
}

struct OpenReview {
    file: String,
    added_at: i64,
    is_urgent: bool,
}

/// Each message follows the number of the line.
#[derive(Debug, thiserror::Error)]
enum LineError {
    #[error("is not JSON")]
    NotJson,
    #[error("lacks `{0}`")]
    MissingField(&'static str),
    #[error("has an `addedAt` that is not an ISO 8601 time")]
    BadTime,
}

/// `None` if there is no queue that can be read. Any fault of the file is added to `issues`.
pub fn read(workspace: &Workspace, now: i64, issues: &mut Vec<Issue>) -> Option<Queue> {
    // A symlink that leads nowhere counts as a queue, and is reported below.
    if workspace.root.join(QUEUE_FILE).symlink_metadata().is_err() {
        return None;
    }

    let content = match reading::read_text(&workspace.root, QUEUE_FILE) {
        Ok(text) => text.normalized(),
        Err(unreadable) => {
            issues.push(*unreadable);
            return None;
        }
    };

    let mut reviews = Vec::new();
    for (index, line) in content.lines().enumerate() {
        if line.trim().is_empty() {
            continue;
        }

        match parse_line(line) {
            Ok(Some(review)) => reviews.push(review),
            Ok(None) => {}
            Err(error) => {
                let number = index + 1;
                let message = format!("line {number} {error}");
                issues.push(Issue::new(Check::ReviewQueue, QUEUE_FILE, message).at_line(number));
            }
        }
    }

    let commits_by_file = if reviews.is_empty() {
        HashMap::new()
    } else {
        count_recent_commits(workspace, now)
    };
    Some(assess(&reviews, now, &commits_by_file))
}

/// `None` for a review that is no longer open.
fn parse_line(line: &str) -> Result<Option<OpenReview>, LineError> {
    let entry: Value = serde_json::from_str(line).map_err(|_| LineError::NotJson)?;

    let status = keyword_field(&entry, "status")?;
    if !OPEN_STATUSES.contains(&status.as_str()) {
        return Ok(None);
    }

    let reason = keyword_field(&entry, "reason")?;
    let priority = keyword_field(&entry, "priority").unwrap_or_default();
    let is_urgent =
        URGENT_REASONS.contains(&reason.as_str()) || URGENT_PRIORITIES.contains(&priority.as_str());

    let added_at = time::parse(text_field(&entry, "addedAt")?).ok_or(LineError::BadTime)?;
    let file = text_field(&entry, "file")?.trim_start_matches("./");

    Ok(Some(OpenReview {
        file: file.to_owned(),
        added_at,
        is_urgent,
    }))
}

fn text_field<'a>(entry: &'a Value, key: &'static str) -> Result<&'a str, LineError> {
    if let Value::Object(fields) = entry
        && let Some(Value::String(text)) = yaml::field(fields, key)
    {
        return Ok(text.trim());
    }
    Err(LineError::MissingField(key))
}

/// `In Review` and `in_review` both give `in-review`.
fn keyword_field(entry: &Value, key: &'static str) -> Result<String, LineError> {
    let text = text_field(entry, key)?;
    Ok(text.to_lowercase().replace(['_', ' '], "-"))
}

fn count_recent_commits(workspace: &Workspace, now: i64) -> HashMap<String, u32> {
    let since = format!("--since={}", time::iso(now - RECENT_HISTORY));
    let log = workspace
        .git()
        .args(["log", "-z", "--name-only", "--no-renames"])
        .args(["--no-show-signature", "--relative", "--format=", &since]);

    let mut commits_by_file = HashMap::new();
    for file in ask_git(log) {
        *commits_by_file.entry(file).or_default() += 1;
    }
    commits_by_file
}

fn assess(reviews: &[OpenReview], now: i64, commits_by_file: &HashMap<String, u32>) -> Queue {
    let mut overdue_urgent = 0;
    let mut overdue = 0;
    let mut oldest_days = 0;
    let mut backpressure = 0.0;

    for review in reviews {
        let waited = now - review.added_at;
        if review.is_urgent && waited > MAX_URGENT_WAIT {
            overdue_urgent += 1;
        }
        if waited > MAX_WAIT {
            overdue += 1;
        }
        oldest_days = oldest_days.max(waited / DAY);

        let commits = commits_by_file.get(&review.file).copied().unwrap_or(0);
        backpressure += 1.0;
        backpressure += f64::from(1 + commits).log2();
    }

    let mut signals = Vec::new();
    if reviews.len() > HEALTHY_SIZE {
        let open = count(reviews.len(), "review");
        signals.push(format!(
            "{open} are open: set time aside to review some before adding more."
        ));
    }
    if overdue_urgent > 0 {
        let late = count(overdue_urgent, "review");
        signals.push(format!(
            "{late} of high priority waited over 14 days: do those first."
        ));
    }
    if overdue > 0 {
        let late = count(overdue, "review");
        signals.push(format!(
            "{late} waited over 60 days: do them, or close those that no longer matter."
        ));
    } else if oldest_days >= HEALTHY_DAYS {
        signals.push(format!(
            "The oldest review has waited {oldest_days} days: take it next."
        ));
    }

    Queue {
        open: reviews.len(),
        oldest_days,
        backpressure,
        needs_attention: reviews.len() > MAX_OPEN || overdue_urgent > 0 || overdue > 0,
        signals,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ORDINARY: OpenReview = OpenReview {
        file: String::new(),
        added_at: 0,
        is_urgent: false,
    };
    const URGENT: OpenReview = OpenReview {
        file: String::new(),
        added_at: 0,
        is_urgent: true,
    };

    fn after(waited: i64, reviews: &[OpenReview]) -> Queue {
        assess(reviews, waited, &HashMap::new())
    }

    #[test]
    fn each_limit_for_attention_from_both_sides() {
        assert!(!after(0, &[ORDINARY; 10]).needs_attention);
        assert!(after(0, &[ORDINARY; 11]).needs_attention);

        assert!(!after(14 * DAY, &[URGENT]).needs_attention);
        assert!(after(14 * DAY + 1, &[URGENT]).needs_attention);

        assert!(!after(60 * DAY, &[ORDINARY]).needs_attention);
        assert!(after(60 * DAY + 1, &[ORDINARY]).needs_attention);
    }

    #[test]
    fn each_limit_for_advice_from_both_sides() {
        assert_eq!(after(0, &[ORDINARY; 5]).signals.len(), 0);
        assert_eq!(after(0, &[ORDINARY; 6]).signals.len(), 1);

        assert_eq!(after(30 * DAY - 1, &[ORDINARY]).signals.len(), 0);
        assert_eq!(after(30 * DAY, &[ORDINARY]).signals.len(), 1);
    }
}
