//! Finds the culprits of a failure that keeps coming back, but not when the test runs alone.

use std::sync::Arc;

use super::change::Combination;
use super::excuse;
use super::fault::FaultKind;
use super::finding::{Finding, Remark};
use super::investigation::Investigation;
use super::lab::{Attempt, Purpose};
use super::recurrence::was_cut_short;
use super::restart::{Step, Stop};
use super::run::{Run, Seen};
use super::search::minimal_cause;
use super::suspect::Suspect;

/// The further failures that are asked of culprits that are not the base.
const CONFIRMATIONS: usize = 2;
/// The further failures that are asked of the red tree if the culprits were not confirmed.
const FURTHER_REPRODUCTIONS: usize = 4;

/// How a combination is tried.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Trial {
    /// A full run, and as repeats the same tests in the same order. Where the project fixes the
    /// order, a change answers for the order that it brings about.
    OwnOrder,
    /// The tests of the red run, in that run's order. Where the order is left to chance, any other
    /// would differ in more than the change.
    RedOrder,
    /// Full runs only, because no replay shows the failure.
    FullRuns,
}

/// Chooses the trial for a failure that replays do show.
pub fn choose_trial(investigation: &mut Investigation<'_>, suspect: &Suspect) -> Step<Trial> {
    let red = investigation.red;
    if suspect.id.needs_full_run() || suspect.fault.kind == FaultKind::Timeout {
        return Ok(Trial::FullRuns);
    }
    if red.run.shuffled.contains(&suspect.id.runner()) {
        return Ok(Trial::RedOrder);
    }

    let control = investigation.main_control()?;
    let experiments = &mut investigation.experiments;
    let own = experiments.full(&control, Attempt::FIRST)?;
    if suspect.fails_in(&own) {
        return Ok(Trial::OwnOrder);
    }
    let replay = experiments.in_order_of(red.combination, &control, suspect, Attempt::FIRST)?;
    if !suspect.fails_in(&replay) {
        return Ok(Trial::OwnOrder);
    }

    // The control fails in the red run's order and not in its own run.
    let again = Purpose::Reproduce.first_attempt();
    if own.seen(&suspect.id) == Seen::NotRun
        && was_cut_short(&own, &experiments.full(&control, again)?)
    {
        return Err(Stop::CutShort {
            combination: experiments.with_floor(&control),
            better: again,
        });
    }
    if red.run.has_the_order_of(&own) && own.results().all(|(id, _)| red.run.has(id)) {
        return Ok(Trial::RedOrder);
    }

    let repeat = experiments.full(red.combination, again)?;
    if red.run.has_the_order_of(&repeat) {
        Ok(Trial::OwnOrder)
    } else {
        Ok(Trial::RedOrder)
    }
}

/// `None` if the test passed on the red tree after all.
pub fn place_blame(
    investigation: &mut Investigation<'_>,
    suspect: &Suspect,
    trial: Trial,
) -> Step<Option<Finding>> {
    if suspect.fault.kind == FaultKind::Timeout
        && let Some(finding) = time_out_on_base(investigation)?
    {
        return Ok(Some(finding));
    }

    let mut search = Search {
        investigation,
        suspect,
        trial,
    };
    match search.find_culprits()? {
        Some(culprits) => Ok(Some(search.finding(culprits)?)),
        None => Ok(None),
    }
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

    excuse::by_known_base(investigation, &Suspect::new(id, fault))
}

struct Search<'s, 'a> {
    investigation: &'s mut Investigation<'a>,
    suspect: &'s Suspect,
    trial: Trial,
}

impl Search<'_, '_> {
    fn run(&mut self, combination: &Combination, attempt: Attempt) -> Step<Arc<Run>> {
        let red = self.investigation.red;
        let experiments = &mut self.investigation.experiments;

        match self.trial {
            _ if attempt == Attempt::FIRST && combination == red.combination => {
                Ok(red.run.0.clone())
            }
            Trial::RedOrder => {
                experiments.in_order_of(red.combination, combination, self.suspect, attempt)
            }
            Trial::OwnOrder if attempt != Attempt::FIRST => {
                experiments.in_context(combination, self.suspect, attempt)
            }
            Trial::OwnOrder | Trial::FullRuns => Ok(experiments.full(combination, attempt)?.0),
        }
    }

    fn always_fails(
        &mut self,
        combination: &Combination,
        attempts: impl IntoIterator<Item = Attempt>,
    ) -> Step<bool> {
        for attempt in attempts {
            let run = self.run(combination, attempt)?;
            if !self.suspect.fails_in(&run) {
                return Ok(false);
            }
        }

        Ok(true)
    }

    fn find_culprits(&mut self) -> Step<Option<Combination>> {
        let everyone = self.investigation.red.combination;
        let hunch = self.investigation.hunch()?;

        let culprits = minimal_cause(everyone, hunch.as_ref(), |part| {
            self.always_fails(part, [Attempt::FIRST])
        })?;
        if self.is_confirmed(&culprits)? {
            return Ok(Some(culprits));
        }

        let further = Purpose::ReproduceAgain.attempts(FURTHER_REPRODUCTIONS);
        if culprits == *everyone || !self.always_fails(everyone, further)? {
            return Ok(None);
        }

        // The failure is real, but chance misled the search. Search again, and ask more of each step.
        let attempts = Purpose::Search
            .attempts(1)
            .chain(Purpose::Confirm.attempts(CONFIRMATIONS))
            .chain(Purpose::ReproduceAgain.attempts(CONFIRMATIONS));
        let culprits = minimal_cause(everyone, hunch.as_ref(), |part| {
            self.always_fails(part, attempts.clone())
        })?;

        Ok(Some(culprits))
    }

    fn is_confirmed(&mut self, culprits: &Combination) -> Step<bool> {
        let first = self.run(culprits, Attempt::FIRST)?;
        let is_repeated_already = culprits == self.investigation.red.combination;

        let confirmations = if self.suspect.fault.kind.is_coarse() {
            usize::from(!first.is_fresh() && !is_repeated_already)
        } else if culprits.is_base() || self.trial == Trial::FullRuns {
            1
        } else {
            CONFIRMATIONS
        };

        let is_confirmed = self.always_fails(culprits, Purpose::Confirm.attempts(confirmations))?;
        if !is_confirmed && !first.is_fresh() {
            return Err(Stop::StaleCache);
        }
        Ok(is_confirmed)
    }

    fn finding(&mut self, culprits: Combination) -> Step<Finding> {
        let suspect = self.suspect;

        let mut evidence = Vec::new();
        for control in culprits.controls() {
            let run = self.run(&control, Attempt::FIRST)?;
            if !run.is_fresh() && suspect.passes_in(&run) {
                excuse::recheck_cached_pass(self.investigation, suspect, &control)?;
            }
            evidence.push(self.investigation.observe(suspect, &control, &run)?);
        }

        let failing = self.run(&culprits, Attempt::FIRST)?;
        let own = self.investigation.experiments.full_if_known(&culprits)?;
        let mut finding = self
            .investigation
            .finding(suspect, culprits, &failing, evidence);

        if self.trial == Trial::RedOrder && !own.is_some_and(|own| suspect.fails_in(&own)) {
            finding.remarks.push(Remark::NeedsThisOrder);
        }
        Ok(finding)
    }
}
