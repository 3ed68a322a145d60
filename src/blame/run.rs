//! What one test run showed.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::OnceLock;
use std::time::Duration;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::fault::{Fault, FaultKind};
use super::tally::{Skips, Tally};
use super::test_id::{RunnerId, TestId};
use crate::text;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Outcome {
    Passed,
    Skipped,
    ExpectedFailure,
    /// The test was due, but the runner gave up before its turn.
    NotRun,
    Failed(Box<Fault>),
}

impl Outcome {
    pub fn failed(fault: Fault) -> Self {
        Self::Failed(Box::new(fault))
    }
}

/// What a run says about one id, including one that it has no result for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Seen {
    Passed,
    Failed,
    Skipped,
    /// The tree has no such test.
    Absent,
    /// The tree may have the test, but it did not get to run.
    NotRun,
}

/// One of a runner's processes. A test can be polluted only by earlier tests of its own process.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
pub struct ProcessId(pub u16);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestResult {
    pub outcome: Outcome,
    pub millis: u32,
    pub process: ProcessId,
}

impl TestResult {
    pub fn untimed(outcome: Outcome, process: ProcessId) -> Self {
        Self {
            outcome,
            millis: 0,
            process,
        }
    }

    pub fn fault(&self) -> Option<&Fault> {
        match &self.outcome {
            Outcome::Failed(fault) => Some(fault),
            _ => None,
        }
    }

    fn shows_that_a_test_ran(&self) -> bool {
        match &self.outcome {
            Outcome::Passed | Outcome::ExpectedFailure => true,
            Outcome::Failed(fault) => !fault.kind.is_of_collection(),
            Outcome::Skipped | Outcome::NotRun => false,
        }
    }

    /// Whether the test ran and its result counts: it was not skipped or expected to fail.
    fn counts(&self) -> bool {
        match &self.outcome {
            Outcome::Failed(fault) => fault.kind.is_of_a_test(),
            outcome => *outcome == Outcome::Passed,
        }
    }
}

/// Whether a run was made by this invocation. An earlier one may no longer be true, since a
/// service that the tests use can have gone down or come back.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Origin {
    #[default]
    Fresh,
    Cached,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Run {
    /// In the order in which the tests ended.
    #[serde(with = "indexmap::map::serde_seq")]
    results: IndexMap<TestId, TestResult>,
    /// The files and folders whose tests a failure kept from running. An empty path stands for
    /// all tests of the runner.
    gaps: BTreeSet<(RunnerId, String)>,
    /// The runners whose order of tests the project does not fix: they shuffled them with our seed,
    /// or dealt them out to workers.
    pub shuffled: BTreeSet<RunnerId>,
    /// The runners that report only what is wrong, as linters do, so that no case of theirs passes.
    pub findings_only: BTreeSet<RunnerId>,
    /// The disciplines whose command exited badly, with failing cases to explain that.
    pub explained_exits: BTreeSet<RunnerId>,
    /// The disciplines whose report counts an error that none of its cases shows.
    pub uncounted_errors: BTreeSet<RunnerId>,
    /// The folder of each suite that ran, if the repository has several projects.
    pub projects: Vec<(RunnerId, String)>,
    /// The seeds that were in force, by what they are for.
    pub seeds: BTreeMap<String, String>,
    /// When an earlier run of the same tree passed a test that fails now, in seconds since the
    /// Unix epoch.
    #[serde(with = "indexmap::map::serde_seq")]
    passed_earlier: IndexMap<TestId, i64>,
    /// What a runner said when it refused the arguments that the user gave for it.
    pub refused_arguments: Option<String>,
    /// The path of the file that holds the runners' whole output.
    pub log: Option<String>,
    pub duration: Duration,
    /// In seconds since the Unix epoch.
    pub ended_at: i64,
    pub skips: Skips,
    #[serde(skip)]
    pub origin: Origin,
    /// The positions of each family's members, worked out when first needed.
    #[serde(skip)]
    families: OnceLock<HashMap<TestId, Vec<usize>>>,
}

impl Run {
    /// Adds a result. If the id has already failed, the failure stands.
    pub fn record(&mut self, id: TestId, mut result: TestResult) {
        if self.fault(&id).is_some() {
            return;
        }

        if let Outcome::Failed(fault) = &mut result.outcome {
            fault.message = text::without_colour(&fault.message);
            if id.is_whole_runner() {
                self.record_gap(id.runner(), "");
            } else if !id.is_test() {
                self.record_gap(id.runner(), id.group());
            }
        }

        self.families.take();
        self.results.insert(id, result);
    }

