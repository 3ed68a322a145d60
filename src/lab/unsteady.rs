//! Remembers the tests that gave both results on one tree.

use crate::cache::key::Key;
use std::collections::BTreeMap;

use crate::cache::JsonCache;
use crate::error::Result;
use crate::sys::DAY;

const MEMORY: i64 = 30 * DAY;

pub struct Unsteady {
    shelf: JsonCache,
    last_seen: BTreeMap<String, i64>,
}

impl Unsteady {
    pub fn load(shelf: JsonCache, now: i64) -> Self {
        let mut last_seen: BTreeMap<String, i64> =
            shelf.get(&Key::UnsteadyTests).unwrap_or_default();
        last_seen.retain(|_, seen| now - *seen < MEMORY);
        Self { shelf, last_seen }
    }

    pub fn contains(&self, id: &str) -> bool {
        self.last_seen.contains_key(id)
    }

    pub fn add(&mut self, ids: &[String], now: i64) -> Result<()> {
        if ids.is_empty() {
            return Ok(());
        }
        // Another process may have added some meanwhile.
        self.last_seen
            .extend(Self::load(self.shelf.clone(), now).last_seen);
        self.last_seen
            .extend(ids.iter().map(|id| (id.clone(), now)));
        self.shelf.put(&Key::UnsteadyTests, &self.last_seen)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_is_remembered_for_thirty_days() {
        let folder = tempfile::tempdir().unwrap();
        let shelf = JsonCache::at(folder.path());
        Unsteady::load(shelf.clone(), 0)
            .add(&["t".into()], 0)
            .unwrap();
        assert!(Unsteady::load(shelf.clone(), 30 * DAY - 1).contains("t"));
        assert!(!Unsteady::load(shelf, 30 * DAY).contains("t"));
    }
}
