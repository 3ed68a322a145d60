//! Scratch trees: a commit checked out away from the user's repository, ready to run commands in.

pub mod carry;
mod setup;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::cache::{self, Cache};
use crate::error::{Error, Result};
use crate::git::Commit;
use crate::git::store::Store;
use crate::policy::Policy;
use crate::python::environment::{self, Environment};
use crate::python::interpreter::{self, Interpreter};
use crate::python::overlay::{self, Overlay};
use crate::scratch::checkout;
use crate::sys::files::{self, Lock};
use crate::sys::process::Process;
use crate::sys::{self, unix};
use crate::text;
use carry::Carried;

/// They would send bytecode or an install to a place that outlives the tree.
const SHARED_STATE_VARIABLES: [&str; 2] = ["PYTHONPYCACHEPREFIX", "UV_PROJECT_ENVIRONMENT"];

/// Everything that a scratch tree takes from the user's machine.
pub struct Preparer<'a> {
    pub store: &'a Store,
    pub cache: &'a Cache,
    /// The project's folder in the repository; empty for the top.
    pub directory: String,
    pub interpreter: Option<Interpreter>,
    /// `None` with `setup`, where each tree has its own.
    pub environment: Option<Environment>,
    pub carried: Carried,
    setup: Option<String>,
    cache_env: Vec<String>,
}

/// A place for one tree at a time. It is kept between runs, because switching a tree is faster than making one.
pub struct Slot {
    folder: PathBuf,
    pub tree: PathBuf,
    _held: Lock,
}

/// A clean tree, and the environment that its commands get.
pub struct PreparedTree {
    pub tree: PathBuf,
    /// For files that must not be in the tree.
    pub beside: PathBuf,
    pub overlay: Option<Overlay>,
}

/// The policy's `setup` command failed on this tree, with these words.
pub struct SetupFailure(pub String);

impl<'a> Preparer<'a> {
    pub fn open(
        store: &'a Store,
        cache: &'a Cache,
        policy: &Policy,
        python: Option<&Path>,
        directory: String,
    ) -> Result<Self> {
        let (repo, has_setup) = (&store.repo, policy.setup.is_some());
        let homes = repo.checkouts()?;
        let named = policy.python.as_deref().filter(|_| !has_setup);
        let interpreter = interpreter::choose(python, named, &homes, &directory)?;
        let setup = policy.setup.clone();
        let environment = match &interpreter {
            Some(interpreter) if !has_setup => {
                let others = repo
                    .worktrees()?
                    .iter()
                    .filter(|tree| !tree.is_bare && tree.path != repo.root)
                    .map(|tree| tree.path.clone());
                let checkouts: Vec<_> = [repo.root.clone()].into_iter().chain(others).collect();
                match Environment::of(&interpreter.path, &checkouts, &directory, &cache.facts()) {
                    // A project without Python must not depend on whatever is on PATH.
                    Err(Error::Failed { .. })
                        if policy.pytest.is_off && interpreter.source == "PATH" =>
                    {
                        None
                    }
                    probed => Some(probed?),
                }
            }
            _ => None,
        };
        let carried = Carried::find(repo, &homes, &policy.carry, environment.as_ref(), has_setup)?;
        Ok(Self {
            store,
            cache,
            directory,
            interpreter,
            environment,
            carried,
            setup,
            cache_env: policy.cache_env.clone(),
        })
    }

    pub fn has_setup(&self) -> bool {
        self.setup.is_some()
    }

    pub fn require_pytest(&self) -> Result<()> {
        match (&self.environment, &self.interpreter) {
            _ if self.setup.is_some() => Ok(()),
            (Some(environment), Some(interpreter)) => environment.require_pytest(&interpreter.path),
            _ => Err(Error::new("found no Python to run pytest with")
                .hint("activate the project's environment, or pass --python")),
        }
    }

    /// All that a result depends on, apart from the tree and the command.
    pub fn fingerprint(&self) -> String {
        let named: Vec<_> = self
            .cache_env
            .iter()
            .map(|name| (name, sys::variable(name)))
            .collect();
        let outer_python = self
            .interpreter
            .as_ref()
            .filter(|_| self.setup.is_some())
            .and_then(|interpreter| interpreter.path.canonicalize().ok());
        let binary = (
            env!("CARGO_PKG_VERSION"),
            overlay::SOURCES,
            std::env::consts::OS,
            std::env::consts::ARCH,
        );
        let python = (
            self.environment.as_ref().map(Environment::fingerprint),
            outer_python,
            environment::variables(),
        );
        text::digest(&(
            binary,
            python,
            self.carried.fingerprint(),
            named,
            &self.setup,
            &self.directory,
        ))
    }

    /// The first slot that no other run holds.
    pub fn slot(&self) -> Result<Slot> {
        let mut number = 0;
        loop {
            if let Some(slot) =
                self.slot_at(self.cache.path(cache::TREES).join(number.to_string()))?
            {
                return Ok(slot);
            }
            number += 1;
        }
    }

    /// A slot that later runs leave alone.
    pub fn slot_to_keep(&self, commit: &Commit) -> Result<Slot> {
        let kept = self.slot_at(self.cache.path(cache::KEPT).join(&commit.tree[..12]))?;
        kept.ok_or_else(|| {
            Error::new("another preflight is keeping the same tree")
                .hint("try again when it has ended")
        })
    }

    fn slot_at(&self, folder: PathBuf) -> Result<Option<Slot>> {
        let tree = folder.join("tree").join(self.store.repo.name()?);
        Ok(Lock::try_exclusive(&folder.join("lock"))?.map(|held| Slot {
            folder,
            tree,
            _held: held,
        }))
    }

    /// Makes the slot hold exactly `commit`, with the files and the environment that git does not track.
    pub fn prepare(
        &self,
        slot: &Slot,
        commit: &Commit,
        timeout: u64,
        log: &Path,
    ) -> Result<std::result::Result<PreparedTree, SetupFailure>> {
        let venvs = setup::Venvs::new(self, slot);
        venvs.put_away()?;
        checkout::check_out(self.store, commit, &slot.tree, &slot.index())?;
        self.carried.copy_into(&slot.tree)?;
        let mut stage = PreparedTree {
            tree: slot.tree.clone(),
            beside: slot.folder.join("run"),
            overlay: None,
        };
        files::remove(&stage.beside)?;
        files::create_folder(&stage.beside)?;
        let own = match &self.setup {
            Some(command) => match venvs.provide(command, &stage, commit, timeout, log)? {
                Ok(environment) => environment,
                Err(failure) => return Ok(Err(failure)),
            },
            None => None,
        };
        if let Some(environment) = own.as_ref().or(self.environment.as_ref()) {
            stage.overlay = Some(Overlay::build(
                slot.folder.join("env"),
                environment,
                &slot.tree,
            )?);
        }
        Ok(Ok(stage))
    }
}

impl Slot {
    pub fn index(&self) -> PathBuf {
        self.folder.join("index")
    }
}

impl PreparedTree {
    /// A command at the top of the tree.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Process {
        let process = SHARED_STATE_VARIABLES
            .iter()
            .fold(Process::untrusted(program), Process::without)
            .cwd(&self.tree)
            .env("PWD", &self.tree);
        match &self.overlay {
            Some(overlay) => overlay.activate(process),
            None => process,
        }
    }

    pub fn shell(&self, script: &str) -> Process {
        self.command(unix::SHELL).args(["-c", script])
    }
}
