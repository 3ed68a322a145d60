//! Runs the metric, the guard and the proposer on a commit, in a scratch tree.

use std::path::{Path, PathBuf};

use super::command_line::{Reading, last_number};
use super::settings::Commands;
use crate::environment::{Base, PreparedTree, Preparer, Projects, SetupFailure, Slot};
use crate::error::Result;
use crate::gate::Gate;
use crate::git::{Commit, Git};
use crate::policy::Policy;
use crate::scratch::links;
use crate::sys::process::{Ended, Exit, Process};

/// Seconds for the project's setup commands.
const SETUP_TIMEOUT: u64 = 1800;

/// The shell's exit codes for a command that it cannot start.
const NOT_EXECUTABLE: i32 = 126;
const NOT_FOUND: i32 = 127;

/// One of the user's commands did not do its job. Unlike an `Error`, this need not end the run.
pub struct CommandFailure {
    /// Continues a sentence about the command, as in "exited with code 1". Its output follows.
    pub description: String,
    pub timed_out: bool,
    /// The shell did not find the command, or may not run it.
    pub could_not_start: bool,
}

impl CommandFailure {
    fn with_output(what_happened: &str, ended: &Ended) -> Self {
        let description = format!("{what_happened}\n{}", ended.last_words());
        Self {
            description: description.trim_end().to_owned(),
            timed_out: ended.exit.timed_out(),
            could_not_start: matches!(ended.exit, Exit::Code(NOT_EXECUTABLE | NOT_FOUND)),
        }
    }
}

pub type CommandResult<T> = std::result::Result<T, CommandFailure>;

/// The repository under research, and the scratch tree that its commands run in.
pub struct Workspace<'a> {
    pub gate: &'a Gate,
    pub policy: &'a Policy,
    pub preparer: Preparer<'a>,
    /// The commit that the research starts from.
    pub head: Commit,
    slot: Slot,
    log: PathBuf,
}

impl<'a> Workspace<'a> {
    pub fn open(gate: &'a Gate, policy: &'a Policy, head: Commit) -> Result<Self> {
        let preparer = open_preparer(gate, policy, &head, &[])?;
        Ok(Self {
            slot: preparer.slot()?,
            log: gate.cache.new_log(),
            gate,
            policy,
            preparer,
            head,
        })
    }

    /// The top of the user's checkout.
    pub fn root(&self) -> &Path {
        &self.gate.repo().root
    }

    pub fn tracked_paths(&self) -> Result<Vec<String>> {
        self.gate.store.paths(&self.head)
    }

    pub fn launcher(&self) -> Launcher<'_> {
        Launcher {
            preparer: &self.preparer,
            log: &self.log,
        }
    }

    /// Git on the scratch tree. It writes its objects to the user's repository, because the run's
    /// branch will need them there.
    pub fn git(&self) -> Git {
        let objects = self.gate.repo().common_dir.join("objects");
        self.gate
            .store
            .git_on(&self.slot.tree, &self.slot.index())
            .env("GIT_OBJECT_DIRECTORY", objects)
    }

    /// Stages what was edited in the scratch tree's tracked files.
    pub fn stage_edits(&self) -> Result<()> {
        links::restore_tracked(&self.gate.store, &self.slot)?;
        self.git().args(["add", "-u"]).bytes()?;
        Ok(())
    }

    /// Runs a proposer or a hypothesis on `commit`, always on this machine. What it edits stays in
    /// the scratch tree until the next command.
    pub fn edit(
        &self,
        commit: &Commit,
        script: &str,
        input: &str,
        timeout: u64,
    ) -> Result<CommandResult<Ended>> {
        self.launcher().run(&self.slot, commit, timeout, |tree| {
            tree.shell(script).input(input)
        })
    }

    pub fn run_metric(
        &self,
        commands: &Commands,
        commit: &Commit,
    ) -> Result<CommandResult<Reading>> {
        let ended = match self.run_on_backend(commands, &commands.metric, commit)? {
            Ok(ended) => ended,
            Err(failure) => return Ok(Err(failure)),
        };

        match last_number(&ended.stdout) {
            Some(reading) => Ok(Ok(reading)),
            None => {
                let failure = CommandFailure::with_output("printed no number on stdout", &ended);
                Ok(Err(failure))
            }
        }
    }

    pub fn run_guard(&self, commands: &Commands, commit: &Commit) -> Result<CommandResult<Ended>> {
        self.run_on_backend(commands, &commands.guard, commit)
    }

    pub fn run_on_backend(
        &self,
        commands: &Commands,
        script: &str,
        commit: &Commit,
    ) -> Result<CommandResult<Ended>> {
        let backend = &commands.backend;
        let container = format!("preflight-{:08x}", fastrand::u32(..));
        let launcher = self.launcher();
        let outcome = launcher.run(&self.slot, commit, commands.timeout, |tree| {
            backend.process(tree, script, &container)
        });

        let was_cut_short = match &outcome {
            Ok(Ok(_)) => false,
            Ok(Err(failure)) => failure.timed_out,
            Err(_) => true,
        };
        if was_cut_short {
            backend.clean_up(&container);
        }
        outcome
    }
}

/// `changed` holds the commits that will be compared with `head`, if they are known.
pub fn open_preparer<'a>(
    gate: &'a Gate,
    policy: &Policy,
    head: &Commit,
    changed: &[Commit],
) -> Result<Preparer<'a>> {
    let projects = Projects::find(&gate.store, &gate.cache, policy, head, changed)?;
    let python = gate.options.python.as_deref();
    Preparer::open(
        &gate.store,
        &gate.cache,
        policy,
        python,
        projects,
        Base::without_branch(head),
    )
}

/// The part of a workspace that starts commands. Unlike the rest, threads can share it.
pub struct Launcher<'a> {
    preparer: &'a Preparer<'a>,
    log: &'a Path,
}

impl Launcher<'_> {
    pub fn new_slot(&self) -> Result<Slot> {
        self.preparer.slot()
    }

    /// Checks `commit` out in `slot`, and runs a command there. The checkout is clean each time, so
    /// that no bytecode or other output of one command reaches the next.
    pub fn run(
        &self,
        slot: &Slot,
        commit: &Commit,
        timeout: u64,
        command: impl FnOnce(&PreparedTree) -> Process,
    ) -> Result<CommandResult<Ended>> {
        let tree = match self.preparer.prepare(
            slot,
            commit,
            &self.preparer.projects.home(),
            SETUP_TIMEOUT,
            self.log,
        )? {
            Ok(tree) => tree,
            Err(SetupFailure(reason)) => {
                return Ok(Err(CommandFailure {
                    description: format!("could not start, because the setup failed: {reason}"),
                    timed_out: false,
                    could_not_start: false,
                }));
            }
        };

        self.preparer.add_project_venvs(&tree)?;

        let ended = command(&tree).supervise(timeout, self.log, || {})?;
        if !ended.exit.success() {
            let failure = CommandFailure::with_output(&ended.exit.to_string(), &ended);
            return Ok(Err(failure));
        }
        Ok(Ok(ended))
    }
}
