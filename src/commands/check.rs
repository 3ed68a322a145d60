//! `preflight check` and `explain`: judge one change, alone and with its siblings.

use super::judge::{self, Candidate};
use super::no_verdict::Subject;
use super::request::GateRequest;
use super::status::Status;
use crate::error::Result;
use crate::gate::candidate::{Content, local_candidate};
use crate::gate::change::Change;
use crate::gate::unjudged::Checked;
use crate::gate::{Gate, pulls, worktrees};
use crate::git::Repo;
use crate::github::pulls::Pull;
use crate::publish::BestEffort;
use crate::render::output::Output;
use crate::sys::console;

const MODE: &str = "check";

const UNCOMMITTED_NOTE: &str =
    "The checkout has uncommitted changes, which were not judged. `--dirty` includes them.";

/// Which change to judge.
pub enum Target {
    Pull(u64),
    Local {
        /// `None` stands for `HEAD`.
        revision: Option<String>,
        content: Content,
    },
}

pub fn run(request: &GateRequest, target: &Target) -> Result<Status> {
    let output = &request.output;
    let mut subject = Subject::default();

    let checked = match judge_target(request, target, &mut subject) {
        Ok(checked) => checked,
        Err(error) => return subject.report_error(MODE, output, error),
    };

    deliver(output, &checked).or_else(|error| subject.record_error(MODE, output, error))
}

/// Prints and writes what a check found, whether or not it reached a verdict.
pub(super) fn deliver(output: &Output, checked: &Checked) -> Result<Status> {
    match checked {
        Checked::Judged(report) => {
            output.deliver(MODE, report.as_ref(), report.blocked)?;
            Ok(Status::blocked_if(report.blocked))
        }
        Checked::Unjudged(unjudged) => {
            let reason = unjudged.as_error();

            // A report that cannot be written must not hide why there is no verdict.
            if let Err(unwritten) = output.deliver(MODE, unjudged.as_ref(), true) {
                console::warn(reason.to_string());
                return Err(unwritten);
            }
            Ok(Status::Undecided(reason))
        }
    }
}

fn judge_target(request: &GateRequest, target: &Target, subject: &mut Subject) -> Result<Checked> {
    let gate = Gate::discover(request.options.clone())?;

    let mut channels = &request.channels[..];
    let candidate = match target {
        Target::Pull(number) => {
            let pull = gate.pull(*number)?;
            if pull.is_closed() && !channels.is_empty() {
                console::warn(format!("#{number} is closed, so nothing is published"));
                channels = &[];
            }
            from_pull_request(&gate, &pull)?
        }
        Target::Local { revision, content } => from_checkout(&gate, revision.as_deref(), *content)?,
    };
    subject.candidate = candidate.change.named();

    let mut github = BestEffort::new(&gate, channels)?;
    judge::one(&gate, &mut github, candidate, request.test_list())
}

pub(super) fn from_pull_request(gate: &Gate, pull: &Pull) -> Result<Candidate> {
    Ok(Candidate {
        change: pulls::change_of(pull, &gate.site()?),
        base: Some(pull.trunk().to_owned()),
        own_job: None,
        note: None,
    })
}

pub(super) fn from_checkout(
    gate: &Gate,
    revision: Option<&str>,
    content: Content,
) -> Result<Candidate> {
    let mut change = local_candidate(gate, revision, content)?;
    let note = match content {
        Content::Committed => note_on_uncommitted(gate.repo(), &mut change)?,
        Content::Checkout => None,
    };

    Ok(Candidate {
        change,
        base: None,
        own_job: None,
        note,
    })
}

/// The note that uncommitted work was left out. It is about the candidate's worktree if that is
/// another one, and else about this checkout.
fn note_on_uncommitted(repo: &Repo, candidate: &mut Change) -> Result<Option<String>> {
    if let Some(folder) = &candidate.worktree
        && *folder != repo.root
    {
        return worktrees::leave_out_uncommitted(repo, std::slice::from_mut(candidate));
    }

    if repo.uncommitted_paths(&repo.root)?.is_empty() {
        return Ok(None);
    }
    Ok(Some(UNCOMMITTED_NOTE.to_owned()))
}
