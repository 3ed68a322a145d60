//! Finds the changes that can land together, taking them in order.

use serde::{Deserialize, Serialize};

use super::check::{accept_arguments, doubt_about, doubt_about_debt, silenced_finding};
use super::explain::Ledger;
use super::finding::Finding;
use super::{Lab, Step, Subset, contains_all, silenced, subset, with_retry, without};
use crate::error::Result;

/// Why a change is not in the batch.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Exclusion {
    Broken,
    /// Red together with these earlier members.
    Interacts(Subset),
    Conflicts,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Batch {
    /// Proven green together by one full run, debt aside.
    pub landable: Subset,
    pub excluded: Vec<(usize, Exclusion)>,
    pub findings: Vec<Finding>,
    pub suite_size: usize,
}

/// `changes` must each merge with the base, and be in ascending order. Those in `must_not_silence` are
/// broken if they silence a test. `also_due` are trees that the caller will want run afterwards.
pub fn assemble(
    lab: &mut dyn Lab,
    changes: &[usize],
    must_not_silence: &[usize],
    also_due: Vec<Subset>,
) -> Result<Batch> {
    let first = fill(lab, changes, &[])?.landable;
    lab.anticipate(&[vec![first], also_due].concat())?;
    with_retry(lab, |lab| attempt(lab, changes, must_not_silence))
}

fn attempt(lab: &mut dyn Lab, changes: &[usize], must_not_silence: &[usize]) -> Step<Batch> {
    let (mut ledger, mut culprit_sets) = (Ledger::default(), Vec::new());
    for &change in must_not_silence {
        let (base, solo) = (lab.full(&[], 0)?, lab.full(&[change], 0)?);
        let ids = silenced::by_candidate(lab, &base, &solo)?;
        ids.iter()
            .for_each(|id| ledger.add(silenced_finding(id, change, &base, &solo)));
        culprit_sets.extend(ids.first().map(|_| vec![change]));
    }
    loop {
        let mut batch = fill(lab, changes, &culprit_sets)?;
        if !batch.landable.is_empty() {
            let run = lab.full(&batch.landable, 0)?;
            if run.refusal.is_some() && run.ran_no_test() {
                accept_arguments(&*lab.full(&[], 0)?)?;
            }
            let accused = ledger.explain(lab, None, &batch.landable, &run)?;
            if !accused.is_empty() {
                culprit_sets.extend(accused);
                continue;
            }
            accept_arguments(&run)?;
            if let Some(doubt) = doubt_about(&run).or_else(|| doubt_about_debt(&ledger.findings)) {
                return Err(doubt.into());
            }
            batch.suite_size = run.tests.len();
        }
        for tree in stand_ins(lab, &batch)? {
            let run = lab.full(&tree, 0)?;
            ledger.explain(lab, None, &tree, &run)?;
        }
        batch.findings = ledger.close();
        return Ok(batch);
    }
}

/// Where a change interacts with a member that kept a rival out, the rival takes the member's place:
/// a maintainer who could land the rival instead needs to know whether that would help.
fn stand_ins(lab: &mut dyn Lab, batch: &Batch) -> Result<Vec<Subset>> {
    let rivals = || {
        batch
            .excluded
            .iter()
            .filter(|(_, why)| *why == Exclusion::Conflicts)
            .map(|(rival, _)| *rival)
    };
    let mut trees = Vec::new();
    for (change, why) in &batch.excluded {
        let Exclusion::Interacts(partners) = why else {
            continue;
        };
        for (partner, rival) in partners
            .iter()
            .flat_map(|partner| rivals().map(move |rival| (*partner, rival)))
        {
            let tree = subset(
                without(partners, partner)
                    .into_iter()
                    .chain([*change, rival]),
            );
            if !lab.merges(&subset([partner, rival]))?
                && lab.merges(&tree)?
                && !trees.contains(&tree)
            {
                trees.push(tree);
            }
        }
    }
    Ok(trees)
}

/// A change stays out only while the rest of one of its culprit sets is in.
fn fill(lab: &mut dyn Lab, changes: &[usize], culprit_sets: &[Subset]) -> Result<Batch> {
    let mut batch = Batch::default();
    for &change in changes {
        let wider: Subset = batch.landable.iter().copied().chain([change]).collect();
        match culprit_sets
            .iter()
            .filter(|set| contains_all(&wider, set))
            .min_by_key(|set| set.len())
        {
            Some(set) if set.len() == 1 => batch.excluded.push((change, Exclusion::Broken)),
            Some(set) => batch
                .excluded
                .push((change, Exclusion::Interacts(without(set, change)))),
            None if lab.merges(&wider)? => batch.landable = wider,
            None => batch.excluded.push((change, Exclusion::Conflicts)),
        }
    }
    Ok(batch)
}
