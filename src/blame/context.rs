//! Places the blame for a failure that does not happen when the test runs alone.
//!
//! Such a failure is either caused by the tests before it, or it is chance. It first has to come
//! back several times in its context. Only then are full runs spent on the search for culprits.

use super::change::Combination;
use super::excuse;
use super::fault::FaultKind;
use super::finding::{Evidence, Finding};
use super::investigation::Investigation;
use super::lab::{Attempt, Purpose};
use super::search::minimal_cause;
use super::stale::{Step, Stop};
use super::suspect::Suspect;

/// With the red run itself, these make four failures in a row.
const REPRODUCTIONS: usize = 3;
/// The further failures that are asked of the culprits.
const CONFIRMATIONS: usize = 2;
/// The further failures that are asked of the red tree if the culprits were not confirmed.
const FURTHER_REPRODUCTIONS: usize = 4;

pub enum Outcome {
    Blamed(Box<Finding>),
    /// The test has passed in context on the very tree on which it failed.
    PassedOnRedTree,
}

pub fn place_blame(investigation: &mut Investigation<'_>, suspect: &Suspect) -> Step<Outcome> {
    if !keeps_failing(investigation, suspect)? {
        return Ok(Outcome::PassedOnRedTree);
    }

    if suspect.fault.kind == FaultKind::Timeout
        && let Some(finding) = time_out_on_base(investigation)?
    {
        return Ok(Outcome::Blamed(Box::new(finding)));
    }

    let Some(culprits) = find_culprits(investigation, suspect)? else {
        return Ok(Outcome::PassedOnRedTree);
    };

    let evidence = observe_controls(investigation, suspect, &culprits)?;
    let finding = if investigation.class_of(suspect, &culprits).is_inherited() {
        excuse::excuse(investigation, suspect, culprits)?
    } else {
        let failing = investigation.experiments.full(&culprits, Attempt::FIRST)?;
        investigation.finding(suspect, culprits, &failing, evidence)
    };
    Ok(Outcome::Blamed(Box::new(finding)))
}

/// Whether the failure keeps coming back in the conditions in which it was seen.
fn keeps_failing(investigation: &mut Investigation<'_>, suspect: &Suspect) -> Step<bool> {
    let red = investigation.red;
    let attempts = Purpose::Reproduce.attempts(REPRODUCTIONS);
    let experiments = &mut investigation.experiments;

    if !experiments.ever_passes_in_context(red.combination, suspect, attempts.clone())? {
        return Ok(true);
    }
    if suspect.id.needs_full_run() || !red.run.parallel.contains(&suspect.id.runner()) {
        return Ok(false);
    }

    // A replay of one process leaves out the tests that ran beside it, so full runs have to tell.
    for attempt in attempts {
        let full = experiments.full(red.combination, attempt)?;
        if suspect.passes_in(&full) {
            return Ok(false);
        }
    }

    Ok(true)
}

/// A suite that is merely too slow runs out of time at whichever test it has reached, so a
/// time-out of any test on the base counts.
fn time_out_on_base(investigation: &mut Investigation<'_>) -> Step<Option<Finding>> {
    let base = investigation
        .experiments
        .full(&Combination::BASE, Attempt::FIRST)?;
    let Some((id, fault)) = base
        .failures()
        .find(|(_, fault)| fault.kind == FaultKind::Timeout)
    else {
        return Ok(None);
    };
    if !base.is_fresh() {
        return Err(Stop::StaleCache);
    }

    let finding = excuse::excuse(investigation, &Suspect::new(id, fault), Combination::BASE)?;
    Ok(Some(finding))
}

/// `None` if the test passed on the red tree after all.
fn find_culprits(
    investigation: &mut Investigation<'_>,
    suspect: &Suspect,
) -> Step<Option<Combination>> {
    let red = investigation.red;
    let experiments = &mut investigation.experiments;

    let culprits = minimal_cause(red.combination, red.candidate, |part| {
        let full = experiments.full(part, Attempt::FIRST)?;
        Ok(suspect.fails_in(&full))
    })?;

    let can_be_replayed = suspect.fault.kind != FaultKind::Timeout
        && !suspect.id.needs_full_run()
        && !red.run.parallel.contains(&suspect.id.runner());
    if culprits.is_base() || !can_be_replayed {
        return Ok(Some(culprits));
    }

    let confirmations = Purpose::Confirm.attempts(CONFIRMATIONS);
    if !experiments.ever_passes_in_context(&culprits, suspect, confirmations.clone())? {
        return Ok(Some(culprits));
    }

    let further = Purpose::ReproduceAgain.attempts(FURTHER_REPRODUCTIONS);
    if culprits == *red.combination
        || experiments.ever_passes_in_context(red.combination, suspect, further)?
    {
        return Ok(None);
    }

    // The failure is real, but chance misled the search. Search again, and ask more of each step.
    let attempts = Purpose::Reproduce
        .attempts(REPRODUCTIONS)
        .chain(confirmations);
    let culprits = minimal_cause(red.combination, red.candidate, |part| {
        let full = experiments.full(part, Attempt::FIRST)?;
        Ok(suspect.fails_in(&full)
            && !experiments.ever_passes_in_context(part, suspect, attempts.clone())?)
    })?;

    Ok(Some(culprits))
}

fn observe_controls(
    investigation: &mut Investigation<'_>,
    suspect: &Suspect,
    culprits: &Combination,
) -> Step<Vec<Evidence>> {
    let mut evidence = Vec::new();
    for control in culprits.controls() {
        let full = investigation.experiments.full(&control, Attempt::FIRST)?;
        if !full.is_fresh() && suspect.passes_in(&full) {
            excuse::recheck_cached_pass(investigation, suspect, &control)?;
        }
        evidence.push(Evidence::new(&control, suspect.seen_in(&full)));
    }

    Ok(evidence)
}
