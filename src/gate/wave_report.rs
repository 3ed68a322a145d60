//! The report of `preflight wave`. Other programs read its JSON, so fields are only ever added.

use serde::{Deserialize, Serialize};

use super::report::{Failure, ListedTest, Named, Report};
use super::unjudged::Unjudged;
use crate::blame::finding::{Class, Verdict};
use crate::blame::tally::Tally;
use crate::git::TreeId;
use crate::lab::RunCounts;
use crate::runner::suite::Kept;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct WaveReport {
    pub schema_version: u32,
    pub base: Named,
    pub changes: Vec<Entry>,
    #[serde(default)]
    pub landable: Vec<String>,
    #[serde(default)]
    pub conflicts: Vec<[String; 2]>,
    /// The files of each pair in `conflicts`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conflicting_files: Vec<Vec<String>>,
    #[serde(default)]
    pub failures: Vec<Failure>,
    #[serde(default)]
    pub notes: Vec<String>,
    /// Counted in the run of the landable changes together.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tests: Option<Tally>,
    #[serde(default)]
    pub runs: RunCounts,
    #[serde(default, rename = "each")]
    pub is_each: bool,
    #[serde(
        default,
        rename = "refresh",
        skip_serializing_if = "std::ops::Not::not"
    )]
    pub is_refresh: bool,
    /// With `--each`, the report that `check` gives for each change.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<Report>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unjudged: Vec<Unjudged>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kept: Option<Kept>,
    /// The tree of the `landable` changes together, on which the full run passed.
    #[serde(skip)]
    pub proven_tree: Option<TreeId>,
    #[serde(skip)]
    pub cases: Vec<ListedTest>,
    #[serde(skip)]
    pub way_to_land: Option<WayToLand>,
}

/// How the batch of a wave gets onto the base.
#[derive(Debug, Clone)]
pub struct WayToLand {
    pub command: String,
    /// Some of the batch is uncommitted, and `land` takes only commits.
    pub needs_commits: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Entry {
    #[serde(flatten)]
    pub change: Named,
    pub status: ChangeStatus,
    pub verdict: Option<Verdict>,
    /// Its code may not be run.
    #[serde(
        default,
        rename = "untrusted",
        skip_serializing_if = "std::ops::Not::not"
    )]
    pub is_untrusted: bool,
    /// It is skipped, because it cannot be given the dependencies that it declares.
    #[serde(default, rename = "unfit", skip_serializing_if = "std::ops::Not::not")]
    pub is_unfit: bool,
    #[serde(default)]
    pub detail: String,
    /// The tests of the base that it stops from running.
    #[serde(default)]
    pub silenced: Vec<String>,
    /// As in the report of a check.
    #[serde(default)]
    pub stamp: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum ChangeStatus {
    Landable,
    Broken,
    Interacts,
    ConflictsWithSibling,
    ConflictsWithBase,
    AlreadyMerged,
    Skipped,
}

impl ChangeStatus {
    pub fn is_held_back(self) -> bool {
        !matches!(self, Self::Landable | Self::AlreadyMerged | Self::Skipped)
    }
}

impl Entry {
    pub fn set_status(&mut self, status: ChangeStatus, detail: String) {
        self.status = status;
        self.detail = detail;
    }
}

impl WaveReport {
    pub fn holds_any_back(&self) -> bool {
        self.changes
            .iter()
            .any(|entry| entry.status.is_held_back() || entry.is_unfit)
    }

    /// Under `--strict` a flaky test blocks every change, as it does in `check`.
    pub fn hold_back_for_flaky_tests(&mut self) {
        let mut flaky = None;
        for failure in &mut self.failures {
            if failure.class == Class::Flaky {
                failure.blocks = true;
                flaky.get_or_insert_with(|| failure.id.clone());
            }
        }

        if let Some(id) = flaky {
            self.hold_all_back(&format!("{id} is flaky"));
        }
    }

    /// For a failure that `--strict` blocks on, and that no one change is known to cause.
    pub fn hold_all_back(&mut self, reason: &str) {
        self.landable.clear();
        for entry in &mut self.changes {
            if entry.status == ChangeStatus::Landable {
                let detail = format!("{reason}, which `strict` blocks on");
                entry.set_status(ChangeStatus::Broken, detail);
            }
        }
    }

    /// Takes in the verdicts of another shard.
    pub fn absorb(&mut self, shard: Self) {
        if shard.base.commit != self.base.commit {
            self.notes.push(
                "The base moved between the shards; the batch is that of the first.".to_owned(),
            );
        }

        for entry in shard.changes {
            match self
                .changes
                .iter_mut()
                .find(|known| known.change.name == entry.change.name)
            {
                Some(known) => known.verdict = known.verdict.or(entry.verdict),
                None => self.changes.push(entry),
            }
        }

        self.checks.extend(shard.checks);
        self.unjudged.extend(shard.unjudged);
        self.runs.add(shard.runs);
    }
}
