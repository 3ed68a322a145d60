//! Where the cache is, and the names of its parts.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use crate::error::{Error, IoContext, Result};
use crate::sys::{env, files};
use crate::text;

// At the top of the cache.

/// The results of runs, which all repositories share.
pub const RESULTS: &str = "results";
/// The output of runs.
pub const LOGS: &str = "logs";
/// One folder for each repository.
pub const REPOSITORIES: &str = "repos";
/// The name of a repository's folder is this many hexadecimal digits.
pub const REPOSITORY_NAME_LENGTH: usize = 16;
/// One lock file for each repository. It is outside that folder, so that it outlives its removal.
pub const LOCKS: &str = "locks";
/// What `preflight demo` builds.
pub const DEMO: &str = "demo";
/// The file in that folder which a running demo locks.
pub const DEMO_LOCK: &str = "lock";

/// A file for each annex that holds scratch trees of this cache.
pub const ANNEXES: &str = "annexes";

// In the folder of a repository, and for the trees also in its folder in an annex.

/// The git objects of merges.
pub const STORE: &str = "store";
/// The scratch checkouts in which tests run.
pub const TREES: &str = "trees";
/// The checkouts that the user asked to keep.
pub const KEPT: &str = "kept";
/// Packages that were installed for trees which the user's environment does not fit.
pub const LAYERS: &str = "layers";
/// Small values that are remembered between runs.
pub const FACTS: &str = "notes";
/// A file that is rewritten whenever the folder is opened.
pub const LAST_USE: &str = "last-use";

/// The names of a repository's folder, of a result, of a log, and of a half-written file.
static OWN_NAME: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(
        r"^([0-9a-f]{16}|[0-9a-f]{32}|[0-9]{8}-[0-9]{6}-[0-9a-f]{8}\.log|\.preflight-.*)$",
    )
});

/// The entries that preflight made in one of the folders at the top of the cache. The user may have
/// put the cache in a place that already had a `logs` or a `repos` with their own work.
pub fn own_entries(folder: &Path) -> Vec<PathBuf> {
    let mut entries = files::children(folder);
    entries.retain(|path| OWN_NAME.is_match(&files::name_of(path)));
    entries
}

/// The absolute path of the cache folder, which may not exist yet.
pub fn root() -> Result<PathBuf> {
    let Some(root) = configured_root() else {
        return Err(Error::new("there is no home folder to keep the cache in")
            .hint("set PREFLIGHT_CACHE_DIR"));
    };
    std::path::absolute(&root).at("use", &root)
}

fn configured_root() -> Option<PathBuf> {
    if let Some(folder) = env::variable(env::PREFLIGHT_CACHE_DIR) {
        return Some(PathBuf::from(folder));
    }

    let all_caches = match env::variable(env::XDG_CACHE_HOME) {
        Some(folder) => PathBuf::from(folder),
        None if cfg!(target_os = "macos") => std::env::home_dir()?.join("Library/Caches"),
        None => std::env::home_dir()?.join(".cache"),
    };
    Some(all_caches.join("preflight"))
}
