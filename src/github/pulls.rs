//! Pull requests, from GitHub or as they were last seen.
//!
//! octocrab's models reject a whole reply for one odd field. These take only what preflight needs.

use serde::{Deserialize, Serialize};

use super::client::{Client, encode};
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
    pub author_association: Option<String>,
    pub updated_at: Option<String>,
    pub head: Side,
    pub base: Side,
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
    /// `base` is named as in a report, so the name of a remote may come first.
    pub fn targets(&self, base: &str) -> bool {
        let remote = base.strip_suffix(&self.base.branch);
        matches!(remote, Some("" | "origin/" | "upstream/"))
    }

    pub fn is_open_to(&self, base: &str) -> bool {
        self.targets(base) && self.state.as_deref() != Some("closed")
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
        matches!(
            self.author_association.as_deref(),
            Some("OWNER" | "MEMBER" | "COLLABORATOR")
        )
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

    /// Whether a listing for `base` holds this pull request. `None` stands for every base.
    fn is_listed_for(&self, base: Option<&str>) -> bool {
        base.is_none_or(|base| self.base.branch == base)
    }
}

pub fn get(client: &Client, number: u64) -> ApiResult<Pull> {
    let pull: Pull = client.get(&format!("/pulls/{number}"))?;
    pull.validate()?;

    Ok(pull)
}

/// The open pull requests to `base`, or to any branch, in the order of their numbers.
pub fn list(client: &Client, base: Option<&str>) -> ApiResult<Vec<Pull>> {
    let mut path = "/pulls?state=open&sort=created&direction=asc&per_page=100".to_owned();
    if let Some(base) = base {
        path.push_str("&base=");
        path.push_str(&encode(base));
    }
    let mut pulls: Vec<Pull> = client.get_all_pages(&path)?;

    // If the list changes between two pages, a pull request can be on both.
    pulls.sort_by_key(|pull| pull.number);
    pulls.dedup_by_key(|pull| pull.number);
    pulls.retain(|pull| pull.is_listed_for(base));

    for pull in &pulls {
        pull.validate()?;
    }
    Ok(pulls)
}

/// The pull requests as they were last listed, for working without the network.
#[derive(Default, Serialize, Deserialize)]
pub struct LastSeen {
    /// The bases that were listed. `None` stands for all of them.
    bases: Vec<Option<String>>,
    pulls: Vec<Pull>,
}

impl LastSeen {
    pub fn load(cache: &JsonCache) -> Self {
        cache.get(&Key::LastSeenPulls).unwrap_or_default()
    }

    /// The pull requests to `base`, or to any branch. `None` if that base was never listed.
    pub fn to(&self, base: Option<&str>) -> Option<Vec<Pull>> {
        if let Some(base) = base
            && !self.covers(base)
        {
            return None;
        }

        let mut pulls = self.pulls.clone();
        pulls.retain(|pull| pull.is_listed_for(base));
        Some(pulls)
    }

    /// Replaces what is known about `base` with a new listing.
    pub fn record(cache: &JsonCache, base: Option<&str>, listed: &[Pull]) -> Result<()> {
        let mut seen = Self::load(cache);

        seen.bases.retain(|known| known.as_deref() != base);
        seen.bases.push(base.map(str::to_owned));

        // A listed pull request may have been seen with another base before.
        seen.pulls.retain(|old| !old.is_listed_for(base));
        seen.pulls
            .retain(|old| listed.iter().all(|new| new.number != old.number));
        seen.pulls.extend_from_slice(listed);
        seen.pulls.sort_by_key(|pull| pull.number);

        cache.put(&Key::LastSeenPulls, &seen)
    }

    fn covers(&self, base: &str) -> bool {
        self.bases
            .iter()
            .any(|known| known.as_deref().is_none_or(|known| known == base))
    }
}
