//! Places the blame for the failures of one full run.
//!
//! Each failure goes through these steps, cheapest first, until one of them settles it:
//!
//! 1. `excuse.rs`: a full run of the base is at hand, and it has the failure too.
//! 2. `alone.rs`: the test fails by itself, so targeted runs can find the culprits.
//! 3. `context.rs`: it keeps failing after the same earlier tests, so full runs find them.
//! 4. `chance.rs`: it passed on the same tree, so it is flaky.

use std::collections::HashSet;

use super::alone::{self, Record};
use super::change::Combination;
use super::experiments::Experiments;
use super::fault::FaultKind;
use super::finding::Finding;
use super::investigation::{Investigation, RedRun};
use super::lab::{Attempt, Lab, Purpose};
use super::ledger::Ledger;
use super::stale::{Step, Stop};
use super::suspect::Suspect;
use super::test_id::TestId;
use super::{chance, context, excuse};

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
    let mut findings = investigate(lab, red, ordinary)?;
    findings.extend(investigate(lab, red, hanging)?);

    // A failing test can pull coverage under its floor, so a bad exit code is looked into only
    // when no test's failure is blamed on a change.
    if findings.iter().all(|finding| finding.culprits.is_base()) {
        findings.extend(investigate(lab, red, of_whole_suite)?);
    }

    let mut culprit_sets = Vec::new();
    for finding in findings {
        if !finding.culprits.is_base() && !culprit_sets.contains(&finding.culprits) {
            culprit_sets.push(finding.culprits.clone());
        }
        ledger.add(finding);
    }

    Ok(culprit_sets)
}

/// The suspects of one group, sorted by the step that they have reached.
#[derive(Default)]
struct Progress {
    findings: Vec<Finding>,
    need_context: Vec<Suspect>,
    by_chance: Vec<Suspect>,
}

fn investigate(lab: &mut dyn Lab, red: RedRun<'_>, suspects: Vec<Suspect>) -> Step<Vec<Finding>> {
    if suspects.is_empty() {
        return Ok(Vec::new());
    }

    let experiments = Experiments::new(lab, ids_of(&suspects));
    let mut investigation = Investigation { red, experiments };
    let mut progress = Progress::default();

    try_alone(&mut investigation, suspects, &mut progress)?;
    try_in_context(&mut investigation, &mut progress)?;

    investigation
        .experiments
        .lab
        .mark_unsteady(&ids_of(&progress.by_chance))?;
    for suspect in &progress.by_chance {
        progress
            .findings
            .push(chance::judge(&mut investigation, suspect)?);
    }

    Ok(progress.findings)
}

fn try_alone(
    investigation: &mut Investigation<'_>,
    suspects: Vec<Suspect>,
    progress: &mut Progress,
) -> Step<()> {
    let red = investigation.red;
    let known_base = investigation
        .experiments
        .lab
        .full_if_known(&Combination::BASE)?;
    let mut handled = HashSet::new();

    for suspect in suspects {
        if known_base
            .as_ref()
            .is_some_and(|base| suspect.fails_in(base))
        {
            progress
                .findings
                .push(excuse::excuse(investigation, &suspect, Combination::BASE)?);
            continue;
        }
        if suspect.id.needs_full_run() {
            progress.need_context.push(suspect);
            continue;
        }

        let rerun = investigation
            .experiments
            .alone(red.combination, Attempt::FIRST)?;
        let suspect = suspect.with_steady_id(red.run, &rerun);
        if !handled.insert(suspect.id.clone()) {
            continue;
        }

        let record = if investigation.experiments.lab.is_unsteady(&suspect.id) {
            Record::Unsteady
        } else {
            Record::Steady
        };
        match alone::place_blame(investigation, &suspect, record)? {
            alone::Outcome::Blamed(finding) => progress.findings.push(*finding),
            alone::Outcome::Inconclusive if record == Record::Unsteady => {
                progress.by_chance.push(suspect)
            }
            alone::Outcome::Inconclusive => progress.need_context.push(suspect),
        }
    }

    Ok(())
}

fn try_in_context(investigation: &mut Investigation<'_>, progress: &mut Progress) -> Step<()> {
    let red = investigation.red;
    let suspects = std::mem::take(&mut progress.need_context);
    investigation
        .experiments
        .narrow_context_to(ids_of(&suspects));

    for mut suspect in suspects {
        // Only failing subtests are recorded, so this may be the first sign that a label varies.
        if suspect.id.is_subtest() {
            let attempt = Purpose::Reproduce.first_attempt();
            let rerun = investigation
                .experiments
                .in_context(red.combination, &suspect, attempt)?;
            suspect = suspect.with_steady_id(red.run, &rerun);
        }

        match context::place_blame(investigation, &suspect)? {
            context::Outcome::Blamed(finding) => progress.findings.push(*finding),
            context::Outcome::PassedOnRedTree if red.run.is_fresh() => {
                progress.by_chance.push(suspect)
            }
            context::Outcome::PassedOnRedTree => return Err(Stop::StaleCache),
        }
    }

    Ok(())
}

fn ids_of(suspects: &[Suspect]) -> Vec<TestId> {
    suspects.iter().map(|suspect| suspect.id.clone()).collect()
}
