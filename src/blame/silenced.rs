//! Finds the tests that stop counting because a change skips, deselects or deletes them.

use std::collections::{HashMap, HashSet};

use super::change::{ChangeId, Combination};
use super::experiments::Experiments;
use super::fault::{Fault, FaultKind};
use super::finding::{Class, Evidence, Finding, Remark};
use super::lab::{Attempt, Lab, Selection};
use super::run::{Run, Seen};
use super::search::minimal_cause;
use super::stale::{self, Step};
use super::test_id::TestId;
use crate::error::Result;

/// The tests that count on the base and not with this one change. A test that moved is not
/// among them.
pub fn by_change(lab: &mut dyn Lab, change: ChangeId) -> Result<Vec<TestId>> {
    stale::retry_without_cache(lab, |lab| {
        let findings = findings_against(lab, change)?;
        Ok(findings.into_iter().map(|finding| finding.id).collect())
    })
}

/// The same tests, each as the failure that it is under a policy that forbids silencing.
pub(super) fn findings_against(lab: &mut dyn Lab, change: ChangeId) -> Step<Vec<Finding>> {
    let culprits = Combination::only(change);
    let base = lab.full(&Combination::BASE, Attempt::FIRST)?;
    let solo = lab.full(&culprits, Attempt::FIRST)?;

    let missing = missing_and_not_moved(&base, &solo);
    let silenced = without_random_ids(lab, &Combination::BASE, &base, &solo, missing)?;

    let mut findings = Vec::new();
    for id in silenced {
        findings.push(Finding {
            class: Class::PureWarriorBug,
            culprits: culprits.clone(),
            fault: Fault::new(FaultKind::Test, ""),
            log: solo.log.clone(),
            evidence: vec![
                Evidence::new(&Combination::BASE, base.seen(&id)),
                Evidence::new(&culprits, solo.seen(&id)),
            ],
            remarks: vec![Remark::Silenced],
            id,
        });
    }

    Ok(findings)
}

fn missing_and_not_moved(before: &Run, after: &Run) -> Vec<TestId> {
    let mut arrivals: HashMap<String, usize> = HashMap::new();
    for id in after.counted_tests().filter(|id| !before.has(id)) {
        *arrivals.entry(id.portable_name()).or_default() += 1;
    }

    let mut missing = Vec::new();
    for id in before.counted_tests().filter(|id| !after.counts(id)) {
        match after.seen(id) {
            // The failure, or the error that keeps the test from running, is reported anyway.
            Seen::NotRun | Seen::Failed => {}
            Seen::Absent => match arrivals.get_mut(&id.portable_name()) {
                Some(unclaimed) if *unclaimed > 0 => *unclaimed -= 1,
                _ => missing.push(id.clone()),
            },
            Seen::Passed | Seen::Skipped => missing.push(id.clone()),
        }
    }

    missing
}

/// An id that holds a random value is missing from every other run, which silences nothing. Such
/// an id gives itself away by being missing from a second run of `origin`, where `before` ran.
fn without_random_ids(
    lab: &mut dyn Lab,
    origin: &Combination,
    before: &Run,
    after: &Run,
    mut missing: Vec<TestId>,
) -> Step<Vec<TestId>> {
    let families_with_new_ids: HashSet<TestId> = after
        .counted_tests()
        .filter(|id| !before.has(id))
        .filter_map(TestId::family)
        .collect();
    let may_be_random = |id: &TestId| {
        id.family()
            .is_some_and(|family| families_with_new_ids.contains(&family))
    };

    let doubtful: Vec<TestId> = missing
        .iter()
        .filter(|id| may_be_random(id))
        .cloned()
        .collect();
    if !doubtful.is_empty() {
        let rerun = lab.targeted(origin, &Selection::Alone(doubtful.into()), Attempt::FIRST)?;
        missing.retain(|id| !may_be_random(id) || rerun.has(id));
    }

    Ok(missing)
}

/// The groups of siblings in `tested` that stop tests of the candidate's own tree from counting.
pub(super) fn silencing_siblings(
    lab: &mut dyn Lab,
    candidate: ChangeId,
    tested: &Combination,
    solo: &Run,
    with_siblings: &Run,
) -> Step<Vec<Combination>> {
    // A lone sibling has nobody to hide.
    let siblings = tested.without(candidate);
    if siblings.size() < 2 {
        return Ok(Vec::new());
    }

    let missing = solo
        .counted_tests()
        .filter(|id| !with_siblings.counts(id))
        .cloned()
        .collect();
    let silenced = without_random_ids(
        lab,
        &Combination::only(candidate),
        solo,
        with_siblings,
        missing,
    )?;
    if silenced.is_empty() {
        return Ok(Vec::new());
    }

    let mut experiments = Experiments::new(lab, silenced.clone());
    let groups = search_with_targeted_runs(&mut experiments, candidate, &siblings, &silenced)?;
    if !groups.is_empty() {
        return Ok(groups);
    }

    // The tests are lost only among the others, as when an earlier test sets what they skip on.
    let group = minimal_cause(&siblings, None, |part| {
        let run = experiments.full(&part.with(candidate), Attempt::FIRST)?;
        Ok(run.size() > 0 && silenced.iter().any(|id| !run.counts(id)))
    })?;
    if group.is_base() {
        return Ok(Vec::new());
    }

    Ok(vec![group])
}

fn search_with_targeted_runs(
    experiments: &mut Experiments<'_>,
    candidate: ChangeId,
    siblings: &Combination,
    silenced: &[TestId],
) -> Step<Vec<Combination>> {
    let without_siblings = experiments.alone(&Combination::only(candidate), Attempt::FIRST)?;
    let mut silences = |part: &Combination| -> Step<bool> {
        let combination = part.with(candidate);
        let run = experiments.alone(&combination, Attempt::FIRST)?;
        let loses_a_test = silenced
            .iter()
            .any(|id| without_siblings.counts(id) && !run.counts(id));
        Ok(loses_a_test && experiments.lab.merges(&combination)?)
    };

    let mut remaining = siblings.clone();
    let mut groups = Vec::new();
    while silences(&remaining)? {
        let group = minimal_cause(&remaining, None, &mut silences)?;
        let Some(&last) = group.changes().last() else {
            break;
        };
        remaining = remaining.without(last);
        groups.push(group);
    }

    Ok(groups)
}
