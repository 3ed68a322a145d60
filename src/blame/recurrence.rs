//! Finds out whether a failure comes back on the tree on which it was seen. That is settled before
//! any full run is spent on the search for culprits.

use super::fault::FaultKind;
use super::investigation::Investigation;
use super::lab::{Attempt, FullRun, Purpose};
use super::memory::Steadiness;
use super::restart::{Step, Stop};
use super::run::{Run, Seen};
use super::signature::Phase;
use super::suspect::Suspect;
use super::test_id::TestId;

/// With the red run itself, these make four failures in a row.
const REPLAYS: usize = 3;
/// The same for a test that is known to be unsteady.
const UNSTEADY_REPLAYS: usize = 8;
/// The full runs that are made in the hope of one that passes.
const FULL_REPEATS: usize = 5;

/// What repeats of the whole red run showed.
pub enum Recurrence {
    /// The test failed in each of them.
    Always,
    /// The test passed, in a run with no new failure.
    NotAlways,
    /// Whenever the test passed, some other test failed in its place.
    Elsewhere,
}

fn replays(
    investigation: &Investigation<'_>,
    suspect: &Suspect,
) -> impl Iterator<Item = Attempt> + use<> {
    let count = match investigation.steadiness(suspect) {
        Steadiness::Steady => REPLAYS,
        Steadiness::Unsteady | Steadiness::UnsteadyOnBase => UNSTEADY_REPLAYS,
    };
    Purpose::Reproduce.attempts(count)
}

/// Whether the test keeps failing after the same earlier tests.
pub fn keeps_failing_in_context(
    investigation: &mut Investigation<'_>,
    suspect: &mut Suspect,
) -> Step<bool> {
    if suspect.id.needs_full_run() {
        return is_seen_twice(investigation, suspect);
    }

    let red = investigation.red;
    for attempt in replays(investigation, suspect) {
        let replay = investigation
            .experiments
            .in_context(red.combination, suspect, attempt)?;
        if suspect.passes_in(&replay) {
            return Ok(false);
        }
        suspect.learn_from(&replay);
    }

    Ok(true)
}

/// A failure of the whole suite takes a full run to repeat. The search needs a run of the control
/// anyway, so if that fails too, no repeat is made.
fn is_seen_twice(investigation: &mut Investigation<'_>, suspect: &Suspect) -> Step<bool> {
    let red = investigation.red;
    let is_cheap_to_repeat = red.run.size() == 1;

    if red.run.is_fresh() && !is_cheap_to_repeat {
        let control = investigation.main_control()?;
        let run = investigation.experiments.full(&control, Attempt::FIRST)?;
        if suspect.fails_in(&run) {
            return Ok(true);
        }
    }

    let repeat = investigation
        .experiments
        .full(red.combination, Purpose::Reproduce.first_attempt())?;
    Ok(!suspect.passes_in(&repeat))
}

/// A replay leaves out the later tests and those of other processes, so its pass does not show that
/// the suite can pass. Full runs tell.
pub fn in_full_runs(investigation: &mut Investigation<'_>, suspect: &Suspect) -> Step<Recurrence> {
    let red = investigation.red;
    if !red.run.is_fresh() {
        return Err(Stop::StaleCache);
    }
    if replay_is_enough(investigation, suspect)? {
        return Ok(Recurrence::NotAlways);
    }

    let mut recurrence = Recurrence::Always;
    for attempt in full_repeats(suspect) {
        let repeat = investigation.experiments.full(red.combination, attempt)?;
        if !suspect.passes_in(&repeat) {
            continue;
        }

        if was_cut_short(red.run, &repeat) {
            return Err(Stop::CutShort {
                combination: investigation.experiments.with_floor(red.combination),
                better: attempt,
            });
        }
        if new_failures(investigation, &repeat).next().is_none() {
            return Ok(Recurrence::NotAlways);
        }
        recurrence = Recurrence::Elsewhere;
    }

    Ok(recurrence)
}

/// A time-out is too slow to be waited for again and again.
pub fn full_repeats(suspect: &Suspect) -> impl Iterator<Item = Attempt> + use<> {
    let count = match suspect.fault.kind {
        FaultKind::Timeout => 1,
        _ => FULL_REPEATS,
    };
    Purpose::Reproduce.attempts(count)
}

/// A test that is known to come and go by itself needs no full run. A crash may be anyone's doing.
fn replay_is_enough(investigation: &mut Investigation<'_>, suspect: &Suspect) -> Step<bool> {
    let red = investigation.red;
    if investigation.steadiness(suspect) == Steadiness::Steady
        || !suspect.is_a_test()
        || suspect.fault.signature.cause.phase == Phase::Crash
        || red.run.not_run() > 0
    {
        return Ok(false);
    }

    for attempt in replays(investigation, suspect) {
        let replay = investigation
            .experiments
            .in_context(red.combination, suspect, attempt)?;
        if suspect.passes_in(&replay) {
            return Ok(new_failures(investigation, &replay).next().is_none());
        }
    }

    Ok(false)
}

/// Whether the repeat ran tests that a failure kept the first run from reaching.
pub fn was_cut_short(first: &FullRun, repeat: &FullRun) -> bool {
    repeat
        .results()
        .any(|(id, _)| repeat.counts(id) && first.seen(id) == Seen::NotRun)
}

/// The failures of a repeat that the red run did not have, apart from those of unsteady tests.
pub fn new_failures<'r>(
    investigation: &'r Investigation<'_>,
    repeat: &'r Run,
) -> impl Iterator<Item = &'r TestId> {
    let red = investigation.red.run;
    let lab = &investigation.experiments.lab;

    repeat
        .failures()
        .map(|(id, _)| id)
        .filter(move |id| !red.fails_or_may_be_renamed(id))
        .filter(move |id| lab.steadiness(id) == Steadiness::Steady)
}
