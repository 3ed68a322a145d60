//! Excuses a failure because the base has it too, and keeps cached runs honest.

use super::change::Combination;
use super::finding::Finding;
use super::investigation::Investigation;
use super::lab::{Attempt, Purpose};
use super::restart::{Step, Stop};
use super::suspect::Suspect;

/// Debt, if a full run of the base is at hand and the failure is seen there twice. The first time
/// may have been a blip, or may date from an outage.
pub fn by_known_base(
    investigation: &mut Investigation<'_>,
    suspect: &Suspect,
) -> Step<Option<Finding>> {
    let base = Combination::BASE;
    let Some(full) = investigation.experiments.full_if_known(&base)? else {
        return Ok(None);
    };
    if !suspect.fails_in(&full) {
        return Ok(None);
    }

    // A coarse failure of the base excuses nothing anyway.
    let is_settled = suspect.fault.kind.is_coarse() && full.is_fresh();
    if is_settled || fails_again_on_base(investigation, suspect)? {
        let finding = investigation.finding(suspect, base, &full, Vec::new());
        return Ok(Some(finding));
    }

    if !full.is_fresh() {
        return Err(Stop::StaleCache);
    }
    Ok(None)
}

/// Tries the cheap experiment first.
fn fails_again_on_base(investigation: &mut Investigation<'_>, suspect: &Suspect) -> Step<bool> {
    let base = &Combination::BASE;
    let experiments = &mut investigation.experiments;
    if !suspect.id.needs_full_run() {
        let alone = experiments.alone(base, Attempt::FIRST)?;
        if suspect.fails_in(&alone) {
            return Ok(true);
        }
    }

    let in_context = experiments.in_context(base, suspect, Purpose::Reproduce.first_attempt())?;
    let is_fresh = experiments.full(base, Attempt::FIRST)?.is_fresh();
    if is_fresh && suspect.is_a_test() && suspect.passes_in(&in_context) {
        investigation.remember_unsteady(suspect, base)?;
    }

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
