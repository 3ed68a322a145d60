//! Keeps the cache bounded, and measures and empties it on request.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;

use super::annex;
use super::layout::{
    self, DEMO, DEMO_LOCK, KEPT, LAST_USE, LAYERS, LOCKS, LOGS, REPOSITORIES, RESULTS, STORE, TREES,
};
use crate::error::Result;
use crate::sys::files::{self, Lock};

const LAST_TIDY: &str = "tidied";

const HOUR: Duration = Duration::from_secs(3600);
const DAY: Duration = HOUR.saturating_mul(24);
const TIDY_EVERY: Duration = HOUR;
const LONGEST_IDLE: Duration = DAY.saturating_mul(30);
const KEPT_TREE_LIFE: Duration = DAY.saturating_mul(7);
const MOST_KEPT_TREES: usize = 5;

/// The budget for the results, for the logs, and for one repository's merge objects.
const FOLDER_BUDGET: u64 = 512 << 20;
/// The budget for all repositories together. The least recently used lose their scratch trees.
const REPOSITORIES_BUDGET: u64 = 8 << 30;

/// The budget for one repository's layers of packages.
const LAYERS_BUDGET: u64 = 4 << 30;

/// The size of one part of the cache.
#[derive(Serialize)]
pub struct Usage {
    pub part: &'static str,
    pub entries: usize,
    pub bytes: u64,
}

impl Usage {
    fn of(part: &'static str, folder: &Path) -> Self {
        Self {
            part,
            entries: files::children(folder).len(),
            bytes: size(folder),
        }
    }
}

pub fn usage(root: &Path) -> Vec<Usage> {
    let mut repositories = Usage::of("repositories", &root.join(REPOSITORIES));
    for annex in annex::all(root) {
        repositories.bytes += size(&annex);
    }

    vec![
        Usage::of("results", &root.join(RESULTS)),
        Usage::of("logs", &root.join(LOGS)),
        repositories,
    ]
}

/// The folders outside `root` that hold some of its scratch trees.
pub fn tree_folders(root: &Path) -> Vec<PathBuf> {
    annex::all(root)
}

/// The bytes of all files at or below a path.
fn size(path: &Path) -> u64 {
    let mut bytes = 0;
    for entry in walkdir::WalkDir::new(path).into_iter().flatten() {
        if entry.file_type().is_file()
            && let Ok(metadata) = entry.metadata()
        {
            bytes += metadata.len();
        }
    }
    bytes
}

/// Empties the cache, and gives the number of repositories that were in use and so were spared.
pub fn clean(root: &Path) -> Result<usize> {
    let mut in_use = 0;
    for repository in layout::own_entries(&root.join(REPOSITORIES)) {
        match lock_if_idle(root, &repository)? {
            Some(_lock) => files::remove(&repository)?,
            None => in_use += 1,
        }
    }
    remove_abandoned_trees(root)?;

    for folder in [RESULTS, LOGS] {
        for path in layout::own_entries(&root.join(folder)) {
            // A running check may still be writing the recent files.
            let is_old = files::age(&path).is_some_and(|age| age > HOUR);
            if in_use == 0 || is_old {
                files::remove(&path)?;
            }
        }
    }

    // A folder without the lock file is not the demo's.
    let demo = root.join(DEMO);
    let lock = demo.join(DEMO_LOCK);
    if lock.exists() && Lock::try_exclusive(&lock)?.is_some() {
        files::remove(&demo)?;
    }

    Ok(in_use)
}

/// Removes the trees in the annexes whose repository has no folder in the cache any more.
fn remove_abandoned_trees(root: &Path) -> Result<()> {
    for annex in annex::all(root) {
        for trees in files::children(&annex) {
            let repository = root.join(REPOSITORIES).join(files::name_of(&trees));
            if !repository.exists()
                && let Some(_lock) = lock_if_idle(root, &repository)?
            {
                files::remove(&trees)?;
            }
        }
    }
    Ok(())
}

fn lock_if_idle(root: &Path, repository: &Path) -> Result<Option<Lock>> {
    Lock::try_exclusive(&root.join(LOCKS).join(files::name_of(repository)))
}

