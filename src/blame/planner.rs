//! Decides which siblings are tested together with the candidate.

use std::time::Duration;

use super::budget::Budget;
use super::change::{ChangeId, Combination};
use super::lab::Lab;
use crate::error::Result;

/// What a run with siblings showed about them.
#[derive(Default)]
pub struct Trouble {
    /// The groups of siblings that break or silence a test.
    pub groups: Vec<Combination>,
    /// The siblings whose effect on the candidate the trouble cannot have hidden.
    pub unhidden: Vec<ChangeId>,
}

#[derive(Clone)]
pub struct Planner {
    candidate: ChangeId,
    siblings: Vec<ChangeId>,
    /// Siblings that still need a run in which nothing could hide their effect.
    unproven: Vec<ChangeId>,
    /// The first combination that was run.
    first: Option<Combination>,
    /// Siblings that have been in some run.
    tried: Combination,
    /// Siblings that are tested with the candidate only.
    isolated: Vec<ChangeId>,
    /// Groups that are never all tested together.
    kept_apart: Vec<Combination>,
    /// A failure that any few of many siblings cause would need a run for each combination of
    /// them. When this reaches zero, each remaining sibling is tested with the candidate only.
    shared_runs_left: usize,
}

impl Planner {
    pub fn new(candidate: ChangeId, siblings: &[ChangeId]) -> Self {
        Self {
            candidate,
            siblings: siblings.to_vec(),
            unproven: siblings.to_vec(),
            first: None,
            tried: Combination::BASE,
            isolated: Vec::new(),
            kept_apart: Vec::new(),
            shared_runs_left: 2 * siblings.len() + 8,
        }
    }

    /// The candidate, the first unproven sibling, and every other sibling that fits.
    pub fn next(&mut self, lab: &mut dyn Lab) -> Result<Option<Combination>> {
        let Some(&first) = self.unproven.first() else {
            return Ok(None);
        };

        let mut combination = Combination::only(self.candidate).with(first);
        if self.isolated.contains(&first) || self.shared_runs_left == 0 {
            return Ok(Some(combination));
        }
        self.shared_runs_left -= 1;

        let others = self.others_by_need();
        let everyone = combination.with_all(&others);
        if self.fits(lab, &everyone)? {
            return Ok(Some(everyone));
        }

        // Those that can clash with nobody are added at once, which spares a large wave many merges.
        let is_easy = |sibling: &ChangeId| {
            lab.is_independent(*sibling)
                && !self.kept_apart.iter().any(|group| group.contains(*sibling))
        };
        let easy: Vec<ChangeId> = others.iter().copied().filter(is_easy).collect();
        if self.fits(lab, &combination.with_all(&easy))? {
            combination = combination.with_all(&easy);
        }

        for sibling in others {
            if combination.contains(sibling) {
                continue;
            }

            let wider = combination.with(sibling);
            if self.fits(lab, &wider)? {
                combination = wider;
            }
        }

        Ok(Some(combination))
    }

    /// The next sibling, if it needs a run of its own only because it conflicts with the siblings
    /// of the first run. Such a run is optional.
    pub fn next_rival(&self, lab: &mut dyn Lab) -> Result<Option<ChangeId>> {
        let (Some(first), Some(&next)) = (&self.first, self.unproven.first()) else {
            return Ok(None);
        };

        let is_rival = !self.tried.contains(next) && !lab.merges(&first.with(next))?;
        Ok(is_rival.then_some(next))
    }

    /// The siblings that may join the first unproven one. Unproven ones get their places first.
    fn others_by_need(&self) -> Vec<ChangeId> {
        let mut others = self.unproven[1..].to_vec();
        others.extend(
            self.siblings
                .iter()
                .filter(|sibling| !self.unproven.contains(sibling)),
        );
        others.retain(|sibling| !self.isolated.contains(sibling));

        others
    }

    fn fits(&self, lab: &mut dyn Lab, combination: &Combination) -> Result<bool> {
        if self
            .kept_apart
            .iter()
            .any(|group| combination.contains_all(group))
        {
            return Ok(false);
        }

        lab.merges(combination)
    }

    /// The combinations that will be needed if every one of them is green, as far as the budget
    /// allows runs of that length.
    pub fn forecast(
        &self,
        lab: &mut dyn Lab,
        mut budget: Budget,
        suite_time: Duration,
    ) -> Result<Vec<Combination>> {
        let mut planner = self.clone();
        let mut combinations = Vec::new();

        loop {
            if let Some(rival) = planner.next_rival(lab)? {
                if !budget.allows(suite_time) {
                    planner.leave_out(rival);
                    continue;
                }
                budget.spend(suite_time);
            }

            let Some(combination) = planner.next(lab)? else {
                return Ok(combinations);
            };
            planner.record(&combination, &Trouble::default());
            combinations.push(combination);
        }
    }

    /// The sibling is not tested at all.
    pub fn leave_out(&mut self, sibling: ChangeId) {
        self.siblings.retain(|other| *other != sibling);
        self.unproven.retain(|other| *other != sibling);
    }

    /// A sibling that makes trouble by itself is tested with the candidate only. The members of a
    /// larger group are never all tested together.
    pub fn set_aside(&mut self, group: &Combination) {
        match group.changes() {
            [sibling] => self.isolated.push(*sibling),
            _ => self.kept_apart.push(group.clone()),
        }
    }

    pub fn record(&mut self, tested: &Combination, trouble: &Trouble) {
        self.first.get_or_insert_with(|| tested.clone());
        self.tried = self.tried.with_all(tested.changes());
        for group in &trouble.groups {
            self.set_aside(group);
        }

        self.unproven
            .retain(|sibling| !is_proven_by(tested, trouble, *sibling));
    }
}

/// A run proves a sibling if no other sibling in it could have hidden anything.
fn is_proven_by(tested: &Combination, trouble: &Trouble, sibling: ChangeId) -> bool {
    let was_the_only_sibling = tested.size() == 2;

    tested.contains(sibling)
        && (was_the_only_sibling
            || trouble.groups.is_empty()
            || trouble.unhidden.contains(&sibling))
}
