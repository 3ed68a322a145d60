//! Looks at the user's machine once, and then prepares any number of scratch trees from that.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::carry::Carried;
use super::prepared_tree::PreparedTree;
use super::setup::{Setup, SetupFailure, SetupStorage};
use crate::cache::Cache;
use crate::error::{Error, Result};
use crate::git::store::Store;
use crate::git::{Commit, Repo};
use crate::policy::Policy;
use crate::python::environment::{self, Environment};
use crate::python::interpreter::{self, Interpreter, Source};
use crate::python::overlay::{self, Overlay};
use crate::python::probe::Probe;
use crate::scratch::checkout;
use crate::scratch::slot::Slot;
use crate::sys::{env, files};
use crate::text;

/// Everything that a scratch tree takes from the user's machine.
pub struct Preparer<'a> {
    pub store: &'a Store,
    pub cache: &'a Cache,
    /// The project's folder in the repository; empty for the top.
    pub directory: String,
    pub interpreter: Option<Interpreter>,
    /// The user's environment. `None` without Python, and with `setup`, where each tree builds
    /// its own.
    pub environment: Option<Environment>,
    pub carried: Carried,
    /// The policy's `setup` command.
    setup: Option<String>,
    /// The variables that results depend on, according to the policy.
    cache_env: Vec<String>,
}

impl<'a> Preparer<'a> {
    /// `python` is the value of `--python`.
    pub fn open(
        store: &'a Store,
        cache: &'a Cache,
        policy: &Policy,
        python: Option<&Path>,
        directory: String,
    ) -> Result<Self> {
        let repo = &store.repo;
        let checkouts = repo.checkouts()?;

        // With `setup`, the policy's `python` may name an environment that does not exist yet.
        let policy_python = match policy.setup {
            Some(_) => None,
            None => policy.python.as_deref(),
        };
        let interpreter = interpreter::choose(python, policy_python, &checkouts, &directory)?;

        let mut environment = None;
        if policy.setup.is_none()
            && let Some(interpreter) = &interpreter
        {
            environment = user_environment(repo, cache, policy, interpreter, &directory)?;
        }

        let carried = Carried::find(repo, &checkouts, &policy.carry, environment.as_ref())?;

        Ok(Self {
            store,
            cache,
            directory,
            interpreter,
            environment,
            carried,
            setup: policy.setup.clone(),
            cache_env: policy.cache_env.clone(),
        })
    }

    pub fn has_setup(&self) -> bool {
        self.setup.is_some()
    }

    /// Fails if pytest is sure to be missing. What `setup` installs is only known once it has run.
    pub fn require_pytest(&self) -> Result<()> {
        if self.has_setup() {
            return Ok(());
        }

        match (&self.environment, &self.interpreter) {
            (Some(environment), Some(interpreter)) => environment.require_pytest(&interpreter.path),
            _ => Err(Error::new("found no Python to run pytest with")
                .hint("activate the project's environment, or pass --python")),
        }
    }

    /// Stands for all that a result depends on, apart from the tree and the command.
    pub fn fingerprint(&self) -> String {
        // With `setup` there is no environment to describe, but the command probably builds one
        // from this interpreter.
        let mut setup_interpreter = None;
        if self.has_setup()
            && let Some(interpreter) = &self.interpreter
        {
            setup_interpreter = interpreter.path.canonicalize().ok();
        }

        let mut variables = Vec::new();
        for (name, value) in environment::variables() {
            variables.push((name, Some(value)));
        }
        for name in &self.cache_env {
            variables.push((name.clone(), env::variable(name)));
        }

        text::digest(&ResultInputs {
            preflight_version: env!("CARGO_PKG_VERSION"),
            embedded_python: overlay::SOURCES,
            os: std::env::consts::OS,
            architecture: std::env::consts::ARCH,
            environment: self.environment.as_ref().map(Environment::fingerprint),
            variables,
            carried: self.carried.fingerprint(),
            setup: self.setup.as_deref(),
            setup_interpreter,
            directory: &self.directory,
        })
    }

    /// The first slot that no other run holds.
    pub fn slot(&self) -> Result<Slot> {
        Slot::first_free(self.cache, &self.store.repo)
    }

    /// A slot that later runs leave alone.
    pub fn slot_to_keep(&self, commit: &Commit) -> Result<Slot> {
        Slot::to_keep(self.cache, &self.store.repo, commit)
    }

    /// Makes the slot hold exactly `commit`, with the carried files and a Python environment.
    ///
    /// A `setup` that fails is a fact about the commit and not an error, so it has a result of its
    /// own. `timeout`, in seconds, and `log` are for that command.
    pub fn prepare(
        &self,
        slot: &Slot,
        commit: &Commit,
        timeout: u64,
        log: &Path,
    ) -> Result<std::result::Result<PreparedTree, SetupFailure>> {
        // The checkout cleans the tree, which would delete the venv that an earlier `setup` built.
        let storage = SetupStorage::new(slot, &self.directory);
        storage.move_venvs_out_of_tree()?;

        checkout::check_out(self.store, commit, slot)?;
        self.carried.copy_into(&slot.tree)?;

        let mut prepared = PreparedTree {
            tree: slot.tree.clone(),
            run_folder: slot.path("run"),
            overlay: None,
        };
        files::remove(&prepared.run_folder)?;
        files::create_folder(&prepared.run_folder)?;

        let mut own_environment = None;
        if let Some(command) = &self.setup {
            let setup = Setup {
                command,
                timeout,
                log,
                store: self.store,
                carried: &self.carried,
                storage: &storage,
            };
            match setup.restore_or_run(&prepared, commit)? {
                Ok(build) => own_environment = storage.environment(&build)?,
                Err(failure) => return Ok(Err(failure)),
            }
        }

        if let Some(environment) = own_environment.as_ref().or(self.environment.as_ref()) {
            prepared.overlay = Some(Overlay::build(slot.path("env"), environment, &slot.tree)?);
        }
        Ok(Ok(prepared))
    }
}

/// What [`Preparer::fingerprint`] is made from.
#[derive(Serialize)]
struct ResultInputs<'a> {
    preflight_version: &'static str,
    embedded_python: [&'static str; 2],
    os: &'static str,
    architecture: &'static str,
    environment: Option<String>,
    variables: Vec<(String, Option<String>)>,
    carried: String,
    setup: Option<&'a str>,
    setup_interpreter: Option<PathBuf>,
    directory: &'a str,
}

/// What the user's interpreter has installed. `None` if the project can do without it.
fn user_environment(
    repo: &Repo,
    cache: &Cache,
    policy: &Policy,
    interpreter: &Interpreter,
    directory: &str,
) -> Result<Option<Environment>> {
    // An editable install may point to any worktree of the repository.
    let mut other_checkouts = Vec::new();
    for worktree in repo.worktrees()? {
        if !worktree.is_bare && worktree.path != repo.root {
            other_checkouts.push(worktree.path.clone());
        }
    }

    let probe = Probe {
        python: &interpreter.path,
        checkout: &repo.root,
        other_checkouts: &other_checkouts,
        directory,
    };

    // A project without pytest must not depend on whichever Python happens to be on PATH.
    let is_optional = policy.pytest.is_off && interpreter.source == Source::Path;

    match probe.environment(&cache.facts()) {
        Ok(environment) => Ok(Some(environment)),
        Err(error @ Error::Interrupted(_)) => Err(error),
        Err(error) if is_optional => {
            log::debug!("going on without Python: {error}");
            Ok(None)
        }
        Err(error) => Err(error),
    }
}
