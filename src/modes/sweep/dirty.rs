//! Lists a stall's staged, modified and untracked files, without refreshing its index.

use std::path::PathBuf;

use gix::status::tree_index::TrackRenames;
use gix::status::{Item, UntrackedFiles};

use crate::error::Result;
use crate::git::{Repo, split_nul};
use crate::sys::unix;

/// Each path once, relative to the top of the working copy.
pub fn dirty_paths(repo: &Repo) -> Result<Vec<PathBuf>> {
    let mut paths = match by_gix(repo) {
        Some(paths) => paths,
        None => {
            log::debug!("gix has no status for {}; asking git", repo.root.display());
            by_git(repo)?
        }
    };

    // A file that was staged and then edited again is listed twice.
    paths.sort();
    paths.dedup();
    Ok(paths)
}

fn by_gix(repo: &Repo) -> Option<Vec<PathBuf>> {
    let reader = repo.reader()?;

    // One thread is enough, because the stalls are already read in parallel.
    let status = reader
        .status(gix::progress::Discard)
        .ok()?
        .untracked_files(UntrackedFiles::Files)
        .tree_index_track_renames(TrackRenames::Disabled)
        .index_worktree_options_mut(|options| options.thread_limit = Some(1));

    let mut paths = Vec::new();
    for item in status.into_iter(None).ok()? {
        let item = item.ok()?;
        if is_change(&item) {
            paths.push(unix::path_from_bytes(item.location()));
        }
    }
    Some(paths)
}

/// gix also reports unchanged files whose entry in the index is out of date.
fn is_change(item: &Item) -> bool {
    match item {
        Item::IndexWorktree(unstaged) => unstaged.summary().is_some(),
        Item::TreeIndex(_) => true,
    }
}

fn by_git(repo: &Repo) -> Result<Vec<PathBuf>> {
    let listed = repo
        .git()
        .offline()
        .args(["status", "--porcelain", "-z"])
        .args(["--untracked-files=all", "--no-renames"])
        .bytes()?;

    // Each entry is two status letters, a space and the path.
    Ok(split_nul(&listed)
        .filter_map(|entry| entry.get(3..))
        .map(unix::path_from_bytes)
        .collect())
}
