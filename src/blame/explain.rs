//! Places the blame for the failures of one full run: `steps.rs` finds it for each failure, and
//! `follow_twins.rs` and `mends.rs` correct it.

use super::change::Combination;
use super::fault::FaultKind;
use super::finding::Remark;
use super::follow_twins::follow_twins;
use super::investigation::RedRun;
use super::lab::Lab;
use super::ledger::Ledger;
use super::mends::look_past_mends;
use super::restart::Step;
use super::steps::{self, Placed};
use super::suspect::Suspect;

/// Enters a finding for each failure that the ledger does not explain yet. Gives the sets of
/// culprits that it found.
pub fn explain(lab: &mut dyn Lab, ledger: &mut Ledger, red: RedRun<'_>) -> Step<Vec<Combination>> {
    let mut ordinary = Vec::new();
    let mut hanging = Vec::new();
    let mut of_whole_suite = Vec::new();

    for (id, fault) in red.run.failures() {
        if ledger.explains(id, fault, red.combination) {
            continue;
        }

        let suspect = Suspect::new(id, fault);
        if id.needs_full_run() {
            of_whole_suite.push(suspect);
        } else if fault.kind == FaultKind::Timeout {
            hanging.push(suspect);
        } else {
            ordinary.push(suspect);
        }
    }

    // Hanging tests are a group of their own, so that they do not slow the search for the others.
    let mut placed = investigate(lab, red, ordinary)?;
    placed.extend(investigate(lab, red, hanging)?);

    // A failing test can pull coverage under its floor, so a bad exit code is looked into only
    // when no test's failure is blamed on a change.
    if placed
        .findings
        .iter()
        .all(|finding| finding.culprits.is_base())
    {
        placed.extend(investigate(lab, red, of_whole_suite)?);
    }

    let mut culprit_sets = Vec::new();
    for mut finding in placed.findings {
        if finding.culprits.size() > 1 && !lab.can_land_together(&finding.culprits)? {
            finding.remarks.push(Remark::CulpritsConflict);
        }
        if !finding.culprits.is_base() && !culprit_sets.contains(&finding.culprits) {
            culprit_sets.push(finding.culprits.clone());
        }
        ledger.add(finding);
    }
    for doubt in placed.doubts {
        ledger.raise(doubt);
    }

    Ok(culprit_sets)
}

fn investigate(lab: &mut dyn Lab, red: RedRun<'_>, suspects: Vec<Suspect>) -> Step<Placed> {
    if suspects.is_empty() {
        return Ok(Placed::default());
    }

    let mut placed = steps::place_blame(lab, red, suspects)?;
    follow_twins(lab, red, &mut placed)?;
    look_past_mends(lab, red, &mut placed)?;

    Ok(placed)
}
