//! Finds the siblings: the other open changes, which the candidate is tested together with.

use super::Gate;
use super::base::Base;
use super::change::{Change, Eligibility, Uncommitted};
use super::{pulls, release, trust, worktrees};
use crate::error::{Error, Result};
use crate::git::remote::{Remote, could_be_branch};
use crate::git::{Commit, Ref, Repo};
use crate::github::pulls::Pull;
use crate::github::site::{Hosts, Site};
use crate::policy::{self, Policy, Source};
use crate::text;

/// The siblings of `candidate`, each once, without the base and the candidate itself.
///
/// If the candidate turns out to have a pull request, its number is filled in.
pub fn gather(
    gate: &Gate,
    base: &Base,
    policy: &Policy,
    mut candidate: Option<&mut Change>,
    notes: &mut Vec<String>,
) -> Result<Vec<Change>> {
    let found = if gate.options.sibling.is_empty() {
        discover(gate, base, policy, candidate.as_deref_mut(), notes)?
    } else {
        let mut named = named_by_flags(gate, notes)?;
        look_at_uncommitted(gate, candidate.as_deref(), &mut named, notes)?;
        named
    };

    let mut siblings: Vec<Change> = Vec::new();
    for change in found {
        let is_candidate = candidate
            .as_deref()
            .is_some_and(|candidate| is_same_change(candidate, &change));
        let is_repeated = siblings.iter().any(|known| known.name == change.name);

        if !is_base(base, &change) && !is_candidate && !is_repeated {
            siblings.push(change);
        }
    }
    Ok(siblings)
}

/// Where siblings are looked for when `--sibling` names none. The answer is never `Auto`.
pub fn source(gate: &Gate, policy: &policy::Siblings) -> Result<Source> {
    let chosen = gate.options.siblings.unwrap_or(policy.source);
    if chosen != Source::Auto {
        return Ok(chosen);
    }

    match Site::detect(Some(gate.repo()), Hosts::OnlyGithub)? {
        Some(_) => Ok(Source::Github),
        None => Ok(Source::Worktrees),
    }
}

fn discover(
    gate: &Gate,
    base: &Base,
    policy: &Policy,
    candidate: Option<&mut Change>,
    notes: &mut Vec<String>,
) -> Result<Vec<Change>> {
    let source = source(gate, &policy.siblings)?;
    if source == Source::Github {
        return on_github(gate, base, &policy.siblings, candidate, notes);
    }

    // Each pull request needs a verdict, so they are listed although they are nobody's siblings.
    if gate.options.judges_every_pull {
        let mut changes = on_github(gate, base, &policy.siblings, None, notes)?;
        for change in &mut changes {
            if change.may_run() {
                change.eligibility =
                    Eligibility::Ignored("pull requests are judged alone here".into());
            }
        }
        return Ok(changes);
    }

    if source == Source::Worktrees {
        let mut all = worktrees::all(gate.repo())?;
        look_at_uncommitted(gate, candidate.as_deref(), &mut all, notes)?;

        let changes = worktrees::with_open_work(gate.repo(), base, &all)?;
        if gate.options.in_hook {
            return release::headed_for(gate.repo(), &base.name, &policy.hooks, changes);
        }
        return Ok(changes);
    }
    Ok(Vec::new())
}

/// Takes in the uncommitted work of the siblings if that was asked for, and says so either way.
fn look_at_uncommitted(
    gate: &Gate,
    candidate: Option<&Change>,
    changes: &mut Vec<Change>,
    notes: &mut Vec<String>,
) -> Result<()> {
    // The candidate's own worktree has been dealt with.
    if let Some(candidate) = candidate {
        changes.retain(|change| !is_same_change(candidate, change));
    }

    if gate.options.dirty {
        notes.extend(worktrees::include_uncommitted(&gate.store, changes)?);
    } else if !gate.options.in_hook {
        // A hook is about commits, and whoever waits for it should not wait for this too.
        notes.extend(worktrees::leave_out_uncommitted(gate.repo(), changes)?);
    }
    Ok(())
}

/// The open pull requests to the base, apart from the candidate's own.
fn on_github(
    gate: &Gate,
    base: &Base,
    policy: &policy::Siblings,
    candidate: Option<&mut Change>,
    notes: &mut Vec<String>,
) -> Result<Vec<Change>> {
    let site = gate.site()?;
    let Some(base_branch) = &base.branch else {
        let name = &base.name;
        let cause = format!("`{name}` is not a branch, so no pull request is open to it");
        return Err(Error::new(cause).hint("name a branch with --base, or pass `--siblings none`"));
    };
    let mut open = gate.open_pulls(Some(base_branch), notes)?;

    if let Some(candidate) = candidate {
        let own = own_pull(gate.repo(), &site, candidate, &open)?;
        candidate.pull = candidate.pull.or(own);
        open.retain(|pull| Some(pull.number) != candidate.pull);
    }

    if !policy.forks {
        trust::mark_writers(gate, &site, &mut open)?;
    }
    Ok(pulls::siblings_among(&open, &site, policy))
}

