//! Runs the policy's `setup` command in a tree, and reuses what it built.
//!
//! A build is the tree's `.venv` and the other files that the command leaves, its products. A build
//! that only installed things serves every tree with the same dependency files. Other products
//! could have been generated from any source file, so a build with those serves only its own tree.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use serde::Serialize;

use super::carry::Carried;
use super::named_files;
use super::prepared_tree::PreparedTree;
use super::project::Projects;
use crate::cache::JsonCache;
use crate::cache::key::Fingerprint;
use crate::error::{IoContext, Result};
use crate::git::Commit;
use crate::git::store::Store;
use crate::python::environment::Environment;
use crate::python::layout::{self, TOP};
use crate::python::probe::Probe;
use crate::scratch::slot::Slot;
use crate::sys::console::{Progress, WithoutTerminal};
use crate::sys::{env, files, unix};
use crate::text;

/// A larger file is not searched for the names of others.
const MAX_SCRIPT_SIZE: u64 = 1 << 20;

/// How many builds one slot keeps.
const MAX_BUILDS: usize = 4;

/// The file in a build's folder that lists its products. It is written last, so it also marks the
/// build as complete.
const MANIFEST: &str = "manifest";

/// The folder in a build's folder that holds copies of its products.
const PRODUCTS: &str = "files";

/// The policy's `setup` command failed on this tree, or a submodule is bad. The text says how.
pub struct SetupFailure(pub String);

/// Names a build by a digest of what it depends on.
pub struct BuildId(String);

/// The `setup` command, and what it takes to run it in one slot.
pub struct Setup<'a> {
    pub command: &'a str,
    /// Stands for the interpreter, and for the variables that the policy names.
    pub machine: Fingerprint,
    /// Builds from before this moment are not reused.
    pub rebuild_since: Option<Instant>,
    /// In seconds.
    pub timeout: u64,
    pub log: &'a Path,
    pub store: &'a Store,
    pub carried: &'a Carried,
    pub storage: &'a SetupStorage<'a>,
}

impl Setup<'_> {
    /// Puts a build into the tree: a saved one if there is one that fits, and else a new one.
    pub fn restore_or_run(
        &self,
        prepared: &PreparedTree,
        commit: &Commit,
    ) -> Result<std::result::Result<BuildId, SetupFailure>> {
        let for_this_tree = self.id(&commit.tree);
        let for_dependencies = self.id_by_dependencies(commit, &prepared.tree)?;

        if let Some(start) = self.rebuild_since {
            self.storage.remove_older_than(start)?;
        }

        if self.storage.has(&for_this_tree) {
            if self.storage.restore(&for_this_tree)? {
                return Ok(Ok(for_this_tree));
            }
        } else if self.storage.restore(&for_dependencies)? {
            return Ok(Ok(for_dependencies));
        }

        let _progress = Progress::start(
            &format!("setup: {}", self.command),
            WithoutTerminal::Announce,
        );
        let ended = prepared
            .shell(self.command)
            .without(env::VIRTUAL_ENV)
            .supervise(self.timeout, self.log, || {})?;
        if !ended.exit.success() {
            let message = format!("`{}` {}\n{}", self.command, ended.exit, ended.last_words());
            return Ok(Err(SetupFailure(message)));
        }

        let products = self.products_in(&prepared.tree)?;
        let only_installed = products.iter().all(|path| layout::is_install_product(path));
        let build = if only_installed {
            for_dependencies
        } else {
            for_this_tree
        };
        self.storage.save(&build, &products)?;
        Ok(Ok(build))
    }

    /// The id that all trees share which agree in the files that an install reads.
    fn id_by_dependencies(&self, commit: &Commit, tree: &Path) -> Result<BuildId> {
        let blobs = self.store.blobs(commit)?;
        let paths: Vec<&str> = blobs.keys().map(String::as_str).collect();

        // A link that leads nowhere, or a file too large to be a script, names nothing.
        let read = |path: &str| match files::read(&tree.join(path), MAX_SCRIPT_SIZE) {
            Ok(Some(bytes)) => String::from_utf8_lossy(&bytes).into_owned(),
            _ => String::new(),
        };
        let named = named_files::find(self.command, &paths, read);

        let mut inputs = Vec::new();
        for (path, id) in &blobs {
            if layout::is_dependency_file(path)
                || layout::is_native_source(path)
                || named.contains(path.as_str())
            {
                inputs.push((path, id));
            }
        }
        Ok(self.id(&inputs))
    }

    fn id(&self, files: &impl Serialize) -> BuildId {
        let folders = self.storage.venv_folders();
        BuildId(text::digest(&(self.command, &self.machine, folders, files)))
    }

    /// The files outside the venv that the command made or changed, such as `_version.py`.
    fn products_in(&self, tree: &Path) -> Result<Vec<String>> {
        let mut paths = self
            .store
            .repo
            .git_at(tree)
            .args(["ls-files", "-z", "--others", "--modified"])
            .args(["-x", ".venv", "-x", "__pycache__"])
            .fields()?;

        // Git also lists nested repositories, with a slash at the end, and deleted files.
        let carried: HashSet<&str> = self.carried.paths().collect();
        paths.retain(|path| {
            !path.ends_with('/') && !carried.contains(path.as_str()) && exists(&tree.join(path))
        });
        Ok(paths)
    }
}

/// The builds that are saved in one slot.
///
/// A venv has its own path built in, so it only works where it was made. It is moved into the tree
/// for a run, and moved out again before the next checkout.
pub struct SetupStorage<'a> {
    tree: &'a Path,
    projects: &'a Projects,
    /// Has a folder for each build.
    builds: PathBuf,
    /// A file with the id of the build whose venvs are in the tree, and their folders.
    marker: PathBuf,
}

