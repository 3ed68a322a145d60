//! A candidate or a sibling.

use super::report::Named;
use crate::git::CommitId;

#[derive(Debug, Clone, Default)]
pub struct Change {
    pub name: String,
    pub commit: CommitId,
    /// Its branch, where that is known; a branch is never its own sibling.
    pub branch: Option<String>,
    pub pull: Option<u64>,
    pub title: Option<String>,
    pub is_fork: bool,
    pub standing: Standing,
    /// The arguments that make it the candidate of `preflight check`.
    pub as_candidate: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Standing {
    #[default]
    Open,
    /// Nobody's sibling, for this reason, but it may be judged itself.
    Ignored(String),
    /// Its code may not be run, for this reason. Its commit may not even have been fetched.
    Untrusted(String),
}

impl Change {
    pub fn local(name: &str, commit: CommitId, branch: Option<String>) -> Self {
        Self {
            name: name.to_owned(),
            commit,
            branch,
            as_candidate: vec![name.to_owned()],
            ..Self::default()
        }
    }

    pub fn reason_to_skip(&self) -> Option<&str> {
        match &self.standing {
            Standing::Open => None,
            Standing::Ignored(reason) | Standing::Untrusted(reason) => Some(reason),
        }
    }

    pub fn named(&self) -> Named {
        Named {
            name: self.name.clone(),
            commit: self.commit.clone(),
            pull_request: self.pull,
            title: self.title.clone(),
        }
    }

    pub fn may_run(&self) -> bool {
        !matches!(self.standing, Standing::Untrusted(_))
    }
}
