//! Looks for the candidate's own bug in the likeliest tests, before a long suite is run.
//!
//! This can only accuse. Whatever is not plain here is left to the full runs.

use super::change::{ChangeId, Combination};
use super::experiments::Experiments;
use super::fault::{Fault, FaultKind};
use super::finding::Finding;
use super::investigation::{Investigation, RedRun};
use super::lab::{Attempt, FullRun, Lab, Purpose};
use super::memory::Steadiness;
use super::restart::Step;
use super::run::{Run, Seen};
use super::signature::Phase;
use super::suspect::Suspect;
use super::test_id::TestId;

/// With the first failure, these make five in a row.
const REPEATS: usize = 4;

pub fn own_bugs(lab: &mut dyn Lab, candidate: ChangeId) -> Step<Vec<Finding>> {
    let solo = Combination::only(candidate);
    let likeliest = lab.likeliest_to_fail(candidate)?;
    if likeliest.is_empty() || lab.full_if_known(&solo)?.is_some() {
        return Ok(Vec::new());
    }

    let mut experiments = Experiments::new(lab, likeliest);
    let first = FullRun(experiments.alone(&solo, Attempt::FIRST)?.0);
    if !first.has_failures() || !experiments.lab.base_can_run()? {
        return Ok(Vec::new());
    }

    let base = experiments.alone(&Combination::BASE, Attempt::FIRST)?;
    let suspects: Vec<Suspect> = first
        .failures()
        .filter(|(id, fault)| is_plainly_new(id, fault, &base))
        .filter(|(id, _)| lab.steadiness(id) == Steadiness::Steady)
        .map(|(id, fault)| Suspect::new(id, fault))
        .collect();

    let red = RedRun::new(Some(candidate), &solo, &first);
    let mut investigation = Investigation::new(lab, red, &suspects);
    let mut findings = Vec::new();
    for suspect in &suspects {
        let repeats = Purpose::Confirm.attempts(REPEATS);
        if investigation
            .experiments
            .always_fails_alone(&solo, suspect, repeats)?
        {
            let evidence = investigation.observe(suspect, &Combination::BASE, &base)?;
            findings.push(investigation.finding(suspect, solo.clone(), &first, vec![evidence]));
        }
    }

    Ok(findings)
}

/// A new or renumbered test may be an old failure under another id, unless the base has none.
fn is_plainly_new(id: &TestId, fault: &Fault, base: &Run) -> bool {
    let has_no_twin = !base.has_failures();

    match (fault.kind, base.seen(id)) {
        (FaultKind::Test, Seen::Passed) => has_no_twin || !id.is_numbered(),
        (FaultKind::Test, Seen::Absent) => {
            has_no_twin && fault.signature.cause.phase == Phase::Call
        }
        (FaultKind::Collection, Seen::Absent) => {
            base.counted_tests().any(|test| test.group() == id.group())
        }
        _ => false,
    }
}
