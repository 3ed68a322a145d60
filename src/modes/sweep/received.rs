//! Finds the commits that came from a remote, although no remote-tracking ref shows it.
//!
//! That is so for a pull request that was fetched for review, and for the branches of a bare clone.

use std::collections::HashSet;

use super::history::History;
use super::reflog::{self, Entry};
use super::refs::Refs;
use crate::error::Result;
use crate::git::{CommitId, Repo};

/// Where GitHub and GitLab keep the heads of pull requests, below `refs/`.
const PULL_REQUEST_FOLDERS: [&str; 2] = ["pull/", "merge-requests/"];

pub fn commits(repo: &Repo, history: &History<'_>, refs: &Refs) -> Result<Vec<CommitId>> {
    let mut log = reflog::read(repo, "HEAD")?;
    let mut received = Vec::new();

    for branch in &refs.local {
        let branch_log = reflog::read(repo, &format!("refs/heads/{}", branch.name))?;

        // A bare clone starts no logs, so the first move of a branch tells where the clone put it.
        if refs.is_of_bare_clone
            && let Some(first) = branch_log.first()
        {
            received.extend(first.previous.clone());
        }
        log.extend(branch_log);
    }

    if refs.is_of_bare_clone {
        received.extend(branches_as_cloned(repo, history)?);
    }

    let mut of_pull_requests = pull_request_heads(repo)?;
    for entry in &log {
        if fetched_a_pull_request(&entry.message) {
            of_pull_requests.push(entry.commit.clone());
        } else if was_fetched(&entry.message) {
            received.push(entry.commit.clone());
        }
    }

    // The user's own commit stays theirs, even after it was copied to another branch. But the head
    // of a pull request is on the remote, whoever made it.
    let made_here: HashSet<CommitId> = log
        .into_iter()
        .filter(Entry::made_a_commit)
        .map(|entry| entry.commit)
        .collect();
    received.retain(|commit| !made_here.contains(commit));

    let mut present = Vec::new();
    for commit in received.into_iter().chain(of_pull_requests) {
        if repo.has_commit(&commit)? {
            present.push(commit);
        }
    }
    Ok(present)
}

/// The pull requests that were fetched into refs of their own, or by the latest fetch.
fn pull_request_heads(repo: &Repo) -> Result<Vec<CommitId>> {
    let mut heads = Vec::new();
    for folder in PULL_REQUEST_FOLDERS {
        for found in repo.refs(&format!("refs/{folder}"))? {
            heads.push(CommitId::new(found.object));
        }
    }

    // Each line is an id and, after two tabs, such words as `'refs/pull/7/head' of URL`.
    let fetched = std::fs::read_to_string(repo.git_dir.join("FETCH_HEAD")).unwrap_or_default();
    for line in fetched.lines() {
        if let Some((id, description)) = line.split_once('\t')
            && description.split('\'').any(is_pull_request)
        {
            heads.push(CommitId::new(id));
        }
    }
    Ok(heads)
}

/// A clone packs the refs that it makes. Those that no worktree has moved are still as it left them.
fn branches_as_cloned(repo: &Repo, history: &History<'_>) -> Result<Vec<CommitId>> {
    let mut tips = Vec::new();

    for packed in history.packed_refs() {
        if packed.full_name.starts_with("refs/heads/")
            && !reflog::was_ever_written(repo, &packed.full_name)?
        {
            tips.push(CommitId::new(packed.object));
        }
    }
    Ok(tips)
}

/// Whether a reflog's message says that the ref was set to a commit from a remote.
fn was_fetched(message: &str) -> bool {
    let words: Vec<&str> = message.split(' ').collect();

    match words[..] {
        ["branch:", "Created", "from", "FETCH_HEAD"] => true,
        ["checkout:", .., "to", "FETCH_HEAD"] => true,
        // A fetch from a folder on this machine is no proof that the work is safe.
        ["fetch", ref arguments @ ..] => !arguments.iter().any(|word| word.starts_with(['.', '/'])),
        _ => false,
    }
}

fn fetched_a_pull_request(message: &str) -> bool {
    let mut words = message.split(' ');

    words.next() == Some("fetch") && words.any(is_pull_request)
}

/// Whether a ref or a refspec names the head of a pull request.
fn is_pull_request(name: &str) -> bool {
    let name = name.trim_start_matches('+').trim_start_matches("refs/");
    PULL_REQUEST_FOLDERS
        .iter()
        .any(|folder| name.starts_with(folder))
}

#[cfg(test)]
mod tests {
    use super::{fetched_a_pull_request, was_fetched};

    #[test]
    fn only_a_fetch_from_elsewhere_counts() {
        assert!(was_fetched("fetch -q origin pull/7/head:pr-7: storing ref"));
        assert!(fetched_a_pull_request(
            "fetch /srv/shop +refs/pull/7/head:a: forced-update"
        ));
        assert!(was_fetched("fetch git@host:fork fix:fix: storing head"));
        assert!(was_fetched("checkout: moving from main to FETCH_HEAD"));

        assert!(!was_fetched("fetch . topic:copy: storing head"));
        assert!(!was_fetched("fetch ../old topic:topic: storing head"));
        assert!(!was_fetched("commit: fetch pull/7/head to FETCH_HEAD"));
        assert!(!fetched_a_pull_request("commit: fetch pull/7/head"));
    }
}
