//! Pull requests, in structs that take only what is needed and tolerate the rest.

use crate::cache::key::Key;
use serde::{Deserialize, Serialize};

use super::client::{Client, encode};
use crate::cache::JsonCache;
use crate::error::{Error, Result};
use crate::git;
use crate::git::CommitId;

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
    pub fn repository(&self) -> Option<&str> {
        self.repo.as_ref()?.full_name.as_deref()
    }
}

impl Pull {
    /// `base` as a report names it, perhaps after its remote.
    pub fn targets(&self, base: &str) -> bool {
        base.strip_suffix(&self.base.branch)
            .is_some_and(|remote| ["", "origin/", "upstream/"].contains(&remote))
    }

    pub fn is_open_to(&self, base: &str) -> bool {
        self.targets(base) && self.state.as_deref() != Some("closed")
    }

    pub fn has_label(&self, wanted: &str) -> bool {
        self.labels.iter().flatten().any(|label| {
            label
                .name
                .as_deref()
                .is_some_and(|name| name.eq_ignore_ascii_case(wanted))
        })
    }

    /// Anything that is not known to be in the base's own repository. `fallback` names that, if the reply does not.
    pub fn is_from_fork(&self, fallback: &str) -> bool {
        !self.head.repository().is_some_and(|head| {
            head.eq_ignore_ascii_case(self.base.repository().unwrap_or(fallback))
        })
    }

    pub fn is_by_insider(&self) -> bool {
        matches!(
            self.author_association.as_deref(),
            Some("OWNER" | "MEMBER" | "COLLABORATOR")
        )
    }

    /// The id goes on git's command line.
    pub fn checked(self) -> Result<Self> {
        if git::is_object_id(&self.head.sha) {
            Ok(self)
        } else {
            Err(Error::new(format!(
                "the head of pull request #{} is not a commit id",
                self.number
            )))
        }
    }
}

pub fn get(client: &Client, number: u64) -> Result<Pull> {
    client.get::<Pull>(&format!("/pulls/{number}"))?.checked()
}

/// The open pull requests to `base`, or to any branch, in number order.
pub fn list(client: &Client, base: Option<&str>) -> Result<Vec<Pull>> {
    let filter = base
        .map(|base| format!("&base={}", encode(base)))
        .unwrap_or_default();
    let mut pulls: Vec<Pull> = client.get_all_pages(&format!(
        "/pulls?state=open&sort=created&direction=asc&per_page=100{filter}"
    ))?;
    pulls.sort_by_key(|pull| pull.number);
    pulls.dedup_by_key(|pull| pull.number);
    pulls
        .into_iter()
        .filter(|pull| base.is_none_or(|base| pull.base.branch == base))
        .map(Pull::checked)
        .collect()
}

/// The pull requests as they were last listed, for working without the network.
#[derive(Default, Serialize, Deserialize)]
pub struct LastSeen {
    /// The bases that were listed; `None` stands for all of them.
    bases: Vec<Option<String>>,
    pulls: Vec<Pull>,
}

impl LastSeen {
    pub fn load(notes: &JsonCache) -> Self {
        notes.get(&Key::LastSeenPulls).unwrap_or_default()
    }

    /// `None` if that base was never listed.
    pub fn to(&self, base: Option<&str>) -> Option<Vec<Pull>> {
        let was_listed = base.is_none()
            || self
                .bases
                .iter()
                .any(|listed| listed.is_none() || listed.as_deref() == base);
        was_listed.then(|| {
            self.pulls
                .iter()
                .filter(|pull| base.is_none_or(|base| pull.base.branch == base))
                .cloned()
                .collect()
        })
    }

    pub fn record(notes: &JsonCache, base: Option<&str>, pulls: &[Pull]) -> Result<()> {
        let mut seen = Self::load(notes);
        seen.bases.retain(|listed| listed.as_deref() != base);
        seen.bases.push(base.map(str::to_owned));
        seen.pulls.retain(|old| {
            base.is_some_and(|base| old.base.branch != base)
                && pulls.iter().all(|new| new.number != old.number)
        });
        seen.pulls.extend_from_slice(pulls);
        seen.pulls.sort_by_key(|pull| pull.number);
        notes.put(&Key::LastSeenPulls, &seen)
    }
}
