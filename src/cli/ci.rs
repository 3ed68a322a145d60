//! `preflight ci`: judges what the workflow's event calls for.

use super::exit::Status;
use super::gate::{Case, Common, Herald, judge_one, judge_wave, open_gate};
use crate::error::{Error, Result};
use crate::gate::change::Change;
use crate::gate::report::Named;
use crate::gate::unjudged::Unjudged;
use crate::gate::wave::Shard;
use crate::gate::{Gate, pulls};
use crate::git::CommitId;
use crate::git::remote::Remote;
use crate::github::event::Event;
use crate::policy::Source;
use crate::publish::Channel;
use crate::render::annotations;
use crate::render::output::Output;
use crate::sys::console;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  preflight ci                           in a workflow step
  preflight ci --publish none            leave the status to a later job
  preflight ci --shard 1/4               on a push, a quarter of the pull requests")]
pub struct CiArgs {
    /// On a push or a schedule, judge only the pull requests whose number is K modulo N
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
    /// What a push or a schedule does anyway
    #[arg(long, hide = true)]
    each: bool,
    #[command(flatten)]
    pub common: Common,
}

/// What is being judged: one change, or all pull requests to a branch.
#[derive(Default)]
struct Subject {
    candidate: Named,
    branch: Option<String>,
}

pub fn run(args: &CiArgs) -> Result<Status> {
    let output = args.common.output.to_output();
    let mut subject = Subject::default();
    match judge(args, &output, &mut subject) {
        Err(error @ Error::Failed { .. }) => {
            // Saved with its candidate, so that a later job can publish that there is no verdict.
            output.record_failure(
                "ci",
                &error,
                &Unjudged {
                    branch: subject.branch,
                    ..Unjudged::new(subject.candidate, &error)
                },
            );
            Ok(Status::Undecided(error))
        }
        outcome => outcome,
    }
}

fn judge(args: &CiArgs, output: &Output, subject: &mut Subject) -> Result<Status> {
    let (event, mut options) = (Event::read()?, args.common.options.to_options());
    if matches!(event, Event::MergeGroup { .. }) {
        (options.siblings, options.sibling) = (Some(Source::None), Vec::new());
    }
    options.judges_every_pull = matches!(event, Event::Branch(_));
    let gate = open_gate(&options)?;
    let channels = if args.common.publish.is_empty() {
        &[Channel::Status][..]
    } else {
        &args.common.publish
    };
    let mut herald = Herald::new(&gate, channels)?;
    let (candidate, base) = match &event {
        Event::Tag => {
            console::say("preflight: a tag has no pull requests, so there is nothing to judge");
            return Ok(Status::Passed);
        }
        Event::Branch(base) => {
            subject.branch = options.base.clone().or(base.clone());
            let judged = judge_wave(
                &gate,
                &mut herald,
                base.as_deref(),
                Some(args.shard.unwrap_or(Shard::WHOLE)),
                true,
            );
            if let (Err(Error::Failed { .. }), Some(branch)) = (&judged, &subject.branch) {
                herald.tell(|publisher| publisher.withdraw_passes(branch));
            }
            output.deliver("wave", &judged?, false)?;
            // The statuses are this job's whole result.
            return Ok(herald.setback.map_or(Status::Passed, |error| {
                Status::Undecided(error.within("could not publish"))
            }));
        }
        Event::PullRequest {
            pull,
            is_privileged,
        } => {
            let candidate = pulls::change_of(pull, &gate.site()?);
            if *is_privileged && candidate.is_fork {
                let cause = format!(
                    "{} comes from a fork, and a pull_request_target job would run its code beside the repository's secrets",
                    candidate.name
                );
                return Err(Error::new(cause).hint(
                    "judge forks on `pull_request`, and publish from a `workflow_run` job; docs/github.md shows how",
                ));
            }
            (candidate, &pull.base.branch)
        }
        Event::MergeGroup {
            head,
            head_ref,
            base,
        } => {
            subject.candidate = Named {
                name: "merge queue".into(),
                commit: CommitId::new(head),
                ..Named::default()
            };
            (queue_entry(&gate, head, head_ref)?, base)
        }
    };
    subject.candidate = candidate.named();
    let report = judge_one(
        &gate,
        &mut herald,
        Case {
            candidate,
            base: Some(base),
            note: None,
        },
        true,
    )?;
    output.deliver("check", &report, report.blocked)?;
    let commands = annotations::commands(&report.annotations());
    if output.json {
        console::print_aside(&commands)
    } else {
        console::print(&commands)?
    }
    Ok(Status::blocked_if(report.blocked))
}

fn queue_entry(gate: &Gate, head: &str, head_ref: &str) -> Result<Change> {
    if !gate.repo().has_commit(&CommitId::new(head))?
        && let Some(remote) = Remote::of(gate.repo())?
    {
        remote.fetch(&[], &[head_ref.to_owned()])?;
    }
    let commit = gate.repo().require(head)?.id;
    Ok(Change {
        as_candidate: vec![commit.to_string()],
        ..Change::local(head_ref.trim_start_matches("refs/heads/"), commit, None)
    })
}
