//! One open change: a branch, a commit or a pull request. It can be the candidate or a sibling.

use std::path::PathBuf;

use super::report::Named;
use crate::git::CommitId;
use crate::github::pulls::Lower;

#[derive(Debug, Clone, Default)]
pub struct Change {
    /// What reports call it.
    pub name: String,
    pub commit: CommitId,
    /// Its branch, where that is known. It keeps a branch from being its own sibling.
    pub branch: Option<String>,
    /// The number of its pull request. A local candidate has one too if its branch has.
    pub pull: Option<u64>,
    pub title: Option<String>,
    pub is_fork: bool,
    pub is_draft: bool,
    /// The pull requests below it in its stack, which land with it.
    pub below: Vec<Lower>,
    /// It is another merge queue's entry, and so has no siblings.
    pub is_queue_entry: bool,
    pub eligibility: Eligibility,
    /// The arguments that make it the candidate of `preflight check`.
    pub as_candidate: Vec<String>,
    /// The folder in which it is checked out, where that is known.
    pub worktree: Option<PathBuf>,
    pub uncommitted: Uncommitted,
}

/// What became of the uncommitted work in a change's worktree.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Uncommitted {
    /// There is none, or nobody looked.
    #[default]
    Nothing,
    /// The change is only what was committed.
    LeftOut,
    /// The change's commit was made up to hold it, and is not in the user's repository.
    Included,
}

/// Whether a change may be tested together with others, and whether it may be tested at all.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Eligibility {
    /// It takes part like any other.
    #[default]
    Open,
    /// It is not used as a sibling, for this reason. It can still be a candidate.
    Ignored(String),
    /// Its code may not be run, for this reason. Its commit may not even have been fetched.
    Untrusted(String),
}

impl Change {
    /// A change that is named by a revision of the user's repository.
    pub fn local(name: &str, commit: CommitId, branch: Option<String>) -> Self {
        Self {
            name: name.to_owned(),
            commit,
            branch,
            as_candidate: vec![name.to_owned()],
            ..Self::default()
        }
    }

    /// Why it is not used as a sibling, if it is not.
    pub fn reason_to_skip(&self) -> Option<&str> {
        match &self.eligibility {
            Eligibility::Open => None,
            Eligibility::Ignored(reason) | Eligibility::Untrusted(reason) => Some(reason),
        }
    }

    /// The value of `--sibling` that names it. That flag takes `#12` for a pull request.
    pub fn as_sibling(&self) -> String {
        if self.pull.is_some() || !self.name.starts_with('#') {
            return self.name.clone();
        }

        match &self.branch {
            Some(branch) => format!("refs/heads/{branch}"),
            None => self.commit.to_string(),
        }
    }

    /// The detail in a report if merging it leaves the base as it is.
    pub fn detail_when_merged(&self) -> &'static str {
        match self.uncommitted {
            Uncommitted::LeftOut => "has only uncommitted work, which was not judged",
            Uncommitted::Nothing | Uncommitted::Included => "adds nothing to the base",
        }
    }

    /// How a report refers to it.
    pub fn named(&self) -> Named {
        Named {
            name: self.name.clone(),
            commit: self.commit.clone(),
            pull_request: self.pull,
            title: self.title.clone(),
        }
    }

    /// Whether its code may be run on this machine.
    pub fn may_run(&self) -> bool {
        !matches!(self.eligibility, Eligibility::Untrusted(_))
    }
}
