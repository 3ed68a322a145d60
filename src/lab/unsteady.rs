//! Remembers the tests that gave both results on one tree.

use std::collections::BTreeMap;

use crate::cache::Shelf;
use crate::error::Result;
use crate::sys::DAY;

const KEY: &str = "unsteady";
const MEMORY: i64 = 30 * DAY;

pub struct Unsteady {
    shelf: Shelf,
    last_seen: BTreeMap<String, i64>,
}

impl Unsteady {
    pub fn load(shelf: Shelf, now: i64) -> Self {
        let mut last_seen: BTreeMap<String, i64> = shelf.get(KEY).unwrap_or_default();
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
        self.shelf.put(KEY, &self.last_seen)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_is_remembered_for_thirty_days() {
        let folder = tempfile::tempdir().unwrap();
        let shelf = Shelf::at(folder.path());
        Unsteady::load(shelf.clone(), 0)
            .add(&["t".into()], 0)
            .unwrap();
        assert!(Unsteady::load(shelf.clone(), 30 * DAY - 1).contains("t"));
        assert!(!Unsteady::load(shelf, 30 * DAY).contains("t"));
    }
}
