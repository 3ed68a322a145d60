//! What a test run showed. Full and targeted runs are different types, because only a full one can excuse.

use std::collections::BTreeSet;
use std::ops::Deref;
use std::sync::Arc;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::text;

/// The id of a bad exit that no test explains.
pub const SUITE: &str = "<suite>";
/// The id of a failure of the policy's `setup` command.
pub const SETUP: &str = "<setup>";
const SUBTEST: &str = "::subtest ";
/// Stands for all parameters of a test whose ids differ from run to run.
const ANY_PARAMETERS: &str = "[<any>]";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum FaultKind {
    Test,
    Collection,
    Timeout,
    /// A bad exit that no test explains.
    Unexplained,
    /// The same, from a discipline that has `allow_debt`.
    Tolerated,
    NothingRan,
}

impl FaultKind {
    /// Too coarse to be debt: an old cause would excuse every new one.
    pub fn is_coarse(self) -> bool {
        matches!(self, Self::Timeout | Self::Unexplained | Self::NothingRan)
    }

    /// A hang is not the failure that a plain assertion is, so an old assertion cannot excuse it.
    pub fn accounts_for(self, other: Self) -> bool {
        other != Self::Timeout || self == Self::Timeout
    }

    pub fn is_of_a_test(self) -> bool {
        matches!(self, Self::Test | Self::Timeout)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fault {
    pub kind: FaultKind,
    pub message: String,
    pub file: Option<String>,
    pub line: Option<u32>,
}

impl Fault {
    pub fn new(kind: FaultKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            file: None,
            line: None,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Outcome {
    Passed,
    Skipped,
    ExpectedFailure,
    NotRun,
    Failed(Box<Fault>),
}

/// What one run says about one test id.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Seen {
    Passed,
    Failed,
    Skipped,
    Absent,
    NotRun,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestResult {
    #[serde(rename = "o")]
    pub outcome: Outcome,
    #[serde(rename = "ms")]
    pub millis: u32,
    /// The pytest process that ran it, or `None` for a discipline. Only earlier tests of that process can pollute it.
    #[serde(rename = "p")]
    pub process: Option<u16>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Run {
    /// In the order in which they ended.
    pub tests: IndexMap<String, TestResult>,
    pub used_xdist: bool,
    /// What pytest said when it refused the user's own arguments.
    pub refusal: Option<String>,
    pub log: Option<String>,
    /// Made by this invocation.
    #[serde(skip)]
    pub is_fresh: bool,
}

impl Run {
    /// A failure wins over any other result of the same id.
    pub fn record(&mut self, id: impl Into<String>, mut result: TestResult) {
        let id = id.into();
        if let Outcome::Failed(fault) = &mut result.outcome {
            fault.message = text::without_colour(&fault.message);
        }
        if self.fault(&id).is_none() {
            self.tests.insert(id, result);
        }
    }

    pub fn record_fault(&mut self, id: impl Into<String>, fault: Fault, process: Option<u16>) {
        self.record(
            id,
            TestResult {
                outcome: Outcome::Failed(Box::new(fault)),
                millis: 0,
                process,
            },
        );
    }

    /// The result that stands for an id: its own, or a failing or last one of its family.
    pub fn find(&self, id: &str) -> Option<(usize, &TestResult)> {
        if !id.ends_with(ANY_PARAMETERS) {
            return self.tests.get_full(id).map(|(at, _, result)| (at, result));
        }
        self.members(id)
            .map(|(at, _, result)| (at, result))
            .max_by_key(|(_, result)| result.has_failed())
    }

    /// The results of all parameters of a test, or of all its subtests.
    pub fn members<'a>(
        &'a self,
        family: &str,
    ) -> impl Iterator<Item = (usize, &'a String, &'a TestResult)> {
        let all = self
            .tests
            .iter()
            .enumerate()
            .map(|(at, (id, result))| (at, id, result));
        all.filter(move |(_, id, _)| function_of(id) == function_of(family))
    }

    pub fn fault(&self, id: &str) -> Option<&Fault> {
        match &self.find(id)?.1.outcome {
            Outcome::Failed(fault) => Some(fault),
            _ => None,
        }
    }

    pub fn failures(&self) -> impl Iterator<Item = (&String, &Fault)> {
        self.tests
            .iter()
            .filter_map(|(id, result)| match &result.outcome {
                Outcome::Failed(fault) => Some((id, &**fault)),
                _ => None,
            })
    }

    pub fn seen(&self, id: &str) -> Seen {
        match self.find(id).map(|(_, result)| &result.outcome) {
            Some(Outcome::Passed) => Seen::Passed,
            Some(Outcome::Failed(_)) => Seen::Failed,
            Some(Outcome::Skipped | Outcome::ExpectedFailure) => Seen::Skipped,
            Some(Outcome::NotRun) => Seen::NotRun,
            // Only failing subtests are recorded; the others share their test's fate, unless it stopped early.
            None if parent_of(id) != id => Some(self.seen(parent_of(id)))
                .filter(|seen| *seen != Seen::Failed)
                .unwrap_or(Seen::NotRun),
            None if self.could_not_collect(id) => Seen::NotRun,
            None => Seen::Absent,
        }
    }

    fn could_not_collect(&self, id: &str) -> bool {
        let file = id.split("::").next().unwrap_or(id);
        let folders = file.match_indices('/').map(|(at, _)| &file[..at]);
        let blockers =
            folders.flat_map(|folder| [folder.to_owned(), format!("{folder}/conftest.py")]);
        blockers
            .chain([file, "conftest.py", SUITE, SETUP].map(str::to_owned))
            .any(|blocker| self.fault(&blocker).is_some())
    }

    /// Whether the test ran and counted: it was not skipped, expected to fail, or left out.
    pub fn exercised(&self, id: &str) -> bool {
        self.find(id)
            .is_some_and(|(_, result)| result.is_exercised())
    }

    pub fn exercised_ids(&self) -> impl Iterator<Item = &String> {
        self.tests
            .iter()
            .filter(|(id, result)| {
                result.is_exercised() && parent_of(id) == *id && !needs_whole_suite(id)
            })
            .map(|(id, _)| id)
    }

    /// The results of pytest if it ran, else those of the disciplines.
    fn principal(&self) -> impl Iterator<Item = (&String, &TestResult)> {
        let has_pytest = self.tests.values().any(|result| result.process.is_some());
        self.tests
            .iter()
            .filter(move |(_, result)| result.process.is_some() == has_pytest)
    }

    /// The suite could start, yet it has no test to run. A time-out or a failed setup proves no such thing.
    pub fn ran_no_test(&self) -> bool {
        let ran = |result: &TestResult| match &result.outcome {
            Outcome::Passed | Outcome::ExpectedFailure => true,
            Outcome::Failed(fault) => {
                !matches!(fault.kind, FaultKind::Collection | FaultKind::NothingRan)
            }
            Outcome::Skipped | Outcome::NotRun => false,
        };
        !self.principal().any(|(_, result)| ran(result))
    }

    pub fn nothing_passed(&self) -> bool {
        let is_tolerable = |result: &TestResult| match &result.outcome {
            Outcome::Failed(fault) => fault.kind == FaultKind::Tolerated,
            outcome => *outcome == Outcome::Passed,
        };
        !self.principal().any(|(_, result)| is_tolerable(result))
    }

    /// A discipline that failed a case, and whose report lacks everything that came after its last case in `whole`.
    pub fn discipline_cut_short<'a>(&'a self, whole: &Self) -> Option<&'a str> {
        let failing = self
            .tests
            .iter()
            .filter(|(_, result)| result.process.is_none() && result.has_failed());
        let names: BTreeSet<&str> = failing
            .filter_map(|(id, _)| Some(id.split_once("::")?.0))
            .collect();
        names.into_iter().find(|name| {
            let is_own =
                |id: &&String| id.split_once("::").is_some_and(|(start, _)| start == *name);
            let is_missing_from = |run: &Self, id: &String| !run.tests.contains_key(id);
            whole
                .tests
                .keys()
                .rfind(is_own)
                .is_some_and(|last| is_missing_from(self, last))
                && !self
                    .tests
                    .keys()
                    .filter(is_own)
                    .any(|id| is_missing_from(whole, id))
        })
    }

    pub fn not_run(&self) -> usize {
        self.tests
            .values()
            .filter(|result| result.outcome == Outcome::NotRun)
            .count()
    }
}

impl TestResult {
    pub fn has_failed(&self) -> bool {
        matches!(self.outcome, Outcome::Failed(_))
    }

    fn is_exercised(&self) -> bool {
        match &self.outcome {
            Outcome::Failed(fault) => fault.kind.is_of_a_test(),
            outcome => *outcome == Outcome::Passed,
        }
    }
}

pub fn needs_whole_suite(id: &str) -> bool {
    id == SUITE || id == SETUP
}

pub fn subtest_id(parent: &str, label: &str) -> String {
    format!("{parent}{SUBTEST}{label}")
}

/// The test that holds a subtest; any other id is its own parent.
pub fn parent_of(id: &str) -> &str {
    id.split_once(SUBTEST).map_or(id, |(parent, _)| parent)
}

/// The id without its parameters, or a subtest's without its label.
pub fn function_of(id: &str) -> &str {
    let name_start = id.find("::").unwrap_or(id.len());
    let label_start = id.find(SUBTEST).map_or(id.len(), |at| at + SUBTEST.len());
    id[name_start..label_start]
        .find('[')
        .map_or(&id[..label_start], |at| &id[..name_start + at])
}

/// The id that stands for all parameters of this test, if it has any.
pub fn family_of(id: &str) -> Option<String> {
    (function_of(id) != id).then(|| format!("{}{ANY_PARAMETERS}", function_of(id)))
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub enum Selection {
    /// These tests, and as little else as possible.
    Alone(Vec<String>),
    /// These tests in this order, after collecting the whole suite.
    InContext(Vec<String>),
}

impl Selection {
    pub fn ids(&self) -> &[String] {
        let (Self::Alone(ids) | Self::InContext(ids)) = self;
        ids
    }
}

#[derive(Debug, Clone)]
pub struct FullRun(pub Arc<Run>);

#[derive(Debug, Clone)]
pub struct TargetedRun(pub Arc<Run>);

impl Deref for FullRun {
    type Target = Run;

    fn deref(&self) -> &Run {
        &self.0
    }
}

impl Deref for TargetedRun {
    type Target = Run;

    fn deref(&self) -> &Run {
        &self.0
    }
}
