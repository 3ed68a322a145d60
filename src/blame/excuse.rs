//! Excuses a failure because it happens without the change, and keeps cached runs honest.

use super::change::Combination;
use super::finding::Finding;
use super::investigation::Investigation;
use super::lab::{Attempt, Purpose};
use super::stale::{Step, Stop};
use super::suspect::Suspect;

/// The full run of `control` shows the failure. If that run is from the cache it may date from an
/// outage, so the failure has to be seen there again.
pub fn excuse(
    investigation: &mut Investigation<'_>,
    suspect: &Suspect,
    control: Combination,
) -> Step<Finding> {
    let full = investigation.experiments.full(&control, Attempt::FIRST)?;
    if !full.is_fresh() && !fails_again(investigation, suspect, &control)? {
        return Err(Stop::StaleCache);
    }

    Ok(investigation.finding(suspect, control, &full, Vec::new()))
}

/// Tries the cheap experiment first.
fn fails_again(
    investigation: &mut Investigation<'_>,
    suspect: &Suspect,
    control: &Combination,
) -> Step<bool> {
    let experiments = &mut investigation.experiments;
    if !suspect.id.needs_full_run() {
        let alone = experiments.alone(control, Attempt::FIRST)?;
        if suspect.fails_in(&alone) {
            return Ok(true);
        }
    }

    let in_context =
        experiments.in_context(control, suspect, Purpose::Reproduce.first_attempt())?;
    Ok(suspect.fails_in(&in_context))
}

/// A cached pass may date from before an outage, and would then accuse an innocent change.
pub fn recheck_cached_pass(
    investigation: &mut Investigation<'_>,
    suspect: &Suspect,
    combination: &Combination,
) -> Step<()> {
    let attempt = Purpose::Reproduce.first_attempt();
    let run = investigation
        .experiments
        .in_context(combination, suspect, attempt)?;
    if suspect.fails_in(&run) {
        return Err(Stop::StaleCache);
    }

    Ok(())
}