/// The two places that one venv moves between.
struct Venv {
    in_tree: PathBuf,
    saved: PathBuf,
}

impl<'a> SetupStorage<'a> {
    pub fn new(slot: &'a Slot, projects: &'a Projects) -> Self {
        Self {
            tree: &slot.tree,
            projects,
            builds: slot.path("setups"),
            marker: slot.path("setup-in-tree"),
        }
    }

    pub fn move_venvs_out_of_tree(&self) -> Result<()> {
        let Ok(marker) = fs::read_to_string(&self.marker) else {
            return Ok(());
        };
        // The run that left the marker may have known other projects.
        let mut fields = marker.split('\0');
        let build = BuildId(fields.next().unwrap_or_default().to_owned());

        for venv in fields.map(|folder| self.venv(&build, folder)) {
            if !venv.in_tree.exists() {
                continue;
            }
            if let Err(error) = fs::rename(&venv.in_tree, &venv.saved) {
                let venv = venv.in_tree.display();
                log::debug!("cannot save {venv}, so `setup` will run again: {error}");
                files::remove(&self.folder(&build).join(MANIFEST))?;
            }
        }

        files::remove(&self.marker)
    }

    /// The environment of the build that is in the tree. `None` if `setup` made no `.venv`, as in
    /// a project without Python.
    pub fn environment(&self, build: &BuildId, project: &str) -> Result<Option<Environment>> {
        for folder in [project, &self.projects.home, TOP] {
            let python = self.tree.join(folder).join(".venv/bin/python");
            if !unix::is_executable(&python) {
                continue;
            }

            let probe = Probe {
                python: &python,
                checkout: self.tree,
                other_checkouts: &[],
                directory: project,
                other_projects: &self.projects.importable,
            };
            let cache = JsonCache::at(self.folder(build).join("probe"));
            return Ok(Some(probe.environment(&cache)?));
        }
        Ok(None)
    }

    fn folder(&self, build: &BuildId) -> PathBuf {
        self.builds.join(&build.0)
    }

    /// `setup` may make a venv in the folder of each project, and at the top.
    fn venv_folders(&self) -> BTreeSet<&str> {
        let projects = self.projects.folders.iter().map(String::as_str);
        projects.chain([TOP]).collect()
    }

    fn venv(&self, build: &BuildId, folder: &str) -> Venv {
        Venv {
            in_tree: self.tree.join(folder).join(".venv"),
            saved: self
                .folder(build)
                .join(format!("venv-{}", text::digest(&folder))),
        }
    }

    fn mark_as_in_tree(&self, build: &BuildId) -> Result<()> {
        let mut fields = vec![build.0.as_str()];
        fields.extend(self.venv_folders());
        files::write(&self.marker, fields.join("\0"))
    }

    fn has(&self, build: &BuildId) -> bool {
        self.folder(build).exists()
    }

    /// Puts a saved build into the tree. Returns false if it is missing or incomplete.
    fn restore(&self, build: &BuildId) -> Result<bool> {
        let folder = self.folder(build);
        let Ok(manifest) = fs::read_to_string(folder.join(MANIFEST)) else {
            return Ok(false);
        };

        self.mark_as_in_tree(build)?;
        for folder in self.venv_folders() {
            let venv = self.venv(build, folder);
            if venv.saved.exists() {
                files::remove(&venv.in_tree)?;
                fs::rename(&venv.saved, &venv.in_tree).at("restore", &venv.in_tree)?;
            }
        }

        for path in manifest.split_terminator('\0') {
            // An installer's product may come from another tree, so this tree's own file wins.
            let target = self.tree.join(path);
            if layout::is_install_product(path) && exists(&target) {
                continue;
            }
            files::remove(&target)?;
            copy_file_or_link(&folder.join(PRODUCTS).join(path), &target)?;
        }

        // Writing the manifest again marks the build as recently used.
        files::save(&folder.join(MANIFEST), manifest)?;
        Ok(true)
    }

    /// Records the build that was just made. Its venvs stay in the tree until the next checkout.
    fn save(&self, build: &BuildId, products: &[String]) -> Result<()> {
        let folder = self.folder(build);
        files::remove(&folder)?;
        self.make_room()?;

        for path in products {
            copy_file_or_link(&self.tree.join(path), &folder.join(PRODUCTS).join(path))?;
        }
        files::save(&folder.join(MANIFEST), products.join("\0"))?;

        self.mark_as_in_tree(build)
    }

    /// Removes the builds that were last used before `start`.
    fn remove_older_than(&self, start: Instant) -> Result<()> {
        for folder in files::children(&self.builds) {
            if files::age(&folder.join(MANIFEST)).is_none_or(|age| age > start.elapsed()) {
                files::remove(&folder)?;
            }
        }
        Ok(())
    }

    /// Removes the builds that were used longest ago, until there is room for one more.
    fn make_room(&self) -> Result<()> {
        let mut newest_first = files::children(&self.builds);
        newest_first.sort_by_key(|folder| files::age(&folder.join(MANIFEST)));

        for folder in newest_first.iter().skip(MAX_BUILDS - 1) {
            files::remove(folder)?;
        }
        Ok(())
    }
}

/// Unlike [`Path::exists`], this counts a symlink that leads nowhere.
fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

fn copy_file_or_link(from: &Path, to: &Path) -> Result<()> {
    let Ok(target) = fs::read_link(from) else {
        return files::copy(from, to);
    };

    if let Some(folder) = to.parent() {
        files::create_folder(folder)?;
    }
    unix::symlink(target, to).at("create", to)
}
