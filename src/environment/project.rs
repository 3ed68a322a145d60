//! Decides which folders of the repository pytest runs in.
//!
//! The list is made once from all trees of an invocation, so that a test has the same id in each.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::cache::Cache;
use crate::cache::key::{Fingerprint, Key};
use crate::error::Result;
use crate::git::store::{Edit, Store};
use crate::git::{Commit, TreeId};
use crate::policy::Policy;
use crate::python::environment::Environment;
use crate::python::interpreter::{self, Interpreter, Source};
use crate::python::layout::{self, TOP};
use crate::python::survey::{self, Survey, Tree};

/// The Python projects of a base and its changes. Folders start at the top of the repository.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Projects {
    /// The folders that pytest runs in on at least one tree, sorted. There is always one.
    pub folders: Vec<String>,
    /// The base's project if it has only one, and else the top. Commands other than pytest get
    /// this folder's environment.
    pub home: String,
    /// Every folder with a project whose code tests may import.
    pub importable: Vec<String>,
    /// The importable projects that the base lacks.
    pub added: Vec<String>,
    /// The base's examples and templates that have tests which no run reaches.
    pub left_out: Vec<String>,
    /// Whether the id of a test starts at the top of the repository, and not at pytest's rootdir.
    pub ids_start_at_top: bool,
    choice: Choice,
    /// The projects below the top in which the base has tests.
    tested_on_base: Vec<String>,
    /// The folders that had a `.venv` or had none, where that could have changed the answer.
    venvs: Vec<(String, bool)>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
enum Choice {
    #[default]
    Detected,
    /// By `pytest.directory`. A folder in which the base has no tests that can be recognised may
    /// have some of another kind, so it is run wherever it exists.
    Listed { unrecognised: Vec<String> },
}

/// One project as one tree has it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Project {
    pub folder: String,
    /// The projects inside it, which its own run must leave alone.
    pub inner: Vec<String>,
}

impl Projects {
    /// `changed` holds the tree of each change, merged onto the base by itself.
    pub fn find(
        store: &Store,
        cache: &Cache,
        policy: &Policy,
        base: &Commit,
        changed: &[Commit],
    ) -> Result<Self> {
        let listed: BTreeSet<String> = policy
            .pytest
            .directory
            .iter()
            .map(|folder| layout::normalize(folder))
            .collect();
        let listed: Vec<String> = listed.into_iter().collect();

        match listed.as_slice() {
            [only] => return Ok(Self::only(only)),
            _ if policy.pytest.is_off => return Ok(Self::only(TOP)),
            _ => {}
        }

        let checkouts = store.repo.checkouts()?;
        let trees: BTreeSet<&TreeId> = changed.iter().map(|commit| &commit.tree).collect();
        let key = Key::Projects {
            base_tree: &base.tree,
            changed_trees: &Fingerprint::of(&trees),
            listed: &listed,
            version: env!("CARGO_PKG_VERSION"),
        };
        if let Some(known) = cache.facts().get::<Self>(&key)
            && known.venvs_are_unchanged(&checkouts)
        {
            return Ok(known);
        }

        let mut projects = Self::detect(store, base, changed)?;
        if !listed.is_empty() {
            projects = projects.with_listed(store, base, listed.clone())?;
        }
        cache.facts().put(&key, &projects)?;
        Ok(projects)
    }

    fn only(folder: &str) -> Self {
        Self {
            folders: vec![folder.to_owned()],
            home: folder.to_owned(),
            ..Self::default()
        }
    }

