//! The merge gate: gathers the base, the changes and the policy, has them judged, and reports.

pub mod base;
pub mod change;
pub mod change_set;
pub mod check;
pub mod notes;
pub mod options;
pub mod policy_source;
pub mod present;
pub mod pulls;
pub mod report;
pub mod siblings;
pub mod silenced;
#[cfg(test)]
mod snapshots;
pub mod unjudged;
mod verdict_cache;
pub mod wave;
pub mod wave_report;

use std::cell::{Cell, OnceCell};

use crate::cache::Cache;
use crate::error::Result;
use crate::git::Repo;
use crate::git::store::Store;
use crate::github::client::{Client, Retries};
use crate::github::site::{self, Site};
use options::Options;

/// What every step of the gate needs.
pub struct Gate {
    pub store: Store,
    pub cache: Cache,
    pub options: Options,
    github: OnceCell<Client>,
    lost_network: Cell<bool>,
    has_listed_all_pulls: Cell<bool>,
}

impl Gate {
    pub fn open(mut repo: Repo, options: Options) -> Result<Self> {
        site::authenticate_fetches(&mut repo)?;
        let cache = Cache::open(&repo.root, &repo.common_dir)?;
        Ok(Self {
            store: Store::open(repo, cache.store_folder())?,
            cache,
            options,
            github: OnceCell::new(),
            lost_network: Cell::new(false),
            has_listed_all_pulls: Cell::new(false),
        })
    }

    pub fn repo(&self) -> &Repo {
        &self.store.repo
    }

    pub fn is_offline(&self) -> bool {
        self.options.offline || self.lost_network.get()
    }

    pub fn site(&self) -> Result<Site> {
        Site::require(Some(self.repo()))
    }

    /// Started on first use, so that a local check never pays for it.
    pub fn github(&self) -> Result<&Client> {
        if let Some(client) = self.github.get() {
            return Ok(client);
        }
        let client = Client::new(
            self.site()?,
            if self.options.in_hook {
                Retries::BRIEF
            } else {
                Retries::FULL
            },
        )?;
        Ok(self.github.get_or_init(|| client))
    }
}
