//! `preflight ci`: judges what the workflow's event calls for, and publishes the result.

use super::assignment::{self, Assignment};
use super::no_verdict::Subject;
use super::request::GateRequest;
use super::status::Status;
use super::{check, judge};
use crate::error::{Error, Result};
use crate::gate::Gate;
use crate::gate::options::{self, Options};
use crate::gate::report::{Named, Report, TestList};
use crate::gate::shard::Shard;
use crate::gate::unjudged::Checked;
use crate::gate::wave_report::WaveReport;
use crate::git::CommitId;
use crate::github::client::Client;
use crate::github::event::Event;
use crate::github::retry::Retries;
use crate::github::site::Site;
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
    Nothing(&'static str),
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
    if let Event::Nothing(reason) = event {
        return Ok(Judged::Nothing(reason));
    }
    *subject = subject_of(&event, &request.options);

    let mut options = request.options.clone();
    options.default_budget = Some(DEFAULT_BUDGET);
    options.explain = Some(options::Subject::Interactions);
    let mut gate = Gate::discover(options)
        .inspect_err(|error| publish_without_repository(request, subject, error))?;

    let assigned = assignment::of_event(&gate, event);
    if let Ok(assignment) = &assigned {
        adjust_options(&mut gate.options, assignment);
    }
    let mut github = BestEffort::new(&gate, &request.channels)?;

    match assigned.inspect_err(|error| publish_failure(&mut github, subject, error))? {
        Assignment::Nothing(reason) => Ok(Judged::Nothing(reason)),
        Assignment::Pull(candidate) | Assignment::Queued(candidate) => {
            subject.candidate = candidate.change.named();
            subject.branch = None;
            let checked = judge::one(&gate, &mut github, candidate, TestList::Include)?;
            Ok(Judged::One(checked))
        }
        Assignment::Refresh(branch) => {
            subject.candidate = Named::default();
            subject.branch = gate.options.base.clone().or(branch);
            let report = judge::all_pulls(&gate, &mut github, subject.branch.as_deref(), shard)
                .inspect_err(|error| publish_failure(&mut github, subject, error))?;

            Ok(Judged::AllPulls {
                report: Box::new(report),
                publishing_failure: github.into_failure(),
            })
        }
    }
}

/// What the event alone tells, so that even a job that stops at once can publish that.
fn subject_of(event: &Event, options: &Options) -> Subject {
    let of_commit = |name: String, commit: &CommitId, pull_request: Option<u64>| Subject {
        candidate: Named {
            name,
            commit: commit.clone(),
            pull_request,
            title: None,
        },
        branch: None,
    };
    let of_branch = |branch: Option<&String>| Subject {
        candidate: Named::default(),
        branch: options.base.as_ref().or(branch).cloned(),
    };

    match event {
        Event::PullRequest { pull, .. } => of_commit(
            format!("#{}", pull.number),
            &pull.head.sha,
            Some(pull.number),
        ),
        Event::MergeGroup(group) => of_commit("merge queue".to_owned(), &group.head, None),
        Event::SideBranch(push) => Subject {
            branch: Some(push.branch.clone()),
            ..of_commit(push.branch.clone(), &push.head, None)
        },
        Event::Branch(branch) => of_branch(branch.as_ref()),
        Event::Nothing(_) => Subject::default(),
    }
}

fn adjust_options(options: &mut Options, assignment: &Assignment) {
    match assignment {
        Assignment::Queued(_) => {
            options.siblings = Some(Source::None);
            options.sibling.clear();
        }
        Assignment::Refresh(_) => options.judges_every_pull = true,
        Assignment::Pull(_) | Assignment::Nothing(_) => {}
    }
}

/// The job has failed, so the statuses that it was started to renew must not stand.
fn publish_failure(github: &mut BestEffort<'_>, subject: &Subject, error: &Error) {
    if !subject.candidate.commit.is_empty() {
        github.attempt(|publisher| publisher.no_verdict(&subject.candidate, error));
    }

    if let Error::Failed { .. } = error
        && let Some(branch) = &subject.branch
    {
        github.attempt(|publisher| publisher.withdraw_passes(branch));
    }
}

fn publish_without_repository(request: &GateRequest, subject: &Subject, error: &Error) {
    if request.channels.is_empty() || request.options.offline {
        return;
    }

    match Site::require(None).and_then(|site| Client::new(site, Retries::FULL)) {
        Ok(client) => {
            let mut github = BestEffort::without_repository(&client, &request.channels);
            publish_failure(&mut github, subject, error);
        }
        Err(unreachable) => console::warn(format!("could not publish: {unreachable}")),
    }
}

fn deliver(output: &Output, judged: Judged) -> Result<Status> {
    match judged {
        Judged::Nothing(reason) => {
            console::say(format!("preflight: {reason}, so there is nothing to judge"));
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
