//! Adds the unpushed commits of a stall's submodules to its own.

use std::path::Path;

use super::history::History;
use super::reflog::{self, Entry};
use super::refs::Refs;
use super::unpushed::{self, Unpushed};
use crate::error::{Error, Result};
use crate::git::Repo;

pub fn add_unpushed(repo: &Repo, total: &mut Unpushed) -> Result<()> {
    for path in checked_out_paths(repo)? {
        let label = format!("the submodule {path}");

        match unpushed_in(&repo.root.join(&path)) {
            Ok(own) if !own.commits.is_empty() => {
                total.commits.extend(own.commits);
                total.submodules.push(path);
            }
            Ok(own) if !own.cannot_tell.is_empty() => total.cannot_tell.push(label),
            Ok(_) => {}
            Err(interrupted @ Error::Interrupted(_)) => return Err(interrupted),
            Err(error) => {
                log::debug!("cannot read {label}: {error}");
                total.cannot_tell.push(label);
            }
        }
    }
    Ok(())
}

fn checked_out_paths(repo: &Repo) -> Result<Vec<String>> {
    if !repo.root.join(".gitmodules").is_file() {
        return Ok(Vec::new());
    }

    let listed = repo
        .git()
        .args(["config", "--file", ".gitmodules", "-z"])
        .args(["--get-regexp", r"^submodule\..*\.path$"])
        .text_if_ok()?
        .unwrap_or_default();

    let mut paths = Vec::new();
    for entry in listed.split('\0') {
        if let Some((_key, path)) = entry.split_once('\n')
            && is_checkout_below(&repo.root.join(path), &repo.root)
        {
            paths.push(path.to_owned());
        }
    }
    Ok(paths)
}

/// A path that led back to the parent would be followed for ever.
fn is_checkout_below(folder: &Path, parent: &Path) -> bool {
    let Ok(folder) = folder.canonicalize() else {
        return false;
    };
    folder != parent && folder.starts_with(parent) && folder.join(".git").exists()
}

fn unpushed_in(folder: &Path) -> Result<Unpushed> {
    let repo = Repo::at(folder)?;
    let mut refs = Refs::read(&repo)?;

    // The parent may pin a commit that is on none of the remote's branches, and git then fetches it
    // by its id. So a detached `HEAD` counts only where somebody has committed.
    if !reflog::read(&repo, "HEAD")?
        .iter()
        .any(Entry::made_a_commit)
    {
        refs.tips.retain(|tip| tip.branch.is_some());
    }

    let mut unpushed = unpushed::find(&repo, &History::of(&repo), &refs)?;
    add_unpushed(&repo, &mut unpushed)?;
    Ok(unpushed)
}
