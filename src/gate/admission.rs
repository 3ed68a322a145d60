//! What merging says about each change of a wave, before any test runs.

use super::change_set::ChangeSet;
use super::wave_report::{ChangeStatus, Entry, WaveReport};
use super::{landed, placement};
use crate::blame::{ChangeId, Combination};
use crate::error::{Error, Result};
use crate::git::Commit;
use crate::git::store::Merge;
use crate::policy;

/// Where a change stands before any test runs.
pub(super) enum Admission {
    /// It is in the running for the batch.
    Member { edits_policy: bool },
    Refused {
        status: ChangeStatus,
        detail: String,
    },
}

impl Admission {
    fn refused(status: ChangeStatus, detail: impl Into<String>) -> Self {
        Self::Refused {
            status,
            detail: detail.into(),
        }
    }
}

impl ChangeSet<'_> {
    /// Lists every change in the report, and gives those that are in the running for the batch.
    pub(super) fn enter_changes(&mut self, report: &mut WaveReport) -> Result<Combination> {
        // Merging them all now takes one git process instead of one each.
        let open: Vec<ChangeId> = self.ids().filter(|id| self.is_open(*id)).collect();
        self.composer.solos(&open)?;

        let mut members = Vec::new();
        for id in self.ids() {
            let mut entry = self.blank_entry(id, ChangeStatus::Landable, "");

            match self.admit(id)? {
                Admission::Refused { status, detail } => entry.set_status(status, detail),
                Admission::Member { edits_policy } => {
                    members.push(id);
                    if edits_policy {
                        let name = &entry.change.name;
                        report.notes.push(format!(
                            "{name} edits `{}`. The base's version was used.",
                            policy::FILE
                        ));
                    }
                }
            }
            report.changes.push(entry);
        }

        Ok(members.into_iter().collect())
    }

    pub(super) fn blank_entry(&self, id: ChangeId, status: ChangeStatus, detail: &str) -> Entry {
        Entry {
            change: self.change(id).named(),
            status,
            verdict: None,
            is_untrusted: !self.change(id).may_run(),
            is_unfit: false,
            stamp: self.stamp(id),
            detail: detail.to_owned(),
            silenced: Vec::new(),
        }
    }

    fn admit(&mut self, id: ChangeId) -> Result<Admission> {
        if let Some(reason) = self.change(id).reason_to_skip() {
            return Ok(Admission::refused(ChangeStatus::Skipped, reason));
        }
        if self.landed.contains(&id) {
            return Ok(Admission::refused(
                ChangeStatus::AlreadyMerged,
                landed::DETAIL,
            ));
        }
        self.admit_as_candidate(id)
    }

    /// A change that is nobody's sibling may still be judged itself.
    pub(super) fn admit_as_candidate(&mut self, id: ChangeId) -> Result<Admission> {
        Ok(match self.composer.solo(id)? {
            Merge::Unrelated => {
                Admission::refused(ChangeStatus::Skipped, "shares no history with the base")
            }
            Merge::Conflict(paths) => Admission::refused(
                ChangeStatus::ConflictsWithBase,
                placement::describe_conflicts(&paths),
            ),
            Merge::Clean(solo) => self.admit_merged(id, &solo)?,
        })
    }

    fn admit_merged(&self, id: ChangeId, solo: &Commit) -> Result<Admission> {
        if solo.tree == self.base.commit.tree {
            return Ok(Admission::refused(
                ChangeStatus::AlreadyMerged,
                self.change(id).detail_when_merged(),
            ));
        }

        // A change that would leave an invalid policy on the base must not land.
        match self.policy_source.for_candidate(&self.gate.store, solo) {
            Ok(chosen) => Ok(Admission::Member {
                edits_policy: chosen.note.is_some(),
            }),
            Err(Error::Failed { cause, .. }) => Ok(Admission::refused(ChangeStatus::Broken, cause)),
            Err(interrupted) => Err(interrupted),
        }
    }
}
