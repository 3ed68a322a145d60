//! The report of a check. Other programs read its JSON, so fields are only ever added.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use crate::blame::finding::{Class, Finding, Verdict};
use crate::blame::run::Seen;
use crate::blame::tally::Tally;
use crate::git::CommitId;
use crate::lab::RunCounts;
use crate::render::annotations::Annotation;
use crate::render::wire_name;
use crate::runner::suite::Kept;

pub const SCHEMA_VERSION: u32 = 1;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Report {
    pub schema_version: u32,
    pub verdict: Verdict,
    pub blocked: bool,
    pub base: Named,
    pub candidate: Named,
    /// The paths of a merge conflict.
    #[serde(default)]
    pub conflicts: Vec<String>,
    #[serde(default)]
    pub siblings: Vec<Sibling>,
    /// Gravest first.
    #[serde(default)]
    pub failures: Vec<Failure>,
    #[serde(default)]
    pub silenced: Vec<String>,
    #[serde(default)]
    pub notes: Vec<String>,
    /// Counted in the run of the candidate alone, or of the batch that it passed in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tests: Option<Tally>,
    #[serde(default)]
    pub runs: RunCounts,
    /// The seeds that the tests ran with, by what they are for.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub seeds: BTreeMap<String, String>,
    /// Names the base and the siblings that the verdict is about. A status whose stamp is not the
    /// current one is out of date.
    #[serde(default)]
    pub stamp: String,
    /// The verdict comes from a refresh's batch, and the change was not run by itself.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub in_batch: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kept: Option<Kept>,
    /// Filled in only for [`TestList::Include`].
    #[serde(skip)]
    pub cases: Vec<ListedTest>,
    /// Set where the blocking failures were cut down to their hunks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub explanations: Option<Vec<Explanation>>,
    /// What an explanation starts from, gravest first.
    #[serde(skip)]
    pub blocking_findings: Vec<Finding>,
    /// The command that explains the gravest failure.
    #[serde(skip)]
    pub command_to_explain: Option<String>,
}

/// How every stamp of a verdict on this base starts.
pub fn stamp_of_base(commit: &str) -> String {
    format!("{}+", crate::git::short(commit))
}

impl Report {
    pub fn blocking_failures(&self) -> impl Iterator<Item = &Failure> {
        self.failures.iter().filter(|failure| failure.blocks)
    }

    /// The siblings that have a part in what blocks.
    pub fn partners(&self) -> Vec<&String> {
        let mut culprits: IndexSet<&String> = self
            .blocking_failures()
            .flat_map(|failure| &failure.culprits)
            .collect();
        culprits.shift_remove(&self.candidate.name);

        culprits.into_iter().collect()
    }

    /// What blocks comes first. A sibling's own failures are not marked on this change.
    pub fn annotations(&self) -> Vec<Annotation> {
        let mut annotations = Vec::new();

        for path in &self.conflicts {
            annotations.push(Annotation {
                blocks: true,
                file: Some(path.clone()),
                line: None,
                title: wire_name(&self.verdict),
                message: format!("{path} has a merge conflict"),
            });
        }

        for failure in &self.failures {
            if failure.class == Class::SiblingBug && !failure.blocks {
                continue;
            }
            annotations.push(Annotation {
                blocks: failure.blocks,
                file: failure.file.clone(),
                line: failure.line,
                title: format!("{}: {}", wire_name(&failure.class), failure.id),
                message: failure.summary(),
            });
        }

        annotations
    }
}

/// The base or a change, as a report names it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Named {
    pub name: String,
    pub commit: CommitId,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pull_request: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Sibling {
    #[serde(flatten)]
    pub change: Named,
    pub status: SiblingStatus,
    #[serde(default)]
    pub detail: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum SiblingStatus {
    Tested,
    Broken,
    ConflictsWithBase,
    ConflictsWithCandidate,
    AlreadyMerged,
    Skipped,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Failure {
    pub id: String,
    pub class: Class,
    pub culprits: Vec<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub message: String,
    /// The calls that led to the failure. Where the runner names none, it is the runner's own words.
    #[serde(default)]
    pub traceback: Option<String>,
    #[serde(default)]
    pub blocks: bool,
    #[serde(default)]
    pub evidence: Vec<Observation>,
    pub log: Option<String>,
    /// A command that shows the failure again.
    pub reproduce: Option<String>,
}

impl Failure {
    /// Whether the test did not get to run on any tree, with or without the change.
    pub fn ran_nowhere(&self) -> bool {
        let mut evidence = self.evidence.iter();
        evidence.all(|observation| observation.result == Seen::NotRun)
    }

    /// The class, the culprits and the message.
    pub fn summary(&self) -> String {
        let class = wire_name(&self.class);
        if self.culprits.is_empty() {
            return format!("{class}: {}", self.message);
        }

        format!("{class} ({}): {}", self.culprits.join(" + "), self.message)
    }
}

/// The hunks that cause some failures.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Explanation {
    pub ids: Vec<String>,
    pub culprits: Vec<String>,
    /// The search has shown that no hunk can go.
    pub minimal: bool,
    pub hunks: Vec<ExplainedHunk>,
    /// How many hunks the culprits have.
    #[serde(default)]
    pub hunks_in_all: usize,
    /// The traceback of the first test, with only these hunks.
    #[serde(default)]
    pub error: String,
    /// How many test runs the search took.
    #[serde(default)]
    pub runs: usize,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ExplainedHunk {
    pub change: String,
    pub file: String,
    /// In the change's own version of the file.
    pub line: usize,
    /// A hunk of a unified diff against the base, without context lines.
    pub patch: String,
}

/// What a test did on the base with these changes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Observation {
    pub changes: Vec<String>,
    pub result: Seen,
    /// What the test said, if it failed there in another way.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

/// Whether a report lists every test that ran. Only JUnit shows them, and they can be many.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TestList {
    Omit,
    Include,
}

/// A test that did not fail.
#[derive(Debug, Clone)]
pub struct ListedTest {
    pub id: String,
    pub millis: u32,
    pub why_skipped: Option<&'static str>,
}
