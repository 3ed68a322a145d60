//! A lab that looks results up in a [`World`].

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use fastrand::Rng;

use super::world::{CANDIDATE, World};
use crate::blame::batch::{self, Batch};
use crate::blame::check::{self, Judgement, Question};
use crate::blame::fault::{Fault, FaultKind};
use crate::blame::finding::Rules;
use crate::blame::run::{Origin, Outcome, ProcessId, Run, TestResult};
use crate::blame::{Attempt, Combination, FullRun, Lab, Selection, TargetedRun, TestId};
use crate::error::Result;

pub struct MemoryLab {
    world: World,
    rng: Rng,
    runs: HashMap<(Combination, Option<Selection>, Attempt), Arc<Run>>,
    /// Full runs of an earlier invocation.
    cached: HashMap<Combination, Arc<Run>>,
    pub unsteady: HashSet<TestId>,
}

impl MemoryLab {
    pub fn new(world: &World, seed: u64) -> Self {
        Self {
            world: world.clone(),
            rng: Rng::with_seed(seed),
            runs: HashMap::new(),
            cached: HashMap::new(),
            unsteady: HashSet::new(),
        }
    }

    /// Caches the run that a combination gave when the world was another.
    pub fn cache_run_of(&mut self, earlier: &World, combination: &Combination) {
        let mut run = simulate(earlier, combination, None, &mut self.rng);
        run.origin = Origin::Cached;
        self.cached.insert(combination.clone(), Arc::new(run));
    }

    pub fn runs(&self) -> usize {
        self.runs.len()
    }

    pub fn full_runs(&self) -> usize {
        self.runs
            .keys()
            .filter(|(_, selection, _)| selection.is_none())
            .count()
    }

    pub fn question(&self) -> Question {
        Question {
            candidate: CANDIDATE,
            siblings: self.world.siblings(),
            rules: Rules::default(),
            may_silence: false,
            stop_when_blocked: false,
        }
    }

    pub fn check(&mut self) -> Judgement {
        let question = self.question();
        check::judge(self, &question).unwrap()
    }

    pub fn batch(&mut self) -> Batch {
        let question = batch::Question {
            changes: self.world.everyone(),
            ..batch::Question::default()
        };
        batch::assemble(self, &question).unwrap()
    }

    fn run(
        &mut self,
        combination: &Combination,
        selection: Option<&Selection>,
        attempt: Attempt,
    ) -> Arc<Run> {
        assert!(
            self.world.merges(combination),
            "ran {combination:?}, which does not merge"
        );

        let key = (combination.clone(), selection.cloned(), attempt);
        let make = || Arc::new(simulate(&self.world, combination, selection, &mut self.rng));
        self.runs.entry(key).or_insert_with(make).clone()
    }
}

fn simulate(
    world: &World,
    combination: &Combination,
    selection: Option<&Selection>,
    rng: &mut Rng,
) -> Run {
    let is_alone = matches!(selection, Some(Selection::Alone(_)));
    let mut run = Run::default();

    for (position, test) in world.tests.iter().enumerate() {
        let mut id = World::test_id(position);
        let is_selected = selection.is_none_or(|selection| {
            selection
                .ids()
                .iter()
                .any(|wanted| wanted.group() == id.group())
        });
        if !is_selected || !test.exists_on(combination) {
            continue;
        }

        let odds = if is_alone {
            test.odds.alone
        } else {
            test.odds.among_others
        };
        let is_unlucky = rng.f64() < odds;
        let is_broken = test.fails_on(combination) && !(is_alone && test.needs_context);

        let mut outcome = Outcome::Passed;
        if test.is_skipped_on(combination) {
            outcome = Outcome::Skipped;
        } else if is_unlucky || is_broken {
            outcome = Outcome::failed(Fault::new(test.kind, "no"));
            if test.kind == FaultKind::Collection {
                id = World::file_id(position);
            }
        }
        run.record(id, TestResult::untimed(outcome, ProcessId::default()));
    }

    run
}

impl Lab for MemoryLab {
    fn merges(&mut self, combination: &Combination) -> Result<bool> {
        Ok(self.world.merges(combination))
    }

    fn full(&mut self, combination: &Combination, attempt: Attempt) -> Result<FullRun> {
        if attempt == Attempt::FIRST
            && let Some(run) = self.full_if_known(combination)?
        {
            return Ok(run);
        }

        Ok(FullRun(self.run(combination, None, attempt)))
    }

    fn full_if_known(&mut self, combination: &Combination) -> Result<Option<FullRun>> {
        let own = self.runs.get(&(combination.clone(), None, Attempt::FIRST));
        Ok(own.or(self.cached.get(combination)).cloned().map(FullRun))
    }

    fn targeted(
        &mut self,
        combination: &Combination,
        selection: &Selection,
        attempt: Attempt,
    ) -> Result<TargetedRun> {
        Ok(TargetedRun(self.run(combination, Some(selection), attempt)))
    }

    fn anticipate(&mut self, _: &[Combination]) -> Result<()> {
        Ok(())
    }

    fn forget_earlier_runs(&mut self) {
        self.cached.clear();
    }

    fn is_unsteady(&self, id: &TestId) -> bool {
        self.unsteady.contains(id)
    }

    fn mark_unsteady(&mut self, ids: &[TestId]) -> Result<()> {
        self.unsteady.extend(ids.iter().cloned());
        Ok(())
    }
}
