//! The cache folder: results, logs, merge objects and scratch trees. Anything in it may be deleted.

pub mod key;
pub mod upkeep;

use std::io::Write;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Error, IoContext, Result};
use crate::sys::{self, files};
use crate::text;
use key::Key;

const RESULTS: &str = "results";
const LOGS: &str = "logs";
const REPOSITORIES: &str = "repos";
const LOCKS: &str = "locks";
const STORE: &str = "store";
pub const DEMO: &str = "demo";
pub const TREES: &str = "trees";
pub const KEPT: &str = "kept";

pub fn root() -> Result<PathBuf> {
    let usual = || {
        let platform = if cfg!(target_os = "macos") {
            "Library/Caches"
        } else {
            ".cache"
        };
        sys::variable("XDG_CACHE_HOME")
            .map(PathBuf::from)
            .or_else(|| Some(std::env::home_dir()?.join(platform)))
    };
    let root = sys::variable("PREFLIGHT_CACHE_DIR")
        .map(PathBuf::from)
        .or_else(|| Some(usual()?.join("preflight")));
    let root = root.ok_or_else(|| {
        Error::new("there is no home folder to keep the cache in").hint("set PREFLIGHT_CACHE_DIR")
    })?;
    std::path::absolute(&root).at("use", &root)
}

/// Small facts that belong to no repository.
pub fn machine_facts() -> Result<JsonCache> {
    Ok(JsonCache::at(root()?.join(RESULTS)))
}

/// One repository's share of the cache. While it is open, no clean-up touches it.
pub struct Cache {
    root: PathBuf,
    folder: PathBuf,
    _in_use: files::Lock,
}

impl Cache {
    pub fn open(checkout: &Path, common_dir: &Path) -> Result<Self> {
        let elsewhere = "set PREFLIGHT_CACHE_DIR to a writable folder outside the checkout, on a disk with room";
        let root = root()?;
        // pytest would load the checkout's conftest.py and settings from above a scratch tree.
        if root
            .ancestors()
            .find_map(|folder| folder.canonicalize().ok())
            .is_some_and(|real| real.starts_with(checkout))
        {
            return Err(Error::new(format!(
                "the cache folder {} is inside the checkout",
                root.display()
            ))
            .hint(elsewhere));
        }
        let open = || {
            let name =
                text::digest_bytes(common_dir.as_os_str().as_encoded_bytes())[..16].to_owned();
            let in_use = files::Lock::shared(&root.join(LOCKS).join(&name))?;
            let root = root.canonicalize().at("use", &root)?;
            let folder = root.join(REPOSITORIES).join(name);
            files::write(
                &folder.join(upkeep::LAST_USE),
                common_dir.as_os_str().as_encoded_bytes(),
            )?;
            Ok(Self {
                root,
                folder,
                _in_use: in_use,
            })
        };
        open().map_err(|error: Error| error.within("the cache is not usable").hint(elsewhere))
    }

    /// Run results. Their keys name all that they depend on, so clones share them.
    pub fn results(&self) -> JsonCache {
        JsonCache::at(self.root.join(RESULTS))
    }

    /// Small facts about this repository.
    pub fn facts(&self) -> JsonCache {
        JsonCache::at(self.folder.join("notes"))
    }

    pub fn store_folder(&self) -> PathBuf {
        self.folder.join(STORE)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    pub fn new_log(&self) -> PathBuf {
        self.root.join(LOGS).join(format!(
            "{}-{:08x}.log",
            jiff::Zoned::now().strftime("%Y%m%d-%H%M%S"),
            fastrand::u32(..)
        ))
    }
}

/// A folder of JSON values by key. Each starts with its checksum, so a damaged one is a miss.
#[derive(Clone)]
pub struct JsonCache(PathBuf);

impl JsonCache {
    pub fn at(folder: impl AsRef<Path>) -> Self {
        Self(folder.as_ref().to_owned())
    }

    pub fn get<T: DeserializeOwned>(&self, key: &Key<'_>) -> Option<T> {
        let bytes = std::fs::read(self.0.join(key.file_name())).ok()?;
        let (checksum, json) = bytes.split_at(bytes.iter().position(|byte| *byte == b'\n')?);
        (text::digest_bytes(&json[1..]).as_bytes() == checksum)
            .then(|| serde_json::from_slice(json).ok())?
    }

    pub fn remove(&self, key: &Key<'_>) -> Result<()> {
        files::remove(&self.0.join(key.file_name()))
    }

    pub fn put(&self, key: &Key<'_>, value: &impl Serialize) -> Result<()> {
        files::replace(&self.0.join(key.file_name()), false, |file| {
            let json = serde_json::to_vec(value)?;
            writeln!(file, "{}", text::digest_bytes(&json))?;
            file.write_all(&json)
        })
    }
}
