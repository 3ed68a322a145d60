//! Looks at the user's machine once, and then prepares any number of scratch trees from that.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use serde::Serialize;

use super::carry::Carried;
use super::deleted_modules;
use super::dependencies::{Dependencies, Fit, Installing, ProjectPython, Sources, Unfit};
use super::prepared_tree::PreparedTree;
use super::project::{Project, Projects};
use super::setup::{Setup, SetupFailure};
use super::setup_storage::SetupStorage;
use super::variables::Destination;
use crate::cache::Cache;
use crate::cache::key::Fingerprint;
use crate::error::{Error, Result};
use crate::git::store::Store;
use crate::git::{Commit, Ref, Repo, TreeId};
use crate::policy::Policy;
use crate::python::environment::{self, Environment};
use crate::python::interpreter::{self, Interpreter, Source};
use crate::python::layout::{self, TOP};
use crate::python::overlay::{self, Overlay};
use crate::python::probe::Probe;
use crate::scratch::refs::{Base, Refs};
use crate::scratch::slot::Slot;
use crate::scratch::submodules::{self, BadSubmodule};
use crate::scratch::{checkout, lfs};
use crate::sys::{env, files};
use crate::text;

/// Everything that a scratch tree takes from the user's machine.
pub struct Preparer<'a> {
    pub store: &'a Store,
    pub cache: &'a Cache,
    pub projects: Projects,
    base: Base,
    refs: Refs,
    /// The Python of every project that has none of its own. `None` without Python, and with
    /// `setup`, where each tree builds its own.
    common: Option<UserPython>,
    /// The projects that have a `.venv` of their own, by folder.
    own: BTreeMap<String, UserPython>,
    /// The interpreter that `setup` probably builds its environment from.
    setup_interpreter: Option<PathBuf>,
    pub carried: Carried,
    /// `None` unless the trees were compared, and differ in what they declare.
    pub dependencies: Option<Dependencies<'a>>,
    /// What `setup` built before this moment is not reused.
    rebuild_since: Option<Instant>,
    /// The policy's `setup` command.
    setup: Option<String>,
    /// The variables that results depend on, according to the policy.
    cache_env: Vec<String>,
    /// The answers of [`Self::why_files_are_missing`].
    downloads: Mutex<HashMap<TreeId, Option<String>>>,
}

/// An interpreter on the user's machine, and what it has installed.
pub struct UserPython {
    pub interpreter: Interpreter,
    pub environment: Environment,
}

impl<'a> Preparer<'a> {
    /// `python` is the value of `--python`.
    pub fn open(
        store: &'a Store,
        cache: &'a Cache,
        policy: &Policy,
        python: Option<&Path>,
        projects: Projects,
        base: Base,
    ) -> Result<Self> {
        let repo = &store.repo;
        let checkouts = repo.checkouts()?;

        // With `setup`, the policy's `python` may name an environment that does not exist yet.
        let policy_python = match policy.setup {
            Some(_) => None,
            None => policy.python.as_deref(),
        };
        let interpreter = interpreter::choose(python, policy_python, &checkouts, &projects.home)?;

        let mut common = None;
        let mut own = BTreeMap::new();
        let mut setup_interpreter = None;
        if policy.setup.is_some() {
            setup_interpreter = interpreter.and_then(|found| found.path.canonicalize().ok());
        } else {
            let examine = |interpreter, folder| {
                user_python(repo, cache, policy, interpreter, folder, &projects)
            };
            if let Some(interpreter) = interpreter {
                let interpreter = projects.common_interpreter(interpreter, &checkouts);
                common = examine(interpreter, &projects.home)?;
            }
            for folder in &projects.folders {
                if *folder != projects.home
                    && folder != TOP
                    && let Some(interpreter) = interpreter::in_folder(&checkouts, folder)
                    && let Some(python) = examine(interpreter, folder)?
                {
                    own.insert(folder.clone(), python);
                }
            }
        }

        for python in common.iter_mut().chain(own.values_mut()) {
            deleted_modules::forget(&mut python.environment, store, cache, &base.commit)?;
        }

        let pythons = common.iter().chain(own.values());
        let environments: Vec<&Environment> = pythons.map(|python| &python.environment).collect();
        let carried = Carried::find(
            store,
            &base.commit,
            &checkouts,
            &policy.carry,
            &environments,
        )?;

        Ok(Self {
            store,
            cache,
            projects,
            refs: Refs::of(repo, &base)?,
            base,
            common,
            own,
            setup_interpreter,
            carried,
            dependencies: None,
            rebuild_since: None,
            setup: policy.setup.clone(),
            cache_env: policy.cache_env.clone(),
            downloads: Mutex::default(),
        })
    }

