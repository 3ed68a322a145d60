//! The gate's report. Other programs read its JSON, so fields are only ever added.

use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};

use crate::blame::finding::{Class, Verdict};
use crate::blame::run::{Outcome, Seen};
use crate::blame::{Lab, Subset};
use crate::error::Result;
use crate::git::CommitId;
use crate::lab::suite::Kept;
use crate::lab::{Bench, RunCounts};
use crate::render::annotations::Annotation;
use crate::render::{Case, CaseResult, wire_name};

pub const SCHEMA_VERSION: u32 = 1;

/// Whether a report lists every test that ran. Only JUnit shows them, and they can be many.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TestList {
    Omit,
    Include,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Report {
    pub schema_version: u32,
    pub verdict: Verdict,
    pub blocked: bool,
    pub base: Named,
    pub candidate: Named,
    #[serde(default)]
    pub conflicts: Vec<String>,
    #[serde(default)]
    pub siblings: Vec<Sibling>,
    #[serde(default)]
    pub failures: Vec<Failure>,
    #[serde(default)]
    pub silenced: Vec<String>,
    #[serde(default)]
    pub notes: Vec<String>,
    #[serde(default)]
    pub runs: RunCounts,
    /// Names the base and the siblings that the verdict is about, so that a status can be told to be stale.
    #[serde(default)]
    pub stamp: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kept: Option<Kept>,
    /// Every test of the judged trees, when JUnit is wanted.
    #[serde(skip)]
    pub cases: Vec<TreeCase>,
}

/// How every stamp of a verdict on this base starts.
pub fn stamp_of_base(commit: &str) -> String {
    commit.chars().take(7).chain(['+']).collect()
}

impl Report {
    /// The siblings that have a part in what blocks.
    pub fn partners(&self) -> Vec<&String> {
        let blocking = self.failures.iter().filter(|failure| failure.blocks);
        let culprits: IndexSet<&String> = blocking
            .flat_map(|failure| &failure.culprits)
            .filter(|culprit| **culprit != self.candidate.name)
            .collect();
        culprits.into_iter().collect()
    }

    /// What blocks comes first. A sibling's own failures are not this change's to mark.
    pub fn annotations(&self) -> Vec<Annotation> {
        let conflict = |path: &String| Annotation {
            blocks: true,
            file: Some(path.clone()),
            line: None,
            title: wire_name(&self.verdict),
            message: format!("{path} has a merge conflict"),
        };
        let failure = |failure: &Failure| Annotation {
            blocks: failure.blocks,
            file: failure.file.clone(),
            line: failure.line,
            title: format!("{}: {}", wire_name(&failure.class), failure.id),
            message: failure.summary(),
        };
        let own = self
            .failures
            .iter()
            .filter(|failure| failure.blocks || failure.class != Class::SiblingBug);
        self.conflicts
            .iter()
            .map(conflict)
            .chain(own.map(failure))
            .collect()
    }
}

impl Failure {
    fn summary(&self) -> String {
        let culprits = if self.culprits.is_empty() {
            String::new()
        } else {
            format!(" ({})", self.culprits.join(" + "))
        };
        format!("{}{culprits}: {}", wire_name(&self.class), self.message)
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Named {
    pub name: String,
    pub commit: CommitId,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pull_request: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Sibling {
    #[serde(flatten)]
    pub change: Named,
    pub status: SiblingStatus,
    #[serde(default)]
    pub detail: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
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
pub struct Failure {
    pub id: String,
    pub class: Class,
    pub culprits: Vec<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub message: String,
    #[serde(default)]
    pub blocks: bool,
    #[serde(default)]
    pub evidence: Vec<Observation>,
    pub log: Option<String>,
    pub reproduce: Option<String>,
}

/// What a test did on the base with these changes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Observation {
    pub changes: Vec<String>,
    pub result: Seen,
}

#[derive(Debug, Clone)]
pub struct TreeCase {
    id: String,
    millis: u32,
    /// Why it has no result, if it has none.
    skipped: Option<&'static str>,
}

pub fn tree_cases(bench: &mut Bench<'_>, trees: &[Subset]) -> Result<Vec<TreeCase>> {
    let (mut cases, counts) = (IndexMap::new(), bench.counts);
    for tree in trees {
        for (id, result) in &bench.full(tree, 0)?.tests {
            let skipped = match result.outcome {
                Outcome::Passed => None,
                Outcome::Skipped => Some("skipped"),
                Outcome::ExpectedFailure => Some("expected to fail"),
                Outcome::NotRun => Some("not run"),
                Outcome::Failed(_) => continue,
            };
            cases.entry(id.clone()).or_insert((result.millis, skipped));
        }
    }
    bench.counts.cached = counts.cached;
    Ok(cases
        .into_iter()
        .map(|(id, (millis, skipped))| TreeCase {
            id,
            millis,
            skipped,
        })
        .collect())
}

fn case_of(id: &str, result: CaseResult) -> Case {
    let function = crate::blame::run::function_of(crate::blame::run::parent_of(id));
    let Some((owner, _)) = function.rsplit_once("::") else {
        return Case::new("preflight", id, result);
    };
    let file = id
        .split("::")
        .next()
        .filter(|file| file.ends_with(".py"))
        .map(str::to_owned);
    Case {
        file,
        ..Case::new(owner, &id[owner.len() + 2..], result)
    }
}

/// One case for each test: what blocks fails, and what is excused is skipped with the reason.
pub fn junit_cases(tests: &[TreeCase], failures: &[Failure]) -> Vec<Case> {
    let mut cases: IndexMap<&str, Case> = IndexMap::new();
    for test in tests {
        let result = test
            .skipped
            .map_or(CaseResult::Passed, |why| CaseResult::Skipped {
                kind: "skipped".into(),
                message: why.into(),
            });
        cases.insert(
            &test.id,
            Case {
                millis: test.millis,
                ..case_of(&test.id, result)
            },
        );
    }
    // The gravest come first in the report, and must win here.
    for failure in failures.iter().rev() {
        let (kind, message) = (wire_name(&failure.class), failure.summary());
        let result = match failure.class {
            _ if !failure.blocks => CaseResult::Skipped { kind, message },
            Class::PytestCollectionError => CaseResult::Error { kind, message },
            _ => CaseResult::Failure { kind, message },
        };
        cases.insert(
            &failure.id,
            Case {
                file: failure.file.clone(),
                ..case_of(&failure.id, result)
            },
        );
    }
    cases.into_values().collect()
}