/// Drops what is old or over budget, at most once an hour. Call it before opening a repository's
/// share, which is spared while it is open.
pub fn tidy_quietly() {
    // If the cache is not usable, opening it will say so with a better message.
    if let Err(error) = layout::root().and_then(|root| tidy_if_due(&root)) {
        log::debug!("the cache was not tidied: {error}");
    }
}

fn tidy_if_due(root: &Path) -> Result<()> {
    let stamp = root.join(LAST_TIDY);
    let since_last_tidy = files::age(&stamp);

    let is_unused = !root.join(REPOSITORIES).exists();
    if is_unused || since_last_tidy.is_some_and(|age| age < TIDY_EVERY) {
        return Ok(());
    }

    files::write(
        &stamp,
        "The age of this file says when the cache was last tidied.\n",
    )?;

    // A cache without a stamp is new, and has nothing to drop yet.
    if since_last_tidy.is_none() {
        return Ok(());
    }

    trim_folder(&root.join(RESULTS))?;
    trim_folder(&root.join(LOGS))?;
    trim_repositories(root)?;
    remove_abandoned_trees(root)
}

fn trim_folder(folder: &Path) -> Result<()> {
    let mut total = 0;
    for entry in newest_first(layout::own_entries(folder)) {
        total += size(&entry.path);
        if entry.idle > LONGEST_IDLE || total > FOLDER_BUDGET {
            files::remove(&entry.path)?;
        }
    }
    Ok(())
}

fn trim_repositories(root: &Path) -> Result<()> {
    let annexes = annex::all(root);

    let mut total = 0;
    for repository in newest_first(layout::own_entries(&root.join(REPOSITORIES))) {
        let folder = &repository.path;
        let Some(_lock) = lock_if_idle(root, folder)? else {
            continue;
        };

        let mut homes = vec![folder.clone()];
        for annex in &annexes {
            homes.push(annex.join(files::name_of(folder)));
        }

        // Only the newer ones count, so the newest repository keeps its trees however large.
        let is_budget_spent = total > REPOSITORIES_BUDGET;
        total += homes.iter().map(|home| size(home)).sum::<u64>();

        if repository.idle > LONGEST_IDLE {
            files::remove(folder)?;
            continue;
        }

        // The scratch trees refer to objects in the store, so both go together.
        if is_budget_spent || size(&folder.join(STORE)) > FOLDER_BUDGET {
            files::remove(&folder.join(STORE))?;
            for home in &homes {
                files::remove(&home.join(TREES))?;
            }
        }
        trim_layers(&folder.join(LAYERS), is_budget_spent)?;
        for home in &homes {
            trim_kept_trees(&home.join(KEPT))?;
        }
    }
    Ok(())
}

/// A folder that was never used is what a killed install left.
fn trim_layers(folder: &Path, is_budget_spent: bool) -> Result<()> {
    let mut total = 0;
    for layer in newest_first(files::children(folder)) {
        let is_unfinished = !layer.path.join(LAST_USE).exists();
        if is_unfinished || is_budget_spent || layer.idle > LONGEST_IDLE || total > LAYERS_BUDGET {
            files::remove(&layer.path)?;
        } else {
            total += size(&layer.path);
        }
    }
    Ok(())
}

fn trim_kept_trees(folder: &Path) -> Result<()> {
    for (rank, tree) in newest_first(files::children(folder)).iter().enumerate() {
        if tree.idle > KEPT_TREE_LIFE || rank >= MOST_KEPT_TREES {
            files::remove(&tree.path)?;
        }
    }
    Ok(())
}

/// A file or folder in the cache, and the time since it was last used.
struct Entry {
    path: PathBuf,
    idle: Duration,
}

fn newest_first(paths: Vec<PathBuf>) -> Vec<Entry> {
    let mut entries = Vec::new();
    for path in paths {
        let idle = files::age(&path.join(LAST_USE))
            .or_else(|| files::age(&path))
            .unwrap_or_default();
        entries.push(Entry { path, idle });
    }

    entries.sort_by_key(|entry| entry.idle);
    entries
}
