//! Works out what a workflow's event asks to have judged.

use super::judge::{Candidate, OwnJob};
use crate::error::{Error, Result};
use crate::gate::base::Base;
use crate::gate::change::Change;
use crate::gate::{Gate, pulls, release};
use crate::git::CommitId;
use crate::git::remote::Remote;
use crate::github::event::{Event, Push};
use crate::github::pulls::Pull;

pub enum Assignment {
    /// A pull request, with its siblings.
    Pull(Candidate),
    /// A commit that a merge queue is about to land. It holds all that lands with it.
    Queued(Candidate),
    /// All pull requests that land on this branch. `None` stands for the default branch.
    Refresh(Option<String>),
    /// There is nothing to judge, for this reason.
    Nothing(&'static str),
}

pub fn of_event(gate: &Gate, event: Event) -> Result<Assignment> {
    match event {
        Event::Nothing(reason) => Ok(Assignment::Nothing(reason)),
        Event::Branch(branch) => Ok(Assignment::Refresh(branch)),
        Event::SideBranch(push) => of_side_branch(gate, push),
        Event::MergeGroup(group) => queued(gate, &group.head, &group.head_ref, group.base),
        Event::PullRequest {
            mut pull,
            is_privileged,
            previous_head,
        } => {
            if is_privileged && pull.is_from_fork(&gate.site()?.repository) {
                return Err(fork_beside_secrets(&pull));
            }

            gate.place_in_stack(&mut pull)?;
            of_pull(gate, *pull, previous_head)
        }
    }
}

fn of_pull(gate: &Gate, pull: Pull, previous_head: Option<CommitId>) -> Result<Assignment> {
    Ok(Assignment::Pull(Candidate {
        change: pulls::change_of(&pull, &gate.site()?),
        base: Some(pull.trunk().to_owned()),
        own_job: Some(OwnJob {
            pull,
            previous_head,
        }),
        note: None,
    }))
}

/// Queues such as bors test what they are about to land by pushing it to a branch of their own.
fn of_side_branch(gate: &Gate, push: Push) -> Result<Assignment> {
    if gate.options.base.is_some() {
        return Ok(Assignment::Refresh(Some(push.branch)));
    }

    let open = gate.open_pulls(None, &mut Vec::new())?;
    if let Some(pull) = open.iter().find(|pull| pull.base.branch == push.branch) {
        return Ok(Assignment::Refresh(Some(pull.trunk().to_owned())));
    }

    // A verdict without siblings must not take the place of a pull request's own.
    let repository = gate.site()?.repository;
    for mut pull in open {
        let is_its_branch = pull.head.branch == push.branch && !pull.is_from_fork(&repository);
        if is_its_branch || pull.head.sha == push.head {
            pull.head.sha = push.head;
            return of_pull(gate, pull, None);
        }
    }

    if is_release_branch(gate, &push)? {
        return Ok(Assignment::Refresh(Some(push.branch)));
    }
    let full_name = format!("refs/heads/{}", push.branch);
    queued(gate, &push.head, &full_name, push.default_branch)
}

/// A release branch is not on its way into the default branch.
fn is_release_branch(gate: &Gate, push: &Push) -> Result<bool> {
    let default = Base::resolve(gate.repo(), Some(&push.default_branch), gate.is_offline())?;

    Ok(release::settings(gate, &default)?.is_release_branch(&push.branch))
}

fn queued(gate: &Gate, head: &CommitId, head_ref: &str, base: String) -> Result<Assignment> {
    let repo = gate.repo();
    if !repo.has_commit(head)?
        && let Some(remote) = Remote::of(repo)?
    {
        remote.fetch(&[head_ref.to_owned()])?;
    }

    let commit = repo.require(head)?.id;
    let name = head_ref.trim_start_matches("refs/heads/");

    // The queue's branch is soon deleted, so a command that repeats the check names the commit.
    let mut change = Change::local(name, commit.clone(), None);
    change.as_candidate = vec![commit.to_string()];

    Ok(Assignment::Queued(Candidate {
        change,
        base: Some(base),
        own_job: None,
        note: None,
    }))
}

fn fork_beside_secrets(pull: &Pull) -> Error {
    let cause = format!(
        "#{} comes from a fork, and a pull_request_target job would run its code beside the \
         repository's secrets",
        pull.number
    );

    Error::new(cause).hint(
        "judge forks on `pull_request`, and publish from a `workflow_run` job, as the example \
         workflows for forks do",
    )
}
