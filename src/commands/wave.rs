//! `preflight wave`: finds which open changes can land together.

use super::judge;
use super::no_verdict::Subject;
use super::request::GateRequest;
use super::status::Status;
use crate::error::{Error, Result};
use crate::gate::Gate;
use crate::gate::shard::Shard;
use crate::gate::wave_report::WaveReport;
use crate::publish::BestEffort;

const MODE: &str = "wave";

/// With `each`, the changes of that shard also get the verdict that `check` would give.
pub fn run(request: &GateRequest, each: Option<Shard>) -> Result<Status> {
    let output = &request.output;
    let subject = Subject::default();

    let report = match judge_wave(request, each) {
        Ok(report) => report,
        Err(error) => return subject.report_error(MODE, output, error),
    };

    let is_blocked = report.holds_any_back();
    if let Err(error) = output.deliver(MODE, &report, is_blocked) {
        return subject.record_error(MODE, output, error);
    }

    if let Some(unjudged) = report.unjudged.first() {
        let context = format!("no verdict for {}", unjudged.candidate.name);
        return Ok(Status::Undecided(unjudged.as_error().within(context)));
    }
    Ok(Status::blocked_if(is_blocked))
}

fn judge_wave(request: &GateRequest, each: Option<Shard>) -> Result<WaveReport> {
    if each.is_none() && !request.channels.is_empty() {
        let cause = "a batch says nothing about a change by itself, so it cannot be published";
        return Err(Error::new(cause).hint("add --each"));
    }

    let gate = Gate::discover(request.options.clone())?;
    let mut github = BestEffort::new(&gate, &request.channels)?;

    judge::wave(&gate, &mut github, each, request.test_list())
}
