//! `preflight ci`: judges what the workflow's event calls for, and publishes the result.

use super::check;
use super::judge::{self, Candidate};
use super::no_verdict::Subject;
use super::request::GateRequest;
use super::status::Status;
use crate::error::{Error, Result};
use crate::gate::change::Change;
use crate::gate::options::Options;
use crate::gate::report::{Named, Report, TestList};
use crate::gate::shard::Shard;
use crate::gate::unjudged::Checked;
use crate::gate::wave_report::WaveReport;
use crate::gate::{Gate, pulls};
use crate::git::remote::Remote;
use crate::github::event::{Event, MergeGroup};
use crate::github::pulls::Pull;
use crate::policy::Source;
use crate::publish::BestEffort;
use crate::render::annotations;
use crate::render::output::Output;
use crate::sys::console;

const MODE: &str = "ci";

/// A job is paid for by the minute, so its optional runs get this many seconds unless told otherwise.
const DEFAULT_BUDGET: u64 = 600;

/// What came of an event.
enum Judged {
    Nothing,
    One(Checked),
    AllPulls {
        report: Box<WaveReport>,
        publishing_failure: Option<Error>,
    },
}

/// `shard` is the part of the pull requests that a push or a schedule judges.
pub fn run(request: &GateRequest, shard: Shard) -> Result<Status> {
    let output = &request.output;
    let mut subject = Subject::default();

    let judged = match judge_event(request, shard, &mut subject) {
        Ok(judged) => judged,
        Err(error) => return subject.report_error(MODE, output, error),
    };

    deliver(output, judged).or_else(|error| subject.record_error(MODE, output, error))
}

fn judge_event(request: &GateRequest, shard: Shard, subject: &mut Subject) -> Result<Judged> {
    let event = Event::read()?;
    let gate = Gate::discover(options_for(&event, &request.options))?;
    let mut github = BestEffort::new(&gate, &request.channels)?;

    let candidate = match event {
        Event::Tag => return Ok(Judged::Nothing),
        Event::Branch(branch) => {
            subject.branch = gate.options.base.clone().or(branch);
            return judge_all_pulls(&gate, github, subject.branch.as_deref(), shard);
        }
        Event::PullRequest {
            pull,
            is_privileged,
        } => {
            let candidate = from_pull_request(&gate, &pull)?;
            if is_privileged && candidate.change.is_fork {
                return Err(fork_beside_secrets(&candidate.change));
            }
            candidate
        }
        Event::MergeGroup(group) => {
            // The entry is named before it is fetched, so that a failed fetch can be published too.
            subject.candidate = Named {
                name: "merge queue".to_owned(),
                commit: group.head.clone(),
                ..Named::default()
            };
            from_merge_group(&gate, &group)?
        }
    };

    subject.candidate = candidate.change.named();
    let checked = judge::one(&gate, &mut github, candidate, TestList::Include)?;
    Ok(Judged::One(checked))
}

fn options_for(event: &Event, given: &Options) -> Options {
    let mut options = given.clone();
    options.default_budget = Some(DEFAULT_BUDGET);

    match event {
        // An entry of a merge queue already holds every change that lands before it.
        Event::MergeGroup(_) => {
            options.siblings = Some(Source::None);
            options.sibling.clear();
        }
        Event::Branch(_) => options.judges_every_pull = true,
        Event::PullRequest { .. } | Event::Tag => {}
    }

    options
}

fn judge_all_pulls(
    gate: &Gate,
    mut github: BestEffort<'_>,
    branch: Option<&str>,
    shard: Shard,
) -> Result<Judged> {
    let judged = judge::wave(gate, &mut github, branch, Some(shard), TestList::Include);

    if let Err(Error::Failed { .. }) = &judged
        && let Some(branch) = branch
    {
        github.attempt(|publisher| publisher.withdraw_passes(branch));
    }

    Ok(Judged::AllPulls {
        report: Box::new(judged?),
        publishing_failure: github.into_failure(),
    })
}

fn from_pull_request(gate: &Gate, pull: &Pull) -> Result<Candidate> {
    Ok(Candidate {
        change: pulls::change_of(pull, &gate.site()?),
        base: Some(pull.base.branch.clone()),
        note: None,
    })
}

fn from_merge_group(gate: &Gate, group: &MergeGroup) -> Result<Candidate> {
    let repo = gate.repo();
    if !repo.has_commit(&group.head)?
        && let Some(remote) = Remote::of(repo)?
    {
        remote.fetch(std::slice::from_ref(&group.head_ref))?;
    }

    let commit = repo.require(&group.head)?.id;
    let name = group.head_ref.trim_start_matches("refs/heads/");

    // The queue's branch is soon deleted, so a command that repeats the check names the commit.
    let mut change = Change::local(name, commit.clone(), None);
    change.as_candidate = vec![commit.to_string()];

    Ok(Candidate {
        change,
        base: Some(group.base.clone()),
        note: None,
    })
}

fn fork_beside_secrets(change: &Change) -> Error {
    let cause = format!(
        "{} comes from a fork, and a pull_request_target job would run its code beside the \
         repository's secrets",
        change.name
    );

    Error::new(cause).hint(
        "judge forks on `pull_request`, and publish from a `workflow_run` job; docs/github.md \
         shows how",
    )
}

fn deliver(output: &Output, judged: Judged) -> Result<Status> {
    match judged {
        Judged::Nothing => {
            console::say("preflight: a tag has no pull requests, so there is nothing to judge");
            Ok(Status::Passed)
        }
        Judged::One(checked) => {
            let status = check::deliver(output, &checked)?;
            if let Checked::Judged(report) = &checked {
                print_annotations(output, report)?;
            }
            Ok(status)
        }
        Judged::AllPulls {
            report,
            publishing_failure,
        } => {
            output.deliver("wave", report.as_ref(), false)?;

            // The statuses are this job's whole result, so it fails only if they were not posted.
            match publishing_failure {
                Some(error) => Ok(Status::Undecided(error.within("could not publish"))),
                None => Ok(Status::Passed),
            }
        }
    }
}

/// The runner reads workflow commands from both streams, so under `--json` they go to stderr.
fn print_annotations(output: &Output, report: &Report) -> Result<()> {
    let commands = annotations::commands(&report.annotations());

    if output.json {
        console::print_aside(&commands);
        return Ok(());
    }
    console::print(&commands)
}
