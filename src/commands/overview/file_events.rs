//! Tells `status --watch` when a file, a branch or a verdict may have changed.
//!
//! Each folder is watched by itself, so that ignored ones such as `.venv` cost nothing.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use notify::{ErrorKind, Event, RecommendedWatcher, RecursiveMode, Watcher};
use walkdir::WalkDir;

use crate::error::{Error, Result};
use crate::gate::{Gate, last_verdict};
use crate::git::Repo;
use crate::sys::files;

/// The parts of a git folder that say where the branches and the worktrees are.
const GIT_FOLDERS: [&str; 3] = ["refs", "reftable", "worktrees"];

#[derive(Default)]
pub struct FileEvents {
    subscription: Option<Subscription>,
    ignored: HashSet<PathBuf>,
}

struct Subscription {
    folders: BTreeSet<PathBuf>,
    events: Receiver<notify::Result<Event>>,
    /// A folder that was replaced has the same path, but is no longer watched.
    is_outdated: bool,
    _watcher: RecommendedWatcher,
}

impl FileEvents {
    /// Watches the folders that the repository has now. Events may be lost meanwhile, so the caller
    /// has to look at the files afterwards.
    pub fn cover(&mut self, gate: &Gate) -> Result<()> {
        let repo = gate.repo();
        let verdicts = last_verdict::folder(gate);
        files::create_folder(&verdicts)?;

        self.ignored = ignored_paths(repo)?;
        let mut folders = BTreeSet::from([verdicts, repo.common_dir.clone()]);
        for name in GIT_FOLDERS {
            folders.extend(self.folders_below(&repo.common_dir.join(name)));
        }
        for worktree in repo.worktrees()?.iter().filter(|tree| !tree.is_bare) {
            folders.extend(self.folders_below(&worktree.path));
        }

        if let Some(current) = &self.subscription
            && !current.is_outdated
            && current.folders == folders
        {
            return Ok(());
        }

        // The system limits the number of watches, so the old ones go first.
        self.subscription = None;
        self.subscription = Some(Subscription::to(folders)?);
        Ok(())
    }

    fn folders_below(&self, top: &Path) -> Vec<PathBuf> {
        let walk = WalkDir::new(top).into_iter().filter_entry(|entry| {
            entry.file_type().is_dir()
                && entry.file_name() != ".git"
                && (entry.depth() == 0 || !self.ignored.contains(entry.path()))
        });

        walk.flatten().map(|entry| entry.into_path()).collect()
    }

    pub fn is_watching(&self) -> bool {
        self.subscription.is_some()
    }

    /// Lets `time` pass, which also gathers a burst of events into one answer. Tells whether
    /// anything that matters has happened since the last call.
    pub fn any_within(&mut self, time: Duration) -> bool {
        std::thread::sleep(time);
        let Some(subscription) = &mut self.subscription else {
            return false;
        };

        let mut has_news = false;
        for event in subscription.events.try_iter() {
            let paths = match event {
                // Reading is no change, and preflight itself does a lot of it.
                Ok(event) if event.kind.is_access() => continue,
                Ok(event) if !event.need_rescan() => event.paths,
                // Events were lost.
                _ => {
                    subscription.is_outdated = true;
                    has_news = true;
                    continue;
                }
            };

            for path in paths.iter().filter(|path| !self.ignored.contains(*path)) {
                subscription.is_outdated |= subscription.folders.contains(path);
                has_news = true;
            }
        }
        has_news
    }
}

impl Subscription {
    fn to(folders: BTreeSet<PathBuf>) -> Result<Self> {
        let (sender, events) = mpsc::channel();
        let mut watcher = notify::recommended_watcher(sender).map_err(cannot_watch)?;

        for folder in &folders {
            match watcher.watch(folder, RecursiveMode::NonRecursive) {
                Ok(()) => {}
                Err(error) if matches!(error.kind, ErrorKind::MaxFilesWatch) => {
                    return Err(cannot_watch(error));
                }
                // The folder is gone or unreadable, so git will not look into it either.
                Err(error) => log::debug!("{} is not watched: {error}", folder.display()),
            }
        }

        Ok(Self {
            folders,
            events,
            is_outdated: false,
            _watcher: watcher,
        })
    }
}

fn cannot_watch(error: notify::Error) -> Error {
    Error::new(format!("cannot watch the worktrees: {error}"))
        .hint("on Linux, raise the limits under `sysctl fs.inotify`")
}

/// The files and folders that match an ignore pattern, in all worktrees.
fn ignored_paths(repo: &Repo) -> Result<HashSet<PathBuf>> {
    let mut ignored = HashSet::new();

    for worktree in repo.worktrees()? {
        // The overview reports a worktree that cannot be read.
        let Ok(checkout) = repo.open_worktree(&worktree.path) else {
            continue;
        };
        let entries = checkout
            .git()
            .args(["status", "--porcelain", "-z", "--no-renames"])
            .args(["--ignored=matching", "--untracked-files=all"])
            .fields()
            .unwrap_or_default();

        let paths = entries.iter().filter_map(|entry| entry.strip_prefix("!! "));
        ignored.extend(paths.map(|path| worktree.path.join(path)));
    }
    Ok(ignored)
}
