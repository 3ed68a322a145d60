//! The one place that starts child processes, and makes sure that they end.

use std::ffi::OsStr;
use std::fmt;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Output, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use super::capture::Capture;
use super::{interrupt, unix};
use crate::error::{Error, Result};

/// Set by git for its hooks. They beat `git -C`, so a child would work on the user's repository.
const REPOSITORY_VARIABLES: &[&str] = &[
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_PREFIX",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_CONFIG",
    "GIT_GRAFT_FILE",
    "GIT_SHALLOW_FILE",
    "GIT_NO_REPLACE_OBJECTS",
    "GIT_REPLACE_REF_BASE",
];

/// Kept from the project's code: the rest of a hook's environment, tokens, and Actions' command files.
const PRIVATE_VARIABLES: &[&str] = &[
    "GIT_CONFIG_PARAMETERS",
    "GIT_CONFIG_COUNT",
    "GIT_AUTHOR_DATE",
    "GIT_EDITOR",
    "GIT_EXEC_PATH",
    "GIT_REFLOG_ACTION",
    "GITHUB_TOKEN",
    "GH_TOKEN",
    "GH_ENTERPRISE_TOKEN",
    "GITHUB_ENTERPRISE_TOKEN",
    "INPUT_TOKEN",
    "GITHUB_ENV",
    "GITHUB_OUTPUT",
    "GITHUB_PATH",
    "GITHUB_STATE",
    "GITHUB_STEP_SUMMARY",
];
const PRIVATE_PREFIXES: &[&str] = &["ACTIONS_", "GIT_CONFIG_KEY_", "GIT_CONFIG_VALUE_"];

const TICK: Duration = Duration::from_millis(100);
const GRACE: Duration = Duration::from_millis(300);

static RUNNING: Mutex<Vec<u32>> = Mutex::new(Vec::new());

fn running() -> MutexGuard<'static, Vec<u32>> {
    RUNNING.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Code(i32),
    Signal(i32),
    TimedOut(u64),
}

impl Exit {
    pub fn success(self) -> bool {
        self == Self::Code(0)
    }

    pub fn timed_out(self) -> bool {
        matches!(self, Self::TimedOut(_))
    }
}

impl From<ExitStatus> for Exit {
    fn from(status: ExitStatus) -> Self {
        status.code().map_or_else(
            || Self::Signal(unix::ending_signal(status).unwrap_or(0)),
            Self::Code,
        )
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code(code) => write!(out, "exited with code {code}"),
            Self::Signal(signal) => write!(out, "was killed by signal {signal}"),
            Self::TimedOut(seconds) => write!(out, "timed out after {seconds} s"),
        }
    }
}

/// How a supervised command ended, with the last of its output.
pub struct Ended {
    pub exit: Exit,
    pub stdout: String,
    pub stderr: String,
}

impl Ended {
    /// The last lines of both streams, for a message.
    pub fn last_words(&self) -> String {
        crate::text::last_lines(&format!("{}\n{}", self.stdout.trim_end(), self.stderr), 20)
    }
}

pub struct Process {
    command: Command,
    input: Option<Vec<u8>>,
}

