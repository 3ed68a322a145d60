//! Corrects the blame of a failure that seems new only because a control has it under another id.
//! `twins.rs` recognises such failures.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::change::{ChangeId, Combination};
use super::finding::{Class, Finding};
use super::investigation::RedRun;
use super::lab::{Attempt, Lab, Selection};
use super::restart::Step;
use super::run::{Run, Seen};
use super::steps::{self, Placed};
use super::suspect::Suspect;
use super::test_id::{RunnerId, TestId};
use super::twins::{self, Kinship};

/// A failure that a control has under another id gets the blame of that twin.
pub fn follow_twins(lab: &mut dyn Lab, red: RedRun<'_>, placed: &mut Placed) -> Step<()> {
    let sharing = twins::with_shared_faults(red.run);
    let mut wanted: BTreeMap<Combination, Vec<usize>> = BTreeMap::new();

    for (position, finding) in placed.findings.iter().enumerate() {
        for change in finding.culprits.iter() {
            if sharing.contains(&finding.id) || may_have_moved(lab, finding, change)? {
                let control = finding.culprits.without(change);
                wanted.entry(control).or_default().push(position);
            }
        }
    }

    let mut settled = HashSet::new();
    for (control, mut positions) in wanted {
        positions.retain(|position| !settled.contains(position));
        settled.extend(follow_twins_on(lab, red, &control, &positions, placed)?);
    }

    Ok(())
}

fn may_have_moved(lab: &mut dyn Lab, finding: &Finding, change: ChangeId) -> Step<bool> {
    if finding.id.is_whole_runner() || finding.id.is_family() || !finding.remarks.is_empty() {
        return Ok(false);
    }
    if finding.id.is_numbered() {
        return Ok(true);
    }

    let control = finding.culprits.without(change);
    let is_new = finding
        .evidence
        .iter()
        .any(|evidence| evidence.combination == control && evidence.seen == Seen::Absent);

    // Nothing tells which files hold the cases of a discipline.
    let is_of_discipline = matches!(finding.id.runner(), RunnerId::Discipline(_));
    Ok(is_new && (is_of_discipline || lab.edits_tests(change)?))
}

/// Gives the positions of the findings that had a twin.
fn follow_twins_on(
    lab: &mut dyn Lab,
    red: RedRun<'_>,
    control: &Combination,
    positions: &[usize],
    placed: &mut Placed,
) -> Step<Vec<usize>> {
    let ids = positions.iter().map(|at| placed.findings[*at].id.clone());
    let ids: Vec<TestId> = ids.collect();
    if ids.is_empty() || !lab.merges(control)? || is_green_unselected(lab, control, &ids)? {
        return Ok(Vec::new());
    }

    let run = lab.full(control, Attempt::FIRST)?;
    let twins = twins::find(red.run, &run);
    let mut seen = HashSet::new();
    let suspects = ids
        .iter()
        .filter_map(|id| twins.get(id))
        .filter(|twin| seen.insert(twin.id))
        .map(|twin| Suspect::new(twin.id, twin.fault))
        .collect();

    let on_control = steps::place_blame(lab, RedRun::new(red.candidate, control, &run), suspects)?;
    let blames: HashMap<&TestId, &Finding> = on_control
        .findings
        .iter()
        .filter(|blame| blame.class != Class::Flaky)
        .map(|blame| (&blame.id, blame))
        .collect();

    let mut settled = Vec::new();
    for &position in positions {
        let finding = &mut placed.findings[position];
        let Some(twin) = twins.get(&finding.id) else {
            continue;
        };
        let Some(blame) = blames.get(twin.id) else {
            continue;
        };

        // A change that makes a working test depend on something broken has broken that test.
        let worked_before = has_run(&run, &finding.id);
        if twin.kinship == Kinship::SharedFault && worked_before && blame.culprits.is_base() {
            continue;
        }

        finding.class = blame.class;
        finding.culprits = blame.culprits.clone();
        finding.evidence = blame.evidence.clone();
        finding.remarks = vec![twin.remark()];
        settled.push(position);
    }

    Ok(settled)
}

/// A runner that cannot select tests has already run all of them on the control.
fn is_green_unselected(lab: &mut dyn Lab, control: &Combination, ids: &[TestId]) -> Step<bool> {
    if ids.iter().any(|id| lab.can_select(id)) {
        return Ok(false);
    }

    let run = lab.targeted(control, &Selection::Alone(ids.into()), Attempt::FIRST)?;
    Ok(!run.has_failures())
}

/// Whether the test, or a test of the file, has a result.
fn has_run(run: &Run, id: &TestId) -> bool {
    if id.is_test() {
        return run.seen(id) != Seen::Absent;
    }

    run.results().any(|(other, _)| other.group() == id.group())
}
