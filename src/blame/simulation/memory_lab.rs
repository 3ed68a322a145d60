//! A lab that looks results up in a [`World`].

use std::collections::HashMap;
use std::sync::Arc;

use super::simulate::{self, Dice};
use super::world::{CANDIDATE, World};
use crate::blame::batch::{self, Batch};
use crate::blame::budget::Budget;
use crate::blame::check::{self, Judgement, Question};
use crate::blame::finding::Rules;
use crate::blame::memory::{Memory, RedChanges, Steadiness};
use crate::blame::run::{Origin, Run};
use crate::blame::{
    Attempt, ChangeId, Changes, Combination, FullRun, Lab, Selection, TargetedRun, TestId,
};
use crate::error::Result;

pub struct MemoryLab {
    world: World,
    pub dice: Dice,
    runs: HashMap<(Combination, Option<Selection>, Attempt), Arc<Run>>,
    /// Full runs of an earlier invocation.
    cached: HashMap<Combination, Arc<Run>>,
    pub unsteady: HashMap<TestId, Steadiness>,
    pub red: Vec<RedChanges>,
    pub likeliest: Vec<TestId>,
}

impl MemoryLab {
    pub fn new(world: &World, seed: u64) -> Self {
        Self {
            world: world.clone(),
            dice: Dice::new(world, seed),
            runs: HashMap::new(),
            cached: HashMap::new(),
            unsteady: HashMap::new(),
            red: Vec::new(),
            likeliest: Vec::new(),
        }
    }

    /// Caches the run that a combination gave when the world was another.
    pub fn cache_run_of(&mut self, earlier: &World, combination: &Combination) {
        let mut run = simulate::run(earlier, combination, None, &mut self.dice);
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
            contained: self
                .world
                .with_lower_changes(&Combination::only(CANDIDATE))
                .without(CANDIDATE),
            stop_when_blocked: false,
            budget: Budget::Unlimited,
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
        let make = || {
            Arc::new(simulate::run(
                &self.world,
                combination,
                selection,
                &mut self.dice,
            ))
        };
        self.runs.entry(key).or_insert_with(make).clone()
    }
}

impl Changes for MemoryLab {
    fn merges(&mut self, combination: &Combination) -> Result<bool> {
        Ok(self.world.merges(combination))
    }

    fn can_land_together(&mut self, combination: &Combination) -> Result<bool> {
        self.merges(combination)
    }

    fn is_independent(&self, change: ChangeId) -> bool {
        !self
            .world
            .conflicts
            .iter()
            .any(|pair| pair.contains(change))
    }

    fn base_can_run(&mut self) -> Result<bool> {
        Ok(true)
    }

    fn contains(&mut self, upper: ChangeId, lower: ChangeId) -> Result<bool> {
        Ok(self.world.stacked.contains(&(upper, lower)))
    }

    fn edits_tests(&mut self, change: ChangeId) -> Result<bool> {
        let changes = self.world.with_lower_changes(&Combination::only(change));
        let mut editors = self
            .world
            .tests
            .iter()
            .flat_map(|test| [test.moved_by, test.skipped_by])
            .flatten();
        Ok(editors.any(|editor| changes.contains(editor)))
    }

    fn files_deleted_by(&mut self, _: &Combination) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    fn has_file(&mut self, combination: &Combination, path: &str) -> Result<bool> {
        let combination = self.world.with_lower_changes(combination);
        let mut tests = self.world.tests.iter().enumerate();
        Ok(tests.any(|(position, test)| {
            test.exists_on(&combination) && self.world.file_of(position, &combination) == path
        }))
    }
}

impl Memory for MemoryLab {
    fn steadiness(&self, id: &TestId) -> Steadiness {
        self.unsteady.get(id).copied().unwrap_or(Steadiness::Steady)
    }

    fn remember_unsteady(&mut self, ids: &[TestId], steadiness: Steadiness) -> Result<()> {
        for id in ids {
            self.unsteady
                .insert(id.clone(), steadiness.max(self.steadiness(id)));
        }
        Ok(())
    }

    fn suite_time(&self) -> Option<std::time::Duration> {
        None
    }

    fn likeliest_to_fail(&mut self, _: ChangeId) -> Result<Vec<TestId>> {
        Ok(self.likeliest.clone())
    }

    fn red_among(&self, changes: &Combination) -> Vec<RedChanges> {
        let among = self
            .red
            .iter()
            .filter(|red| changes.contains_all(&red.culprits));
        among.cloned().collect()
    }

    fn remember_red(&mut self, red: &[RedChanges]) -> Result<()> {
        self.red.extend_from_slice(red);
        Ok(())
    }
}

impl Lab for MemoryLab {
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

    fn can_select(&self, _: &TestId) -> bool {
        true
    }

    fn anticipate(&mut self, _: &[Combination]) -> Result<()> {
        Ok(())
    }

    fn forget_earlier_runs(&mut self) {
        self.cached.clear();
    }

    fn replace_first_run(&mut self, combination: &Combination, by: Attempt) -> Result<()> {
        let better = self.run(combination, None, by);
        self.runs
            .insert((combination.clone(), None, Attempt::FIRST), better);
        Ok(())
    }
}
