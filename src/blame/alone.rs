//! The cheap way to place the blame: rerun only the failing tests, on fewer and fewer changes.

use super::change::Combination;
use super::excuse;
use super::fault::FaultKind;
use super::finding::{Class, Evidence, Finding};
use super::investigation::Investigation;
use super::lab::{Attempt, Purpose};
use super::memory::Steadiness;
use super::restart::Step;
use super::search::minimal_cause;
use super::suspect::Suspect;

/// The failures that an accusation needs, counting those that the search saw.
const FAILURES_TO_ACCUSE: usize = 5;
/// For a test that is known to be unsteady, this many failures in a row count as one.
const UNSTEADY_STREAK: usize = 5;
/// The further failures that it takes to accuse anyone of breaking such a test.
const UNSTEADY_CONFIRMATIONS: usize = 5;

/// Gives a finding for each suspect, or `None` if the test does not reliably fail by itself. It
/// then needs other tests, or it failed by chance.
pub fn place_blame(
    investigation: &mut Investigation<'_>,
    suspects: &[Suspect],
) -> Step<Vec<Option<Finding>>> {
    let mut leads = Vec::new();
    let mut red_siblings = Combination::BASE;
    for suspect in suspects {
        let lead = find_culprits(investigation, suspect)?;
        if let Some(culprits) = &lead
            && investigation.class_of(suspect, culprits) == Class::SiblingBug
        {
            red_siblings = red_siblings.with_all(culprits.changes());
        }
        leads.push(lead);
    }

    let mut findings = Vec::new();
    for (suspect, lead) in suspects.iter().zip(leads) {
        findings.push(match lead {
            Some(culprits) => prove(investigation, suspect, culprits, &red_siblings)?,
            None => None,
        });
    }

    Ok(findings)
}

/// The failures in a row that show that a combination fails the test.
fn streak(investigation: &Investigation<'_>, suspect: &Suspect) -> usize {
    match investigation.experiments.lab.steadiness(&suspect.id) {
        Steadiness::Steady => 1,
        Steadiness::Unsteady | Steadiness::UnsteadyOnBase => UNSTEADY_STREAK,
    }
}

fn find_culprits(
    investigation: &mut Investigation<'_>,
    suspect: &Suspect,
) -> Step<Option<Combination>> {
    let red = investigation.red;
    let attempts = Purpose::Search.attempts(streak(investigation, suspect));
    if !investigation
        .experiments
        .always_fails_alone(red.combination, suspect, attempts.clone())?
    {
        return Ok(None);
    }

    let hunch = investigation.hunch()?;
    let culprits = minimal_cause(red.combination, hunch.as_ref(), |part| {
        investigation
            .experiments
            .always_fails_alone(part, suspect, attempts.clone())
    })?;

    Ok(is_confirmed(investigation, suspect, &culprits)?.then_some(culprits))
}

/// Repeats the test on the culprits until chance is an unlikely explanation.
fn is_confirmed(
    investigation: &mut Investigation<'_>,
    suspect: &Suspect,
    culprits: &Combination,
) -> Step<bool> {
    // Debt accuses nobody, and a hang is too slow to repeat.
    if culprits.is_base() || suspect.fault.kind == FaultKind::Timeout {
        return Ok(true);
    }

    let streak = streak(investigation, suspect);
    let experiments = &mut investigation.experiments;
    let repeats = if streak > 1 {
        UNSTEADY_CONFIRMATIONS
    } else if experiments.lab.can_select(&suspect.id) {
        let so_far = experiments.failures_alone(suspect);
        FAILURES_TO_ACCUSE.saturating_sub(so_far).max(1)
    } else {
        1
    };

    let attempts = Purpose::Search.attempts(streak + repeats);
    experiments.always_fails_alone(culprits, suspect, attempts)
}

/// Makes sure that what the test does alone is what it does in the suite.
fn prove(
    investigation: &mut Investigation<'_>,
    suspect: &Suspect,
    culprits: Combination,
    red_siblings: &Combination,
) -> Step<Option<Finding>> {
    if !holds_in_the_suite(investigation, suspect, &culprits, red_siblings)? {
        return Ok(None);
    }

    let mut evidence = Vec::new();
    for control in culprits.controls() {
        match observe(investigation, suspect, &control)? {
            Some(observed) => evidence.push(observed),
            None => return Ok(None),
        }
    }

    let failing = investigation.experiments.alone(&culprits, Attempt::FIRST)?;
    Ok(Some(
        investigation.finding(suspect, culprits, &failing, evidence),
    ))
}

/// A test that relies on the tests before it fails alone on any tree. So only a full run excuses,
/// and one change is accused without a full run only if the test says just what it said in the red
/// run. For an interaction it is enough that the test does not fail alone on any control.
fn holds_in_the_suite(
    investigation: &mut Investigation<'_>,
    suspect: &Suspect,
    culprits: &Combination,
    red_siblings: &Combination,
) -> Step<bool> {
    let class = investigation.class_of(suspect, culprits);
    let experiments = &mut investigation.experiments;
    let needs_a_run = experiments.full_if_known(culprits)?.is_none();

    match class {
        Class::CrossWaveInteraction => return Ok(true),
        // One run of all the red siblings serves for each of them.
        Class::SiblingBug if needs_a_run => {
            let together = experiments.full(red_siblings, Attempt::FIRST)?;
            if suspect.fails_in(&together) {
                return Ok(true);
            }
        }
        Class::PureWarriorBug | Class::PytestCollectionError if needs_a_run => {
            let alone = experiments.alone(culprits, Attempt::FIRST)?;
            let signature = suspect.fault_in(&alone).map(|fault| &fault.signature);
            if signature == Some(&suspect.fault.signature) && !suspect.fault.kind.is_coarse() {
                return Ok(true);
            }
        }
        _ => {}
    }

    let full = experiments.full(culprits, Attempt::FIRST)?;
    if !suspect.fails_in(&full) && !full.is_fresh() {
        excuse::recheck_cached_pass(investigation, suspect, culprits)?;
    }
    Ok(suspect.fails_in(&full))
}

/// The result that ended the streak of failures on a control. `None` if the control has the
/// failure after all.
fn observe(
    investigation: &mut Investigation<'_>,
    suspect: &Suspect,
    control: &Combination,
) -> Step<Option<Evidence>> {
    let mut attempts = Purpose::Search.attempts(streak(investigation, suspect));
    let experiments = &mut investigation.experiments;

    let mut run = loop {
        let Some(attempt) = attempts.next() else {
            return Ok(None);
        };
        let run = experiments.alone(control, attempt)?;
        if !suspect.fails_in(&run) {
            break run.0;
        }
    };

    // The other failure may come only from running alone, and hide this one.
    if suspect.other_fault_in(&run).is_some() && experiments.lab.can_select(&suspect.id) {
        run = experiments.full(control, Attempt::FIRST)?.0;
        if suspect.fails_in(&run) {
            return Ok(None);
        }
    }

    Ok(Some(investigation.observe(suspect, control, &run)?))
}
