//! Turns pull requests into changes, and decides whose code may run.

use std::cmp::Reverse;

use super::change::{Change, Eligibility};
use crate::error::Result;
use crate::git::Repo;
use crate::github::address::Address;
use crate::github::pulls::Pull;
use crate::github::site::Site;
use crate::policy;

const IGNORE_LABEL: &str = "preflight-ignore";

/// A pull request that the user named, which may run whoever wrote it.
pub fn change_of(pull: &Pull, site: &Site) -> Change {
    Change {
        name: format!("#{}", pull.number),
        commit: pull.head.sha.clone(),
        branch: None,
        pull: Some(pull.number),
        title: pull.title.clone(),
        is_fork: pull.is_from_fork(&site.repository),
        is_draft: pull.draft == Some(true),
        below: pull.position.below.clone(),
        is_queue_entry: false,
        eligibility: Eligibility::Open,
        as_candidate: vec!["--pr".to_owned(), pull.number.to_string()],
        ..Change::default()
    }
}

/// Applies the policy to pull requests that nobody asked for by name.
pub fn siblings_among(pulls: &[Pull], site: &Site, policy: &policy::Siblings) -> Vec<Change> {
    let mut changes = Vec::new();
    let mut open = Vec::new();

    for (position, pull) in pulls.iter().enumerate() {
        let mut change = change_of(pull, site);
        change.eligibility = eligibility_of(pull, site, policy);

        if change.eligibility == Eligibility::Open {
            open.push((position, pull));
        }
        changes.push(change);
    }

    // Where there are too many, those that were updated last are kept.
    open.sort_by_key(|(_, pull)| Reverse((&pull.updated_at, pull.number)));
    for (position, _) in open.into_iter().skip(policy.limit) {
        let reason = format!("past the limit of {} siblings", policy.limit);
        changes[position].eligibility = Eligibility::Ignored(reason);
    }

    changes
}

fn eligibility_of(pull: &Pull, site: &Site, policy: &policy::Siblings) -> Eligibility {
    let is_from_stranger = pull.is_from_fork(&site.repository) && !pull.is_by_insider();
    if is_from_stranger && !policy.forks {
        let number = pull.number;
        return Eligibility::Untrusted(format!(
            "from a fork; --sibling '#{number}' would run its code"
        ));
    }

    if pull.has_label(IGNORE_LABEL) {
        return Eligibility::Ignored(format!("labelled {IGNORE_LABEL}"));
    }
    if pull.draft == Some(true) && !policy.drafts {
        return Eligibility::Ignored("a draft".to_owned());
    }

    Eligibility::Open
}

/// The pull request whose head is a local branch. The name alone does not tell, because every fork
/// may have a branch of that name. `pushed_to` is the remote of a push that is under way.
pub fn of_branch<'a>(
    repo: &Repo,
    site: &Site,
    branch: &str,
    pushed_to: Option<&str>,
    pulls: &'a [Pull],
) -> Result<Option<&'a Pull>> {
    if let Some(remote) = pushed_to
        && let Some(destination) = Address::of(repo, remote)?
    {
        for pull in pulls {
            if pull.head.branch == branch && pull.head.is_in(&destination.repository) {
                return Ok(Some(pull));
            }
        }
    }

    let tracked_ref = repo.config(&format!("branch.{branch}.merge"))?;
    let remote = push_remote(repo, branch, tracked_ref.as_deref())?;
    let push_repository = match Address::of(repo, &remote)? {
        Some(address) => address.repository,
        None => site.repository.clone(),
    };

    for pull in pulls {
        let is_head = pull.head.branch == branch && comes_from(pull, &push_repository, site);
        let is_checked_out = tracked_ref == Some(head_ref(pull.number));

        if is_head || is_checked_out {
            return Ok(Some(pull));
        }
    }

    Ok(None)
}

/// The ref under which GitHub serves the head of a pull request.
pub(super) fn head_ref(number: u64) -> String {
    format!("refs/pull/{number}/head")
}

/// The remote that `git push` sends the branch to.
fn push_remote(repo: &Repo, branch: &str, tracked_ref: Option<&str>) -> Result<String> {
    if let Some(remote) = repo.config(&format!("branch.{branch}.pushRemote"))? {
        return Ok(remote);
    }
    if let Some(remote) = repo.config("remote.pushDefault")? {
        return Ok(remote);
    }

    // A branch that tracks another name, such as upstream's main, is not pushed there.
    let tracks_own_name = tracked_ref == Some(&format!("refs/heads/{branch}"));
    if tracks_own_name && let Some(remote) = repo.config(&format!("branch.{branch}.remote"))? {
        return Ok(remote);
    }

    Ok("origin".to_owned())
}

fn comes_from(pull: &Pull, repository: &str, site: &Site) -> bool {
    if pull.head.is_in(repository) {
        return true;
    }

    // A renamed repository still answers under the remote's old name, but replies with its new one.
    repository == site.repository && !pull.is_from_fork(repository)
}
