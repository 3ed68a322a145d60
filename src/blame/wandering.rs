//! Places the blame for a suite that is red in every run, each time at another test.
//!
//! A thread that outlives its test, or a timer that ends the process, does that. Each single test
//! passes when it is run again, and yet a plain job would never be green.

use std::collections::HashSet;

use super::change::Combination;
use super::fault::FaultKind;
use super::finding::{Evidence, Finding, Remark};
use super::investigation::Investigation;
use super::lab::{Attempt, FullRun, Purpose};
use super::memory::Steadiness;
use super::recurrence::{full_repeats, new_failures};
use super::restart::Step;
use super::run::Seen;
use super::search::minimal_cause;
use super::suspect::Suspect;
use super::test_id::TestId;

/// The full runs that show whether a combination is red every time, or never.
const RUNS: usize = 3;

pub enum Outcome {
    Blamed(Box<Finding>),
    /// The other failures were of tests that fail now and then without the change too.
    PassedAfterAll,
    /// The suite is not reliably green without the change either.
    Unsettled,
}

pub fn place_blame(investigation: &mut Investigation<'_>, suspect: &Suspect) -> Step<Outcome> {
    let red = investigation.red;
    let mut repeats = Vec::new();
    for attempt in full_repeats(suspect) {
        repeats.push(investigation.experiments.full(red.combination, attempt)?);
    }
    if passed_among_old_failures(investigation, suspect, &repeats)? {
        return Ok(Outcome::PassedAfterAll);
    }

    let failures = red.run.failures().map(|(id, _)| id);
    let steady = failures
        .filter(|id| repeats.iter().all(|run| run.fails_or_may_be_renamed(id)))
        .collect();
    let hunch = investigation.hunch()?;
    let mut search = Search {
        investigation,
        attempts: attempts(suspect),
        steady,
    };

    let culprits = minimal_cause(red.combination, hunch.as_ref(), |part| {
        Ok(part == red.combination || search.is_always(Colour::Red, part)?)
    })?;
    if culprits.is_base() {
        return Ok(Outcome::Unsettled);
    }

    let mut evidence = Vec::new();
    for control in culprits.controls() {
        if !search.is_always(Colour::Green, &control)? {
            return Ok(Outcome::Unsettled);
        }
        evidence.push(Evidence::new(&control, Seen::Passed));
    }

    let mut finding = investigation.finding(suspect, culprits, red.run, evidence);
    finding.remarks.push(Remark::Wanders);
    Ok(Outcome::Blamed(Box::new(finding)))
}

fn attempts(suspect: &Suspect) -> Vec<Attempt> {
    let count = match suspect.fault.kind {
        FaultKind::Timeout => 1,
        _ => RUNS,
    };
    Purpose::Search.attempts(count).collect()
}

/// Whether the test passed in a repeat whose other failures all happen on the control as well.
fn passed_among_old_failures(
    investigation: &mut Investigation<'_>,
    suspect: &Suspect,
    repeats: &[FullRun],
) -> Step<bool> {
    let control = investigation.main_control()?;
    let mut old = HashSet::new();
    let mut had_a_green_run = false;

    for attempt in attempts(suspect) {
        let run = investigation.experiments.full(&control, attempt)?;
        let failing: Vec<&TestId> = new_failures(investigation, &run).collect();
        had_a_green_run |= failing.is_empty() && !suspect.fails_in(&run);
        old.extend(failing.into_iter().cloned());
    }

    let passed = repeats.iter().any(|run| {
        suspect.passes_in(run) && new_failures(investigation, run).all(|id| old.contains(id))
    });
    // One test that also fails on the control is a flake. Several, and no green run, are not.
    Ok(passed && (had_a_green_run || old.len() == 1))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Colour {
    Red,
    Green,
}

struct Search<'s, 'a> {
    investigation: &'s mut Investigation<'a>,
    attempts: Vec<Attempt>,
    /// The tests that fail in every run of the red tree. They have a blame of their own.
    steady: HashSet<&'a TestId>,
}

impl Search<'_, '_> {
    fn is_always(&mut self, colour: Colour, combination: &Combination) -> Step<bool> {
        let experiments = &mut self.investigation.experiments;

        for &attempt in &self.attempts {
            let run = experiments.full(combination, attempt)?;
            let is_red = run.failures().any(|(id, _)| {
                !self.steady.contains(id) && experiments.lab.steadiness(id) == Steadiness::Steady
            });
            if is_red != (colour == Colour::Red) {
                return Ok(false);
            }
        }

        Ok(true)
    }
}
