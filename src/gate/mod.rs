//! The merge gate: gathers the base, the changes and the policy, has them judged, and reports.

pub mod base;
pub mod change;
pub mod check;
mod governing;
mod notes;
pub mod options;
mod present;
pub mod report;
pub mod siblings;
pub mod trial;
mod verdict_cache;

use crate::cache::Cache;
use crate::error::Result;
use crate::git::Repo;
use crate::git::store::Store;
use options::Options;

/// What every step of the gate needs.
pub struct Gate {
    pub store: Store,
    pub cache: Cache,
    pub options: Options,
}

impl Gate {
    pub fn open(repo: Repo, options: Options) -> Result<Self> {
        let cache = Cache::open(&repo)?;
        Ok(Self { store: cache.store(repo)?, cache, options })
    }

    pub fn repo(&self) -> &Repo {
        &self.store.repo
    }
}
