//! Runs the gate on one change or on a wave, and keeps GitHub informed while it does.

use super::refresh;
use crate::error::Result;
use crate::gate::Gate;
use crate::gate::base::Base;
use crate::gate::change::Change;
use crate::gate::change_set::{ChangeSet, Landing};
use crate::gate::check::SharedLab;
use crate::gate::explanation::Scope;
use crate::gate::report::{Report, TestList};
use crate::gate::shard::Shard;
use crate::gate::unjudged::Checked;
use crate::gate::wave_report::WaveReport;
use crate::git::CommitId;
use crate::github::pulls::Pull;
use crate::publish::{BestEffort, Pending};
use crate::render::workflow;
use crate::sys::env;

/// A change to be judged.
pub struct Candidate {
    pub change: Change,
    /// The branch that it is headed for, if it says so itself. `--base` overrides this.
    pub base: Option<String>,
    pub own_job: Option<OwnJob>,
    /// A remark for the report.
    pub note: Option<String>,
}

/// The workflow job of a pull request, which also updates the statuses of those it interacts with.
pub struct OwnJob {
    pub pull: Pull,
    pub previous_head: Option<CommitId>,
}

/// Judges one change, with its status `pending` meanwhile.
pub fn one(
    gate: &Gate,
    github: &mut BestEffort<'_>,
    candidate: Candidate,
    tests: TestList,
) -> Result<Checked> {
    let named = candidate.change.named();
    github.attempt(|publisher| publisher.pending(&named.commit, Pending::Running));

    let checked = check(gate, github, candidate, tests);

    github.attempt(|publisher| match &checked {
        Ok(checked) => publisher.checked(checked),
        Err(error) => publisher.no_verdict(&named, error),
    });
    checked
}

/// Renews the statuses of the pull requests in the shard.
pub fn all_pulls(
    gate: &Gate,
    github: &mut BestEffort<'_>,
    base: Option<&str>,
    shard: Shard,
) -> Result<WaveReport> {
    let base = resolve_base(gate, base)?;
    let mut change_set = ChangeSet::prepare(gate, base, None, Landing::Merge)?;

    let judged = refresh::run(gate, github, &mut change_set, shard, TestList::Include);
    set_cacheable_output(&change_set)?;
    judged
}

/// With `each`, the changes of that shard also get verdicts of their own. Only those are published.
pub fn wave(
    gate: &Gate,
    github: &mut BestEffort<'_>,
    each: Option<Shard>,
    tests: TestList,
) -> Result<WaveReport> {
    let base = resolve_base(gate, None)?;
    let mut change_set = ChangeSet::prepare(gate, base, None, Landing::Merge)?;

    // Where not every change may get an exact check, the batch has to speak for the others.
    let judged = match each {
        Some(shard) if github.is_publishing() && change_set.has_limited_budget() => {
            refresh::run(gate, github, &mut change_set, shard, tests)
        }
        _ => exact_wave(github, &mut change_set, each, tests),
    };

    set_cacheable_output(&change_set)?;
    judged
}

fn exact_wave(
    github: &mut BestEffort<'_>,
    change_set: &mut ChangeSet<'_>,
    each: Option<Shard>,
    tests: TestList,
) -> Result<WaveReport> {
    let in_shard = match each {
        Some(shard) => change_set.stamped(shard),
        None => Vec::new(),
    };

    // A stale pass is withdrawn first, so that nobody merges on it while the tests run.
    for (change, stamp) in &in_shard {
        let reason = if change.may_run() {
            Pending::CheckingAgain
        } else {
            Pending::ForkNotRun
        };
        github.attempt(|publisher| publisher.pending_if_stale(&change.commit, stamp, reason));
    }

    let judged = change_set.wave(each, tests);

    match &judged {
        Ok(report) => publish_wave(github, report),
        Err(error) => {
            for (change, _) in &in_shard {
                if change.may_run() {
                    github.attempt(|publisher| publisher.no_verdict(&change.named(), error));
                }
            }
        }
    }

    judged
}

fn check(
    gate: &Gate,
    github: &mut BestEffort<'_>,
    candidate: Candidate,
    tests: TestList,
) -> Result<Checked> {
    let base = resolve_base(gate, candidate.base.as_deref())?;
    let mut change_set = ChangeSet::prepare(gate, base, Some(candidate.change), Landing::Merge)?;
    if let Some(note) = candidate.note {
        change_set.notes.push(note);
    }

    let mut lab = SharedLab::default();
    let mut checked = change_set.check_candidate_in(&mut lab, tests)?;
    set_cacheable_output(&change_set)?;

    if let Checked::Judged(report) = &mut checked {
        let note = change_set.note_on_union(report)?;
        report.notes.extend(note);

        if let Some(job) = &candidate.own_job {
            inform_partners(github, &change_set, report, job)?;
        }
        if let Some(subject) = &gate.options.explain {
            change_set.explain(&mut lab, report, &Scope::of(subject.clone()))?;
        }
    }
    Ok(checked)
}

fn inform_partners(
    github: &mut BestEffort<'_>,
    change_set: &ChangeSet<'_>,
    report: &Report,
    job: &OwnJob,
) -> Result<()> {
    let blocked = change_set.blocked_partners(&job.pull, report)?;
    github.attempt(|publisher| publisher.block_partners(report, &blocked));

    if let Some(previous_head) = &job.previous_head {
        github.attempt(|publisher| publisher.release_partners(report, previous_head));
    }
    Ok(())
}

pub(super) fn resolve_base(gate: &Gate, implied: Option<&str>) -> Result<Base> {
    let name = gate.options.base.as_deref().or(implied);
    Base::resolve(gate.repo(), name, gate.is_offline())
}

fn publish_wave(github: &mut BestEffort<'_>, report: &WaveReport) {
    for check in &report.checks {
        github.attempt(|publisher| publisher.verdict(check));
    }
    for entry in &report.changes {
        if entry.is_unfit && entry.verdict.is_none() {
            github.attempt(|publisher| {
                publisher.pending_if_stale(&entry.change.commit, &entry.stamp, Pending::Unfit)
            });
        }
    }
    for unjudged in &report.unjudged {
        github.attempt(|publisher| publisher.no_verdict(&unjudged.candidate, &unjudged.as_error()));
    }
}

/// Tells the Action whether it may keep the cache. A fork's code could have planted results in it.
fn set_cacheable_output(change_set: &ChangeSet<'_>) -> Result<()> {
    if env::variable(env::PREFLIGHT_ACTION_MODE).is_none() {
        return Ok(());
    }

    let is_cacheable = !change_set.runs_forks();
    workflow::set_outputs(&[("cacheable", is_cacheable.to_string())])
}
