//! The dirty files of an ordinary working copy, by one walk over gix's index.
//!
//! gix's own status starts several threads for each repository, which costs more than the rest of a
//! sweep together. This gives up, with `None`, on anything that it cannot be sure of.

use std::collections::{HashMap, HashSet};
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use gix::index::Entry;
use gix::index::entry::{Flags, Mode};

use crate::sys::unix;

const LARGEST_HASHED: u64 = 1 << 20;

pub fn dirty_paths(repo: &gix::Repository, root: &Path) -> Option<Vec<PathBuf>> {
    // Like git, this leaves the index's checksum alone.
    let one_thread = gix::index::decode::Options {
        thread_limit: Some(1),
        ..Default::default()
    };
    let index =
        gix::index::File::at(repo.index_path(), repo.object_hash(), true, one_thread).ok()?;
    let cached_tree = index.tree().filter(|tree| {
        tree.num_entries
            .is_some_and(|number| number as usize == index.entries().len())
    })?;
    if cached_tree.id != repo.head_tree_id().ok()? || index.is_sparse() {
        return None;
    }
    let written = SystemTime::from(index.timestamp());
    let mut tracked: HashMap<&[u8], &Entry> = index
        .entries()
        .iter()
        .map(|entry| (entry.path(&index).as_ref(), entry))
        .collect();
    let folders: HashSet<&[u8]> = tracked
        .keys()
        .flat_map(|path| {
            path.iter()
                .enumerate()
                .filter(|(_, byte)| **byte == b'/')
                .map(|(at, _)| &path[..at])
        })
        .collect();
    let (mut dirty, mut pending, mut excludes) = (Vec::new(), vec![PathBuf::new()], None);
    while let Some(folder) = pending.pop() {
        for found in fs::read_dir(root.join(&folder)).ok()? {
            let found = found.ok()?;
            let (path, is_folder) = (
                folder.join(found.file_name()),
                found.file_type().ok()?.is_dir(),
            );
            let key = path.as_os_str().as_encoded_bytes();
            if let Some(entry) = tracked.remove(key) {
                dirty.extend(
                    is_modified(repo, entry, &found.path(), &found.metadata().ok()?, written)?
                        .then_some(path),
                );
            } else if is_folder && folders.contains(key) {
                pending.push(path);
            } else if key != b".git" {
                if excludes.is_none() {
                    excludes = Some(repo.excludes(&index, None, Default::default()).ok()?);
                }
                let mode = if is_folder { Mode::DIR } else { Mode::FILE };
                if !excludes
                    .as_mut()?
                    .at_path(&path, Some(mode))
                    .ok()?
                    .is_excluded()
                {
                    dirty.push(found.file_type().ok()?.is_file().then_some(path)?);
                }
            }
        }
    }
    // A missing file may be outside a sparse checkout, or be there in another spelling.
    tracked.is_empty().then_some(dirty)
}

fn is_modified(
    repo: &gix::Repository,
    entry: &Entry,
    file: &Path,
    meta: &Metadata,
    index_written: SystemTime,
) -> Option<bool> {
    let mode = if unix::has_execute_bit(meta) {
        Mode::FILE_EXECUTABLE
    } else {
        Mode::FILE
    };
    if !meta.is_file()
        || entry.mode != mode
        || entry.flags.intersects(
            Flags::STAGE_MASK | Flags::ASSUME_VALID | Flags::INTENT_TO_ADD | Flags::SKIP_WORKTREE,
        )
    {
        return None;
    }
    // The index keeps 32 bits of the size, and 0 where git itself wants another look.
    let (is_same_size, modified) = (entry.stat.size == meta.len() as u32, meta.modified().ok()?);
    if !is_same_size && entry.stat.size != 0 {
        return Some(true);
    }
    let is_untouched = SystemTime::from(entry.stat.mtime) == modified
        && (
            i64::from(entry.stat.ctime.secs),
            i64::from(entry.stat.ctime.nsecs),
        ) == unix::status_changed(meta);
    if is_same_size && meta.len() > 0 && is_untouched && modified < index_written {
        return Some(false);
    }
    // Another hash may be a filter's doing, so only the same one settles it.
    let content = (meta.len() <= LARGEST_HASHED).then(|| fs::read(file).ok())??;
    (gix::objs::compute_hash(repo.object_hash(), gix::objs::Kind::Blob, &content).ok()? == entry.id)
        .then_some(false)
}
