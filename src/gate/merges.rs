//! The merges that lead from the base to a wave's batch, one for each change.

use super::change::Change;
use super::change_set::ChangeSet;
use super::wave_report::{ChangeStatus, WaveReport};
use crate::blame::Combination;
use crate::error::{Error, Result};
use crate::git::TreeId;

pub struct MergeStep {
    pub change: Change,
    /// The files once this change and those before it are merged.
    pub tree: TreeId,
}

impl ChangeSet<'_> {
    /// The merges of the landable changes in `report`, which is this set's own.
    pub fn merge_steps(&mut self, report: &WaveReport) -> Result<Vec<MergeStep>> {
        let mut steps = Vec::new();
        let mut merged = Combination::BASE;

        for (id, entry) in self.ids().zip(&report.changes) {
            if entry.status != ChangeStatus::Landable {
                continue;
            }

            merged = merged.with(id);
            let change = self.change(id).clone();
            let Some(commit) = self.composer.compose(&merged)?.clean() else {
                let cause = format!(
                    "`{}` does not merge with the changes before it",
                    change.name
                );
                return Err(Error::new(cause).hint("run `preflight cache clean`, then try again"));
            };

            steps.push(MergeStep {
                change,
                tree: commit.tree,
            });
        }
        Ok(steps)
    }
}