impl Process {
    /// A child that does not inherit the repository of a calling hook.
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        REPOSITORY_VARIABLES
            .iter()
            .fold(Self::inheriting(program), Self::without)
    }

    /// A child with preflight's whole environment.
    pub fn inheriting(program: impl AsRef<OsStr>) -> Self {
        Self {
            command: Command::new(program),
            input: None,
        }
    }

    /// A child that runs the project's code, and so gets no token.
    pub fn untrusted(program: impl AsRef<OsStr>) -> Self {
        let secrets: Vec<_> = ["GITHUB_TOKEN", "GH_TOKEN"]
            .into_iter()
            .filter_map(super::variable)
            .collect();
        // A commit hook exports the author with a date; without the date, the user set the author.
        let in_commit_hook = super::variable("GIT_AUTHOR_DATE").is_some();
        let is_private = |name: &str, value: &OsStr| {
            PRIVATE_VARIABLES.contains(&name)
                || PRIVATE_PREFIXES
                    .iter()
                    .any(|prefix| name.starts_with(prefix))
                || (in_commit_hook && name.starts_with("GIT_AUTHOR_"))
                || secrets
                    .iter()
                    .any(|secret| secret.len() >= 16 && value == secret.as_str())
        };
        std::env::vars_os()
            .filter(|(name, value)| is_private(&name.to_string_lossy(), value))
            .fold(Self::new(program), |process, (name, _)| {
                process.without(name)
            })
    }

    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.command.arg(arg);
        self
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn cwd(mut self, folder: &Path) -> Self {
        self.command.current_dir(folder);
        self
    }

    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn without(mut self, name: impl AsRef<OsStr>) -> Self {
        self.command.env_remove(name);
        self
    }

    pub fn input(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.input = Some(bytes.into());
        self
    }

    fn failure(&self, error: &io::Error) -> Error {
        let program = self.command.get_program().to_string_lossy();
        Error::new(format!("cannot run {program}: {error}"))
            .hint(format!("check that {program} is installed and executable"))
    }

    fn start(&mut self) -> Result<(Child, Tracked)> {
        let stdin = if self.input.is_some() {
            Stdio::piped()
        } else {
            Stdio::null()
        };
        self.command
            .stdin(stdin)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        // Checked under the lock, so that `stop_all` cannot miss a child that is just starting.
        let mut children = running();
        interrupt::check()?;
        let mut child = self.command.spawn().map_err(|error| self.failure(&error))?;
        children.push(child.id());
        drop(children);
        if let (Some(mut pipe), Some(bytes)) = (child.stdin.take(), self.input.take()) {
            // A child may exit without reading its input.
            thread::spawn(move || pipe.write_all(&bytes));
        }
        let tracked = Tracked(child.id());
        Ok((child, tracked))
    }

    /// Runs a trusted tool to its end, in preflight's process group so that it can prompt.
    pub fn output(mut self) -> Result<Output> {
        let (child, _tracked) = self.start()?;
        let output = child
            .wait_with_output()
            .map_err(|error| self.failure(&error));
        interrupt::check()?;
        output
    }

    /// Hands the terminal to a command, such as an editor, until it ends.
    pub fn attach(mut self) -> Result<()> {
        self.command
            .stdout(if io::IsTerminal::is_terminal(&io::stdout()) {
                Stdio::inherit()
            } else {
                io::stderr().into()
            });
        self.command
            .status()
            .map(drop)
            .map_err(|error| self.failure(&error))
    }

    /// Starts a command that outlives preflight, and holds none of its streams.
    pub fn detach(mut self) -> Result<()> {
        unix::own_process_group(&mut self.command);
        self.command
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .map(drop)
            .map_err(|error| self.failure(&error))
    }

    /// Runs a command in a group of its own, appends its output to `log`, and leaves none of it running.
    pub fn supervise(mut self, seconds: u64, log: &Path, mut tick: impl FnMut()) -> Result<Ended> {
        let capture = Capture::open(log)?;
        unix::own_process_group(&mut self.command);
        let (mut child, _tracked) = self.start()?;
        let leader = child.id();
        let watchdog = Watchdog::over(leader);
        let streams = (
            child.stdout.take().map(|pipe| capture.drain(pipe)),
            child.stderr.take().map(|pipe| capture.drain(pipe)),
        );
        let (done, waiting) = mpsc::channel();
        thread::spawn(move || done.send(child.wait()));
        let started = Instant::now();
        let exit = loop {
            match waiting.recv_timeout(TICK) {
                Ok(status) => break status.map(Exit::from),
                Err(_) if started.elapsed().as_secs() < seconds => tick(),
                Err(_) => {
                    stop_trees(&[leader]);
                    let _ = waiting.recv();
                    break Ok(Exit::TimedOut(seconds));
                }
            }
        };
        if interrupt::check().is_err() {
            // Waits for `stop_all`, which also knows the descendants that left the group.
            drop(running());
        }
        unix::kill_group(leader);
        drop(watchdog);
        let [stdout, stderr] = [streams.0, streams.1]
            .map(|stream| stream.map(|stream| stream.finish()).unwrap_or_default());
        interrupt::check()?;
        capture.close()?;
        Ok(Ended {
            exit: exit.map_err(|error| self.failure(&error))?,
            stdout,
            stderr,
        })
    }
}

struct Tracked(u32);

impl Drop for Tracked {
    fn drop(&mut self) {
        running().retain(|id| *id != self.0);
    }
}

struct Watchdog(Option<Child>);

impl Watchdog {
    fn over(leader: u32) -> Self {
        let mut command = Command::new(unix::SHELL);
        command
            .args([
                "-c",
                unix::WATCHDOG,
                "preflight-watchdog",
                &leader.to_string(),
            ])
            .env_clear();
        unix::own_process_group(&mut command);
        Self(
            command
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .ok(),
        )
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        if let Some(child) = &mut self.0 {
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}

/// Ends every running child with its descendants.
pub fn stop_all() {
    stop_trees(&running());
}

/// Walks the process tree, since a test's child may have moved to a session of its own.
fn stop_trees(roots: &[u32]) {
    if roots.is_empty() {
        return;
    }
    let parents = unix::parents_from_proc().unwrap_or_else(parents_from_ps);
    let mut family = roots.to_vec();
    let mut next = 0;
    while let Some(&member) = family.get(next) {
        family.extend(
            parents
                .iter()
                .filter(|(_, parent)| *parent == member)
                .map(|(id, _)| *id),
        );
        next += 1;
    }
    family.iter().for_each(|id| unix::stop(*id, false));
    thread::sleep(GRACE);
    family.iter().for_each(|id| unix::stop(*id, true));
}

fn parents_from_ps() -> Vec<(u32, u32)> {
    let table = Command::new("ps")
        .args(["-A", "-o", "pid=", "-o", "ppid="])
        .output()
        .map(|out| out.stdout)
        .unwrap_or_default();
    let row = |line: &str| {
        let mut ids = line.split_whitespace().map(|id| id.parse().ok());
        Some((ids.next()??, ids.next()??))
    };
    String::from_utf8_lossy(&table)
        .lines()
        .filter_map(row)
        .collect()
}

/// The first program of that name on `PATH`.
pub fn find_program(name: &str) -> Option<PathBuf> {
    if name.contains('/') {
        return Some(PathBuf::from(name)).filter(|path| unix::is_executable(path));
    }
    std::env::split_paths(&std::env::var_os("PATH")?)
        .map(|folder| folder.join(name))
        .find(|path| unix::is_executable(path))
}
