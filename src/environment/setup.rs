//! Runs the policy's `setup` command in a tree, and reuses what it built.
//!
//! A build is the tree's `.venv` and the other files that the command leaves, its products. A build
//! that only installed things serves every tree with the same dependency files. Other products
//! could have been generated from any source file, so a build with those serves only its own tree.

use std::collections::HashMap;
use std::path::Path;
use std::time::Instant;

use serde::Serialize;

use super::carry::{Carried, is_compiled_python};
use super::named_files;
use super::prepared_tree::PreparedTree;
use super::setup_storage::{BuildId, SetupStorage};
use crate::cache::key::Fingerprint;
use crate::error::{Error, Result};
use crate::git::Commit;
use crate::git::store::Store;
use crate::python::layout;
use crate::sys::console::{Progress, WithoutTerminal};
use crate::sys::{env, files};
use crate::text;

/// A larger file is not searched for the names of others.
const MAX_SCRIPT_SIZE: u64 = 1 << 20;

/// The policy's `setup` command failed on this tree, or a submodule is bad. The text says how.
pub struct SetupFailure(pub String);

/// The `setup` command, and what it takes to run it in one slot.
pub struct Setup<'a> {
    pub command: &'a str,
    /// Stands for the interpreter, the carried files, and the variables that the policy names.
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
        let stamp_of = |path: &str| files::stamp(&prepared.tree.join(path));
        let carried: HashMap<&str, _> = self
            .carried
            .paths()
            .map(|path| (path, stamp_of(path)))
            .collect();

        let ended = prepared
            .shell(self.command)
            .without(env::VIRTUAL_ENV)
            .supervise(self.timeout, self.log, || {})?;
        if !ended.exit.success() {
            if ended.mentions_full_disk() {
                return Err(Error::full_disk("the disk filled up while `setup` ran"));
            }
            let message = format!("`{}` {}\n{}", self.command, ended.exit, ended.last_words());
            return Ok(Err(SetupFailure(message)));
        }

        // A carried file is a product only if the command has written it anew.
        let mut products = self.untracked_and_changed_in(&prepared.tree)?;
        products.retain(|path| carried.get(path.as_str()) != Some(&stamp_of(path)));

        let only_installed = products.iter().all(|path| {
            layout::is_install_product(path) && !is_compiled_python(&prepared.tree.join(path))
        });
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

        // A submodule is listed as one file, and may hold anything that an install reads.
        let has_submodules = blobs.contains_key(".gitmodules");
        let is_submodule = |path: &str| has_submodules && tree.join(path).is_dir();

        let mut inputs = Vec::new();
        for (path, id) in &blobs {
            if layout::is_dependency_file(path)
                || is_submodule(path)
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

    /// The files outside the venv that are not as in the commit, such as `_version.py`.
    fn untracked_and_changed_in(&self, tree: &Path) -> Result<Vec<String>> {
        let mut paths = self
            .store
            .repo
            .git_at(tree)
            .args(["ls-files", "-z", "--others", "--modified"])
            .args(["-x", ".venv", "-x", "__pycache__"])
            .fields()?;

        // Git also lists nested repositories, with a slash at the end, and deleted files.
        paths.retain(|path| !path.ends_with('/') && files::is_present(&tree.join(path)));
        Ok(paths)
    }
}