    pub fn record_fault(&mut self, id: TestId, fault: Fault, process: ProcessId) {
        self.record(id, TestResult::untimed(Outcome::failed(fault), process));
    }

    /// Says that a failure kept the tests in this file or folder from running.
    pub fn record_gap(&mut self, runner: RunnerId, path: &str) {
        self.gaps.insert((runner, path.to_owned()));
    }

    pub fn remove(&mut self, id: &TestId) {
        self.families.take();
        self.results.shift_remove(id);
    }

    /// Takes the results of some runners from a later run, which ran only those.
    pub fn replace_runners(&mut self, runners: &[RunnerId], later: &Self) {
        self.families.take();
        self.results.retain(|id, _| !runners.contains(&id.runner()));
        self.results.extend(later.results.clone());
        self.gaps.retain(|(runner, _)| !runners.contains(runner));
        self.gaps.extend(later.gaps.clone());

        for (own, others) in [
            (&mut self.findings_only, &later.findings_only),
            (&mut self.explained_exits, &later.explained_exits),
            (&mut self.uncounted_errors, &later.uncounted_errors),
        ] {
            own.retain(|runner| !runners.contains(runner));
            own.extend(others);
        }
        if later.has_failures() {
            self.log.clone_from(&later.log);
        }
    }

    /// Notes which of this run's failures an earlier run of the same tree, made at `time`, lacked.
    pub fn compare_with_earlier(&mut self, earlier: &Self, time: i64) {
        let passes = self
            .failures()
            .filter_map(|(id, _)| match earlier.seen(id) {
                Seen::Passed => Some((id.clone(), time)),
                _ => Some((id.clone(), earlier.passed_earlier_at(id)?)),
            });
        self.passed_earlier = passes.collect();
    }

    pub fn passed_earlier_at(&self, id: &TestId) -> Option<i64> {
        self.passed_earlier.get(id).copied()
    }

    /// Whether the tests that both runs have came in the same order.
    pub fn has_the_order_of(&self, other: &Self) -> bool {
        let positions = self.results.keys().filter_map(|id| other.position(id));
        positions.is_sorted()
    }

    pub fn is_fresh(&self) -> bool {
        self.origin == Origin::Fresh
    }

    pub fn results(&self) -> impl DoubleEndedIterator<Item = (&TestId, &TestResult)> {
        self.results.iter()
    }

    pub fn results_of(
        &self,
        runner: RunnerId,
    ) -> impl DoubleEndedIterator<Item = (&TestId, &TestResult)> {
        self.results().filter(move |(id, _)| id.runner() == runner)
    }

    /// The tests that one process of a runner ran, up to and including the result at `last`.
    pub fn sequence_up_to(&self, last: usize, runner: RunnerId, process: ProcessId) -> Vec<TestId> {
        self.results()
            .take(last + 1)
            .filter(|(id, result)| {
                id.runner() == runner && result.process == process && !id.needs_full_run()
            })
            .map(|(id, _)| id.clone())
            .collect()
    }

    pub fn size(&self) -> usize {
        self.results.len()
    }

    pub fn has(&self, id: &TestId) -> bool {
        self.results.contains_key(id)
    }

    /// Where the result that stands for an id is. For a family that is its last failing member,
    /// or else its last member.
    pub fn position(&self, id: &TestId) -> Option<usize> {
        if !id.is_family() {
            return self.results.get_index_of(id);
        }

        let members = self.positions_in_family(id).iter().copied();
        members.max_by_key(|position| self.results[*position].fault().is_some())
    }

    pub fn result(&self, id: &TestId) -> Option<&TestResult> {
        Some(&self.results[self.position(id)?])
    }