    /// Finds where the `changed` trees and the base declare different things, so that each tree
    /// gets its own. With `setup` they do anyway.
    pub fn compare_dependencies(
        &mut self,
        policy: &Policy,
        installing: Installing,
        changed: &[Commit],
    ) -> Result<()> {
        if self.has_setup() {
            return Ok(());
        }

        let mut folders: Vec<&String> = self.projects.folders.iter().collect();
        if !policy.disciplines.is_empty() && !folders.contains(&&self.projects.home) {
            folders.push(&self.projects.home);
        }

        let mut projects = Vec::new();
        for folder in folders {
            if let Some(python) = self.python_of(folder) {
                projects.push(ProjectPython {
                    folder,
                    python: &python.interpreter.path,
                    environment: &python.environment,
                });
            }
        }

        self.dependencies = Dependencies::compare(&Sources {
            store: self.store,
            cache: self.cache,
            base: &self.base.commit,
            changed,
            projects,
            carried: self.carried.paths().collect(),
            runs_pytest: !policy.pytest.is_off,
            installing,
        })?;
        Ok(())
    }

    /// The layers that a tree runs with. They are built if they are not in the cache.
    pub fn fit(&self, commit: &Commit) -> Result<std::result::Result<Fit, Unfit>> {
        match &self.dependencies {
            Some(dependencies) => dependencies.fit(commit),
            None => Ok(Ok(Fit::default())),
        }
    }

    /// Downloads the LFS files that a changed tree brings, and gives the reason if that fails.
    pub fn why_files_are_missing(&self, commit: &Commit) -> Result<Option<String>> {
        let mut known = self
            .downloads
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if let Some(answer) = known.get(&commit.tree) {
            return Ok(answer.clone());
        }

        let mut reason = None;
        if lfs::brings_absent_content(self.store, &self.base.commit, commit) {
            reason = match self.check_out(&self.slot()?, commit) {
                Ok(_) => None,
                Err(error) if error.is_full_disk() => return Err(error),
                Err(Error::Failed { cause, .. }) => Some(cause),
                Err(interrupted) => return Err(interrupted),
            };
        }

        known.insert(commit.tree.clone(), reason.clone());
        Ok(reason)
    }

    fn check_out(&self, slot: &Slot, commit: &Commit) -> Result<submodules::Outcome> {
        // The checkout cleans the tree, which would delete the venv that an earlier `setup` built.
        SetupStorage::new(slot, &self.projects).move_venvs_out_of_tree()?;

        checkout::check_out(self.store, &self.base.commit, commit, &self.refs, slot)
    }

    /// Has `setup` run again, whatever earlier invocations built.
    pub fn forget_setups(&mut self) {
        self.rebuild_since = Some(Instant::now());
    }

    pub fn has_setup(&self) -> bool {
        self.setup.is_some()
    }

    /// Fails if pytest is sure to be missing. What `setup` installs is only known once it has run.
    pub fn require_pytest(&self) -> Result<()> {
        if self.has_setup() {
            return Ok(());
        }

        let found = self.find_pytest();
        if found.is_err() {
            self.refuse_other_language(&self.base.commit)?;
        }
        found
    }

