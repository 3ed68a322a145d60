//! Everything that is Unix-only. A port to another system starts here.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use signal_hook::consts::{SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;

pub use std::os::unix::fs::symlink;

pub const SHELL: &str = "/bin/sh";
pub const NOWHERE: &str = "/dev/null";

/// Kills the process group `$1` when stdin closes, which it does even if preflight gets SIGKILL.
pub const WATCHDOG: &str = r#"read -r done || kill -s KILL -- "-$1""#;

/// Calls `handle` on a thread of its own when the user asks preflight to stop.
pub fn on_stop_signal(handle: fn(i32)) -> io::Result<()> {
    // Catching SIGXFSZ turns a file size limit into an ordinary write error.
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGXFSZ])?;

    std::thread::Builder::new().spawn(move || {
        for signal in signals.forever() {
            if signal != SIGXFSZ {
                handle(signal);
            }
        }
    })?;
    Ok(())
}

pub const STOP_SIGNAL: i32 = SIGTERM;

/// The lower priority is inherited by the threads and children that the caller starts afterwards.
pub fn lower_priority() {
    let _ = rustix::process::nice(15);
}

pub fn own_process_group(command: &mut Command) {
    command.process_group(0);
}

pub fn ending_signal(status: ExitStatus) -> Option<i32> {
    status.signal()
}

fn to_pid(id: u32) -> Option<Pid> {
    let raw = i32::try_from(id).ok()?;
    Pid::from_raw(raw)
}

/// Asks a process, and the group that it leads, to end.
pub fn terminate(id: u32) {
    signal_with_group(id, Signal::TERM);
}

/// Kills a process and the group that it leads.
pub fn kill(id: u32) {
    signal_with_group(id, Signal::KILL);
}

/// Errors are ignored, because the process may lead no group or may be gone already.
fn signal_with_group(id: u32, signal: Signal) {
    if let Some(pid) = to_pid(id) {
        let _ = kill_process_group(pid, signal);
        let _ = kill_process(pid, signal);
    }
}

/// Kills what is left of a group whose leader has ended.
pub fn kill_group(leader: u32) {
    if let Some(pid) = to_pid(leader) {
        let _ = kill_process_group(pid, Signal::KILL);
    }
}

/// One row of the system's table of processes.
pub struct ProcessEntry {
    pub pid: u32,
    pub parent: u32,
}

/// Every process, or `None` if the system has no `/proc`.
pub fn processes_from_proc() -> Option<Vec<ProcessEntry>> {
    let entries = fs::read_dir("/proc").ok()?;
    Some(entries.flatten().filter_map(read_process).collect())
}

fn read_process(entry: fs::DirEntry) -> Option<ProcessEntry> {
    let pid = entry.file_name().to_str()?.parse().ok()?;
    let stat = fs::read_to_string(entry.path().join("stat")).ok()?;

    // The line reads `pid (name) state parent ...`, and the name may hold spaces and brackets.
    let (_, after_name) = stat.rsplit_once(')')?;
    let parent = after_name.split_whitespace().nth(1)?.parse().ok()?;

    Some(ProcessEntry { pid, parent })
}

pub fn is_executable(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|meta| meta.is_file() && meta.mode() & 0o111 != 0)
}

/// The mode of a new file, before the umask.
pub fn new_file_mode() -> Permissions {
    Permissions::from_mode(0o666)
}

/// The mode of a new executable file, before the umask.
pub fn new_script_mode() -> Permissions {
    Permissions::from_mode(0o777)
}

pub fn owner_only() -> Permissions {
    Permissions::from_mode(0o700)
}

pub fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}
