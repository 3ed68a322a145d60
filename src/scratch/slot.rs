//! The folders where scratch trees live.

use std::path::PathBuf;

use crate::cache::{self, Cache};
use crate::error::{Error, Result};
use crate::git::{Commit, Repo};
use crate::sys::files::Lock;

/// A place for one scratch tree at a time, locked for as long as this value lives.
///
/// It stays on disk between runs, because switching a tree to another commit is faster than
/// making a new one.
pub struct Slot {
    folder: PathBuf,
    pub tree: PathBuf,
    _lock: Lock,
}

impl Slot {
    /// The first slot that no other run holds.
    pub fn first_free(cache: &Cache, repo: &Repo) -> Result<Self> {
        let slots = cache.home_of_trees()?.join(cache::TREES);

        let mut number = 0;
        loop {
            let folder = slots.join(number.to_string());
            if let Some(slot) = Self::try_lock(folder, repo)? {
                return Ok(slot);
            }
            number += 1;
        }
    }

    /// A slot for `commit` that later runs leave alone.
    pub fn to_keep(cache: &Cache, repo: &Repo, commit: &Commit) -> Result<Self> {
        let folder = cache
            .home_of_trees()?
            .join(cache::KEPT)
            .join(&commit.tree[..12]);

        Self::try_lock(folder, repo)?.ok_or_else(|| {
            Error::new("another preflight is keeping the same tree")
                .hint("try again when it has ended")
        })
    }

    fn try_lock(folder: PathBuf, repo: &Repo) -> Result<Option<Self>> {
        let Some(lock) = Lock::try_exclusive(&folder.join("lock"))? else {
            return Ok(None);
        };

        Ok(Some(Self {
            tree: folder.join("tree").join(repo.name()?),
            folder,
            _lock: lock,
        }))
    }

    /// Git's index for the tree. It is outside the tree, so that a test cannot make a file that it
    /// changed look clean.
    pub fn index(&self) -> PathBuf {
        self.path("index")
    }

    /// A file or folder that belongs to the slot but is outside its tree.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }
}
