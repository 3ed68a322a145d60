//! Answers the blame's requests with real runs in scratch trees.

use std::collections::HashMap;
use std::sync::Arc;

use super::compose::Composer;
use super::counts::RunCounts;
use super::full_runs::{FullRuns, Lifetime, Reuse, RunId};
use super::names::Names;
use super::pool;
use super::recent::Recent;
use super::red_heads::{self, RedHeads};
use super::schedule::Schedule;
use super::test_files::TestFiles;
use super::time_limits::TimeLimits;
use super::unsteady::Unsteady;
use crate::blame::run::{Outcome, Run};
use crate::blame::{Attempt, Combination, FullRun, Lab, Selection, TargetedRun, TestId};
use crate::environment::Slot;
use crate::environment::dependencies::{Fit, Unfit};
use crate::error::{Error, Result};
use crate::git::Commit;
use crate::runner::suite::Suite;
use crate::{sys, text};

pub struct ScratchLab<'a> {
    pub composer: Composer<'a>,
    pub suite: Suite<'a>,
    names: Names,
    /// How many runs may go on at once.
    jobs: usize,
    slots: Vec<Slot>,
    full_runs: FullRuns,
    targeted_runs: HashMap<(RunId, Selection), TargetedRun>,
    /// Leaves out the reused runs that `full_runs` counts.
    counts: RunCounts,
    schedule: Schedule,
    test_files: TestFiles,
    time_limits: TimeLimits,
    pub(super) unsteady: Unsteady,
    /// As they were when the lab was opened.
    pub(super) red_heads: Vec<RedHeads>,
}

/// A full run that is due.
struct Task {
    combination: Combination,
    commit: Commit,
    id: RunId,
}

impl<'a> ScratchLab<'a> {
    pub fn new(
        composer: Composer<'a>,
        suite: Suite<'a>,
        names: Names,
        jobs: usize,
        reuse: Reuse,
    ) -> Self {
        let cache = suite.preparer.cache;

        Self {
            full_runs: FullRuns::new(cache.results(), suite.fingerprint.clone(), reuse),
            unsteady: match reuse {
                Reuse::EarlierRuns => Unsteady::load(cache.facts(), sys::now()),
                Reuse::OwnRunsOnly => Unsteady::blank(cache.facts()),
            },
            red_heads: red_heads::load(&cache.facts()),
            time_limits: TimeLimits::new(suite.timeout),
            composer,
            suite,
            names,
            jobs,
            slots: Vec::new(),
            targeted_runs: HashMap::new(),
            counts: RunCounts::default(),
            schedule: Schedule::default(),
            test_files: TestFiles::default(),
        }
    }

    pub fn counts(&self) -> RunCounts {
        RunCounts {
            cached: self.counts.cached + self.full_runs.reused_count(),
            ..self.counts
        }
    }

    /// Counts the runs behind a whole judgement that came from the cache.
    pub fn count_as_cached(&mut self, runs: usize) {
        self.counts.cached += runs;
    }

    pub fn reuse(&self) -> Reuse {
        self.full_runs.reuse()
    }

    /// Whether an earlier invocation has made the combination's full run. This runs nothing. It
    /// counts the run as reused, so a lab that is asked this must not go on to judge: it would not
    /// run the uncacheable runners again.
    pub fn is_cached(&mut self, combination: &Combination) -> Result<bool> {
        let task = self.task(combination, Attempt::FIRST)?;
        Ok(self.full_runs.find(&task.id).is_some())
    }

    pub fn commit(&mut self, combination: &Combination) -> Result<Commit> {
        match self.composer.pack(combination)?.clean() {
            Some(commit) => Ok(commit),
            None => Err(Error::new(format!(
                "{} does not merge",
                self.names.of(combination)
            ))),
        }
    }

    /// Provides the dependencies that the combination declares. The combination must merge.
    pub fn fit(&mut self, combination: &Combination) -> Result<std::result::Result<Fit, Unfit>> {
        if self.suite.preparer.dependencies.is_none() {
            return Ok(Ok(Fit::default()));
        }

        let commit = self.commit(combination)?;
        self.suite.preparer.fit(&commit)
    }

    /// Runs some tests on a commit that is no combination, and that people know as `name`. Nothing
    /// of the run is kept. `None` if the commit cannot be given its dependencies.
    pub fn try_commit(
        &mut self,
        commit: &Commit,
        selection: &Selection,
        name: &str,
    ) -> Result<Option<Run>> {
        if self.suite.preparer.fit(commit)?.is_err() {
            return Ok(None);
        }

        self.reserve_slots(1)?;
        self.count_run_of(selection);

        let selection = Some(selection);
        let label = format!("{} on {name}", describe_selection(selection));
        let timeout = self.time_limits.of(selection);
        let run = self
            .suite
            .run(&self.slots[0], commit, selection, timeout, &label)?;

        log::info!(
            "{label} (tree {}): {} failed",
            crate::git::short(&commit.tree),
            run.failures().count()
        );
        Ok(Some(run))
    }

