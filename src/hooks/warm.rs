//! Runs the gate in the background after a commit, so that the push finds its verdict cached.
//!
//! A file names the one run that is wanted. A run that is no longer named ends itself, so nothing
//! ever signals a process id that may have been reused.

use std::path::PathBuf;
use std::time::Duration;

use super::post_commit::Situation;
use crate::cache::Cache;
use crate::error::{IoContext, Result};
use crate::gate::change::Change;
use crate::gate::change_set::{ChangeSet, Landing};
use crate::gate::report::TestList;
use crate::git::Repo;
use crate::sys::files::{self, Lock};
use crate::sys::process::Process;
use crate::sys::{console, interrupt, unix};

const POLL: Duration = Duration::from_millis(50);

fn wanted(cache: &Cache) -> PathBuf {
    cache.path("warm-wanted")
}

fn wait_for_turn(cache: &Cache, mut while_waiting: impl FnMut()) -> Result<Lock> {
    loop {
        interrupt::check()?;
        if let Some(lock) = Lock::try_exclusive(&cache.path("warm-lock"))? {
            return Ok(lock);
        }
        while_waiting();
        std::thread::sleep(POLL);
    }
}

pub fn start(situation: &Situation) -> Result<()> {
    let ticket = format!("{}-{:08x}", situation.head.tree, fastrand::u32(..));
    files::replace(&wanted(&situation.gate.cache), false, |file| {
        std::io::Write::write_all(file, ticket.as_bytes())
    })?;
    let binary = std::env::current_exe().at("find", "preflight".as_ref())?;
    Process::new(binary)
        .args(["hook", "warm", &ticket])
        .cwd(&situation.gate.repo().root)
        .detach()
}

/// The detached process.
pub fn run(ticket: &str) -> Result<()> {
    unix::lower_priority();
    let Situation {
        gate,
        head,
        branch,
        base,
        ..
    } = Situation::read(Repo::discover()?)?;
    let (file, own) = (wanted(&gate.cache), ticket.to_owned());
    let is_wanted = move || std::fs::read_to_string(&file).is_ok_and(|named| named == own);
    let Some(base) = base.filter(|_| is_wanted() && ticket.starts_with(head.tree.as_str())) else {
        return Ok(());
    };
    let watched = is_wanted.clone();
    std::thread::spawn(move || {
        while watched() {
            std::thread::sleep(POLL);
        }
        interrupt::stop_self();
    });
    let _turn = wait_for_turn(&gate.cache, || {})?;
    if !is_wanted() {
        return Ok(());
    }
    let landing = if branch.is_some() && branch == base.branch {
        Landing::Replace
    } else {
        Landing::Merge
    };
    let candidate = Change::local(branch.as_deref().unwrap_or("HEAD"), head.id, branch.clone());
    ChangeSet::prepare(&gate, base, Some(candidate), landing)?
        .check_candidate(TestList::Omit)
        .map(drop)
}

/// Before a push runs tests: waits for a warm run on one of its trees, and ends any other.
pub fn make_way(cache: &Cache, trees: &[&str]) -> Result<()> {
    let Ok(ticket) = std::fs::read_to_string(wanted(cache)) else {
        return Ok(());
    };
    let mut is_worth_waiting_for = trees.iter().any(|tree| ticket.starts_with(tree));
    if !is_worth_waiting_for {
        files::remove(&wanted(cache))?;
    }
    let _turn = wait_for_turn(cache, || {
        if std::mem::take(&mut is_worth_waiting_for) {
            console::say("preflight: waiting for the check that started after the commit");
        }
    })?;
    files::remove(&wanted(cache))
}