    fn find_pytest(&self) -> Result<()> {
        for folder in &self.projects.folders {
            let Some(python) = self.python_of(folder) else {
                return Err(Error::new("found no Python to run pytest with")
                    .hint("activate the project's environment, or pass --python"));
            };
            python
                .environment
                .require_pytest(&python.interpreter.path)?;
        }
        Ok(())
    }

    /// Fails for a project in another language, where advice on installing pytest would mislead.
    pub fn refuse_other_language(&self, commit: &Commit) -> Result<()> {
        let Some(language) = layout::other_language(&self.store.paths(commit)?) else {
            return Ok(());
        };

        let cause = format!("this is a {language} project, with no Python tests for pytest to run");
        Err(Error::new(cause).hint(
            "`preflight init` proposes a policy that runs its tests, and \
             `--config .preflight.yml` uses one that has not landed",
        ))
    }

    /// The user's Python for the project in `folder`: its own, or else the common one.
    pub fn python_of(&self, folder: &str) -> Option<&UserPython> {
        if let Some(own) = self.own.get(folder) {
            return Some(own);
        }

        // Where each project has its own, the common one is whichever Python is on PATH. A new
        // project is better served by a neighbour's.
        let has_pytest = |python: &&UserPython| python.environment.pytest.is_some();
        match &self.common {
            Some(common) if common.interpreter.source != Source::Path || has_pytest(&common) => {
                Some(common)
            }
            common => self.own.values().find(has_pytest).or(common.as_ref()),
        }
    }

    /// Stands for all that a result depends on, apart from the tree and the command.
    pub fn fingerprint(&self) -> String {
        let mut environments = BTreeMap::new();
        if let Some(common) = &self.common {
            environments.insert(&self.projects.home, common.environment.fingerprint());
        }
        for (folder, python) in &self.own {
            environments.insert(folder, python.environment.fingerprint());
        }

        let mut variables = Vec::new();
        for (name, value) in environment::variables() {
            variables.push((name, Some(value)));
        }
        variables.extend(self.named_variables());

        text::digest(&ResultInputs {
            preflight_version: env!("CARGO_PKG_VERSION"),
            embedded_python: overlay::sources(),
            os: std::env::consts::OS,
            architecture: std::env::consts::ARCH,
            environments,
            variables,
            carried: self.carried.fingerprint(),
            setup: self.setup.as_deref(),
            setup_interpreter: self.setup_interpreter.as_deref(),
            projects: self.projects.fingerprint(),
            tags: &self.refs.tags,
            base_branch: self.base.branch.as_deref(),
        })
    }

    /// The variables that the policy's `cache_env` names, with their values.
    fn named_variables(&self) -> Vec<(String, Option<String>)> {
        let with_value = |name: &String| (name.clone(), env::variable(name));
        self.cache_env.iter().map(with_value).collect()
    }

    /// The first slot that no other run holds.
    pub fn slot(&self) -> Result<Slot> {
        Slot::first_free(self.cache, &self.store.repo)
    }

    /// A slot that later runs leave alone.
    pub fn slot_to_keep(&self, commit: &Commit) -> Result<Slot> {
        Slot::to_keep(self.cache, &self.store.repo, commit)
    }

