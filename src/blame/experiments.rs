//! Runs a group of tests in the three settings that the blame uses: alone, in context, and in a
//! full run. Every targeted run selects the whole group, so that its tests share the cost.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::change::Combination;
use super::lab::{Attempt, FullRun, Lab, Selection, TargetedRun};
use super::restart::Step;
use super::run::{ProcessId, Run};
use super::suspect::Suspect;
use super::test_id::{RunnerId, TestId};

/// One process of one runner in a full run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
struct Process(RunnerId, ProcessId);

/// A run in context.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Replay {
    /// The combination whose full run gives the order.
    origin: Combination,
    process: Process,
    combination: Combination,
    attempt: Attempt,
}

/// Remembers its runs, because each test of the group asks for the same ones. A combination that
/// does not merge gives an empty run, in which nothing fails.
pub struct Experiments<'a> {
    pub lab: &'a mut dyn Lab,
    /// Changes that are merged into every combination, so that they count as part of the base.
    floor: Combination,
    group: Selection,
    /// The tests that a run in context must reach. It stops after the last of them.
    wanted_in_context: Vec<TestId>,
    runs_alone: HashMap<(Combination, Attempt), TargetedRun>,
    full_runs: HashMap<(Combination, Attempt), FullRun>,
    runs_in_context: HashMap<Replay, TargetedRun>,
}

impl<'a> Experiments<'a> {
    pub fn new(lab: &'a mut dyn Lab, group: Vec<TestId>) -> Self {
        Self {
            lab,
            floor: Combination::BASE,
            group: Selection::Alone(group.as_slice().into()),
            wanted_in_context: group,
            runs_alone: HashMap::new(),
            full_runs: HashMap::new(),
            runs_in_context: HashMap::new(),
        }
    }

    pub fn on_top_of(self, floor: &Combination) -> Self {
        Self {
            floor: floor.clone(),
            ..self
        }
    }

    /// The combination as the lab knows it.
    pub fn with_floor(&self, combination: &Combination) -> Combination {
        combination.with_all(self.floor.changes())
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

        let run = self.targeted(combination, &self.group.clone(), attempt)?;
        self.runs_alone.insert(key, run.clone());

        Ok(run)
    }

    fn targeted(
        &mut self,
        combination: &Combination,
        selection: &Selection,
        attempt: Attempt,
    ) -> Step<TargetedRun> {
        let combination = self.with_floor(combination);
        if !self.lab.merges(&combination)? {
            return Ok(TargetedRun::default());
        }

        Ok(self.lab.targeted(&combination, selection, attempt)?)
    }

    pub fn full(&mut self, combination: &Combination, attempt: Attempt) -> Step<FullRun> {
        let key = (combination.clone(), attempt);
        if let Some(run) = self.full_runs.get(&key) {
            return Ok(run.clone());
        }

        let combination = self.with_floor(combination);
        let mut run = FullRun::default();
        if self.lab.merges(&combination)? {
            run = self.lab.full(&combination, attempt)?;
        }
        self.full_runs.insert(key, run.clone());

        Ok(run)
    }

    /// The first full run, if it costs nothing.
    pub fn full_if_known(&mut self, combination: &Combination) -> Step<Option<FullRun>> {
        let key = (combination.clone(), Attempt::FIRST);
        if let Some(run) = self.full_runs.get(&key) {
            return Ok(Some(run.clone()));
        }

        let combination = self.with_floor(combination);
        if !self.lab.merges(&combination)? {
            return Ok(None);
        }

        let run = self.lab.full_if_known(&combination)?;
        if let Some(run) = &run {
            self.full_runs.insert(key, run.clone());
        }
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
        self.in_order_of(combination, combination, suspect, attempt)
    }

    /// The same, with the tests and the order of another combination's full run.
    pub fn in_order_of(
        &mut self,
        origin: &Combination,
        combination: &Combination,
        suspect: &Suspect,
        attempt: Attempt,
    ) -> Step<Arc<Run>> {
        let original = self.full(origin, Attempt::FIRST)?;
        let Some(process) = process_of(&suspect.id, &original) else {
            return Ok(self.full(combination, attempt)?.0);
        };

        let key = Replay {
            origin: origin.clone(),
            process,
            combination: combination.clone(),
            attempt,
        };
        if let Some(run) = self.runs_in_context.get(&key) {
            return Ok(run.0.clone());
        }

        let sequence = self.sequence(&original, process, &suspect.id);
        let run = self.targeted(combination, &Selection::InContext(sequence), attempt)?;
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

        original.sequence_up_to(last, process.0, process.1).into()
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

    /// Whether the suspect has both failed and passed alone on one combination.
    pub fn gave_both_results_alone(&self, suspect: &Suspect) -> bool {
        let failed_on: HashSet<&Combination> = self
            .runs_alone
            .iter()
            .filter(|(_, run)| suspect.fails_in(run))
            .map(|((combination, _), _)| combination)
            .collect();

        self.runs_alone.iter().any(|((combination, _), run)| {
            failed_on.contains(combination) && suspect.passes_in(run)
        })
    }
}

fn process_of(id: &TestId, run: &Run) -> Option<Process> {
    if id.needs_full_run() {
        return None;
    }

    let result = run.result(&id.parent()).or_else(|| run.result(id))?;
    Some(Process(id.runner(), result.process))
}