    /// A runner that cannot select tests makes a targeted run a full one.
    fn count_run_of(&mut self, selection: &Selection) {
        if self.suite.can_select(selection) {
            self.counts.targeted += 1;
        } else {
            self.counts.full += 1;
        }
    }

    /// Before a first push there is no base. It is treated as a tree without tests.
    pub(super) fn is_missing_base(&self, combination: &Combination) -> bool {
        combination.is_base() && self.names.base.is_none()
    }

    fn task(&mut self, combination: &Combination, attempt: Attempt) -> Result<Task> {
        let commit = self.commit(combination)?;

        // No run of an unfit tree is made, so none is found under its cause either.
        let layers = match self.fit(combination)? {
            Ok(fit) => fit.fingerprint(),
            Err(unfit) => Some(unfit.cause),
        };
        let id = RunId {
            tree: commit.tree.clone(),
            layers,
            attempt,
        };

        Ok(Task {
            combination: combination.clone(),
            commit,
            id,
        })
    }

    fn find_full_run(&mut self, task: &Task) -> Result<Option<FullRun>> {
        let reused_before = self.full_runs.reused_count();
        let Some(run) = self.full_runs.find(&task.id) else {
            return Ok(None);
        };
        self.schedule.skip(&task.combination);
        if self.full_runs.reused_count() == reused_before {
            return Ok(Some(run));
        }

        self.log_experiment(task, None, &run);
        self.time_limits.learn(&run);
        self.rerun_uncacheable(task, run).map(Some)
    }

    fn rerun_uncacheable(&mut self, task: &Task, cached: FullRun) -> Result<FullRun> {
        let runners = self.suite.uncacheable_runners();
        if runners.is_empty() {
            return Ok(cached);
        }

        let whole_runners = runners.iter().map(|runner| TestId::suite(*runner));
        let fresh = self.run(task, Some(&Selection::Alone(whole_runners.collect())))?;
        self.counts.full += 1;

        let mut run = Run::clone(&cached);
        run.replace_runners(&runners, &fresh);
        self.full_runs.amend(&task.id, run)
    }

    fn reserve_slots(&mut self, count: usize) -> Result<()> {
        while self.slots.len() < count {
            self.slots.push(self.suite.preparer.slot()?);
        }

        Ok(())
    }

    fn run(&mut self, task: &Task, selection: Option<&Selection>) -> Result<Run> {
        self.reserve_slots(1)?;
        self.run_in(&self.slots[0], task, selection)
    }

    fn run_in(&self, slot: &Slot, task: &Task, selection: Option<&Selection>) -> Result<Run> {
        if let Err(unfit) = self.suite.preparer.fit(&task.commit)? {
            let tree = format!(
                "the verdict depends on a run of {}, but that",
                self.names.of(&task.combination)
            );
            return Err(unfit.error(&tree));
        }

        let name = self.names.of(&task.combination);
        let mut label = format!("{} on {name}", describe_selection(selection));
        if selection.is_none() {
            label = format!("{}: {label}", self.schedule.start(&task.combination));
        }

        let timeout = self.time_limits.of(selection);
        let run = self
            .suite
            .run(slot, &task.commit, selection, timeout, &label)?;
        self.log_experiment(task, selection, &run);

        Ok(run)
    }

    /// The line that `-v` prints.
    fn log_experiment(&self, task: &Task, selection: Option<&Selection>, run: &Run) {
        let tests = match selection {
            None => "all tests".to_owned(),
            Some(Selection::Alone(ids)) => format!("{} alone", describe_tests(ids)),
            Some(Selection::InContext(ids)) => {
                format!("{} in order", text::count(ids.len(), "test"))
            }
        };
        let passed = run
            .results()
            .filter(|(_, result)| result.outcome == Outcome::Passed)
            .count();
        let source = if run.is_fresh() {
            "run now"
        } else {
            "from the cache"
        };

        log::info!(
            "{} (tree {}), {tests}, {}: {passed} passed, {} failed, {:.1} s, {source}",
            self.names.of(&task.combination),
            crate::git::short(&task.commit.tree),
            task.id.attempt,
            run.failures().count(),
            run.duration.as_secs_f64(),
        );
    }

    /// The anticipated runs that are neither known nor the same as another.
    fn tasks_to_do(&mut self, combinations: &[Combination]) -> Result<Vec<Task>> {
        let mut tasks: Vec<Task> = Vec::new();

        for combination in combinations {
            let task = self.task(combination, Attempt::FIRST)?;
            let is_needless = self.is_missing_base(combination)
                || tasks.iter().any(|other| other.id == task.id)
                || self.full_runs.is_own(&task.id)
                || self.find_full_run(&task)?.is_some();
            if !is_needless {
                tasks.push(task);
            }
        }

        Ok(tasks)
    }

