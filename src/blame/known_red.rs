//! Spares full runs by starting from the changes that were red the last time.

use std::collections::BTreeMap;

use super::change::{ChangeId, Combination};
use super::fault::FaultKind;
use super::finding::Finding;
use super::investigation::{Investigation, RedRun};
use super::lab::{Attempt, FullRun, Lab, Selection};
use super::memory::RedChanges;
use super::restart::Step;
use super::suspect::Suspect;
use super::test_id::TestId;

/// Larger sets of culprits are too rare to be worth remembering.
const MOST_CULPRITS: usize = 2;

/// Remembers the failures that a targeted run can show again quickly.
pub fn remember(lab: &mut dyn Lab, findings: &[Finding]) -> Step<()> {
    let mut failing: BTreeMap<&Combination, Vec<TestId>> = BTreeMap::new();
    for finding in findings {
        let is_plain = matches!(finding.fault.kind, FaultKind::Test | FaultKind::Collection)
            && finding.remarks.is_empty()
            && !finding.id.is_family();
        if is_plain && (1..=MOST_CULPRITS).contains(&finding.culprits.size()) {
            let ids = failing.entry(&finding.culprits).or_default();
            ids.push(finding.id.clone());
        }
    }

    let red: Vec<RedChanges> = failing
        .into_iter()
        .map(|(culprits, failing)| RedChanges {
            culprits: culprits.clone(),
            failing,
        })
        .collect();
    Ok(lab.remember_red(&red)?)
}

/// The remembered failures that the same culprits still cause, and no fewer of them.
pub fn see_again(
    lab: &mut dyn Lab,
    candidate: Option<ChangeId>,
    red: &RedChanges,
) -> Step<Vec<Finding>> {
    let culprits = &red.culprits;
    if !lab.merges(culprits)? || !red.failing.iter().all(|id| lab.can_select(id)) {
        return Ok(Vec::new());
    }

    let selection = Selection::Alone(red.failing.as_slice().into());
    let run = FullRun(lab.targeted(culprits, &selection, Attempt::FIRST)?.0);
    let mut controls = Vec::new();
    if run.has_failures() {
        for control in culprits.controls() {
            if !lab.merges(&control)? {
                return Ok(Vec::new());
            }
            let run = lab.targeted(&control, &selection, Attempt::FIRST)?;
            controls.push((control, run));
        }
    }

    let mut investigation = Investigation::new(lab, RedRun::new(candidate, culprits, &run), &[]);
    let mut findings = Vec::new();
    for id in &red.failing {
        let Some(fault) = run.fault(id) else {
            continue;
        };
        if controls.iter().any(|(_, run)| run.fault(id).is_some()) {
            continue;
        }

        let suspect = Suspect::new(id, fault);
        let mut evidence = Vec::new();
        for (control, run) in &controls {
            evidence.push(investigation.observe(&suspect, control, run)?);
        }
        findings.push(investigation.finding(&suspect, culprits.clone(), &run, evidence));
    }

    Ok(findings)
}
