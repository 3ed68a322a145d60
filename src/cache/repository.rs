//! One repository's share of the cache.

use std::path::{Path, PathBuf};

use super::annex;
use super::json::JsonCache;
use super::layout::{
    self, FACTS, LAST_USE, LOCKS, LOGS, REPOSITORIES, REPOSITORY_NAME_LENGTH, RESULTS, STORE,
};
use crate::error::{Error, IoContext, Result};
use crate::sys::files::{self, Lock};
use crate::text;

const MOVE_THE_CACHE: &str =
    "set PREFLIGHT_CACHE_DIR to a writable folder outside the checkout, on a disk with room";

/// While it is open, no clean-up touches the repository's folder.
pub struct Cache {
    root: PathBuf,
    folder: PathBuf,
    checkout: PathBuf,
    _in_use: Lock,
}

impl Cache {
    /// All worktrees of a repository have the same `common_dir`, and so share one folder.
    pub fn open(checkout: &Path, common_dir: &Path) -> Result<Self> {
        let root = layout::root()?;

        // pytest would load the checkout's conftest.py and settings from above a scratch tree.
        if is_inside(&root, checkout) {
            let cause = format!("the cache folder {} is inside the checkout", root.display());
            return Err(Error::new(cause).hint(MOVE_THE_CACHE));
        }

        Self::open_in(&root, checkout, common_dir)
            .map_err(|error| error.within("the cache is not usable").hint(MOVE_THE_CACHE))
    }

    fn open_in(root: &Path, checkout: &Path, common_dir: &Path) -> Result<Self> {
        let identity = common_dir.as_os_str().as_encoded_bytes();
        let name = &text::digest_bytes(identity)[..REPOSITORY_NAME_LENGTH];

        // Taking the lock also creates the root, which must exist before it can be resolved.
        let in_use = Lock::shared(&root.join(LOCKS).join(name))?;
        let root = root.canonicalize().at("use", root)?;

        let folder = root.join(REPOSITORIES).join(name);
        files::write(&folder.join(LAST_USE), identity)?;

        Ok(Self {
            root,
            folder,
            checkout: checkout.to_owned(),
            _in_use: in_use,
        })
    }

    /// Run results. Their keys name all that they depend on, so clones share them.
    pub fn results(&self) -> JsonCache {
        JsonCache::at(self.root.join(RESULTS))
    }

    /// Small facts about this repository.
    pub fn facts(&self) -> JsonCache {
        JsonCache::at(self.folder.join(FACTS))
    }

    /// The folder for the git objects of merges.
    pub fn store_folder(&self) -> PathBuf {
        self.folder.join(STORE)
    }

    /// A path inside this repository's folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    /// The folder for this repository's scratch trees, which need not be inside the cache folder.
    pub fn home_of_trees(&self) -> Result<PathBuf> {
        match annex::open_if_needed(&self.root, &self.checkout)? {
            Some(annex) => Ok(annex.join(files::name_of(&self.folder))),
            None => Ok(self.folder.clone()),
        }
    }

    /// The path for a new log file.
    pub fn new_log(&self) -> PathBuf {
        let time = jiff::Zoned::now().strftime("%Y%m%d-%H%M%S");
        let name = format!("{time}-{:08x}.log", fastrand::u32(..));
        self.root.join(LOGS).join(name)
    }
}

/// `path` may not exist yet, so the nearest folder above it that does exist decides.
fn is_inside(path: &Path, checkout: &Path) -> bool {
    let nearest = path
        .ancestors()
        .find_map(|folder| folder.canonicalize().ok());
    nearest.is_some_and(|folder| folder.starts_with(checkout))
}
