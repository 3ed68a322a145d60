//! Compares what an inherited failure says with and without the change.
//!
//! Texts can differ by chance, as when they hold a random value. So a difference counts only if
//! each tree says the same thing twice.

use super::change::Combination;
use super::fault::{Fault, FaultKind};
use super::investigation::Investigation;
use super::lab::{Attempt, Purpose};
use super::restart::Step;
use super::signature::{LineCounts, TextForm};
use super::suspect::Suspect;

pub enum Difference {
    None,
    /// The control steadily gives this message instead.
    OtherText(String),
    /// The failure lists problems that the control lacks. They are a failure of their own.
    NewLines(Box<Suspect>),
}

/// `control` is a combination that has the failure.
pub fn between(
    investigation: &mut Investigation<'_>,
    suspect: &Suspect,
    control: &Combination,
) -> Step<Difference> {
    let fault = &suspect.fault;
    let has_a_text_of_its_own = match fault.kind {
        FaultKind::Test | FaultKind::Collection => true,
        // Without a list of errors, its text is only the end of what the command printed.
        FaultKind::Tolerated => fault.signature.form == TextForm::Lines,
        FaultKind::Timeout | FaultKind::Unexplained | FaultKind::NothingRan => false,
    };
    if !has_a_text_of_its_own || suspect.is_a_family() || control == investigation.red.combination {
        return Ok(Difference::None);
    }

    let Some(before) = first_sighting(investigation, suspect, control)? else {
        return Ok(Difference::None);
    };
    if before.signature.text == fault.signature.text {
        return Ok(Difference::None);
    }

    let everyone = investigation.red.combination;
    let red_again = second_sighting(investigation, suspect, everyone)?;
    let before_again = second_sighting(investigation, suspect, control)?;

    if before.signature.form == TextForm::Lines {
        // A run in which something else went wrong shows nothing about these lines.
        let lines = |sighting: &Fault| {
            let is_comparable = sighting.signature.cause == before.signature.cause;
            is_comparable.then(|| LineCounts::of(&sighting.signature.text))
        };

        let mut old = LineCounts::of(&before.signature.text);
        old.unite(&before_again.as_ref().and_then(lines).unwrap_or_default());

        let mut on_red = [fault].into_iter().chain(&red_again).filter_map(lines);
        let mut steady = on_red.next().unwrap_or_default();
        if let Some(again) = on_red.next() {
            steady.intersect(&again);
        }

        return Ok(match suspect.beyond(&old, &steady) {
            Some(rest) => Difference::NewLines(Box::new(rest)),
            None => Difference::None,
        });
    }

    let repeats = |first: &Fault, second: Option<Fault>| {
        second.is_some_and(|second| second.signature == first.signature)
    };
    if repeats(fault, red_again) && repeats(&before, before_again) {
        return Ok(Difference::OtherText(before.message));
    }
    Ok(Difference::None)
}

/// The failure in a run that the blame has already made.
fn first_sighting(
    investigation: &mut Investigation<'_>,
    suspect: &Suspect,
    combination: &Combination,
) -> Step<Option<Fault>> {
    let red = investigation.red;
    let experiments = &mut investigation.experiments;

    if let Some(full) = experiments.full_if_known(combination)?
        && let Some(fault) = suspect.fault_in(&full)
    {
        return Ok(Some(fault.clone()));
    }

    let alone = experiments.alone(combination, Attempt::FIRST)?;
    if let Some(fault) = suspect.fault_in(&alone) {
        return Ok(Some(fault.clone()));
    }

    let replay = experiments.in_order_of(red.combination, combination, suspect, Attempt::FIRST)?;
    Ok(suspect.fault_in(&replay).cloned())
}

/// The failure in another run than that of the first sighting.
fn second_sighting(
    investigation: &mut Investigation<'_>,
    suspect: &Suspect,
    combination: &Combination,
) -> Step<Option<Fault>> {
    let red = investigation.red;
    let experiments = &mut investigation.experiments;

    let first_was_full = experiments
        .full_if_known(combination)?
        .is_some_and(|full| suspect.fails_in(&full));
    let attempt = Purpose::Search.attempt(usize::from(!first_was_full));
    let alone = experiments.alone(combination, attempt)?;
    if let Some(fault) = suspect.fault_in(&alone) {
        return Ok(Some(fault.clone()));
    }

    let attempt = Purpose::Reproduce.first_attempt();
    let replay = experiments.in_order_of(red.combination, combination, suspect, attempt)?;
    Ok(suspect.fault_in(&replay).cloned())
}
