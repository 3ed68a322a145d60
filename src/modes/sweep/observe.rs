//! Gathers the facts about one working copy.

use std::path::{Path, PathBuf};

use super::dirty::dirty_paths;
use super::facts::{Facts, Operation};
use super::history::History;
use super::refs::Refs;
use super::worktrees::LinkedWorktree;
use super::{reflog, submodules, tags, unpushed};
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
pub fn observe(repo: &Repo, linked: &[LinkedWorktree]) -> Result<Option<Facts>> {
    let mut refs = Refs::read(repo)?;
    if refs.tips.is_empty() {
        return Ok(None);
    }

    let history = History::of(repo);
    let last_commit = last_commit(&history, &refs)?;

    let mut dirty = Vec::new();
    if refs.is_bare {
        // It has nothing checked out, and answers for the branches that no worktree has.
        refs.current_branch = None;
        refs.tips
            .retain(|tip| !linked.iter().any(|worktree| worktree.branch == tip.branch));
    } else {
        // Git takes a worktree inside this one for an untracked folder, but it is a stall of its own.
        dirty = dirty_paths(repo)?;
        dirty.retain(|path| !is_worktree(&repo.root.join(path), linked));
    }

    let mut unpushed = unpushed::find(repo, &history, &refs)?;
    submodules::add_unpushed(repo, &mut unpushed)?;

    // Worktrees share their stashes and tags, which are counted for the main one.
    let mut stashes = Vec::new();
    let mut tag_only = None;
    if !refs.is_linked_worktree {
        stashes = reflog::read(repo, "refs/stash")?;
        tag_only = tags::holding_commits(repo, &history, &refs)?;
    }

    // A fresh clone has no push in its reflogs, so the newest pushed commit stands in for one.
    let last_push = last_logged_push(repo, &refs)?.or(unpushed.newest_pushed_tip);

    Ok(Some(Facts {
        branch: refs.current_branch.clone(),
        dirty_files: dirty.len(),
        last_edit: last_edit(&repo.root, &dirty),
        unpushed: unpushed.commits.len(),
        oldest_unpushed: unpushed.commits.values().min().copied(),
        unpushed_branches: unpushed.branches,
        unpushed_submodules: unpushed.submodules,
        upstream_gone: unpushed.upstream_gone,
        cannot_tell: unpushed.cannot_tell,
        last_push,
        last_commit,
        stashes: stashes.len(),
        oldest_stash: stashes.iter().map(|stash| stash.time).min(),
        tag_only,
        is_bare: refs.is_bare,
        has_remote: !refs.remotes.is_empty(),
        unfinished: unfinished_operation(repo),
        diverged: time_of_divergence(repo, &history, &refs)?,
    }))
}

fn is_worktree(path: &Path, linked: &[LinkedWorktree]) -> bool {
    linked.iter().any(|worktree| worktree.path == path)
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

fn last_logged_push(repo: &Repo, refs: &Refs) -> Result<Option<i64>> {
    let mut newest = None;

    for tracking in &refs.tracking {
        // Worktrees share their reflogs, so a linked one looks only at those of its own branch.
        if refs.is_linked_worktree && tracking.branch() != refs.current_branch.as_deref() {
            continue;
        }

        for entry in reflog::read(repo, &tracking.full_name)? {
            if entry.message.starts_with("update by push") {
                newest = newest.max(Some(entry.time));
            }
        }
    }
    Ok(newest)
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
    let own_commits = history.only_on(std::slice::from_ref(&tip.commit), &default_tips)?;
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
