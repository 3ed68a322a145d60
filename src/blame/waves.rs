//! Decides which siblings share a tree with the candidate.

use super::{Lab, Subset, contains_all, subset};
use crate::error::Result;

#[derive(Clone)]
pub struct Planner {
    candidate: usize,
    siblings: Vec<usize>,
    /// Siblings that still need a tree in which nothing could hide their effect.
    unproven: Vec<usize>,
    /// Siblings that share a tree with the candidate only.
    isolated: Vec<usize>,
    /// Groups that are never all in one tree.
    apart: Vec<Subset>,
    /// Failures that any few of many siblings cause would otherwise need a tree for each combination.
    shared_trees_left: usize,
}

impl Planner {
    pub fn new(candidate: usize, siblings: &[usize]) -> Self {
        let (siblings, shared_trees_left) = (siblings.to_vec(), 2 * siblings.len() + 8);
        Self {
            candidate,
            unproven: siblings.clone(),
            siblings,
            isolated: Vec::new(),
            apart: Vec::new(),
            shared_trees_left,
        }
    }

    /// The first unproven sibling, with every other that fits; unproven ones get their places first.
    pub fn next_tree(&mut self, lab: &mut dyn Lab) -> Result<Option<Subset>> {
        let Some(&first) = self.unproven.first() else {
            return Ok(None);
        };
        let mut tree = subset([self.candidate, first]);
        if self.isolated.contains(&first) || self.shared_trees_left == 0 {
            return Ok(Some(tree));
        }
        self.shared_trees_left -= 1;
        let proven = self
            .siblings
            .iter()
            .filter(|sibling| !self.unproven.contains(sibling));
        let others: Vec<usize> = self.unproven[1..]
            .iter()
            .chain(proven)
            .copied()
            .filter(|sibling| !self.isolated.contains(sibling))
            .collect();
        let is_allowed = |tree: &[usize]| !self.apart.iter().any(|group| contains_all(tree, group));
        let everyone = subset(tree.iter().chain(&others).copied());
        if is_allowed(&everyone) && lab.merges(&everyone)? {
            return Ok(Some(everyone));
        }
        for sibling in others {
            let wider = subset(tree.iter().copied().chain([sibling]));
            if is_allowed(&wider) && lab.merges(&wider)? {
                tree = wider;
            }
        }
        Ok(Some(tree))
    }

    /// The trees that will be needed if every one of them is green.
    pub fn forecast(&self, lab: &mut dyn Lab) -> Result<Vec<Subset>> {
        let (mut planner, mut trees) = (self.clone(), Vec::new());
        while let Some(tree) = planner.next_tree(lab)? {
            planner.record(&tree, &[], false);
            trees.push(tree);
        }
        Ok(trees)
    }

    /// Takes the groups of siblings that were found to break or silence a test in this tree, and
    /// whether tests went missing for a reason that nobody looked into.
    pub fn record(&mut self, tree: &[usize], troublemakers: &[Subset], tests_went_missing: bool) {
        for group in troublemakers {
            match group[..] {
                [sibling] => self.isolated.push(sibling),
                _ => self.apart.push(group.clone()),
            }
        }
        // A sibling is proven when no other could have hidden anything from it.
        let is_clear = |sibling: &usize| {
            !tests_went_missing && troublemakers.iter().all(|group| group[..] == [*sibling])
        };
        let is_proven =
            |sibling: &usize| tree.contains(sibling) && (tree.len() == 2 || is_clear(sibling));
        self.unproven.retain(|sibling| !is_proven(sibling));
    }
}
