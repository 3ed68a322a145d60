//! `--if-due`: decides whether it is time for another dream.

use std::fmt;

use super::git_query::ask_git;
use super::layout::Kind;
use super::store;
use super::workspace::Workspace;
use crate::cache;
use crate::cache::key::Key;
use crate::error::Result;
use crate::git::CommitId;
use crate::sys::DAY;

const MAX_GAP: i64 = 7 * DAY;
const MANY_FILES: usize = 3;
/// One commit in this many gets a dream for no other reason.
const SAMPLE_RATE: u32 = 5;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reason {
    SkillOrInstructionChanged,
    ManyFilesChanged,
    NoRecentDream,
    CommitSampled,
}

impl fmt::Display for Reason {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::SkillOrInstructionChanged => "the last commit touched a skill or an instruction",
            Self::ManyFilesChanged => "the last commit touched three memory files or more",
            Self::NoRecentDream => "there was no dream in the last 7 days",
            Self::CommitSampled => "one commit in five gets a dream",
        })
    }
}

#[derive(Default)]
struct LastCommit {
    /// `None` if the workspace has no commits.
    id: Option<CommitId>,
    /// The kind of each memory file that it changed.
    changed: Vec<Kind>,
}

impl Workspace {
    /// `None` if no dream is due.
    pub fn why_due(&self, now: i64) -> Option<Reason> {
        decide(&self.last_commit(), self.time_of_last_dream(), now)
    }

    /// Notes the time in the cache, since a dry run leaves no snapshot. A failure only makes the
    /// next dream come sooner.
    pub fn record_dream(&self, now: i64) {
        if let Err(error) = self.write_dream_time(now) {
            log::debug!("the time of this dream is not recorded: {error}");
        }
    }

    fn write_dream_time(&self, now: i64) -> Result<()> {
        cache::machine_facts()?.put(&self.dream_time_key(), &now)
    }

    fn dream_time_key(&self) -> Key<'_> {
        Key::LastDream {
            workspace: &self.root,
        }
    }

    fn time_of_last_dream(&self) -> Option<i64> {
        let recorded = match cache::machine_facts() {
            Ok(facts) => facts.get(&self.dream_time_key()),
            Err(error) => {
                log::debug!("only the snapshot can tell the time of the last dream: {error}");
                None
            }
        };

        store::time_of_saved_snapshot(&self.root).max(recorded)
    }

    fn last_commit(&self) -> LastCommit {
        let log = self
            .git()
            .args(["log", "-1", "-z", "--name-only", "--no-renames"])
            .args(["--no-show-signature", "--relative"])
            .args(["--diff-merges=first-parent", "--format=%H"]);
        let fields = ask_git(log);
        let Some((id, paths)) = fields.split_first() else {
            return LastCommit::default();
        };

        let changed = paths
            .iter()
            .filter(|path| !self.ignores(path))
            .filter_map(|path| self.layout.role_of(path))
            .map(|role| role.kind)
            .collect();
        LastCommit {
            id: Some(CommitId::new(id)),
            changed,
        }
    }
}

fn decide(commit: &LastCommit, last_dream: Option<i64>, now: i64) -> Option<Reason> {
    if commit.changed.contains(&Kind::Skill) || commit.changed.contains(&Kind::Instruction) {
        return Some(Reason::SkillOrInstructionChanged);
    }
    if commit.changed.len() >= MANY_FILES {
        return Some(Reason::ManyFilesChanged);
    }
    if last_dream.is_none_or(|time| now - time > MAX_GAP) {
        return Some(Reason::NoRecentDream);
    }
    if commit.id.as_ref().is_some_and(is_sampled) {
        return Some(Reason::CommitSampled);
    }
    None
}

/// The id takes the place of a random number, so one commit always gets the same answer.
fn is_sampled(id: &CommitId) -> bool {
    let first_digits = id.as_str().get(..8).unwrap_or_default();
    u32::from_str_radix(first_digits, 16).is_ok_and(|number| number.is_multiple_of(SAMPLE_RATE))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reason(changed: &[Kind], id: u32, since_last_dream: i64) -> Option<Reason> {
        let commit = LastCommit {
            id: Some(CommitId::new(format!("{id:08x}"))),
            changed: changed.to_vec(),
        };
        decide(&commit, Some(0), since_last_dream)
    }

    #[test]
    fn each_reason_from_both_sides() {
        assert_eq!(reason(&[], 1, 7 * DAY), None);
        assert_eq!(reason(&[], 1, 7 * DAY + 1), Some(Reason::NoRecentDream));

        assert_eq!(reason(&[Kind::Prompt; 2], 1, 0), None);
        assert_eq!(
            reason(&[Kind::Prompt; 3], 1, 0),
            Some(Reason::ManyFilesChanged)
        );

        assert_eq!(
            reason(&[Kind::Instruction], 1, 0),
            Some(Reason::SkillOrInstructionChanged)
        );

        let sampled = (0..100).filter(|id| reason(&[], *id, 0).is_some());
        assert_eq!(sampled.count(), 20);
    }
}
