//! The cheap way to place the blame: rerun only the failing tests, on fewer and fewer changes.

use super::change::Combination;
use super::excuse;
use super::fault::FaultKind;
use super::finding::{Class, Evidence, Finding};
use super::investigation::Investigation;
use super::lab::{Attempt, Purpose};
use super::run::Seen;
use super::search::minimal_cause;
use super::stale::Step;
use super::suspect::Suspect;

/// The failures that an accusation needs, counting those that the search saw.
const FAILURES_TO_ACCUSE: usize = 5;
/// For a test that is known to be unsteady, this many failures in a row count as one.
const UNSTEADY_STREAK: usize = 5;
/// The further failures that it takes to accuse anyone of breaking such a test.
const UNSTEADY_CONFIRMATIONS: usize = 3;

/// Whether a test has lately both passed and failed on one tree.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Record {
    Steady,
    Unsteady,
}

impl Record {
    /// The failures in a row that show that a combination fails the test.
    fn streak(self) -> usize {
        match self {
            Self::Steady => 1,
            Self::Unsteady => UNSTEADY_STREAK,
        }
    }
}

pub enum Outcome {
    Blamed(Box<Finding>),
    /// The test does not reliably fail by itself. It needs other tests, or it failed by chance.
    Inconclusive,
}

pub fn place_blame(
    investigation: &mut Investigation<'_>,
    suspect: &Suspect,
    record: Record,
) -> Step<Outcome> {
    let red = investigation.red;
    let streak = Purpose::Search.attempts(record.streak());
    let experiments = &mut investigation.experiments;

    if !experiments.always_fails_alone(red.combination, suspect, streak.clone())? {
        return Ok(Outcome::Inconclusive);
    }

    let culprits = minimal_cause(red.combination, red.candidate, |part| {
        experiments.always_fails_alone(part, suspect, streak.clone())
    })?;

    if !is_confirmed(investigation, suspect, &culprits, record)? {
        investigation
            .experiments
            .lab
            .mark_unsteady(std::slice::from_ref(&suspect.id))?;
        return Ok(Outcome::Inconclusive);
    }

    // A test that relies on the tests before it fails alone on any tree. So the base, one change or
    // the siblings are named only if their full run fails too. For an interaction it is enough
    // that the test passes alone on each control.
    let is_interaction = investigation.class_of(suspect, &culprits) == Class::CrossWaveInteraction;
    if !is_interaction && !fails_in_full_run(investigation, suspect, &culprits)? {
        return Ok(Outcome::Inconclusive);
    }

    let mut evidence = Vec::new();
    for control in culprits.controls() {
        let seen = best_result(investigation, suspect, &control, record)?;
        evidence.push(Evidence::new(&control, seen));
    }

    let failing = investigation.experiments.alone(&culprits, Attempt::FIRST)?;
    let finding = investigation.finding(suspect, culprits, &failing, evidence);
    Ok(Outcome::Blamed(Box::new(finding)))
}

/// Repeats the test on the culprits until chance is an unlikely explanation.
fn is_confirmed(
    investigation: &mut Investigation<'_>,
    suspect: &Suspect,
    culprits: &Combination,
    record: Record,
) -> Step<bool> {
    // Debt accuses nobody, and a hang is too slow to repeat.
    if culprits.is_base() || suspect.fault.kind == FaultKind::Timeout {
        return Ok(true);
    }

    let experiments = &mut investigation.experiments;
    let repeats = match record {
        Record::Unsteady => UNSTEADY_CONFIRMATIONS,
        Record::Steady => FAILURES_TO_ACCUSE
            .saturating_sub(experiments.failures_alone(suspect))
            .max(1),
    };

    let attempts = Purpose::Search.attempts(record.streak() + repeats);
    experiments.always_fails_alone(culprits, suspect, attempts)
}

fn fails_in_full_run(
    investigation: &mut Investigation<'_>,
    suspect: &Suspect,
    combination: &Combination,
) -> Step<bool> {
    let full = investigation
        .experiments
        .full(combination, Attempt::FIRST)?;
    if suspect.fails_in(&full) {
        return Ok(true);
    }

    if !full.is_fresh() {
        excuse::recheck_cached_pass(investigation, suspect, combination)?;
    }
    Ok(false)
}

/// The result that ended the streak of failures on a control.
fn best_result(
    investigation: &mut Investigation<'_>,
    suspect: &Suspect,
    control: &Combination,
    record: Record,
) -> Step<Seen> {
    for attempt in Purpose::Search.attempts(record.streak()) {
        let run = investigation.experiments.alone(control, attempt)?;
        let seen = suspect.seen_in(&run);
        if seen != Seen::Failed {
            return Ok(seen);
        }
    }

    Ok(Seen::Failed)
}
