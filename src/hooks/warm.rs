//! Runs the gate in the background after a commit, so that the push finds its verdict cached.
//!
//! Each run has a ticket, and each worktree has a file in the cache with the ticket of the one run
//! that it wants. A run ends itself once that file changes, so nothing ever signals a process id
//! that may have been reused. The runs of different worktrees take turns through a lock.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::new_commit::NewCommit;
use crate::cache::Cache;
use crate::error::{IoContext, Result};
use crate::gate::Gate;
use crate::gate::change::Change;
use crate::gate::change_set::{ChangeSet, Landing};
use crate::gate::report::TestList;
use crate::git::{Repo, TreeId};
use crate::sys::files::{self, Lock};
use crate::sys::process::Process;
use crate::sys::{console, interrupt, unix};
use crate::text;

const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Names one background run: the tree that it checks, and a random number.
#[derive(Clone, PartialEq, Eq)]
struct Ticket(String);

impl Ticket {
    fn new(tree: &str) -> Self {
        Self(format!("{tree}-{:08x}", fastrand::u32(..)))
    }

    fn tree(&self) -> &str {
        self.0.split('-').next().unwrap_or_default()
    }

    fn read(file: &Path) -> Option<Self> {
        std::fs::read_to_string(file).ok().map(Self)
    }

    fn is_for(&self, tree: &TreeId) -> bool {
        self.tree() == tree.as_str()
    }

    fn is_in(&self, file: &Path) -> bool {
        Self::read(file).as_ref() == Some(self)
    }

    fn put_in(&self, file: &Path) -> Result<()> {
        let _lock = Lock::beside(file)?;
        files::replace(file, |content| content.write_all(self.0.as_bytes()))
    }

    /// Leaves a newer ticket in place.
    fn take_out_of(&self, file: &Path) -> Result<()> {
        let _lock = Lock::beside(file)?;
        if self.is_in(file) {
            files::remove(file)?;
        }
        Ok(())
    }
}

fn ticket_folder(cache: &Cache) -> PathBuf {
    cache.path("warm-tickets")
}

fn ticket_file(cache: &Cache, worktree: &Path) -> PathBuf {
    let name = text::digest_bytes(worktree.as_os_str().as_encoded_bytes());
    ticket_folder(cache).join(name)
}

/// Whoever runs tests holds this lock.
fn lock_file(cache: &Cache) -> PathBuf {
    cache.path("warm-lock")
}

/// Puts a background run for the commit in line, which also ends any earlier one of its worktree.
pub(super) fn start(commit: &NewCommit) -> Result<()> {
    let gate = &commit.gate;
    put_in_line(&gate.cache, &gate.repo().root, &commit.head.tree)
}

fn put_in_line(cache: &Cache, worktree: &Path, tree: &str) -> Result<()> {
    let ticket = Ticket::new(tree);
    ticket.put_in(&ticket_file(cache, worktree))?;

    let binary = std::env::current_exe().at("find", Path::new("preflight"))?;
    Process::new(binary)
        .args(["hook", "warm", &ticket.0])
        .cwd(worktree)
        .detach()
}

/// The background run itself. Its only product is what the check leaves in the cache.
pub fn run(ticket: &str) -> Result<()> {
    unix::lower_priority();

    let ticket = Ticket(ticket.to_owned());
    let commit = NewCommit::read(Repo::discover()?)?;
    let file = ticket_file(&commit.gate.cache, &commit.gate.repo().root);

    let checked = check_in_turn(commit, &ticket, &file);
    ticket.take_out_of(&file)?;
    checked
}

fn check_in_turn(commit: NewCommit, ticket: &Ticket, file: &Path) -> Result<()> {
    // The user may have committed again, or checked out something else, since this was started.
    if !ticket.is_in(file) || !ticket.is_for(&commit.head.tree) {
        return Ok(());
    }
    let Some(base) = commit.base else {
        return Ok(());
    };

    stop_when_replaced(ticket.clone(), file.to_owned());
    let _turn = Lock::exclusive(&lock_file(&commit.gate.cache))?;
    if !ticket.is_in(file) {
        return Ok(());
    }

    let is_on_base = commit.branch.is_some() && commit.branch == base.branch;
    let landing = if is_on_base {
        Landing::Replace
    } else {
        Landing::Merge
    };

    let name = commit.branch.as_deref().unwrap_or("HEAD");
    let candidate = Change {
        worktree: Some(commit.gate.repo().root.clone()),
        ..Change::local(name, commit.head.id, commit.branch.clone())
    };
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

/// A background run that is under way or in line.
struct Queued<'a> {
    worktree: &'a Path,
    file: PathBuf,
    ticket: Ticket,
}

fn queued_runs(gate: &Gate) -> Result<Vec<Queued<'_>>> {
    let mut runs = Vec::new();

    for worktree in gate.repo().worktrees()? {
        let file = ticket_file(&gate.cache, &worktree.path);
        if let Some(ticket) = Ticket::read(&file) {
            runs.push(Queued {
                worktree: &worktree.path,
                file,
                ticket,
            });
        }
    }
    Ok(runs)
}

/// Before a push runs tests: lets a background run finish if it checks one of the pushed trees,
/// and ends the others, since two suites at once can fail each other. Those of other worktrees
/// start again once the returned lock is dropped.
pub(super) fn make_way_for_push(gate: &Gate, pushed_trees: &[&TreeId]) -> Result<Option<Lock>> {
    if pushed_trees.is_empty() || files::children(&ticket_folder(&gate.cache)).is_empty() {
        return Ok(None);
    }

    let is_useful = |run: &Queued<'_>| pushed_trees.iter().any(|tree| run.ticket.is_for(tree));
    let (useful, others): (Vec<_>, Vec<_>) = queued_runs(gate)?.into_iter().partition(is_useful);
    for run in &others {
        run.ticket.take_out_of(&run.file)?;
    }

    let lock_file = lock_file(&gate.cache);
    let turn = match Lock::try_exclusive(&lock_file)? {
        Some(turn) => turn,
        None => {
            if !useful.is_empty() {
                console::say("preflight: waiting for the check that started after the commit");
            }
            Lock::exclusive(&lock_file)?
        }
    };

    // This ends a run that was started but has not had its turn. The push does its work.
    for run in &useful {
        run.ticket.take_out_of(&run.file)?;
    }

    for run in &others {
        let has_newer_run = run.file.exists();
        if run.worktree != gate.repo().root
            && !has_newer_run
            && let Err(error) = put_in_line(&gate.cache, run.worktree, run.ticket.tree())
        {
            log::debug!("a background check was not started again: {error}");
        }
    }
    Ok(Some(turn))
}