    fn detect(store: &Store, base: &Commit, changed: &[Commit]) -> Result<Self> {
        let mut candidates = BTreeSet::new();
        let mut examine = |commit: &Commit| {
            with_tree(store, commit, |tree| {
                let folders = tree.folders_with_project_files();
                candidates.extend(folders.iter().map(ToString::to_string));
                (tree.survey(), !folders.is_empty())
            })
        };

        let (on_base, has_subprojects) = examine(base)?;
        let mut surveys = vec![on_base.clone()];

        let trees: Vec<&TreeId> = changed.iter().map(|commit| &commit.tree).collect();
        let matters =
            |edit: &Edit| survey::depends_on(&edit.path, edit.status != 'M', has_subprojects);
        for (commit, edits) in changed.iter().zip(store.edits(&base.tree, &trees)?) {
            if edits.iter().any(matters) {
                surveys.push(examine(commit)?.0);
            }
        }

        let checkouts = store.repo.checkouts()?;
        let mut projects = Self::of_surveys(&on_base, &surveys);
        for folder in candidates {
            let has_venv = has_venv(&checkouts, &folder);
            projects.venvs.push((folder, has_venv));
        }
        Ok(projects)
    }

    fn of_surveys(on_base: &Survey, all: &[Survey]) -> Self {
        let mut folders = sorted(all.iter().flat_map(|survey| &survey.tested));
        if folders.is_empty() {
            folders.push(TOP.to_owned());
        }

        let home = match (on_base.tested.as_slice(), folders.as_slice()) {
            ([only], _) | (_, [only]) => only.clone(),
            _ => TOP.to_owned(),
        };

        let importable = sorted(all.iter().flat_map(|survey| &survey.importable));
        let mut added = importable.clone();
        added.retain(|folder| !on_base.importable.contains(folder));

        Self {
            ids_start_at_top: folders.len() > 1 || (on_base.top_is_project && home != TOP),
            folders,
            home,
            importable,
            added,
            left_out: on_base.left_out.clone(),
            tested_on_base: sorted(on_base.tested.iter().filter(|folder| *folder != TOP)),
            ..Self::default()
        }
    }

    fn with_listed(self, store: &Store, base: &Commit, listed: Vec<String>) -> Result<Self> {
        let all: Vec<&str> = listed.iter().map(String::as_str).collect();
        let mut unrecognised = listed.clone();
        with_tree(store, base, |tree| {
            unrecognised.retain(|folder| !tree.has_tests(folder, &all));
        })?;

        Ok(Self {
            importable: sorted(self.importable.iter().chain(&listed)),
            folders: listed,
            home: TOP.to_owned(),
            left_out: Vec::new(),
            ids_start_at_top: true,
            choice: Choice::Listed { unrecognised },
            ..self
        })
    }

    fn venvs_are_unchanged(&self, checkouts: &[PathBuf]) -> bool {
        self.venvs
            .iter()
            .all(|(folder, had_venv)| has_venv(checkouts, folder) == *had_venv)
    }

    /// The project that commands other than pytest are prepared for.
    pub fn home(&self) -> Project {
        Project {
            folder: self.home.clone(),
            inner: Vec::new(),
        }
    }

    pub fn are_several(&self) -> bool {
        self.folders.len() > 1
    }

    /// The interpreter for the top and for projects without their own. That is the `chosen` one,
    /// unless the user has merely activated one project's environment and the top has another.
    pub fn common_interpreter(&self, chosen: Interpreter, checkouts: &[PathBuf]) -> Interpreter {
        if !self.are_several() || self.home != TOP || chosen.source != Source::ActiveVenv {
            return chosen;
        }

        let belongs_to_a_project = self
            .folders
            .iter()
            .filter_map(|folder| interpreter::in_folder(checkouts, folder))
            .any(|own| own.path == chosen.path);
        match interpreter::in_folder(checkouts, TOP) {
            Some(at_top) if belongs_to_a_project => at_top,
            _ => chosen,
        }
    }

    /// Stands for all that decides how a tree is run and how its tests are named.
    pub fn fingerprint(&self) -> Fingerprint {
        let mut with_venv = Vec::new();
        for (folder, has_venv) in &self.venvs {
            if *has_venv {
                with_venv.push(folder);
            }
        }

        Fingerprint::of(&(
            (&self.folders, &self.home, &self.added, &self.tested_on_base),
            (self.ids_start_at_top, &self.choice, with_venv),
        ))
    }

