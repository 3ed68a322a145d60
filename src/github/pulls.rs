//! Pull requests, from GitHub or as they were last seen.
//!
//! octocrab's models reject a whole reply for one odd field. These take only what preflight needs.

use serde::{Deserialize, Serialize};

use super::client::Client;
use super::error::{ApiError, ApiResult};
use crate::cache::JsonCache;
use crate::cache::key::Key;
use crate::error::Result;
use crate::git::{self, CommitId};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Pull {
    pub number: u64,
    pub title: Option<String>,
    state: Option<String>,
    pub draft: Option<bool>,
    labels: Option<Vec<Label>>,
    author_association: Option<String>,
    pub updated_at: Option<String>,
    pub head: Side,
    pub base: Side,
    /// Null once the account is deleted.
    user: Option<User>,
    stack: Option<Stack>,
    /// Follows from the other open pull requests, and is filled in by `stacks`.
    #[serde(skip)]
    pub position: StackPosition,
    /// Set once GitHub has said so in a call of its own.
    #[serde(skip)]
    pub author_can_write: bool,
}

#[derive(Debug, Clone, Default)]
pub struct StackPosition {
    /// The branch that the whole stack lands on.
    pub trunk: Option<String>,
    /// The nearest comes first.
    pub below: Vec<Lower>,
}

/// A pull request that is below another one in a stack.
#[derive(Debug, Clone)]
pub struct Lower {
    pub number: u64,
    pub head: CommitId,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Stack {
    base: Side,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct User {
    login: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Label {
    name: Option<String>,
}

/// The head or the base of a pull request.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Side {
    #[serde(rename = "ref")]
    pub branch: String,
    #[serde(default)]
    pub sha: CommitId,
    /// Null once a fork is deleted.
    repo: Option<Repository>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Repository {
    full_name: Option<String>,
    default_branch: Option<String>,
}

impl Side {
    /// `owner/name`, if the repository still exists.
    pub fn repository(&self) -> Option<&str> {
        self.repo.as_ref()?.full_name.as_deref()
    }

    pub fn is_in(&self, repository: &str) -> bool {
        self.repository()
            .is_some_and(|name| name.eq_ignore_ascii_case(repository))
    }
}

impl Pull {
    /// The branch that it lands on. In a stack, that is not its own base.
    pub fn trunk(&self) -> &str {
        let known = self.position.trunk.as_deref().or(self.declared_trunk());
        known.unwrap_or(&self.base.branch)
    }

    /// The trunk, if GitHub itself knows the pull request to be in a stack.
    pub(super) fn declared_trunk(&self) -> Option<&str> {
        Some(&self.stack.as_ref()?.base.branch)
    }

    /// The default branch is never a part of a stack, even while a pull request is open from it.
    pub fn may_be_stacked(&self) -> bool {
        let repository = self.base.repo.as_ref();

        match repository.and_then(|repository| repository.default_branch.as_ref()) {
            Some(default_branch) => self.base.branch != *default_branch,
            None => !matches!(self.base.branch.as_str(), "main" | "master"),
        }
    }

    /// Whether its head is that branch of that repository.
    pub(super) fn has_head(&self, side: &Side) -> bool {
        self.head.branch == side.branch && self.head.repository() == side.repository()
    }

    /// `base` is named as in a report, so the name of a remote may come first.
    pub fn targets(&self, base: &str) -> bool {
        [self.trunk(), &self.base.branch].into_iter().any(|branch| {
            let remote = base.strip_suffix(branch);
            matches!(remote, Some("" | "origin/" | "upstream/"))
        })
    }

    pub fn is_closed(&self) -> bool {
        self.state.as_deref() == Some("closed")
    }

    pub fn author(&self) -> Option<&str> {
        self.user.as_ref()?.login.as_deref()
    }

    pub fn has_label(&self, wanted: &str) -> bool {
        let labels = self.labels.as_deref().unwrap_or_default();
        labels
            .iter()
            .filter_map(|label| label.name.as_deref())
            .any(|name| name.eq_ignore_ascii_case(wanted))
    }

    /// True unless the head is known to be in the base's repository. Where GitHub's reply does not
    /// name that repository, it is taken to be `own_repository`.
    pub fn is_from_fork(&self, own_repository: &str) -> bool {
        let base_repository = self.base.repository().unwrap_or(own_repository);
        !self.head.is_in(base_repository)
    }

    pub fn is_by_insider(&self) -> bool {
        let association = self.author_association.as_deref();
        self.author_can_write || matches!(association, Some("OWNER" | "MEMBER" | "COLLABORATOR"))
    }

    /// The head's id goes on git's command line, so it must be nothing but an id.
    pub(super) fn validate(&self) -> ApiResult<()> {
        if git::is_object_id(&self.head.sha) {
            return Ok(());
        }

        Err(ApiError::BadReply(format!(
            "the head of pull request #{} is not a commit id",
            self.number
        )))
    }
}

pub fn get(client: &Client, number: u64) -> ApiResult<Pull> {
    let pull: Pull = client.get(&format!("/pulls/{number}"))?;
    pull.validate()?;

    Ok(pull)
}

/// The open pull requests, in the order of their numbers. Those to every branch are listed, since
/// the upper part of a stack does not have the branch that it lands on as its base.
pub fn list(client: &Client) -> ApiResult<Vec<Pull>> {
    let path = "/pulls?state=open&sort=created&direction=asc&per_page=100";
    let mut pulls: Vec<Pull> = client.get_all_pages(path)?;

    // If the list changes between two pages, a pull request can be on both.
    pulls.sort_by_key(|pull| pull.number);
    pulls.dedup_by_key(|pull| pull.number);

    for pull in &pulls {
        pull.validate()?;
    }
    Ok(pulls)
}

/// The pull requests as they were last listed, for working without the network.
#[derive(Serialize, Deserialize)]
pub struct LastSeen {
    pub pulls: Vec<Pull>,
}

impl LastSeen {
    /// `None` if they were never listed.
    pub fn load(cache: &JsonCache) -> Option<Self> {
        cache.get(&Key::LastSeenPulls)
    }

    pub fn save(&self, cache: &JsonCache) -> Result<()> {
        cache.put(&Key::LastSeenPulls, self)
    }
}
