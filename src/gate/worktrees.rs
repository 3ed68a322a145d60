//! The work in the repository's worktrees, as changes: what is committed there, and what is not.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::base::Base;
use super::change::{Change, Uncommitted};
use crate::error::{Error, Result};
use crate::git::store::Store;
use crate::git::{Repo, Worktree};
use crate::text;

const WORKTREES_NAMED: usize = 10;

/// Each worktree by its name, with the commit that it has checked out.
pub fn all(repo: &Repo) -> Result<Vec<Change>> {
    let mut changes = Vec::new();
    for worktree in repo.worktrees()? {
        if worktree.has_commit() {
            changes.push(change_of(repo, worktree)?);
        }
    }

    changes.sort_by(|one, other| one.name.cmp(&other.name));
    Ok(changes)
}

pub fn change_of(repo: &Repo, worktree: &Worktree) -> Result<Change> {
    let name = match &worktree.branch {
        Some(branch) => branch.clone(),
        None => name_of_detached(repo, &worktree.path)?,
    };

    Ok(Change {
        worktree: Some(worktree.path.clone()),
        ..Change::local(&name, worktree.head.clone(), worktree.branch.clone())
    })
}

/// The name of the folder, with as many of the folders above it as it takes to tell it from the
/// branches and from the other detached worktrees.
fn name_of_detached(repo: &Repo, path: &Path) -> Result<String> {
    let mut others = repo.worktrees()?.to_vec();
    others.retain(|other| other.branch.is_none() && !other.is_bare && other.path != path);

    for parent in path.ancestors().skip(1) {
        let ending = path.strip_prefix(parent).unwrap_or(path);
        let name = ending.to_string_lossy();

        let is_taken = others.iter().any(|other| other.path.ends_with(ending))
            || repo.find(&format!("refs/heads/{name}"))?.is_some();
        if !is_taken {
            return Ok(name.into_owned());
        }
    }

    Ok(path.display().to_string())
}

/// The detached worktree that reports call `name`.
pub fn detached_named(repo: &Repo, name: &str) -> Result<Option<Change>> {
    let mut changes = all(repo)?.into_iter();
    Ok(changes.find(|change| change.branch.is_none() && change.name == name))
}

/// The folder in which a branch is checked out. A remote's copy of the branch has none, unless
/// both are at the same commit.
pub fn folder_of(repo: &Repo, change: &Change) -> Result<Option<PathBuf>> {
    if change.branch.is_none() {
        return Ok(None);
    }

    let mut worktrees = repo.worktrees()?.iter();
    let found = worktrees.find(|tree| tree.branch == change.branch && tree.head == change.commit);

    Ok(found.map(|worktree| worktree.path.clone()))
}

/// Keeps the worktrees that count as open changes. The base branch and a detached `HEAD` count
/// only if they hold work of their own.
pub fn with_open_work(repo: &Repo, base: &Base, worktrees: &[Change]) -> Result<Vec<Change>> {
    let mut open = Vec::new();

    for change in worktrees {
        let includes_uncommitted = change.uncommitted == Uncommitted::Included;
        let is_open = match &change.branch {
            Some(_) => change.branch != base.branch || includes_uncommitted,
            None if is_between_commits(change) => false,
            None => includes_uncommitted || has_own_commits(repo, base, change, worktrees)?,
        };

        if is_open {
            open.push(change.clone());
        }
    }
    Ok(open)
}

/// A rebase or a bisection detaches `HEAD` at commits that nobody means to land.
fn is_between_commits(change: &Change) -> bool {
    let checkout = change.worktree.as_deref().map(Repo::at);
    matches!(checkout, Some(Ok(checkout)) if checkout.interrupted_branch().is_some())
}

fn has_own_commits(repo: &Repo, base: &Base, detached: &Change, all: &[Change]) -> Result<bool> {
    let is_copy_of_branch = all
        .iter()
        .any(|other| other.branch.is_some() && other.commit == detached.commit);

    Ok(!is_copy_of_branch && !repo.contains(&base.commit.id, &detached.commit)?)
}

/// Makes each change that is checked out stand for the files of its worktree as they are now.
/// Where those cannot be read, the commits are judged alone, and a note in the result says why.
pub fn include_uncommitted(store: &Store, changes: &mut [Change]) -> Result<Vec<String>> {
    let outcomes: Vec<Result<()>> = changes
        .par_iter_mut()
        .map(|change| include_uncommitted_in(store, change))
        .collect();

    let mut notes = Vec::new();
    for (change, outcome) in changes.iter_mut().zip(outcomes) {
        match outcome {
            Ok(()) => {}
            Err(Error::Failed { cause, .. }) => {
                change.uncommitted = Uncommitted::LeftOut;
                let name = &change.name;
                notes.push(format!(
                    "The uncommitted work in `{name}` was not judged: {cause}"
                ));
            }
            Err(interrupted) => return Err(interrupted),
        }
    }

    if let Some(names) = names_with(changes, Uncommitted::Included) {
        notes.push(format!("The uncommitted work in {names} was included."));
    }
    Ok(notes)
}

pub fn include_uncommitted_in(store: &Store, change: &mut Change) -> Result<()> {
    let Some(folder) = change.worktree.as_deref().filter(|folder| folder.is_dir()) else {
        return Ok(());
    };

    let head = store.repo.require(&change.commit)?;
    let commit = store.snapshot(folder, &head)?;
    if commit != head {
        change.commit = commit.id;
        change.uncommitted = Uncommitted::Included;
    }

    change.as_candidate.push("--dirty".to_owned());
    Ok(())
}

/// Marks the changes whose worktrees hold uncommitted work, and gives a note that names them.
pub fn leave_out_uncommitted(repo: &Repo, changes: &mut [Change]) -> Result<Option<String>> {
    changes.par_iter_mut().try_for_each(|change| {
        let Some(folder) = &change.worktree else {
            return Ok(());
        };

        match repo.uncommitted_paths(folder) {
            Ok(paths) if paths.is_empty() => {}
            Ok(_) => change.uncommitted = Uncommitted::LeftOut,
            Err(interrupted @ Error::Interrupted(_)) => return Err(interrupted),
            // Its commits can be judged even if its folder is gone.
            Err(error) => log::debug!("cannot read {}: {error}", folder.display()),
        }
        Ok(())
    })?;

    let Some(names) = names_with(changes, Uncommitted::LeftOut) else {
        return Ok(None);
    };
    Ok(Some(format!(
        "The uncommitted work in {names} was not judged. `check` and `wave` include it with \
         `--dirty`."
    )))
}

fn names_with(changes: &[Change], uncommitted: Uncommitted) -> Option<String> {
    let names: Vec<String> = changes
        .iter()
        .filter(|change| change.uncommitted == uncommitted)
        .map(|change| format!("`{}`", change.name))
        .collect();
    if names.is_empty() {
        return None;
    }

    Some(text::some_of(&names, WORKTREES_NAMED))
}