    /// The projects to run on one tree. A sole project is run even where it has no tests, so that
    /// pytest can say what is wrong.
    pub fn on(&self, store: &Store, commit: &Commit) -> Result<Vec<Project>> {
        let mut present = self.folders.clone();
        if self.are_several() {
            present = with_tree(store, commit, |tree| self.present_in(tree))?;
        }

        let project = |folder: &String| Project {
            folder: folder.clone(),
            inner: sorted(
                present
                    .iter()
                    .filter(|other| layout::is_below(other, folder)),
            ),
        };
        Ok(present.iter().map(project).collect())
    }

    /// Makes an environment that may serve several projects import the right code for one of them.
    pub fn adjust_imports(&self, environment: &mut Environment, project: &Project, tree: &Path) {
        // Many projects have a `tests` or a `conftest`. pytest finds the project's own before the
        // one that a neighbour's editable install exposes.
        if self.are_several() {
            let folder = tree.join(&project.folder);
            environment.modules.retain(|name, path| {
                let own = folder.join(name);
                let has_own =
                    own.join("__init__.py").is_file() || own.with_added_extension("py").is_file();
                let is_hidden = has_own && tree.join(path) != own;
                !is_hidden && !matches!(name.as_str(), "conftest" | "test" | "tests")
            });
        }

        // Nobody can have installed a project that only a change has.
        for folder in &self.added {
            let src = layout::join(folder, "src");
            let has_src_layout =
                tree.join(&src).is_dir() && !tree.join(&src).join("__init__.py").exists();
            let root = if has_src_layout { src } else { folder.clone() };
            if tree.join(&root).is_dir() && !environment.roots.contains(&root) {
                environment.roots.push(root);
            }
        }
    }

    fn present_in(&self, tree: &Tree<'_>) -> Vec<String> {
        let all: Vec<&str> = self.folders.iter().map(String::as_str).collect();

        let mut present: BTreeSet<&str> = match &self.choice {
            // Two changes can make a project between them that neither has alone. Its tests stay
            // with the project that they belonged to in the change that brought them.
            Choice::Detected => {
                let tested = tree.survey().tested;
                tested
                    .iter()
                    .filter_map(|folder| layout::innermost(&all, folder))
                    .collect()
            }
            Choice::Listed { unrecognised } => {
                let is_present = |folder: &&str| {
                    if unrecognised.iter().any(|other| other == folder) {
                        tree.has_folder(folder)
                    } else {
                        tree.has_tests(folder, &all)
                    }
                };
                all.iter().copied().filter(is_present).collect()
            }
        };

        // A change that garbles a project's tests, or hides them from pytest, has not removed it.
        for folder in &self.tested_on_base {
            let has_test_modules = tree
                .test_modules_below(folder)
                .any(|path| layout::innermost(&all, path) == Some(folder));
            if has_test_modules && !tree.has_tests(folder, &all) {
                present.insert(folder);
            }
        }
        present.into_iter().map(str::to_owned).collect()
    }
}

fn with_tree<T>(store: &Store, commit: &Commit, action: impl FnOnce(&Tree<'_>) -> T) -> Result<T> {
    let paths = store.paths(commit)?;
    let checkouts = store.repo.checkouts()?;

    // A survey that missed a file could miss a project, so the first error ends it all.
    let first_error = OnceCell::new();
    let read = |path: &str| match store.text(commit, path) {
        Ok(text) => text,
        Err(error) => {
            first_error.get_or_init(|| error);
            String::new()
        }
    };
    let has_venv = |folder: &str| has_venv(&checkouts, folder);

    let answer = action(&Tree::new(&paths, &read, &has_venv));
    match first_error.into_inner() {
        Some(error) => Err(error),
        None => Ok(answer),
    }
}

fn has_venv(checkouts: &[PathBuf], folder: &str) -> bool {
    interpreter::in_folder(checkouts, folder).is_some()
}

fn sorted<'a>(folders: impl Iterator<Item = &'a String>) -> Vec<String> {
    let distinct: BTreeSet<&String> = folders.collect();
    distinct.into_iter().cloned().collect()
}
