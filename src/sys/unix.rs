//! Everything that is Unix-only. A port to another system starts here.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::io::{self, IsTerminal};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use rustix::process::{
    Pid, Signal, WaitId, WaitIdOptions, WaitIdStatus, WaitOptions, kill_process, kill_process_group,
};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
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
    if !is_hangup_ignored() {
        signals.add_signal(SIGHUP)?;
    }

    std::thread::Builder::new().spawn(move || {
        for signal in signals.forever() {
            if signal != SIGXFSZ {
                handle(signal);
            }
        }
    })?;
    Ok(())
}

/// Whether preflight was started with `nohup` or the like, and so is to outlive its terminal.
fn is_hangup_ignored() -> bool {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status
        .lines()
        .find_map(|line| line.strip_prefix("SigIgn:"))
        .and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok());

    match ignored {
        Some(mask) => mask & (1 << (SIGHUP - 1)) != 0,
        // `nohup` also turns the output away from the terminal.
        None => !io::stderr().is_terminal(),
    }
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

/// Makes the orphans of this process's descendants its own children. False if the system cannot.
pub fn start_adopting_orphans() -> bool {
    set_adopter(Some(rustix::process::getpid()))
}

pub fn stop_adopting_orphans() {
    set_adopter(None);
}

#[cfg(target_os = "linux")]
fn set_adopter(adopter: Option<Pid>) -> bool {
    rustix::process::set_child_subreaper(adopter).is_ok()
}

#[cfg(not(target_os = "linux"))]
fn set_adopter(_adopter: Option<Pid>) -> bool {
    false
}

/// Calls `handle` on a thread of its own whenever a child has ended.
pub fn on_child_exit(handle: fn()) -> io::Result<()> {
    let mut signals = Signals::new([SIGCHLD])?;

    std::thread::Builder::new().spawn(move || {
        for _ in signals.forever() {
            handle();
        }
    })?;
    Ok(())
}

/// Looks for a child that has ended, without collecting it. It fails if there is no child at all.
fn peek_at_children() -> rustix::io::Result<Option<WaitIdStatus>> {
    let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    rustix::process::waitid(WaitId::All, options)
}

pub fn has_children() -> bool {
    peek_at_children().is_ok()
}

pub fn has_ended_child() -> bool {
    matches!(peek_at_children(), Ok(Some(_)))
}

/// Collects the exit code of a child that has ended, which frees its process id.
pub fn collect(child: u32) {
    if let Some(pid) = to_pid(child) {
        let _ = rustix::process::waitpid(Some(pid), WaitOptions::NOHANG);
    }
}

pub fn is_executable(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|meta| meta.is_file() && meta.mode() & 0o111 != 0)
}

/// Whether the path names a stream that this process was started with, as `/dev/stdout` does.
pub fn is_own_stream(path: &Path) -> bool {
    ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"]
        .iter()
        .any(|stream| path.starts_with(stream))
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

pub fn user_id() -> u32 {
    rustix::process::geteuid().as_raw()
}

/// Creates a folder that only its owner can enter. It fails if anything is at the path.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    fs::DirBuilder::new().mode(0o700).create(path)
}

/// Whether this is a real folder, not a link, that belongs to this user and is closed to others.
pub fn is_private_folder(path: &Path) -> bool {
    fs::symlink_metadata(path)
        .is_ok_and(|meta| meta.is_dir() && meta.uid() == user_id() && meta.mode() & 0o077 == 0)
}

/// Whether any user could rename or replace what this user has put into the folder.
pub fn is_open_to_tampering(folder: &Path) -> bool {
    const OTHERS_MAY_WRITE: u32 = 0o002;
    const STICKY: u32 = 0o1000;

    fs::metadata(folder)
        .is_ok_and(|meta| meta.mode() & (OTHERS_MAY_WRITE | STICKY) == OTHERS_MAY_WRITE)
}

/// Whether this user can write to the folder, and run the programs that they put there.
pub fn can_hold_programs(folder: &Path) -> bool {
    #[cfg(target_os = "linux")]
    if rustix::fs::statvfs(folder)
        .is_ok_and(|disk| disk.f_flag.contains(rustix::fs::StatVfsMountFlags::NOEXEC))
    {
        return false;
    }

    rustix::fs::access(folder, rustix::fs::Access::WRITE_OK).is_ok()
}

/// How many bytes can still be written to the disk that holds the folder.
pub fn free_space(folder: &Path) -> Option<u64> {
    let disk = rustix::fs::statvfs(folder).ok()?;

    // The entries for files can run out before the room for their content does.
    if disk.f_files > 0 && disk.f_favail == 0 {
        return Some(0);
    }
    Some(disk.f_bavail.saturating_mul(disk.f_frsize))
}

pub fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}
