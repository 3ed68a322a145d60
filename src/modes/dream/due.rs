//! `--if-due`: whether it is time for another dream.

use super::inventory::{Kind, kind_of};
use super::{Workspace, store};
use crate::cache::key::Key;
use crate::cache::{self, JsonCache};
use crate::sys::{DAY, files};
use crate::text::time;

const LONGEST_GAP: i64 = 7 * DAY;

fn reason(
    touched: &[Kind],
    commit: Option<&str>,
    last_dream: Option<i64>,
    now: i64,
) -> Option<&'static str> {
    let is_chosen = |id: &str| {
        id.get(..8)
            .and_then(|start| u32::from_str_radix(start, 16).ok())
            .is_some_and(|number| number % 5 == 0)
    };
    match () {
        () if touched
            .iter()
            .any(|kind| matches!(kind, Kind::Skill | Kind::Instruction)) =>
        {
            Some("the last commit touched a skill or an instruction")
        }
        () if touched.len() >= 3 => Some("the last commit touched three memory files or more"),
        () if last_dream.is_none_or(|time| now - time > LONGEST_GAP) => {
            Some("there was no dream in the last 7 days")
        }
        () if commit.is_some_and(is_chosen) => Some("one commit in five gets a dream"),
        () => None,
    }
}

impl Workspace {
    fn record_place(&self) -> Option<(JsonCache, Key<'_>)> {
        Some((
            cache::machine_facts().ok()?,
            Key::LastDream {
                workspace: &self.root,
            },
        ))
    }

    /// A cache that cannot be written only makes the next dream come sooner.
    pub fn record_dream(&self, now: i64) {
        let _ = self
            .record_place()
            .map(|(notes, key)| notes.put(&key, &now));
    }

    pub fn why_due(&self, now: i64) -> Option<&'static str> {
        let show = [
            "log",
            "-1",
            "-z",
            "--name-only",
            "--no-renames",
            "--no-show-signature",
            "--relative",
            "--diff-merges=first-parent",
            "--format=%H",
        ];
        let fields = self.ask_git(|git| git.args(show)).unwrap_or_default();
        let touched: Vec<Kind> = fields
            .iter()
            .skip(1)
            .filter_map(|path| kind_of(path.trim_start_matches('\n'), &self.policy.roots))
            .collect();
        let saved = || {
            let snapshot: serde_json::Value = serde_json::from_str(
                &files::read_text(&self.root.join(store::SNAPSHOT))
                    .ok()??
                    .raw,
            )
            .ok()?;
            time::parse(snapshot["timestamp"].as_str()?)
        };
        let recorded = self.record_place().and_then(|(notes, key)| notes.get(&key));
        reason(
            &touched,
            fields.first().map(String::as_str),
            recorded.max(saved()),
            now,
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_reason_from_both_sides() {
        let is_due = |touched: &[Kind], commit: &str, now| {
            reason(touched, Some(commit), Some(0), now).is_some()
        };
        assert_eq!(
            [7 * DAY, 7 * DAY + 1].map(|now| is_due(&[], "00000001", now)),
            [false, true]
        );
        assert_eq!(
            [2, 3].map(|number| is_due(&vec![Kind::Prompt; number], "00000001", 0)),
            [false, true]
        );
        assert!(is_due(&[Kind::Instruction], "00000001", 0));
        assert_eq!(
            (0..100)
                .filter(|id| is_due(&[], &format!("{id:08x}"), 0))
                .count(),
            20
        );
    }
}
