//! Reads and checks the objects of preflight's store without starting git.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use gix::ObjectId;
use gix::objs::{Exists as _, FindExt as _, FindHeader as _};

use super::id::{Commit, CommitId, TreeId};
use crate::error::Result;
use crate::sys::{DAY, files};

/// An object folder, together with the folders that it borrows from.
pub struct Objects {
    folder: PathBuf,
    hash: gix::hash::Kind,
    /// Opened on first use. `None` if gix cannot open it.
    database: OnceLock<Option<Arc<gix::odb::Store>>>,
}

impl Objects {
    pub fn new(folder: PathBuf, hash: gix::hash::Kind) -> Self {
        Self {
            folder,
            hash,
            database: OnceLock::new(),
        }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn hash(&self) -> gix::hash::Kind {
        self.hash
    }

    fn handle(&self) -> Option<gix::odb::HandleArc> {
        let database = self.database.get_or_init(|| {
            let opened = gix::odb::at(&self.folder, self.hash);
            opened.ok().map(|handle| handle.store())
        });
        Some(database.as_ref()?.to_cache_arc())
    }

    /// Whether the object is there. A file that a power cut emptied does not count.
    pub fn has(&self, id: &str) -> bool {
        let Some(object) = parse_id(id) else {
            return false;
        };

        let (subfolder, name) = id.split_at(2);
        match std::fs::metadata(self.folder.join(subfolder).join(name)) {
            Ok(metadata) => metadata.len() > 0,
            Err(_) => self.handle().is_some_and(|handle| handle.exists(&object)),
        }
    }

    /// Removes the files that a power cut emptied, and says whether there were any. Git would never
    /// write such an object again, since it only looks whether the file exists.
    pub fn remove_emptied(&self) -> Result<bool> {
        let mut found_any = false;

        for entry in walkdir::WalkDir::new(&self.folder).into_iter().flatten() {
            // A temporary file is empty at first, and another process may be about to fill it.
            let name = entry.file_name().to_string_lossy();
            let is_object =
                name.starts_with("pack-") || name.chars().all(|c| c.is_ascii_hexdigit());
            let is_empty_file = || {
                entry
                    .metadata()
                    .is_ok_and(|meta| meta.is_file() && meta.len() == 0)
            };

            if is_object && !name.ends_with(".promisor") && is_empty_file() {
                log::debug!("removing the emptied object {}", entry.path().display());
                files::remove(entry.path())?;
                found_any = true;
            }
        }
        Ok(found_any)
    }

    /// The trees and files in `tree` that none of `parents` has at the same path. `None` if one of
    /// them cannot be read.
    pub fn new_in(&self, tree: &TreeId, parents: &[&TreeId]) -> Option<Vec<String>> {
        let parents: Option<Vec<ObjectId>> = parents.iter().map(|id| parse_id(id)).collect();

        let mut found = Vec::new();
        collect_new(&self.handle()?, parse_id(tree)?, &parents?, &mut found)?;

        let ids: Vec<String> = found.iter().map(ObjectId::to_string).collect();
        ids.iter().all(|id| self.has(id)).then_some(ids)
    }

    /// The contents of the files of at most `limit` bytes that `tree` has and `parent` lacks. It is
    /// empty if the trees cannot be read.
    pub fn small_files_new_in(&self, tree: &TreeId, parent: &TreeId, limit: u64) -> Vec<Vec<u8>> {
        let (Some(handle), Some(ids)) = (self.handle(), self.new_in(tree, &[parent])) else {
            return Vec::new();
        };

        let mut contents = Vec::new();
        let mut buffer = Vec::new();
        for id in ids.iter().filter_map(|id| parse_id(id)) {
            if let Ok(Some(header)) = handle.try_header(&id)
                && header.size <= limit
                && let Ok(blob) = handle.find_blob(&id, &mut buffer)
            {
                contents.push(blob.data.to_vec());
            }
        }
        contents
    }

    /// Whether `tree` has a file or a folder at `path`. `None` if it cannot be read.
    pub fn has_path(&self, tree: &TreeId, path: &str) -> Option<bool> {
        Some(self.entry_at(tree, path)?.is_some())
    }

    /// The size of the file at `path` in bytes, which is 0 if there is none. `None` if it cannot be
    /// read, or is not a plain file.
    pub fn file_size(&self, tree: &TreeId, path: &str) -> Option<u64> {
        let Some(entry) = self.entry_at(tree, path)? else {
            return Some(0);
        };
        if !entry.mode.is_blob() {
            return None;
        }

        let header = self.handle()?.try_header(&entry.oid).ok()??;
        Some(header.size)
    }

    /// The outer `None` means that a tree cannot be read, and the inner one that there is no entry.
    fn entry_at(&self, tree: &TreeId, path: &str) -> Option<Option<gix::objs::tree::Entry>> {
        let handle = self.handle()?;

        let mut folder = Some(parse_id(tree)?);
        let mut found = None;
        for name in path.split('/') {
            let Some(id) = folder else {
                return Some(None);
            };
            let entries = entries_of(&handle, id)?;
            let Some(entry) = entries.into_iter().find(|entry| entry.filename == name) else {
                return Some(None);
            };
            folder = entry.mode.is_tree().then_some(entry.oid);
            found = Some(entry);
        }
        Some(found)
    }

    pub fn commit(&self, id: &CommitId) -> Option<Commit> {
        let mut buffer = Vec::new();
        let commit = self
            .handle()?
            .find_commit(&parse_id(id)?, &mut buffer)
            .ok()?;

        Some(Commit {
            id: id.clone(),
            tree: TreeId::new(commit.tree.to_string()),
        })
    }

    /// The author of a commit, as `Name <address>`.
    pub fn author(&self, id: &CommitId) -> Option<String> {
        let mut buffer = Vec::new();
        let commit = self
            .handle()?
            .find_commit(&parse_id(id)?, &mut buffer)
            .ok()?;

        let author = commit.author().ok()?;
        Some(format!("{} <{}>", author.name, author.email))
    }

    /// Whether `tip` is known to be `ancestor` or to descend from it. To stay quick, the search
    /// leaves out what was committed over a day before `ancestor`.
    pub fn descends_from(&self, tip: &CommitId, ancestor: &CommitId) -> bool {
        let (Some(handle), Some(tip), Some(ancestor)) =
            (self.handle(), parse_id(tip), parse_id(ancestor))
        else {
            return false;
        };

        let mut buffer = Vec::new();
        let earliest = match handle.find_commit(&ancestor, &mut buffer) {
            Ok(wanted) => commit_time(&wanted).saturating_sub(DAY),
            Err(_) => return false,
        };

        let mut seen = HashSet::new();
        let mut pending = vec![tip];
        while let Some(id) = pending.pop() {
            if id == ancestor {
                return true;
            }
            if seen.insert(id)
                && let Ok(commit) = handle.find_commit(&id, &mut buffer)
                && commit_time(&commit) >= earliest
            {
                pending.extend(commit.parents());
            }
        }
        false
    }
}

fn parse_id(digits: &str) -> Option<ObjectId> {
    ObjectId::from_hex(digits.as_bytes()).ok()
}

fn commit_time(commit: &gix::objs::CommitRef<'_>) -> i64 {
    commit
        .committer()
        .map_or(0, |committer| committer.seconds())
}

fn collect_new(
    handle: &gix::odb::HandleArc,
    tree: ObjectId,
    parents: &[ObjectId],
    found: &mut Vec<ObjectId>,
) -> Option<()> {
    if parents.contains(&tree) {
        return Some(());
    }
    found.push(tree);

    let mut old_entries = Vec::new();
    for parent in parents {
        old_entries.extend(entries_of(handle, *parent)?);
    }
    let old_ids: HashSet<ObjectId> = old_entries.iter().map(|entry| entry.oid).collect();

    for entry in entries_of(handle, tree)? {
        // A submodule's commit is in another repository.
        if old_ids.contains(&entry.oid) || entry.mode.is_commit() {
            continue;
        }
        if !entry.mode.is_tree() {
            found.push(entry.oid);
            continue;
        }

        let old_versions: Vec<ObjectId> = old_entries
            .iter()
            .filter(|old| old.filename == entry.filename && old.mode.is_tree())
            .map(|old| old.oid)
            .collect();
        collect_new(handle, entry.oid, &old_versions, found)?;
    }
    Some(())
}

fn entries_of(handle: &gix::odb::HandleArc, id: ObjectId) -> Option<Vec<gix::objs::tree::Entry>> {
    // Git knows the empty tree without having stored it.
    if id.is_empty_tree() {
        return Some(Vec::new());
    }

    let mut buffer = Vec::new();
    let tree = handle.find_tree(&id, &mut buffer).ok()?;
    Some(tree.into_owned().entries)
}
