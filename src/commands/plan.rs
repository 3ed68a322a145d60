//! `--plan`: says what `check` or `wave` would run.

use super::check::{self, Target};
use super::judge::resolve_base;
use super::request::GateRequest;
use super::status::Status;
use crate::error::Result;
use crate::gate::Gate;
use crate::gate::change_set::{ChangeSet, Landing};
use crate::gate::plan::PlanReport;
use crate::gate::shard::Shard;

pub fn check(request: &GateRequest, target: &Target) -> Result<Status> {
    let gate = Gate::discover(request.options.clone())?;
    let candidate = match target {
        Target::Pull(number) => check::from_pull_request(&gate, &gate.pull(*number)?)?,
        Target::Local { revision, content } => {
            check::from_checkout(&gate, revision.as_deref(), *content)?
        }
    };

    let base = resolve_base(&gate, candidate.base.as_deref())?;
    let mut changes = ChangeSet::prepare(&gate, base, Some(candidate.change), Landing::Merge)?;
    deliver(request, &changes.plan_check()?)
}

pub fn wave(request: &GateRequest, each: Option<Shard>) -> Result<Status> {
    let gate = Gate::discover(request.options.clone())?;
    let mut changes = ChangeSet::prepare(&gate, resolve_base(&gate, None)?, None, Landing::Merge)?;

    deliver(request, &changes.plan_wave(each)?)
}

fn deliver(request: &GateRequest, plan: &PlanReport) -> Result<Status> {
    request.output.deliver("plan", plan, false)?;
    Ok(Status::Passed)
}
