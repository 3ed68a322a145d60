//! Starts child processes for the rest of preflight, and makes sure that they end.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, IsTerminal, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use super::capture::{Capture, Stream};
use super::children::{self, Registration, Watchdog};
pub use super::ending::{Ended, Exit};
use super::files::Lock;
use super::{child_env, command_line, env, interrupt, leftovers, unix};
use crate::error::{Error, Result};

/// How often a supervised child's time limit is checked, and its caller may show progress.
const TICK: Duration = Duration::from_millis(100);

/// A child that runs beside preflight. Dropping this stops it.
pub struct Background {
    child: Child,
    _registration: Registration,
    _watchdog: Option<Watchdog>,
}

impl Background {
    pub fn has_ended(&mut self) -> bool {
        !matches!(self.child.try_wait(), Ok(None))
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        if !self.has_ended() {
            unix::terminate(self.child.id());
            let _ = self.child.wait();
        }
    }
}

/// A child process that has not been started yet.
pub struct Process {
    command: Command,
    input: Option<Vec<u8>>,
    /// The program and the arguments that `-vv` shows. The environment is never shown.
    logged_words: Vec<String>,
}

impl Process {
    /// A child that does not inherit the repository of a calling hook.
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        let mut process = Self::inheriting(program);
        for name in child_env::REPOSITORY_VARIABLES {
            process = process.without(name);
        }
        process
    }

    /// A child with preflight's whole environment.
    pub fn inheriting(program: impl AsRef<OsStr>) -> Self {
        let program = program.as_ref();
        Self {
            command: Command::new(program),
            input: None,
            logged_words: vec![program.to_string_lossy().into_owned()],
        }
    }

    /// A child that runs the project's code, and so gets no token.
    pub fn untrusted(program: impl AsRef<OsStr>) -> Self {
        let mut process = Self::new(program);
        for name in child_env::private_variables() {
            process = process.without(name);
        }
        process
    }

    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        let arg = arg.as_ref();
        self.command.arg(arg);
        self.logged_words.push(arg.to_string_lossy().into_owned());
        self
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        for arg in args {
            self = self.arg(arg);
        }
        self
    }

    /// Arguments that are the same on every call, and would only clutter the log.
    pub fn unlogged_args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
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

    /// The value that the child will see for a variable.
    pub fn variable(&self, name: &str) -> Option<OsString> {
        match self
            .command
            .get_envs()
            .find(|(changed, _)| *changed == name)
        {
            Some((_, value)) => value.map(OsStr::to_owned),
            None => std::env::var_os(name),
        }
    }

    pub fn input(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.input = Some(bytes.into());
        self
    }

    /// Runs a trusted tool to its end, in preflight's process group so that it can prompt.
    pub fn output(mut self) -> Result<Output> {
        let (child, _registration) = self.start()?;
        let output = child.wait_with_output();

        interrupt::check()?;
        output.map_err(|error| self.cannot_run(&error))
    }

    /// Runs a command that must not be stopped halfway. Neither a signal to preflight nor its death
    /// reaches the command, which holds `lock` until it ends. Both streams come back as stderr.
    pub fn output_uninterrupted(mut self, lock: &Lock) -> Result<Output> {
        interrupt::check()?;
        self.log_start();

        self.run_apart(lock)
            .map_err(|error| self.cannot_run(&error))
    }

    fn run_apart(&mut self, lock: &Lock) -> io::Result<Output> {
        // Writing to a pipe would kill the command once preflight is gone.
        let mut printed = tempfile::tempfile()?;

        unix::own_process_group(&mut self.command);
        let status = self
            .command
            .stdin(lock.share_with_child()?)
            .stdout(printed.try_clone()?)
            .stderr(printed.try_clone()?)
            .status()?;

        let mut stderr = Vec::new();
        printed.rewind()?;
        printed.read_to_end(&mut stderr)?;

        Ok(Output {
            status,
            stdout: Vec::new(),
            stderr,
        })
    }

    /// Hands the terminal to a command, such as an editor, until it ends.
    pub fn attach(mut self) -> Result<()> {
        // A redirected stdout is meant for preflight's own result.
        if !io::stdout().is_terminal() {
            self.command.stdout(io::stderr());
        }

        self.log_start();
        self.command
            .status()
            .map_err(|error| self.cannot_run(&error))?;
        Ok(())
    }

    /// Starts a command that outlives preflight, and holds none of its streams.
    pub fn detach(mut self) -> Result<()> {
        unix::own_process_group(&mut self.command);
        self.command
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null());

        self.log_start();
        leftovers::spare(|| self.command.spawn()).map_err(|error| self.cannot_run(&error))
    }

    /// Starts a command that runs beside preflight, and does not outlive it.
    pub fn start_in_background(mut self, stdout: File) -> Result<Background> {
        unix::own_process_group(&mut self.command);
        self.command
            .stdin(Stdio::null())
            .stdout(stdout)
            .stderr(Stdio::null());

        self.log_start();
        let (child, registration) = children::register(|| {
            self.command
                .spawn()
                .map_err(|error| self.cannot_run(&error))
        })?;

        Ok(Background {
            _watchdog: Watchdog::start(child.id()),
            _registration: registration,
            child,
        })
    }

    /// Runs a command for at most `seconds`, and appends its output to `log`. No process that it
    /// starts is left afterwards. `tick` is called while it runs.
    pub fn supervise(mut self, seconds: u64, log: &Path, tick: impl FnMut()) -> Result<Ended> {
        let capture = Capture::open(log)?;
        unix::own_process_group(&mut self.command);

        self.command
            .env(env::PREFLIGHT_INVOCATION, &*leftovers::INVOCATION);
        let watch = leftovers::Watch::start();

        let (mut child, _registration) = self.start()?;
        let group_leader = child.id();
        let watchdog = Watchdog::start(group_leader);
        let stdout = child.stdout.take().map(|pipe| capture.drain(pipe));
        let stderr = child.stderr.take().map(|pipe| capture.drain(pipe));

        let started = Instant::now();
        let exit = wait_at_most(child, seconds, tick);

        // After an interrupt, the signal handler is ending the descendants that left the group.
        if interrupt::check().is_err() {
            children::wait_for_stop_all();
        }
        unix::kill_group(group_leader);
        drop(watchdog);
        drop(watch);

        let stdout = stdout.map(Stream::finish).unwrap_or_default();
        let stderr = stderr.map(Stream::finish).unwrap_or_default();
        interrupt::check()?;
        capture.close()?;

        let exit = exit.map_err(|error| self.cannot_run(&error))?;
        log::debug!(
            "{} {exit} ({:.1?}); its output is in {}",
            self.command.get_program().display(),
            started.elapsed(),
            log.display()
        );
        let ended = Ended {
            exit,
            stdout,
            stderr,
        };

        ended.require_room(self.command.get_current_dir())?;
        Ok(ended)
    }

    fn start(&mut self) -> Result<(Child, Registration)> {
        let stdin = match self.input {
            Some(_) => Stdio::piped(),
            None => Stdio::null(),
        };
        self.command
            .stdin(stdin)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());

        self.log_start();
        let (mut child, registration) = children::register(|| {
            interrupt::check()?;
            self.command
                .spawn()
                .map_err(|error| self.cannot_run(&error))
        })?;

        if let Some(mut pipe) = child.stdin.take()
            && let Some(bytes) = self.input.take()
        {
            // The result is ignored, because a child may exit without reading its input.
            thread::spawn(move || pipe.write_all(&bytes));
        }

        Ok((child, registration))
    }

    fn log_start(&self) {
        let folder = self.command.get_current_dir().unwrap_or(Path::new("."));
        log::debug!(
            "running {} in {}",
            command_line::describe(&self.logged_words, &child_env::tokens()),
            folder.display()
        );
    }

    fn cannot_run(&self, error: &io::Error) -> Error {
        let program = self.command.get_program().to_string_lossy();
        Error::new(format!("cannot run {program}: {error}"))
            .hint(format!("check that {program} is installed and executable"))
    }
}

/// Waits for a child, and stops it with its descendants when its time is up.
fn wait_at_most(mut child: Child, seconds: u64, mut tick: impl FnMut()) -> io::Result<Exit> {
    let pid = child.id();
    let (report_exit, exited) = mpsc::channel();
    thread::spawn(move || report_exit.send(child.wait()));

    let started = Instant::now();
    loop {
        if let Ok(status) = exited.recv_timeout(TICK) {
            return status.map(Exit::from);
        }

        if started.elapsed().as_secs() >= seconds {
            children::stop_with_descendants(&[pid]);
            let _ = exited.recv();
            return Ok(Exit::TimedOut(seconds));
        }

        tick();
    }
}

/// The first program of that name on `PATH`. A name with a slash is taken as a path.
pub fn find_program(name: &str) -> Option<PathBuf> {
    if name.contains('/') {
        let path = PathBuf::from(name);
        return unix::is_executable(&path).then_some(path);
    }

    let search_path = std::env::var_os(env::PATH)?;
    std::env::split_paths(&search_path)
        .map(|folder| folder.join(name))
        .find(|path| unix::is_executable(path))
}
