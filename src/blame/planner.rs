//! Decides which siblings are tested together with the candidate.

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

        for sibling in others {
            let wider = combination.with(sibling);
            if self.fits(lab, &wider)? {
                combination = wider;
            }
        }

        Ok(Some(combination))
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

    /// The combinations that will be needed if every one of them is green.
    pub fn forecast(&self, lab: &mut dyn Lab) -> Result<Vec<Combination>> {
        let mut planner = self.clone();
        let mut combinations = Vec::new();

        while let Some(combination) = planner.next(lab)? {
            planner.record(&combination, &Trouble::default());
            combinations.push(combination);
        }

        Ok(combinations)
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
