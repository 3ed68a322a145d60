//! Remembers the tests that have both passed and failed on one tree.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::blame::TestId;
use crate::blame::memory::Steadiness;
use crate::cache::JsonCache;
use crate::cache::key::Key;
use crate::error::Result;
use crate::sys::DAY;

const MEMORY: i64 = 30 * DAY;

/// When each test last did so. Tests are known by their spelling, which stays the same when the
/// policy's runners change.
#[derive(Default, Serialize, Deserialize)]
struct Sightings {
    with_changes: BTreeMap<String, i64>,
    on_base: BTreeMap<String, i64>,
}

impl Sightings {
    fn load(cache: &JsonCache, now: i64) -> Self {
        let mut sightings: Self = cache.get(&Key::UnsteadyTests).unwrap_or_default();
        sightings
            .with_changes
            .retain(|_, seen| now - *seen < MEMORY);
        sightings.on_base.retain(|_, seen| now - *seen < MEMORY);

        sightings
    }

    fn add(&mut self, ids: &[TestId], steadiness: Steadiness, now: i64) {
        let last_seen = match steadiness {
            Steadiness::Steady => return,
            Steadiness::Unsteady => &mut self.with_changes,
            Steadiness::UnsteadyOnBase => &mut self.on_base,
        };
        last_seen.extend(ids.iter().map(|id| (id.to_string(), now)));
    }
}

pub struct Unsteady {
    cache: JsonCache,
    known: Sightings,
}

impl Unsteady {
    /// Starts without what earlier invocations saw, and still adds to it.
    pub fn blank(cache: JsonCache) -> Self {
        let known = Sightings::default();
        Self { cache, known }
    }

    pub fn load(cache: JsonCache, now: i64) -> Self {
        let known = Sightings::load(&cache, now);
        Self { cache, known }
    }

    pub fn steadiness(&self, id: &TestId) -> Steadiness {
        let spelling = id.to_string();
        if self.known.on_base.contains_key(&spelling) {
            Steadiness::UnsteadyOnBase
        } else if self.known.with_changes.contains_key(&spelling) {
            Steadiness::Unsteady
        } else {
            Steadiness::Steady
        }
    }

    pub fn add(&mut self, ids: &[TestId], steadiness: Steadiness, now: i64) -> Result<()> {
        self.known.add(ids, steadiness, now);

        // Another process may have added some tests meanwhile.
        let mut on_disk = Sightings::load(&self.cache, now);
        on_disk.add(ids, steadiness, now);
        self.cache.put(&Key::UnsteadyTests, &on_disk)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::blame::RunnerId;

    #[test]
    fn each_sighting_is_remembered_for_thirty_days() {
        let folder = tempfile::tempdir().unwrap();
        let cache = JsonCache::at(folder.path());
        let ids = [TestId::parse(RunnerId::Suite(0), "a.py::t")];
        let on_day = |day| Unsteady::load(cache.clone(), day * DAY).steadiness(&ids[0]);

        let mut unsteady = Unsteady::blank(cache.clone());
        unsteady.add(&ids, Steadiness::UnsteadyOnBase, 0).unwrap();
        unsteady.add(&ids, Steadiness::Unsteady, 10 * DAY).unwrap();

        assert_eq!(on_day(29), Steadiness::UnsteadyOnBase);
        assert_eq!(on_day(30), Steadiness::Unsteady);
        assert_eq!(on_day(40), Steadiness::Steady);
    }
}
