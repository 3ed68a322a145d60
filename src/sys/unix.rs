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
        signals
            .forever()
            .filter(|signal| *signal != SIGXFSZ)
            .for_each(handle)
    })?;
    Ok(())
}

pub const STOP_SIGNAL: i32 = SIGTERM;

/// Inherited by the threads and children that the caller starts afterwards.
pub fn lower_priority() {
    let _ = rustix::process::nice(15);
}

pub fn own_process_group(command: &mut Command) {
    command.process_group(0);
}

pub fn ending_signal(status: ExitStatus) -> Option<i32> {
    status.signal()
}

fn pid(id: u32) -> Option<Pid> {
    Pid::from_raw(i32::try_from(id).ok()?)
}

/// Signals a process and the group that it leads, if any. One that is already gone is no error.
pub fn stop(id: u32, force: bool) {
    let signal = if force { Signal::KILL } else { Signal::TERM };
    if let Some(pid) = pid(id) {
        let _ = kill_process_group(pid, signal);
        let _ = kill_process(pid, signal);
    }
}

/// Kills what is left of a group whose leader has ended.
pub fn kill_group(leader: u32) {
    if let Some(pid) = pid(leader) {
        let _ = kill_process_group(pid, Signal::KILL);
    }
}

/// Every process with its parent, where the system has `/proc`.
pub fn parents_from_proc() -> Option<Vec<(u32, u32)>> {
    let parent_of = |entry: fs::DirEntry| {
        let id = entry.file_name().to_str()?.parse().ok()?;
        let stat = fs::read_to_string(entry.path().join("stat")).ok()?;
        Some((
            id,
            stat.rsplit_once(')')?
                .1
                .split_whitespace()
                .nth(1)?
                .parse()
                .ok()?,
        ))
    };
    Some(
        fs::read_dir("/proc")
            .ok()?
            .flatten()
            .filter_map(parent_of)
            .collect(),
    )
}

pub fn is_executable(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|meta| meta.is_file() && meta.mode() & 0o111 != 0)
}

/// The owner's, which is the one that git records.
pub fn has_execute_bit(meta: &fs::Metadata) -> bool {
    meta.mode() & 0o100 != 0
}

/// Seconds and nanoseconds.
pub fn status_changed(meta: &fs::Metadata) -> (i64, i64) {
    (meta.ctime(), meta.ctime_nsec())
}

/// The mode of a new file, before the umask.
pub fn new_file_mode(executable: bool) -> Permissions {
    Permissions::from_mode(if executable { 0o777 } else { 0o666 })
}

pub fn owner_only() -> Permissions {
    Permissions::from_mode(0o700)
}

pub fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}
