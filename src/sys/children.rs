//! Keeps track of the running child processes, and ends them with their descendants.

use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use super::{process_table, unix};

/// How long a process gets between being asked to end and being killed.
pub const GRACE_PERIOD: Duration = Duration::from_millis(300);

static RUNNING: Mutex<Vec<u32>> = Mutex::new(Vec::new());

/// No child starts while the list is locked.
pub fn lock_running() -> MutexGuard<'static, Vec<u32>> {
    RUNNING.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Keeps a child on the list of running ones until it is dropped.
pub struct Registration {
    pid: u32,
}

impl Drop for Registration {
    fn drop(&mut self) {
        lock_running().retain(|pid| *pid != self.pid);
    }
}

/// Calls `spawn` with the list locked, so that [`stop_all`] cannot miss a child that is starting.
pub fn register<E>(spawn: impl FnOnce() -> Result<Child, E>) -> Result<(Child, Registration), E> {
    let mut running = lock_running();

    let child = spawn()?;
    let pid = child.id();
    running.push(pid);

    Ok((child, Registration { pid }))
}

/// Ends every running child with its descendants.
pub fn stop_all() {
    stop_with_descendants(&lock_running());
}

/// Returns once a call of [`stop_all`] on another thread has finished.
pub fn wait_for_stop_all() {
    drop(lock_running());
}

/// Signalling the process groups is not enough, since a test's child may have left its group.
pub fn stop_with_descendants(roots: &[u32]) {
    if roots.is_empty() {
        return;
    }

    let pids = process_table::with_descendants(roots, &process_table::read());
    for pid in &pids {
        unix::terminate(*pid);
    }

    thread::sleep(GRACE_PERIOD);
    for pid in &pids {
        unix::kill(*pid);
    }
}

/// A small shell that kills a child's process group if preflight itself is killed.
pub struct Watchdog {
    shell: Child,
}

impl Watchdog {
    pub fn start(group_leader: u32) -> Option<Self> {
        let mut command = Command::new(unix::SHELL);
        command
            .args(["-c", unix::WATCHDOG, "preflight-watchdog"])
            .arg(group_leader.to_string())
            .env_clear()
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        unix::own_process_group(&mut command);

        match command.spawn() {
            Ok(shell) => Some(Self { shell }),
            Err(error) => {
                log::debug!("process {group_leader} runs without a watchdog: {error}");
                None
            }
        }
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        let _ = self.shell.kill();
        let _ = self.shell.wait();
    }
}