/// The number of the candidate's pull request. It is found by the branch, or by the commit if the
/// candidate has no branch.
fn own_pull(repo: &Repo, site: &Site, candidate: &Change, open: &[Pull]) -> Result<Option<u64>> {
    let pull = match &candidate.branch {
        Some(branch) => pulls::of_branch(repo, site, branch, None, open)?,
        None => open.iter().find(|pull| pull.head.sha == candidate.commit),
    };
    Ok(pull.map(|pull| pull.number))
}

/// What `--sibling` names. Each value is a pull request such as `#12`, a glob, or a revision.
fn named_by_flags(gate: &Gate, notes: &mut Vec<String>) -> Result<Vec<Change>> {
    let repo = gate.repo();

    let mut changes = Vec::new();
    for name in &gate.options.sibling {
        if let Some(number) = pull_number(name) {
            changes.push(pulls::change_of(&gate.pull(number)?, &gate.site()?));
        } else if is_glob(name) {
            let matching = matching_refs(repo, name)?;
            if matching.is_empty() {
                notes.push(format!("`--sibling {name}` matches no branch."));
            }
            changes.extend(matching);
        } else {
            changes.push(local_change(repo, name).map_err(|error| error.within("--sibling"))?);
        }
    }
    Ok(changes)
}

/// The number in a name such as `#12`.
pub fn pull_number(name: &str) -> Option<u64> {
    name.strip_prefix('#')?.parse().ok()
}

pub fn is_glob(name: &str) -> bool {
    name.contains(['*', '?', '['])
}

/// The change that a revision names, or else the name of a detached worktree.
pub fn local_change(repo: &Repo, name: &str) -> Result<Change> {
    match repo.require(name) {
        Ok(commit) => change_at(repo, name, name, commit),
        Err(unknown) => worktrees::detached_named(repo, name)?.ok_or(unknown),
    }
}

fn change_at(repo: &Repo, name: &str, revision: &str, commit: Commit) -> Result<Change> {
    let mut change = Change::local(name, commit.id, branch_named(repo, revision)?);
    change.worktree = worktrees::folder_of(repo, &change)?;

    Ok(change)
}

/// The local branches that a glob matches. If there are none it is tried on remote-tracking
/// branches, and last on the full names of all refs.
pub fn matching_refs(repo: &Repo, pattern: &str) -> Result<Vec<Change>> {
    let glob = text::name_glob(pattern)?;

    let mut namespaces = vec!["refs/heads/", "refs/remotes/"];
    if pattern.starts_with("refs/") {
        namespaces.push("refs/");
    }

    let mut changes = Vec::new();
    for namespace in namespaces {
        for Ref { full_name, .. } in repo.refs(namespace)? {
            let name = match namespace {
                "refs/" => &full_name,
                _ => &full_name[namespace.len()..],
            };
            if glob.is_match(name) {
                let commit = repo.require(&full_name)?;
                changes.push(change_at(repo, name, &full_name, commit)?);
            }
        }

        if !changes.is_empty() {
            break;
        }
    }
    Ok(changes)
}

/// The branch that a revision names, without the name of its remote.
///
/// A branch on somebody else's remote gives `None`, because it is not the same branch as the
/// user's of that name.
pub fn branch_named(repo: &Repo, revision: &str) -> Result<Option<String>> {
    if matches!(revision, "HEAD" | "@") {
        return repo.current_branch();
    }

    let name = revision
        .trim_start_matches("refs/heads/")
        .trim_start_matches("refs/remotes/");
    if !could_be_branch(name) {
        return Ok(None);
    }
    if repo.find(&format!("refs/heads/{name}"))?.is_some() {
        return Ok(Some(name.to_owned()));
    }

    if repo.find(&format!("refs/remotes/{name}"))?.is_some()
        && let Some((remote, branch)) = name.split_once('/')
        && is_own_remote(repo, remote, branch)?
    {
        return Ok(Some(branch.to_owned()));
    }
    Ok(None)
}

/// Whether `remote` is where the user keeps their own `branch`.
fn is_own_remote(repo: &Repo, remote: &str, branch: &str) -> Result<bool> {
    if remote == "origin" {
        return Ok(true);
    }
    if Remote::of(repo)?.is_some_and(|usual| usual.name == remote) {
        return Ok(true);
    }

    let tracked = repo.config(&format!("branch.{branch}.remote"))?;
    Ok(tracked.as_deref() == Some(remote))
}

fn is_base(base: &Base, change: &Change) -> bool {
    // Uncommitted work on the base branch is not part of the base yet.
    if change.uncommitted == Uncommitted::Included {
        return false;
    }
    if change.name == base.name {
        return true;
    }

    // A pull request from a fork may come from a branch that has the base's name.
    change.pull.is_none() && change.branch.is_some() && change.branch == base.branch
}

fn is_same_change(candidate: &Change, other: &Change) -> bool {
    // A branch may be called `#12` too.
    if candidate.name == other.name && other.pull.is_none() {
        return true;
    }
    if candidate.worktree.is_some() && other.worktree.is_some() {
        return candidate.worktree == other.worktree;
    }
    if candidate.pull.is_some() && candidate.pull == other.pull {
        return true;
    }

    match (&candidate.branch, &other.branch) {
        (Some(branch), Some(other_branch)) => branch == other_branch,
        _ => other.pull.is_none() && candidate.commit == other.commit,
    }
}
