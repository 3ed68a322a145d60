//! Ends the processes that a run leaves behind, such as a server in a session of its own.
//!
//! On Linux, preflight adopts the orphans of its descendants while a run goes on, so a leftover is
//! simply one of its children. Where it cannot do that, a leftover is known by a variable that only
//! this invocation's runs inherit. No process is ever chosen by its name.

use std::process::Child;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::children::{self, GRACE_PERIOD};
use super::{env, process_table, unix};

/// A leftover may start another process just before it is ended, so the search is repeated.
const MOST_ROUNDS: usize = 10;
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// The value of [`env::PREFLIGHT_INVOCATION`] in this invocation's runs.
pub static INVOCATION: LazyLock<String> =
    LazyLock::new(|| format!("{}-{:016x}", std::process::id(), fastrand::u64(..)));

static STATE: Mutex<State> = Mutex::new(State {
    runs: 0,
    method: None,
    detached: Vec::new(),
});

struct State {
    /// How many runs are going on.
    runs: usize,
    /// Chosen when the first run starts.
    method: Option<Method>,
    /// The children that are meant to outlive preflight.
    detached: Vec<u32>,
}

/// How leftovers are recognised.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Method {
    Adoption,
    Variable,
}

fn lock_state() -> MutexGuard<'static, State> {
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Held while a run goes on. Runs that overlap may share a daemon, so the leftovers of all of them
/// are ended when the last one is over.
pub struct Watch(());

impl Watch {
    pub fn start() -> Self {
        let mut state = lock_state();

        let method = *state.method.get_or_insert_with(choose_method);
        if method == Method::Adoption {
            unix::start_adopting_orphans();
        }
        state.runs += 1;

        Self(())
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let mut state = lock_state();

        state.runs -= 1;
        if state.runs == 0 {
            state.end_leftovers();
            unix::stop_adopting_orphans();
        }
    }
}

/// For an exit that cannot wait until the runs are over.
pub fn end_now() {
    lock_state().end_leftovers();
}

/// Calls `spawn`, and makes sure that its child is never taken for a leftover.
pub fn spare<E>(spawn: impl FnOnce() -> Result<Child, E>) -> Result<(), E> {
    let mut state = lock_state();

    let child = spawn()?;
    state.detached.push(child.id());
    Ok(())
}

fn choose_method() -> Method {
    // After `server & exec preflight`, preflight has a child that it did not start. It would adopt
    // the orphans of that one too, and could not tell them from a run's.
    let has_foreign_children = unix::has_children() && !unregistered_children().is_empty();

    // In a unit test, the process and its children are shared with other tests.
    if cfg!(test) || has_foreign_children || !unix::start_adopting_orphans() {
        return Method::Variable;
    }

    match unix::on_child_exit(collect_ended_orphans) {
        Ok(()) => Method::Adoption,
        Err(error) => {
            log::debug!("orphans are not adopted, since their ends cannot be seen: {error}");
            unix::stop_adopting_orphans();
            Method::Variable
        }
    }
}

/// The children of this process that no part of preflight is waiting for.
fn unregistered_children() -> Vec<process_table::Entry> {
    let running = children::lock_running();

    let mut table = process_table::read();
    table.retain(|entry| entry.parent == std::process::id() && !running.contains(&entry.pid));
    table
}

/// A test that stops its daemon may wait for the process id to go, which a zombie still holds.
fn collect_ended_orphans() {
    let state = lock_state();

    if state.runs > 0 {
        collect_zombies();
    }
}

fn collect_zombies() {
    if !unix::has_ended_child() {
        return;
    }

    for child in unregistered_children() {
        if child.is_zombie {
            unix::collect(child.pid);
        }
    }
}

impl State {
    fn end_leftovers(&self) {
        for _ in 0..MOST_ROUNDS {
            let leftovers = self.find_leftovers();
            if leftovers.is_empty() {
                break;
            }

            log::debug!("ending the processes that a run left behind: {leftovers:?}");
            end(&leftovers);
        }

        if self.method == Some(Method::Adoption) {
            collect_zombies();
        }
    }

    fn find_leftovers(&self) -> Vec<u32> {
        let marker = format!("{}={}", env::PREFLIGHT_INVOCATION, *INVOCATION);

        let roots = match self.method {
            None => Vec::new(),
            Some(Method::Adoption) => self.adopted_from_runs(&marker),
            Some(Method::Variable) => process_table::carrying(&marker),
        };
        if roots.is_empty() {
            return roots;
        }
        process_table::with_descendants(&roots, &process_table::read())
    }

    fn adopted_from_runs(&self, marker: &str) -> Vec<u32> {
        if !unix::has_children() {
            return Vec::new();
        }

        // Git may have worked beside the run, and have left a daemon that serves the user's other
        // commands too, such as a shared SSH connection.
        let git_marker = format!("{}=1", env::PREFLIGHT_INSIDE_GIT);
        let is_from_git =
            |pid| process_table::carries(pid, &git_marker) && !process_table::carries(pid, marker);

        let mut adopted = Vec::new();
        for child in unregistered_children() {
            if !child.is_zombie && !self.detached.contains(&child.pid) && !is_from_git(child.pid) {
                adopted.push(child.pid);
            }
        }
        adopted
    }
}

/// Asks the processes to end, and kills those that do not.
fn end(pids: &[u32]) {
    for pid in pids {
        unix::terminate(*pid);
    }

    let stubborn = wait_for_end(pids);
    for pid in &stubborn {
        unix::kill(*pid);
    }
    wait_for_end(&stubborn);
}

/// Gives the processes that are still running after the grace period.
fn wait_for_end(pids: &[u32]) -> Vec<u32> {
    let started = Instant::now();
    let mut running = pids.to_vec();

    while !running.is_empty() && started.elapsed() < GRACE_PERIOD {
        std::thread::sleep(POLL_INTERVAL);

        let table = process_table::read();
        running.retain(|pid| {
            table
                .iter()
                .any(|entry| entry.pid == *pid && !entry.is_zombie)
        });
    }
    running
}
