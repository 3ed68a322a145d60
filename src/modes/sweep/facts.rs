//! What was observed of a stall, and the state that follows from it.
//! All times are in seconds since the epoch.

use serde::Serialize;

use super::state::{COOLS_AFTER, FORGOTTEN_AFTER, HOT_FOR, State};

pub enum Observation {
    /// Git cannot read it, for this reason.
    Unreadable(String),
    /// `charter_time` is when `CHARTER.md` was last modified.
    NoRepository {
        charter_time: Option<i64>,
    },
    NoCommit {
        charter_time: Option<i64>,
    },
    Repository(Box<Facts>),
}

impl Observation {
    pub fn state(&self, now: i64) -> State {
        match self {
            Self::Unreadable(_) => State::Unreadable,
            Self::NoRepository { .. } | Self::NoCommit { .. } => State::Seed,
            Self::Repository(facts) => facts.state(now),
        }
    }

    /// Whether it has, or may have, commits that exist nowhere else.
    pub fn may_hold_work(&self) -> bool {
        match self {
            Self::Unreadable(_) => true,
            Self::NoRepository { .. } | Self::NoCommit { .. } => false,
            Self::Repository(facts) => {
                facts.unpushed > 0 || facts.stashes > 0 || !facts.cannot_tell.is_empty()
            }
        }
    }

    pub fn into_facts(self) -> Option<Facts> {
        match self {
            Self::Repository(facts) => Some(*facts),
            _ => None,
        }
    }
}

/// The facts about a repository that has a commit. The fields are part of the JSON report.
#[derive(Debug, Clone, Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Facts {
    /// `None` for a detached `HEAD`, and for a bare repository.
    pub branch: Option<String>,
    pub dirty_files: usize,
    /// When a dirty file was last modified.
    pub last_edit: Option<i64>,
    /// The number of commits that no remote has.
    pub unpushed: usize,
    pub oldest_unpushed: Option<i64>,
    pub unpushed_branches: Vec<String>,
    /// The paths of the submodules that have some of the unpushed commits.
    pub unpushed_submodules: Vec<String>,
    /// Branches whose upstream was deleted on the remote.
    pub upstream_gone: Vec<String>,
    /// Branches that may or may not be on the remote.
    pub cannot_tell: Vec<String>,
    pub last_push: Option<i64>,
    pub last_commit: i64,
    pub stashes: usize,
    pub oldest_stash: Option<i64>,
    pub tag_only: Option<TagOnly>,
    #[serde(rename = "bare")]
    pub is_bare: bool,
    pub has_remote: bool,
    pub unfinished: Option<Operation>,
    /// The time of the checked-out branch's first commit that the default branch lacks.
    pub diverged: Option<i64>,
}

/// Commits that are on no branch, and that only tags keep.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct TagOnly {
    pub tags: Vec<String>,
    pub commits: usize,
    pub oldest: i64,
}

/// A git command that can be left half done.
#[derive(Debug, Clone, Copy, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Operation {
    Rebase,
    Merge,
    CherryPick,
    Revert,
}

impl Facts {
    fn state(&self, now: i64) -> State {
        if let Some(oldest) = self.oldest_unpushed {
            let age = now.saturating_sub(oldest);
            if age > FORGOTTEN_AFTER {
                return State::Ghost;
            }
            if age >= COOLS_AFTER {
                return State::Cooling;
            }
        }

        if let Some(edit) = self.last_edit
            && now.saturating_sub(edit) > COOLS_AFTER
        {
            return State::Cooling;
        }
        if self.dirty_files > 0 || self.unpushed > 0 {
            return State::Warm;
        }

        // From here on, everything is committed and pushed.
        if let Some(push) = self.last_push
            && now.saturating_sub(push) < HOT_FOR
        {
            return State::Hot;
        }
        if now.saturating_sub(self.last_commit) > FORGOTTEN_AFTER {
            return State::Crystallized;
        }
        State::Warm
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sys::DAY;

    #[test]
    fn each_threshold_from_both_sides() {
        let unpushed = Facts {
            unpushed: 1,
            oldest_unpushed: Some(0),
            ..Facts::default()
        };
        let dirty = Facts {
            dirty_files: 1,
            last_edit: Some(0),
            ..Facts::default()
        };
        let clean = Facts {
            last_push: Some(0),
            ..Facts::default()
        };

        for (facts, last_second_before, before, after) in [
            (&unpushed, 7 * DAY - 1, State::Warm, State::Cooling),
            (&unpushed, 30 * DAY, State::Cooling, State::Ghost),
            (&dirty, 7 * DAY, State::Warm, State::Cooling),
            (&clean, DAY - 1, State::Hot, State::Warm),
            (&clean, 30 * DAY, State::Warm, State::Crystallized),
        ] {
            assert_eq!(facts.state(last_second_before), before);
            assert_eq!(facts.state(last_second_before + 1), after);
        }
    }
}
