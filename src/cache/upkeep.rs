//! Keeps the cache bounded, and measures and empties it on request.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;

use super::{DEMO, KEPT, LOCKS, LOGS, REPOSITORIES, RESULTS, STORE, TREES};
use crate::error::Result;
use crate::sys::files::{self, Lock};

pub(super) const LAST_USE: &str = "last-use";

const DAY: Duration = Duration::from_secs(86_400);
const TIDY_EVERY: Duration = Duration::from_secs(3600);
const LONGEST_IDLE: Duration = DAY.saturating_mul(30);
const KEPT_TREE_LIFE: Duration = DAY.saturating_mul(7);
const MOST_KEPT_TREES: usize = 5;
/// For the results, for the logs, and for one repository's merge objects.
const SHELF_BYTES: u64 = 512 << 20;
/// For all repositories' scratch trees; the least recently used go first.
const REPOSITORY_BYTES: u64 = 8 << 30;

#[derive(Serialize)]
pub struct Usage {
    pub part: &'static str,
    pub entries: usize,
    pub bytes: u64,
}

fn size(path: &Path) -> u64 {
    let files = walkdir::WalkDir::new(path)
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file());
    files
        .filter_map(|entry| entry.metadata().ok())
        .map(|meta| meta.len())
        .sum()
}

pub fn usage(root: &Path) -> Vec<Usage> {
    let parts = [
        ("results", RESULTS),
        ("logs", LOGS),
        ("repositories", REPOSITORIES),
    ];
    parts
        .map(|(part, folder)| Usage {
            part,
            entries: files::children(&root.join(folder)).len(),
            bytes: size(&root.join(folder)),
        })
        .into()
}

fn lock_if_idle(root: &Path, repository: &Path) -> Result<Option<Lock>> {
    Lock::try_exclusive(&root.join(LOCKS).join(files::name_of(repository)))
}

/// Empties the cache, and gives the number of repositories that were in use and so were spared.
pub fn clean(root: &Path) -> Result<usize> {
    let mut in_use = 0;
    for repository in files::children(&root.join(REPOSITORIES)) {
        match lock_if_idle(root, &repository)? {
            Some(_lock) => files::remove(&repository)?,
            None => in_use += 1,
        }
    }
    for entry in [RESULTS, LOGS]
        .iter()
        .flat_map(|shelf| files::children(&root.join(shelf)))
    {
        // A running check may be writing its newest files.
        if in_use == 0 || files::age(&entry) > Some(TIDY_EVERY) {
            files::remove(&entry)?;
        }
    }
    if Lock::try_exclusive(&root.join(DEMO).join("lock"))?.is_some() {
        files::remove(&root.join(DEMO))?;
    }
    Ok(in_use)
}

fn newest_first(folder: &Path, dated_by: &str) -> Vec<(Duration, PathBuf)> {
    let age = |path: &Path| {
        files::age(&path.join(dated_by))
            .or_else(|| files::age(path))
            .unwrap_or_default()
    };
    let mut entries: Vec<_> = files::children(folder)
        .into_iter()
        .map(|path| (age(&path), path))
        .collect();
    entries.sort();
    entries
}

/// To be called before a repository's share is opened. A cache that is not usable fails then, with a better message.
pub fn tidy_quietly() {
    let _ = super::root().and_then(|root| tidy(&root));
}

/// Drops what is old or over budget, at most once an hour.
fn tidy(root: &Path) -> Result<()> {
    let stamp = root.join("tidied");
    let last = files::age(&stamp);
    if !root.join(REPOSITORIES).exists() || last.is_some_and(|age| age < TIDY_EVERY) {
        return Ok(());
    }
    files::write(
        &stamp,
        "The age of this file says when the cache was last tidied.\n",
    )?;
    if last.is_none() {
        return Ok(());
    }
    for shelf in [RESULTS, LOGS] {
        let mut total = 0;
        for (age, path) in newest_first(&root.join(shelf), LAST_USE) {
            total += size(&path);
            if age > LONGEST_IDLE || total > SHELF_BYTES {
                files::remove(&path)?;
            }
        }
    }
    let mut total = 0;
    for (age, repository) in newest_first(&root.join(REPOSITORIES), LAST_USE) {
        let Some(_lock) = lock_if_idle(root, &repository)? else {
            continue;
        };
        let was_over_budget = total > REPOSITORY_BYTES;
        total += size(&repository);
        tidy_repository(&repository, age, was_over_budget)?;
    }
    Ok(())
}

fn tidy_repository(repository: &Path, idle: Duration, over_budget: bool) -> Result<()> {
    if idle > LONGEST_IDLE {
        return files::remove(repository);
    }
    if over_budget || size(&repository.join(STORE)) > SHELF_BYTES {
        files::remove(&repository.join(STORE))?;
        files::remove(&repository.join(TREES))?;
    }
    for (rank, (age, kept)) in newest_first(&repository.join(KEPT), LAST_USE)
        .into_iter()
        .enumerate()
    {
        if age > KEPT_TREE_LIFE || rank >= MOST_KEPT_TREES {
            files::remove(&kept)?;
        }
    }
    Ok(())
}
