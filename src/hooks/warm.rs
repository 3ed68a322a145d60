//! Runs the gate in the background after a commit, so that the push finds its verdict cached.
//!
//! Each run has a ticket, and a file in the cache holds the ticket of the one run that is wanted.
//! A run ends itself once that file changes, so nothing ever signals a process id that may have
//! been reused.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::new_commit::NewCommit;
use crate::cache::Cache;
use crate::error::{IoContext, Result};
use crate::gate::change::Change;
use crate::gate::change_set::{ChangeSet, Landing};
use crate::gate::report::TestList;
use crate::git::{Repo, TreeId};
use crate::sys::files::{self, Lock};
use crate::sys::process::Process;
use crate::sys::{console, interrupt, unix};

const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Names one background run: the tree that it checks, and a random number.
#[derive(Clone, PartialEq, Eq)]
struct Ticket(String);

impl Ticket {
    fn new(tree: &TreeId) -> Self {
        Self(format!("{tree}-{:08x}", fastrand::u32(..)))
    }

    fn read(file: &Path) -> Option<Self> {
        std::fs::read_to_string(file).ok().map(Self)
    }

    fn is_for(&self, tree: &TreeId) -> bool {
        self.0.starts_with(tree.as_str())
    }

    fn is_in(&self, file: &Path) -> bool {
        Self::read(file).as_ref() == Some(self)
    }
}

fn ticket_file(cache: &Cache) -> PathBuf {
    cache.path("warm-wanted")
}

/// A background run holds this lock while it works. `None` if one is doing so now.
fn try_lock(cache: &Cache) -> Result<Option<Lock>> {
    Lock::try_exclusive(&cache.path("warm-lock"))
}

/// Polls, so that an interrupt ends the wait.
fn wait_for_lock(cache: &Cache) -> Result<Lock> {
    loop {
        interrupt::check()?;
        if let Some(lock) = try_lock(cache)? {
            return Ok(lock);
        }
        std::thread::sleep(POLL_INTERVAL);
    }
}

/// Starts a background run for the commit, which also ends any earlier one.
pub(super) fn start(commit: &NewCommit) -> Result<()> {
    let Ticket(ticket) = Ticket::new(&commit.head.tree);
    files::replace(&ticket_file(&commit.gate.cache), |file| {
        file.write_all(ticket.as_bytes())
    })?;

    let binary = std::env::current_exe().at("find", Path::new("preflight"))?;
    Process::new(binary)
        .args(["hook", "warm", &ticket])
        .cwd(&commit.gate.repo().root)
        .detach()
}

/// The background run itself. Its only product is what the check leaves in the cache.
pub fn run(ticket: &str) -> Result<()> {
    unix::lower_priority();

    let ticket = Ticket(ticket.to_owned());
    let commit = NewCommit::read(Repo::discover()?)?;
    let file = ticket_file(&commit.gate.cache);

    // The user may have committed again, or checked out something else, since this was started.
    if !ticket.is_in(&file) || !ticket.is_for(&commit.head.tree) {
        return Ok(());
    }
    let Some(base) = commit.base else {
        return Ok(());
    };

    stop_when_replaced(ticket.clone(), file.clone());
    let _lock = wait_for_lock(&commit.gate.cache)?;
    if !ticket.is_in(&file) {
        return Ok(());
    }

    let is_on_base = commit.branch.is_some() && commit.branch == base.branch;
    let landing = if is_on_base {
        Landing::Replace
    } else {
        Landing::Merge
    };

    let name = commit.branch.as_deref().unwrap_or("HEAD");
    let candidate = Change::local(name, commit.head.id, commit.branch.clone());
    let mut change_set = ChangeSet::prepare(&commit.gate, base, Some(candidate), landing)?;

    change_set.check_candidate(TestList::Omit)?;
    Ok(())
}

fn stop_when_replaced(ticket: Ticket, file: PathBuf) {
    std::thread::spawn(move || {
        while ticket.is_in(&file) {
            std::thread::sleep(POLL_INTERVAL);
        }
        interrupt::stop_self();
    });
}

/// Before a push runs tests: lets a background run finish if it checks one of the pushed trees,
/// and ends it otherwise.
pub(super) fn finish_or_cancel(cache: &Cache, pushed_trees: &[&TreeId]) -> Result<()> {
    let file = ticket_file(cache);
    let Some(ticket) = Ticket::read(&file) else {
        return Ok(());
    };

    let is_useful = pushed_trees.iter().any(|tree| ticket.is_for(tree));
    if !is_useful {
        files::remove(&file)?;
    }

    let _lock = match try_lock(cache)? {
        Some(lock) => lock,
        None => {
            if is_useful {
                console::say("preflight: waiting for the check that started after the commit");
            }
            wait_for_lock(cache)?
        }
    };

    // This also ends a run that was started but has not taken the lock yet.
    files::remove(&file)
}
