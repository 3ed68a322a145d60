//! Remembers the last verdict on each branch or worktree, for `preflight status` to show for as
//! long as it holds.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Gate;
use super::change::Change;
use super::change_set::ChangeSet;
use crate::blame::ChangeId;
use crate::blame::finding::Verdict;
use crate::cache::JsonCache;
use crate::cache::key::Key;
use crate::error::Result;
use crate::git::TreeId;
use crate::git::store::Merge;
use crate::lab::compose::Composer;
use crate::text;

/// Stands for all that a verdict is about: the files of the base, of the candidate and of the
/// siblings. It is made of trees, so committing or rewording the same files does not change it.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Situation(String);

impl Situation {
    pub fn of(
        composer: &mut Composer<'_>,
        candidate: ChangeId,
        candidate_change: &Change,
        siblings: &[ChangeId],
    ) -> Result<Self> {
        let base = composer.base.tree.clone();

        // The siblings have no part in the verdict on a change that does not merge.
        let Some(solo) = composer.solo(candidate)?.clean() else {
            return Ok(Self(text::digest(&(base, &candidate_change.commit))));
        };

        let merged = composer.solos(siblings)?.into_iter();
        let tested: BTreeSet<TreeId> = merged
            .filter_map(Merge::clean)
            .map(|commit| commit.tree)
            .filter(|tree| *tree != base && *tree != solo.tree)
            .collect();

        Ok(Self(text::digest(&(base, solo.tree, tested))))
    }
}

#[derive(Serialize, Deserialize)]
pub struct LastVerdict {
    pub verdict: Verdict,
    pub situation: Situation,
}

impl LastVerdict {
    pub fn on(gate: &Gate, change: &Change) -> Option<Self> {
        JsonCache::at(folder(gate)).get(&key_of(change)?)
    }
}

/// Where the verdicts are stored.
pub fn folder(gate: &Gate) -> PathBuf {
    gate.cache.path("verdicts")
}

/// A change that is neither a branch nor a worktree has no row in `preflight status`.
fn key_of(change: &Change) -> Option<Key<'_>> {
    match (&change.branch, &change.worktree) {
        (Some(branch), _) => Some(Key::LastVerdictOnBranch { branch }),
        (None, Some(folder)) => Some(Key::LastVerdictInWorktree { folder }),
        (None, None) => None,
    }
}

impl ChangeSet<'_> {
    /// A check that reached no verdict withdraws the one before it.
    pub(super) fn remember_verdict(
        &mut self,
        candidate: ChangeId,
        verdict: Option<Verdict>,
    ) -> Result<()> {
        let change = self.change(candidate).clone();
        let Some(key) = key_of(&change) else {
            return Ok(());
        };

        let verdicts = JsonCache::at(folder(self.gate));
        let Some(verdict) = verdict else {
            return verdicts.remove(&key);
        };

        let mut siblings: Vec<ChangeId> = self.siblings_of(candidate).collect();
        siblings.retain(|sibling| self.is_open(*sibling));
        let situation = Situation::of(&mut self.composer, candidate, &change, &siblings)?;

        verdicts.put(&key, &LastVerdict { verdict, situation })
    }
}