    /// Makes the slot hold exactly `commit`, with the carried files and the project's Python.
    ///
    /// A `setup` that fails is a fact about the commit and not an error, so it has a result of its
    /// own. `timeout`, in seconds, and `log` are for that command.
    pub fn prepare(
        &self,
        slot: &Slot,
        commit: &Commit,
        project: &Project,
        timeout: u64,
        log: &Path,
    ) -> Result<std::result::Result<PreparedTree, SetupFailure>> {
        let fit = self.fit(commit)?.map_err(|unfit| unfit.error("the tree"))?;

        if let Err(BadSubmodule(reason)) = self.check_out(slot, commit)? {
            return Ok(Err(SetupFailure(reason)));
        }

        let destination = Destination {
            store: self.store,
            base: &self.base.commit,
            tree: &slot.tree,
        };
        let variables = destination.variables()?;
        self.carried.copy_into(&slot.tree)?;

        let mut prepared = PreparedTree {
            tree: slot.tree.clone(),
            run_folder: slot.path("run"),
            overlay: None,
            variables,
            inner_projects: project.inner.clone(),
        };
        files::remove(&prepared.run_folder)?;
        files::create_folder(&prepared.run_folder)?;

        // This is the one place where a project of a tree gets its environment.
        let mut environment = self
            .python_of(&project.folder)
            .map(|python| python.environment.clone());
        if let Some(command) = &self.setup {
            let storage = SetupStorage::new(slot, &self.projects);
            let setup = Setup {
                command,
                machine: Fingerprint::of(&(
                    self.setup_interpreter
                        .as_deref()
                        .map(|path| (path.to_string_lossy(), files::stamp(path))),
                    self.named_variables(),
                    self.carried.fingerprint(),
                )),
                rebuild_since: self.rebuild_since,
                timeout,
                log,
                store: self.store,
                carried: &self.carried,
                storage: &storage,
            };
            match setup.restore_or_run(&prepared, commit)? {
                Ok(build) => environment = storage.environment(&build, &project.folder)?,
                Err(failure) => return Ok(Err(failure)),
            }
        }

        self.carried.node_modules.link_into(&slot.tree)?;

        if let Some(mut environment) = environment {
            self.projects
                .adjust_imports(&mut environment, project, &slot.tree);
            let overlay = Overlay::build(
                slot.path("env"),
                &environment,
                &slot.tree,
                &self.store.repo.root,
            )?;
            if let Some(layer) = fit.layers.get(&project.folder) {
                overlay.add_layer(&environment, &layer.prefix(), layer.hidden())?;
            }
            prepared.overlay = Some(overlay);
        }
        Ok(Ok(prepared))
    }

    /// Gives each project that has an environment of its own a `.venv` in the tree, for a shell
    /// command that goes from one project to the next.
    pub fn add_project_venvs(&self, prepared: &PreparedTree) -> Result<()> {
        for (folder, python) in &self.own {
            let place = prepared.tree.join(folder);
            if !place.is_dir() {
                continue;
            }

            let project = Project {
                folder: folder.clone(),
                inner: Vec::new(),
            };
            let mut environment = python.environment.clone();
            self.projects
                .adjust_imports(&mut environment, &project, &prepared.tree);

            let venv = place.join(".venv");
            let checkout = &self.store.repo.root;
            Overlay::build(venv.clone(), &environment, &prepared.tree, checkout)?;
            files::write(&venv.join(".gitignore"), "*\n")?;
        }
        Ok(())
    }
}

/// What [`Preparer::fingerprint`] is made from.
#[derive(Serialize)]
struct ResultInputs<'a> {
    preflight_version: &'static str,
    embedded_python: Vec<&'static str>,
    os: &'static str,
    architecture: &'static str,
    environments: BTreeMap<&'a String, String>,
    variables: Vec<(String, Option<String>)>,
    carried: String,
    setup: Option<&'a str>,
    setup_interpreter: Option<&'a Path>,
    projects: Fingerprint,
    tags: &'a [Ref],
    base_branch: Option<&'a str>,
}

/// What the user's interpreter has installed. `None` if the project can do without it.
fn user_python(
    repo: &Repo,
    cache: &Cache,
    policy: &Policy,
    interpreter: Interpreter,
    directory: &str,
    projects: &Projects,
) -> Result<Option<UserPython>> {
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
        other_projects: &projects.importable,
    };

    // A project without pytest must not depend on whichever Python happens to be on PATH, and
    // neither must projects that have their own.
    let is_optional =
        (policy.pytest.is_off || projects.are_several()) && interpreter.source == Source::Path;

    match probe.environment(&cache.facts()) {
        Ok(environment) => Ok(Some(UserPython {
            interpreter,
            environment,
        })),
        Err(error @ Error::Interrupted(_)) => Err(error),
        Err(error) if is_optional => {
            log::debug!("going on without Python: {error}");
            Ok(None)
        }
        Err(error) => Err(error),
    }
}