    pub fn members(
        &self,
        family: &TestId,
    ) -> impl Iterator<Item = (&TestId, &TestResult)> + use<'_> {
        let positions = self.positions_in_family(family);
        positions
            .iter()
            .filter_map(|position| self.results.get_index(*position))
    }

    pub fn family_size(&self, family: &TestId) -> usize {
        self.positions_in_family(family).len()
    }

    fn positions_in_family(&self, family: &TestId) -> &[usize] {
        let families = self.families.get_or_init(|| {
            let mut families: HashMap<TestId, Vec<usize>> = HashMap::new();
            for (position, id) in self.results.keys().enumerate() {
                if let Some(family) = id.family() {
                    families.entry(family).or_default().push(position);
                }
            }
            families
        });

        families.get(family).map_or(&[], Vec::as_slice)
    }

    pub fn fault(&self, id: &TestId) -> Option<&Fault> {
        self.result(id)?.fault()
    }

    /// Whether the test fails here. An id that this run lacks may hold a random value, so then it is
    /// enough that another variant of the test fails.
    pub fn fails_or_may_be_renamed(&self, id: &TestId) -> bool {
        if self.has(id) {
            return self.fault(id).is_some();
        }

        id.family()
            .is_some_and(|family| self.fault(&family).is_some())
    }

    pub fn failures(&self) -> impl Iterator<Item = (&TestId, &Fault)> {
        self.results()
            .filter_map(|(id, result)| Some((id, result.fault()?)))
    }

    pub fn has_failures(&self) -> bool {
        self.failures().next().is_some()
    }

    pub fn seen(&self, id: &TestId) -> Seen {
        if let Some(result) = self.result(id) {
            return match result.outcome {
                Outcome::Passed => Seen::Passed,
                Outcome::Failed(_) => Seen::Failed,
                Outcome::Skipped | Outcome::ExpectedFailure => Seen::Skipped,
                Outcome::NotRun => Seen::NotRun,
            };
        }

        // Only failing subtests are recorded. The others fared as their test did, unless that
        // failed, in which case it may have stopped before it reached them.
        if id.is_subtest() {
            return match self.seen(&id.parent()) {
                Seen::Failed => Seen::NotRun,
                seen => seen,
            };
        }

        if self.is_in_a_gap(id) {
            Seen::NotRun
        } else {
            Seen::Absent
        }
    }

    fn is_in_a_gap(&self, id: &TestId) -> bool {
        self.gaps.iter().any(|(runner, path)| {
            let holds_the_test = std::path::Path::new(id.group()).starts_with(path);
            *runner == RunnerId::Setup || (*runner == id.runner() && holds_the_test)
        })
    }

    /// Whether the test ran and its result counts.
    pub fn counts(&self, id: &TestId) -> bool {
        self.result(id).is_some_and(TestResult::counts)
    }

    /// The tests that ran and count, without their subtests.
    pub fn counted_tests(&self) -> impl Iterator<Item = &TestId> {
        self.results()
            .filter(|(id, result)| result.counts() && !id.is_subtest() && !id.needs_full_run())
            .map(|(id, _)| id)
    }

    /// The results of the test suite if there is one, and otherwise those of the disciplines.
    fn main_results(&self) -> impl Iterator<Item = &TestResult> {
        let is_of_suite = |id: &TestId| matches!(id.runner(), RunnerId::Suite(_));
        let has_suite = self.results.keys().any(is_of_suite);

        self.results()
            .filter(move |(id, _)| is_of_suite(id) == has_suite)
            .map(|(_, result)| result)
    }

    /// Whether the suite started and had no test to run. A time-out or a failed set-up does not
    /// show that.
    pub fn ran_no_test(&self) -> bool {
        !self.main_results().any(TestResult::shows_that_a_test_ran)
    }

    /// The same for one runner.
    pub fn ran_no_test_of(&self, runner: RunnerId) -> bool {
        !self
            .results_of(runner)
            .any(|(_, result)| result.shows_that_a_test_ran())
    }

    /// Whether no test passed, in the whole run or in one of its runners.
    pub fn nothing_passed(&self) -> bool {
        self.results.is_empty() || self.runner_without_a_pass().is_some()
    }

    /// The passes of one runner say nothing about what another needs. A linter has no tests to
    /// pass, and neither has a discipline that gives only an exit code.
    pub fn runner_without_a_pass(&self) -> Option<RunnerId> {
        let mut judged: BTreeSet<RunnerId> = self.projects.iter().map(|(id, _)| *id).collect();
        let mut excused = self.findings_only.clone();

        for (id, result) in self.results() {
            if id.is_test() || !matches!(id.runner(), RunnerId::Discipline(_)) {
                judged.insert(id.runner());
            }

            let is_tolerated = result
                .fault()
                .is_some_and(|fault| fault.kind == FaultKind::Tolerated);
            if (id.is_test() && result.outcome == Outcome::Passed) || is_tolerated {
                excused.insert(id.runner());
            }
        }

        judged.difference(&excused).next().copied()
    }

    pub fn tally(&self) -> Tally {
        let count = |outcome: Outcome| {
            let results = self.results.values();
            results.filter(|result| result.outcome == outcome).count()
        };

        Tally {
            passed: count(Outcome::Passed),
            failed: self.failures().count(),
            skipped: count(Outcome::Skipped) + self.skips.file_count(),
            skip_reasons: self.skips.commonest_reasons(),
        }
    }

    /// The number of tests that were due and never got their turn.
    pub fn not_run(&self) -> usize {
        self.results
            .values()
            .filter(|result| result.outcome == Outcome::NotRun)
            .count()
    }
}
