//! Runs a refresh, and posts each status as soon as it is known.

use crate::error::{Error, Result};
use crate::gate::Gate;
use crate::gate::change_set::ChangeSet;
use crate::gate::refresh::{Alone, Refresh};
use crate::gate::report::TestList;
use crate::gate::shard::Shard;
use crate::gate::unjudged::Checked;
use crate::gate::wave_report::WaveReport;
use crate::publish::BestEffort;

pub fn run(
    gate: &Gate,
    github: &mut BestEffort<'_>,
    change_set: &mut ChangeSet<'_>,
    shard: Shard,
    tests: TestList,
) -> Result<WaveReport> {
    // A stale pass is withdrawn at once, so that nobody merges on it while the tests run.
    let mut refresh = Refresh::new(change_set, shard, |change, stamp| {
        let record = github.record_of(gate, &change.commit, stamp);
        github.attempt(|publisher| publisher.begin_refresh(change, stamp));
        record
    });

    match refresh.run_batch(tests) {
        Ok(verdicts) => publish(github, &verdicts),
        Err(error) => {
            publish_failure(github, &refresh, &error);
            return Err(error);
        }
    }

    for stale in refresh.stale() {
        if stale.change.may_run() && stale.alone != Alone::Failed {
            github.attempt(|publisher| publisher.waiting(&stale.change.commit, &stale.stamp));
        }
    }

    while let Some(verdict) = refresh.next_exact_verdict()? {
        publish(github, &[verdict]);
    }
    Ok(refresh.finish())
}

fn publish(github: &mut BestEffort<'_>, verdicts: &[Checked]) {
    if verdicts.is_empty() {
        return;
    }

    github.attempt(|publisher| {
        publisher.list_pulls_again();
        Ok(())
    });
    for verdict in verdicts {
        github.attempt(|publisher| publisher.checked(verdict));
    }
}

fn publish_failure(github: &mut BestEffort<'_>, refresh: &Refresh<'_, '_>, error: &Error) {
    for stale in refresh.stale() {
        if stale.change.may_run() && stale.alone != Alone::Failed && !stale.is_unfit {
            github.attempt(|publisher| publisher.no_verdict(&stale.change.named(), error));
        }
    }
}
