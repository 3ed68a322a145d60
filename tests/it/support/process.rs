//! Watches and kills the processes that a test has started.

use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use signal_hook::consts::SIGKILL;

const LONGEST_WAIT: Duration = Duration::from_secs(60);

#[track_caller]
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    let started = Instant::now();

    while !condition() {
        assert!(started.elapsed() < LONGEST_WAIT, "waited in vain");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// A zombie does not count as alive.
#[track_caller]
pub fn is_alive(pid: &str) -> bool {
    // An empty or garbled id would otherwise pass for a process that has ended.
    let pid = pid.trim();
    assert!(pid.parse::<u32>().is_ok(), "{pid:?} is not a process id");

    let listing = Command::new("ps")
        .args(["-o", "stat=", "-p", pid])
        .output()
        .unwrap();
    let state = listing.stdout.trim_ascii();

    !state.is_empty() && !state.starts_with(b"Z")
}

/// How a process that was sent SIGKILL came to its end.
#[derive(Debug, PartialEq, Eq)]
#[must_use = "a kill that came too late has tested nothing"]
pub enum Ending {
    Killed,
    AlreadyFinished,
}

/// Sends SIGKILL. A process that finished before that must have succeeded.
#[track_caller]
pub fn kill(mut child: Child) -> Ending {
    child.kill().unwrap();
    let status = child.wait().unwrap();

    if status.signal() == Some(SIGKILL) {
        return Ending::Killed;
    }

    assert!(status.success(), "it failed before the kill: {status}");
    Ending::AlreadyFinished
}
