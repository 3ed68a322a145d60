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
    if has_nothing_staged(&reader) {
        for item in status.into_index_worktree_iter(None).ok()? {
            paths.extend(changed_path(&Item::IndexWorktree(item.ok()?)));
        }
    } else {
        for item in status.into_iter(None).ok()? {
            paths.extend(changed_path(&item.ok()?));
        }
    }
    Some(paths)
}

/// Git notes in the index which tree it holds, until something is staged. That saves reading the
/// tree of `HEAD`.
fn has_nothing_staged(reader: &gix::Repository) -> bool {
    let (Ok(index), Ok(head)) = (reader.index(), reader.head_tree_id()) else {
        return false;
    };

    index
        .tree()
        .is_some_and(|tree| tree.num_entries.is_some() && tree.id == head)
}

/// gix also reports unchanged files whose entry in the index is out of date.
fn changed_path(item: &Item) -> Option<PathBuf> {
    let is_change = match item {
        Item::IndexWorktree(unstaged) => unstaged.summary().is_some(),
        Item::TreeIndex(_) => true,
    };

    is_change.then(|| unix::path_from_bytes(item.location()))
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
