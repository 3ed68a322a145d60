//! Gathers the facts about one working copy.

use std::path::{Path, PathBuf};

use super::dirty::dirty_paths;
use super::facts::{Facts, Operation};
use super::history::History;
use super::refs::Refs;
use super::unpushed;
use crate::error::Result;
use crate::git::{CommitId, Repo};
use crate::sys::files;

/// What git keeps in its folder while an operation is under way.
const OPERATION_MARKERS: [(&str, Operation); 5] = [
    ("rebase-merge", Operation::Rebase),
    ("rebase-apply", Operation::Rebase),
    ("MERGE_HEAD", Operation::Merge),
    ("CHERRY_PICK_HEAD", Operation::CherryPick),
    ("REVERT_HEAD", Operation::Revert),
];

/// `None` while there is no commit.
pub fn observe(repo: &Repo) -> Result<Option<Facts>> {
    let refs = Refs::read(repo)?;
    if refs.tips.is_empty() {
        return Ok(None);
    }

    let history = History::of(repo);
    let dirty = dirty_paths(repo)?;
    let last_commit = last_commit(&history, &refs)?;
    let unpushed = unpushed::find(repo, &history, &refs)?;

    // A fresh clone has no push in its reflogs, so the newest pushed commit stands in for one.
    let last_push = last_logged_push(&history, &refs)?.or(unpushed.newest_pushed_tip);

    Ok(Some(Facts {
        branch: refs.current_branch.clone(),
        dirty_files: dirty.len(),
        last_edit: last_edit(&repo.root, &dirty),
        unpushed: unpushed.commits.len(),
        oldest_unpushed: unpushed.commits.values().min().copied(),
        unpushed_branches: unpushed.branches,
        cannot_tell: unpushed.cannot_tell,
        last_push,
        last_commit,
        stashes: count_stashes(&history, &refs)?,
        has_remote: !refs.remotes.is_empty(),
        unfinished: unfinished_operation(repo),
        diverged: time_of_divergence(repo, &history, &refs)?,
    }))
}

fn last_edit(root: &Path, dirty: &[PathBuf]) -> Option<i64> {
    let mut newest = None;

    for path in dirty {
        // A deleted file is dated by the nearest folder that is left.
        let modified = root.join(path).ancestors().find_map(files::modified);
        newest = newest.max(modified);
    }
    newest
}

fn last_commit(history: &History<'_>, refs: &Refs) -> Result<i64> {
    let mut newest = 0;

    for tip in &refs.tips {
        newest = newest.max(history.commit_time(&tip.commit)?);
    }
    Ok(newest)
}

fn last_logged_push(history: &History<'_>, refs: &Refs) -> Result<Option<i64>> {
    let mut newest = None;

    for tracking in &refs.tracking {
        // Worktrees share their reflogs, so a linked one looks only at those of its own branch.
        if refs.is_linked_worktree && tracking.branch() != refs.current_branch.as_deref() {
            continue;
        }

        for entry in history.reflog(&tracking.full_name)? {
            if entry.message.starts_with("update by push") {
                newest = newest.max(Some(entry.time));
            }
        }
    }
    Ok(newest)
}

/// Worktrees share their stashes, which are counted for the main one.
fn count_stashes(history: &History<'_>, refs: &Refs) -> Result<usize> {
    if refs.is_linked_worktree {
        return Ok(0);
    }

    Ok(history.reflog("refs/stash")?.len())
}

fn unfinished_operation(repo: &Repo) -> Option<Operation> {
    for (marker, operation) in OPERATION_MARKERS {
        if repo.git_dir.join(marker).exists() {
            return Some(operation);
        }
    }
    None
}

/// When the checked-out branch left the default one. `None` if it is the default, or has landed.
fn time_of_divergence(repo: &Repo, history: &History<'_>, refs: &Refs) -> Result<Option<i64>> {
    let Some(branch) = &refs.current_branch else {
        return Ok(None);
    };
    let Some(tip) = refs
        .tips
        .iter()
        .find(|tip| tip.branch == refs.current_branch)
    else {
        return Ok(None);
    };

    let defaults = refs.default_branches();
    if defaults.is_empty() || defaults.iter().any(|default| default.name == *branch) {
        return Ok(None);
    }

    let default_tips: Vec<CommitId> = defaults
        .iter()
        .map(|default| default.commit.clone())
        .collect();
    let own_commits = history.only_on(&tip.commit, &default_tips)?;
    let Some(oldest) = own_commits.iter().map(|commit| commit.time).min() else {
        return Ok(None);
    };

    match refs.has_landed(repo, &tip.commit) {
        Ok(true) => Ok(None),
        Ok(false) => Ok(Some(oldest)),
        Err(error) => {
            log::debug!("assuming that {branch} has not landed: {error}");
            Ok(Some(oldest))
        }
    }
}