    /// Gives the failing tests of each task. A red run is not usable until it is confirmed.
    fn run_at_once(&mut self, tasks: &[Task]) -> Result<Vec<Vec<TestId>>> {
        self.reserve_slots(self.jobs.min(tasks.len()))?;
        self.counts.full += tasks.len();

        pool::run_all(&self.slots, tasks, |slot, task| {
            let run = self.run_in(slot, task, None)?;
            let lifetime = if run.has_failures() {
                Lifetime::ThisInvocation
            } else {
                Lifetime::of(&run, Attempt::FIRST)
            };
            self.full_runs.write(&task.id, &run, lifetime)?;
            Recent::record(&self.suite.preparer.cache.facts(), &run)?;

            Ok(run.failures().map(|(id, _)| id.clone()).collect())
        })
    }

    /// Runs that share a machine also share its ports and databases, so they can fail each other.
    /// A red run counts only if all its failures come back when nothing else is running.
    fn confirm_red_run(&mut self, task: &Task, failing: Vec<TestId>) -> Result<()> {
        if failing.iter().any(TestId::needs_full_run) {
            return Ok(());
        }

        let selection = Selection::Alone(failing.into());
        let alone = self.targeted(&task.combination, &selection, Attempt::FIRST)?;
        if selection.ids().iter().any(|id| alone.fault(id).is_none()) {
            log::debug!(
                "dropped a red run of {}, which ran beside others",
                self.names.of(&task.combination)
            );
            return Ok(());
        }

        self.full_runs.mark_own(&task.id);
        if let Some(run) = self.full_runs.find(&task.id) {
            self.full_runs
                .write(&task.id, &run, Lifetime::of(&run, Attempt::FIRST))?;
        }
        Ok(())
    }
}

impl Lab for ScratchLab<'_> {
    fn full(&mut self, combination: &Combination, attempt: Attempt) -> Result<FullRun> {
        if self.is_missing_base(combination) {
            return Ok(FullRun::default());
        }

        let task = self.task(combination, attempt)?;
        let run = match self.find_full_run(&task)? {
            Some(run) => run,
            None => {
                let run = self.run(&task, None)?;
                self.counts.full += 1;
                self.time_limits.learn(&run);
                Recent::record(&self.suite.preparer.cache.facts(), &run)?;
                self.full_runs.add(&task.id, run)?
            }
        };

        // `setup` may write any file into a tree, so then git cannot tell which tests it has.
        if !self.suite.preparer.has_setup() {
            self.test_files.learn(&run, &task.commit);
        }
        Ok(run)
    }

    fn full_if_known(&mut self, combination: &Combination) -> Result<Option<FullRun>> {
        if self.is_missing_base(combination) {
            return Ok(None);
        }

        let task = self.task(combination, Attempt::FIRST)?;
        self.find_full_run(&task)
    }

    fn targeted(
        &mut self,
        combination: &Combination,
        selection: &Selection,
        attempt: Attempt,
    ) -> Result<TargetedRun> {
        let task = self.task(combination, attempt)?;
        let key = (task.id.clone(), selection.clone());
        if let Some(run) = self.targeted_runs.get(&key) {
            return Ok(run.clone());
        }

        let store = self.suite.preparer.store;
        if self.is_missing_base(combination)
            || self
                .test_files
                .are_all_missing(selection.ids(), &task.commit, store)?
        {
            log::info!(
                "{} lacks {}, so nothing is run",
                self.names.of(combination),
                describe_tests(selection.ids())
            );
            return Ok(TargetedRun::default());
        }

        let run = TargetedRun(Arc::new(self.run(&task, Some(selection))?));
        self.count_run_of(selection);
        self.targeted_runs.insert(key, run.clone());

        Ok(run)
    }

    fn can_select(&self, id: &TestId) -> bool {
        self.suite
            .can_select(&Selection::Alone([id.clone()].into()))
    }

    fn anticipate(&mut self, combinations: &[Combination]) -> Result<()> {
        self.schedule.expect(combinations);
        if self.jobs < 2 {
            return Ok(());
        }
        let tasks = self.tasks_to_do(combinations)?;
        if tasks.len() < 2 {
            return Ok(());
        }

        let failing_tests = self.run_at_once(&tasks)?;
        for (task, failing) in tasks.iter().zip(failing_tests) {
            if failing.is_empty() {
                self.full_runs.mark_own(&task.id);
            } else {
                self.confirm_red_run(task, failing)?;
            }
        }

        Ok(())
    }

    fn forget_earlier_runs(&mut self) {
        log::info!("a cached run no longer holds, so the judgement starts again without the cache");
        self.full_runs.forget_earlier_runs();
    }

    fn replace_first_run(&mut self, combination: &Combination, by: Attempt) -> Result<()> {
        let name = self.names.of(combination);
        log::info!("chance cut the first run of {name} short, so {by} takes its place");

        let better = self.full(combination, by)?;
        let first = self.task(combination, Attempt::FIRST)?;
        self.full_runs.add(&first.id, Run::clone(&better))?;

        Ok(())
    }
}

fn describe_selection(selection: Option<&Selection>) -> String {
    match selection {
        Some(selection) => text::count(selection.ids().len(), "test"),
        None => "all tests".to_owned(),
    }
}

fn describe_tests(ids: &[TestId]) -> String {
    match ids {
        [only] => only.to_string(),
        _ => text::count(ids.len(), "test"),
    }
}
