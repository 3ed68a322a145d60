//! Runs a group of tests in the three settings that the blame uses: alone, in context, and in a
//! full run. Every targeted run selects the whole group, so that its tests share the cost.

use std::collections::HashMap;
use std::sync::Arc;

use super::change::Combination;
use super::lab::{Attempt, FullRun, Lab, Selection, TargetedRun};
use super::run::{ProcessId, Run};
use super::stale::Step;
use super::suspect::Suspect;
use super::test_id::{RunnerId, TestId};

/// One process of one runner in a full run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
struct Process(RunnerId, ProcessId);

/// Remembers its runs, because each test of the group asks for the same ones. A combination that
/// does not merge gives an empty run, in which nothing fails.
pub struct Experiments<'a> {
    pub lab: &'a mut dyn Lab,
    group: Selection,
    /// The tests that a run in context must reach. It stops after the last of them.
    wanted_in_context: Vec<TestId>,
    runs_alone: HashMap<(Combination, Attempt), TargetedRun>,
    full_runs: HashMap<(Combination, Attempt), FullRun>,
    runs_in_context: HashMap<(Combination, Process, Attempt), TargetedRun>,
}

impl<'a> Experiments<'a> {
    pub fn new(lab: &'a mut dyn Lab, group: Vec<TestId>) -> Self {
        Self {
            lab,
            group: Selection::Alone(group.as_slice().into()),
            wanted_in_context: group,
            runs_alone: HashMap::new(),
            full_runs: HashMap::new(),
            runs_in_context: HashMap::new(),
        }
    }

    /// Says which tests of the group still need runs in context, so that those can stop sooner.
    pub fn narrow_context_to(&mut self, ids: Vec<TestId>) {
        self.wanted_in_context = ids;
        self.runs_in_context.clear();
    }

    /// Runs the group, and no other test.
    pub fn alone(&mut self, combination: &Combination, attempt: Attempt) -> Step<TargetedRun> {
        let key = (combination.clone(), attempt);
        if let Some(run) = self.runs_alone.get(&key) {
            return Ok(run.clone());
        }

        let mut run = TargetedRun::default();
        if self.lab.merges(combination)? {
            run = self.lab.targeted(combination, &self.group, attempt)?;
        }
        self.runs_alone.insert(key, run.clone());

        Ok(run)
    }

    pub fn full(&mut self, combination: &Combination, attempt: Attempt) -> Step<FullRun> {
        let key = (combination.clone(), attempt);
        if let Some(run) = self.full_runs.get(&key) {
            return Ok(run.clone());
        }

        let mut run = FullRun::default();
        if self.lab.merges(combination)? {
            run = self.lab.full(combination, attempt)?;
        }
        self.full_runs.insert(key, run.clone());

        Ok(run)
    }

    /// Runs the suspect after the tests that came before it in this combination's full run. Where
    /// that order is unknown, every test is run again.
    pub fn in_context(
        &mut self,
        combination: &Combination,
        suspect: &Suspect,
        attempt: Attempt,
    ) -> Step<Arc<Run>> {
        let original = self.full(combination, Attempt::FIRST)?;
        let Some(process) = process_of(&suspect.id, &original) else {
            return Ok(self.full(combination, attempt)?.0);
        };

        let key = (combination.clone(), process, attempt);
        if let Some(run) = self.runs_in_context.get(&key) {
            return Ok(run.0.clone());
        }

        let sequence = self.sequence(&original, process, &suspect.id);
        let run = self
            .lab
            .targeted(combination, &Selection::InContext(sequence), attempt)?;
        self.runs_in_context.insert(key, run.clone());

        Ok(run.0)
    }

    /// The tests that a process ran, up to the last one that is wanted.
    fn sequence(&self, original: &Run, process: Process, suspect: &TestId) -> Arc<[TestId]> {
        let wanted = self.wanted_in_context.iter().chain([suspect]);
        let last = wanted
            .filter(|id| process_of(id, original) == Some(process))
            .filter_map(|id| original.position(&id.parent()))
            .max()
            .unwrap_or(0);

        original
            .results()
            .take(last + 1)
            .filter(|(id, result)| {
                Process(id.runner(), result.process) == process && !id.needs_full_run()
            })
            .map(|(id, _)| id.clone())
            .collect()
    }

    /// How often the suspect has failed alone so far, on any combination.
    pub fn failures_alone(&self, suspect: &Suspect) -> usize {
        self.runs_alone
            .values()
            .filter(|run| suspect.fails_in(run))
            .count()
    }

    /// Stops at the first attempt that does not fail.
    pub fn always_fails_alone(
        &mut self,
        combination: &Combination,
        suspect: &Suspect,
        attempts: impl Iterator<Item = Attempt>,
    ) -> Step<bool> {
        for attempt in attempts {
            let run = self.alone(combination, attempt)?;
            if !suspect.fails_in(&run) {
                return Ok(false);
            }
        }

        Ok(true)
    }

    /// Stops at the first attempt that passes.
    pub fn ever_passes_in_context(
        &mut self,
        combination: &Combination,
        suspect: &Suspect,
        attempts: impl Iterator<Item = Attempt>,
    ) -> Step<bool> {
        for attempt in attempts {
            let run = self.in_context(combination, suspect, attempt)?;
            if suspect.passes_in(&run) {
                return Ok(true);
            }
        }

        Ok(false)
    }
}

fn process_of(id: &TestId, run: &Run) -> Option<Process> {
    if id.needs_full_run() {
        return None;
    }

    let result = run.result(&id.parent()).or_else(|| run.result(id))?;
    Some(Process(id.runner(), result.process))
}
