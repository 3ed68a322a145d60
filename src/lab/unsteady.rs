//! Remembers the tests that have both passed and failed on one tree.

use std::collections::BTreeMap;

use crate::blame::TestId;
use crate::cache::JsonCache;
use crate::cache::key::Key;
use crate::error::Result;
use crate::sys::DAY;

const MEMORY: i64 = 30 * DAY;

pub struct Unsteady {
    cache: JsonCache,
    /// Tests are known by their spelling, which stays the same when the policy's runners change.
    last_seen: BTreeMap<String, i64>,
}

impl Unsteady {
    pub fn load(cache: JsonCache, now: i64) -> Self {
        let mut last_seen: BTreeMap<String, i64> =
            cache.get(&Key::UnsteadyTests).unwrap_or_default();
        last_seen.retain(|_, seen| now - *seen < MEMORY);

        Self { cache, last_seen }
    }

    pub fn contains(&self, id: &TestId) -> bool {
        self.last_seen.contains_key(&id.to_string())
    }

    pub fn add(&mut self, ids: &[TestId], now: i64) -> Result<()> {
        if ids.is_empty() {
            return Ok(());
        }

        // Another process may have added some tests meanwhile.
        let on_disk = Self::load(self.cache.clone(), now);
        self.last_seen.extend(on_disk.last_seen);
        for id in ids {
            self.last_seen.insert(id.to_string(), now);
        }

        self.cache.put(&Key::UnsteadyTests, &self.last_seen)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::blame::RunnerId;

    #[test]
    fn a_test_is_remembered_for_thirty_days() {
        let folder = tempfile::tempdir().unwrap();
        let cache = JsonCache::at(folder.path());
        let id = TestId::parse(RunnerId::Suite(0), "a.py::t");

        Unsteady::load(cache.clone(), 0)
            .add(std::slice::from_ref(&id), 0)
            .unwrap();

        assert!(Unsteady::load(cache.clone(), 30 * DAY - 1).contains(&id));
        assert!(!Unsteady::load(cache, 30 * DAY).contains(&id));
    }
}
