//! Tests many pull requests in as few trees as hold each of them once.

use std::collections::HashMap;
use std::time::Duration;

use crate::blame::batch;
use crate::blame::doubt::Doubt;
use crate::blame::finding::Finding;
use crate::blame::tally::Tally;
use crate::blame::{ChangeId, Combination, Lab};
use crate::error::Result;

pub struct Question<'a> {
    /// The changes that need a verdict.
    pub due: Vec<ChangeId>,
    /// They join every tree that they fit in, so that interactions with them are found.
    pub siblings: Vec<ChangeId>,
    /// Whether a change is blocked by a finding that names it among the culprits.
    pub blocks: &'a dyn Fn(ChangeId, &Finding) -> bool,
}

#[derive(Default)]
pub struct Trees {
    /// A full run showed each of these to be green, apart from debt.
    pub green: Vec<Combination>,
    pub tallies: HashMap<Combination, Tally>,
    pub findings: Vec<Finding>,
    /// If this is set, nothing was proven.
    pub doubt: Option<Doubt>,
    pub suite_size: usize,
    /// How long the longest full run took.
    pub suite_time: Duration,
}

impl Trees {
    pub fn green_tree_of(&self, change: ChangeId) -> Option<&Combination> {
        self.green.iter().find(|tree| tree.contains(change))
    }

    /// The findings for which the change has a share of the blame.
    pub fn findings_against(&self, change: ChangeId) -> impl Iterator<Item = &Finding> {
        self.findings
            .iter()
            .filter(move |finding| finding.is_blamed() && finding.culprits.contains(change))
            .filter(|finding| !finding.is_moot())
    }

    fn settles(&self, question: &Question<'_>, change: ChangeId) -> bool {
        let mut against = self.findings_against(change);
        let is_blocked = against.any(|finding| (question.blocks)(change, finding));

        is_blocked || self.green_tree_of(change).is_some()
    }

    fn is_known_to_fail(&self, tree: &Combination) -> bool {
        let mut blamed = self.findings.iter().filter(|finding| finding.is_blamed());
        blamed.any(|finding| tree.contains_all(&finding.culprits))
    }

    fn add_finding(&mut self, finding: Finding) {
        let is_same =
            |known: &Finding| known.id == finding.id && known.culprits == finding.culprits;
        if !self.findings.iter().any(is_same) {
            self.findings.push(finding);
        }
    }
}

/// Runs trees until each change that is due is blocked or has been in a green one.
pub fn run(lab: &mut dyn Lab, question: &Question<'_>) -> Result<Trees> {
    let mut trees = Trees::default();
    let mut tried: Vec<Combination> = Vec::new();

    loop {
        let mut unsettled = question.due.clone();
        unsettled.retain(|change| !trees.settles(question, *change));
        if unsettled.is_empty() {
            return Ok(trees);
        }

        // The same tree would teach nothing new. Those that are left stay without a verdict.
        let tree = pack(lab, &trees, &[&unsettled, &question.siblings[..]].concat())?;
        if tried.contains(&tree) {
            return Ok(trees);
        }
        tried.push(tree.clone());

        let all_of_tree = batch::Question {
            changes: tree,
            goal: batch::Goal::Test,
            ..batch::Question::default()
        };
        let batch = batch::assemble(lab, &all_of_tree)?;
        if batch.doubt.is_some() {
            trees.doubt = batch.doubt;
            return Ok(trees);
        }

        for tested in [&all_of_tree.changes, &batch.landable] {
            if let Some(run) = lab.full_if_known(tested)? {
                trees.suite_time = trees.suite_time.max(run.duration);
                trees.tallies.insert(tested.clone(), run.tally());
            }
        }
        trees.suite_size = trees.suite_size.max(batch.suite_size);
        trees.green.push(batch.landable);
        for finding in batch.findings {
            trees.add_finding(finding);
        }
    }
}

/// Takes each change in turn, if it merges with those before it and is not known to fail with them.
fn pack(lab: &mut dyn Lab, trees: &Trees, changes: &[ChangeId]) -> Result<Combination> {
    let everyone = Combination::BASE.with_all(changes);
    if !trees.is_known_to_fail(&everyone) && lab.merges(&everyone)? {
        return Ok(everyone);
    }

    let mut tree = Combination::BASE;
    for &change in changes {
        let wider = tree.with(change);
        if !trees.is_known_to_fail(&wider) && lab.merges(&lab.without_independent(&wider))? {
            tree = wider;
        }
    }
    Ok(tree)
}
