//! Remembers which heads were red, alone or as a pair, and in which tests.

use serde::{Deserialize, Serialize};

use crate::blame::TestId;
use crate::cache::JsonCache;
use crate::cache::key::Key;
use crate::error::Result;
use crate::git::CommitId;

/// The oldest entries beyond this many are dropped.
const MOST_ENTRIES: usize = 300;
/// Enough to show that the heads are still red.
const MOST_TESTS: usize = 50;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct RedHeads {
    /// Sorted.
    pub heads: Vec<CommitId>,
    pub failing: Vec<TestId>,
}

impl RedHeads {
    pub fn new(mut heads: Vec<CommitId>, failing: &[TestId]) -> Self {
        heads.sort();
        let failing = failing.iter().take(MOST_TESTS).cloned().collect();

        Self { heads, failing }
    }
}

pub fn load(cache: &JsonCache) -> Vec<RedHeads> {
    cache.get(&Key::RedHeads).unwrap_or_default()
}

pub fn add(cache: &JsonCache, new: &[RedHeads]) -> Result<()> {
    if new.is_empty() {
        return Ok(());
    }

    let mut entries = load(cache);
    entries.retain(|old| new.iter().all(|entry| entry.heads != old.heads));
    entries.extend_from_slice(new);
    entries.drain(..entries.len().saturating_sub(MOST_ENTRIES));

    cache.put(&Key::RedHeads, &entries)
}
