//! The candidate of `preflight check [REF] [--dirty]`.

use super::change::Change;
use super::{Gate, siblings, worktrees};
use crate::error::{Error, Result};
use crate::git::Repo;

/// Which state of the files is judged.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Content {
    Committed,
    /// The checkout as it stands, with what is not committed.
    Checkout,
}

pub fn local_candidate(gate: &Gate, revision: Option<&str>, content: Content) -> Result<Change> {
    let repo = gate.repo();
    let typed = revision.unwrap_or("HEAD");

    let mut candidate = siblings::local_change(repo, typed)?;
    if revision.is_none()
        && let Some(branch) = candidate.branch.clone()
    {
        candidate.as_candidate = vec![branch.clone()];
        candidate.name = branch;
    }
    if means_this_checkout(repo, &candidate, content)? {
        candidate.worktree = Some(repo.root.clone());
    }

    if content == Content::Committed {
        return Ok(candidate);
    }

    if !candidate
        .worktree
        .as_ref()
        .is_some_and(|path| path.is_dir())
    {
        let cause = format!("--dirty judges a worktree, and `{typed}` is not checked out in any");
        return Err(Error::new(cause).hint("leave one of the two out"));
    }
    worktrees::include_uncommitted_in(&gate.store, &mut candidate)?;

    Ok(candidate)
}

/// Whether the candidate is another name for the commit that is checked out here.
fn means_this_checkout(repo: &Repo, candidate: &Change, content: Content) -> Result<bool> {
    let is_elsewhere = candidate.worktree.is_some();
    let is_other_branch = candidate.branch.is_some() && content == Content::Committed;
    if is_elsewhere || is_other_branch {
        return Ok(false);
    }

    let head = repo.find("HEAD")?;
    Ok(head.is_some_and(|head| head.id == candidate.commit))
}
