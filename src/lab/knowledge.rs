//! What the lab can tell the blame without a run: facts from git, and what it remembers.

use std::time::Duration;

use super::Reuse;
use super::recent::Recent;
use super::red_heads::{self, RedHeads};
use super::scratch_lab::ScratchLab;
use super::test_edits::could_silence;
use crate::blame::memory::{Memory, RedChanges, Steadiness};
use crate::blame::{ChangeId, Changes, Combination, Lab, TestId};
use crate::error::Result;
use crate::sys;

/// On a shorter suite, trying some tests first saves too little.
const LONG_SUITE: Duration = Duration::from_secs(30);

impl Changes for ScratchLab<'_> {
    fn merges(&mut self, combination: &Combination) -> Result<bool> {
        // A base that cannot run is an error once it is needed. Taken for a conflict, it would
        // be a control on which nothing fails.
        if combination.is_base() {
            return Ok(true);
        }

        // Changes whose requirements exclude each other are kept apart, like those that conflict.
        let is_clean = self.composer.pack(combination)?.clean().is_some();
        Ok(is_clean && self.fit(combination)?.is_ok())
    }

    fn can_land_together(&mut self, combination: &Combination) -> Result<bool> {
        let is_clean = self.composer.compose(combination)?.clean().is_some();
        Ok(is_clean && self.merges(combination)?)
    }

    fn is_independent(&self, change: ChangeId) -> bool {
        self.composer.is_independent(change)
    }

    fn base_can_run(&mut self) -> Result<bool> {
        Ok(self.fit(&Combination::BASE)?.is_ok())
    }

    fn contains(&mut self, upper: ChangeId, lower: ChangeId) -> Result<bool> {
        self.composer.contains(upper, lower)
    }

    fn edits_tests(&mut self, change: ChangeId) -> Result<bool> {
        if self.is_missing_base(&Combination::BASE) {
            return Ok(false);
        }
        let Some(solo) = self.composer.solo(change)?.clean() else {
            return Ok(false);
        };

        let base = self.composer.base.clone();
        let store = self.suite.preparer.store;
        could_silence(store, &base, &solo, self.composer.edits(change)?)
    }

    fn files_deleted_by(&mut self, combination: &Combination) -> Result<Vec<String>> {
        let mut deleted = Vec::new();
        for change in combination.iter() {
            let edits = self.composer.edits(change)?.iter();
            deleted.extend(
                edits
                    .filter(|edit| edit.status == 'D')
                    .map(|edit| edit.path.clone()),
            );
        }

        Ok(deleted)
    }

    fn has_file(&mut self, combination: &Combination, path: &str) -> Result<bool> {
        let Some(commit) = self.composer.pack(combination)?.clean() else {
            return Ok(false);
        };

        let file = self.suite.preparer.store.file(&commit, path)?;
        Ok(file.is_some() && !self.is_missing_base(combination))
    }
}

impl Memory for ScratchLab<'_> {
    fn steadiness(&self, id: &TestId) -> Steadiness {
        self.unsteady.steadiness(id)
    }

    fn remember_unsteady(&mut self, ids: &[TestId], steadiness: Steadiness) -> Result<()> {
        self.unsteady.add(ids, steadiness, sys::now())
    }

    fn suite_time(&self) -> Option<Duration> {
        Recent::load(&self.suite.preparer.cache.facts()).suite_time
    }

    fn likeliest_to_fail(&mut self, change: ChangeId) -> Result<Vec<TestId>> {
        let recent = Recent::load(&self.suite.preparer.cache.facts());
        if self.reuse() == Reuse::OwnRunsOnly || recent.suite_time <= Some(LONG_SUITE) {
            return Ok(Vec::new());
        }

        let edits = self.composer.edits(change)?.iter();
        let mut likeliest: Vec<TestId> = edits
            .filter_map(|edit| recent.tests_in(&edit.path, edit.status == 'A'))
            .collect();
        likeliest.extend(recent.failing);
        likeliest.retain(|id| self.can_select(id));

        Ok(likeliest)
    }

    fn red_among(&self, changes: &Combination) -> Vec<RedChanges> {
        if self.reuse() == Reuse::OwnRunsOnly {
            return Vec::new();
        }

        let change_at = |head| {
            changes
                .iter()
                .find(|change| self.composer.tip(*change) == head)
        };
        self.red_heads
            .iter()
            .filter_map(|entry| {
                Some(RedChanges {
                    culprits: entry.heads.iter().map(change_at).collect::<Option<_>>()?,
                    failing: entry.failing.clone(),
                })
            })
            .collect()
    }

    fn remember_red(&mut self, red: &[RedChanges]) -> Result<()> {
        let mut entries = Vec::new();
        for changes in red {
            let heads = changes
                .culprits
                .iter()
                .map(|change| self.composer.tip(change).clone());
            entries.push(RedHeads::new(heads.collect(), &changes.failing));
        }

        red_heads::add(&self.suite.preparer.cache.facts(), &entries)
    }
}
