//! The policy's `setup`: a tree's own `.venv`, built once for each state of its dependency files.
//!
//! Other files that it generates may come from any source, so they serve only the tree that they were made on.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::{PreparedTree, Preparer, SetupFailure, Slot};
use crate::error::{IoContext, Result};
use crate::git::Commit;
use crate::python::environment::Environment;
use crate::python::layout;
use crate::sys::console::Progress;
use crate::sys::{files, unix};
use crate::text;

const MOST_KEPT: usize = 4;
/// Lists what `setup` left in the tree, and is written last, so it also marks a finished build.
const MANIFEST: &str = "manifest";

/// A venv has its own path built in, so it is moved into the tree for a run and out again afterwards.
pub struct Venvs<'a> {
    preparer: &'a Preparer<'a>,
    slot: &'a Slot,
    shelf: PathBuf,
    /// Names the state whose venvs are in the tree.
    marker: PathBuf,
}

impl<'a> Venvs<'a> {
    pub fn new(preparer: &'a Preparer<'a>, slot: &'a Slot) -> Self {
        Self {
            preparer,
            slot,
            shelf: slot.folder.join("setups"),
            marker: slot.folder.join("setup-in-tree"),
        }
    }

    fn places(&self) -> [(PathBuf, &'static str); 2] {
        [
            (
                self.slot.tree.join(&self.preparer.directory).join(".venv"),
                "project-venv",
            ),
            (self.slot.tree.join(".venv"), "top-venv"),
        ]
    }

    pub fn put_away(&self) -> Result<()> {
        let Ok(state) = std::fs::read_to_string(&self.marker) else {
            return Ok(());
        };
        for (place, name) in self.places() {
            if place.exists()
                && std::fs::rename(&place, self.shelf.join(&state).join(name)).is_err()
            {
                files::remove(&self.shelf.join(&state).join(MANIFEST))?;
            }
        }
        files::remove(&self.marker)
    }

    /// The tree's environment; `None` if `setup` makes no `.venv`, as in a project without Python.
    pub fn provide(
        &self,
        command: &str,
        stage: &PreparedTree,
        commit: &Commit,
        timeout: u64,
        log: &Path,
    ) -> Result<std::result::Result<Option<Environment>, SetupFailure>> {
        let entries = self
            .preparer
            .store
            .git()
            .args(["ls-tree", "-r", "-z", &commit.tree])
            .fields()?;
        let is_input = |entry: &&String| {
            entry.split_once('\t').is_some_and(|(_, path)| {
                layout::is_dependency_file(path)
                    || layout::is_native_source(path)
                    || command.contains(path)
            })
        };
        let shared = text::digest(&(command, entries.iter().filter(is_input).collect::<Vec<_>>()));
        let own = text::digest(&(command, &commit.tree));
        let mut state = if self.shelf.join(&own).exists() {
            &own
        } else {
            &shared
        };
        if !self.restore(state)? {
            let _progress = Progress::start(&format!("setup: {command}"), true);
            let ended =
                stage
                    .shell(command)
                    .without("VIRTUAL_ENV")
                    .supervise(timeout, log, || {})?;
            if !ended.exit.success() {
                return Ok(Err(SetupFailure(format!(
                    "`{command}` {}\n{}",
                    ended.exit,
                    ended.last_words()
                ))));
            }
            let products = self.products()?;
            state = if products.iter().all(|path| layout::is_install_product(path)) {
                &shared
            } else {
                &own
            };
            self.save(&self.shelf.join(state), &products)?;
            files::write(&self.marker, state)?;
        }
        let python = self
            .places()
            .into_iter()
            .map(|(place, _)| place.join("bin/python"))
            .find(|python| unix::is_executable(python));
        let notes = crate::cache::JsonCache::at(self.shelf.join(state).join("notes"));
        let probe = |python: PathBuf| {
            Environment::of(
                &python,
                std::slice::from_ref(&self.slot.tree),
                &self.preparer.directory,
                &notes,
            )
        };
        python.map(probe).transpose().map(Ok)
    }

    fn restore(&self, state: &str) -> Result<bool> {
        let saved = self.shelf.join(state);
        let Ok(manifest) = std::fs::read_to_string(saved.join(MANIFEST)) else {
            return Ok(false);
        };
        files::write(&self.marker, state)?;
        for (place, name) in self
            .places()
            .into_iter()
            .filter(|(_, name)| saved.join(name).exists())
        {
            files::remove(&place)?;
            std::fs::rename(saved.join(name), &place).at("restore", &place)?;
        }
        // A product that other trees share never replaces a file of theirs.
        let is_wanted = |path: &&str| {
            !layout::is_install_product(path)
                || self.slot.tree.join(path).symlink_metadata().is_err()
        };
        for path in manifest.split_terminator('\0').filter(is_wanted) {
            files::remove(&self.slot.tree.join(path))?;
            copy_product(&saved.join("files").join(path), &self.slot.tree.join(path))?;
        }
        files::save(&saved.join(MANIFEST), manifest)?;
        Ok(true)
    }

    /// What the build left beside the venv, such as `_version.py`, which cleaning the tree would remove.
    fn products(&self) -> Result<Vec<String>> {
        let git = self.preparer.store.repo.git_at(&self.slot.tree);
        let mut made = git
            .args([
                "ls-files",
                "-z",
                "--others",
                "--modified",
                "-x",
                ".venv",
                "-x",
                "__pycache__",
            ])
            .fields()?;
        let carried: HashSet<&str> = self.preparer.carried.paths().collect();
        made.retain(|path| {
            !path.ends_with('/')
                && !carried.contains(path.as_str())
                && self.slot.tree.join(path).symlink_metadata().is_ok()
        });
        Ok(made)
    }

    fn save(&self, saved: &Path, products: &[String]) -> Result<()> {
        files::remove(saved)?;
        let mut older = files::children(&self.shelf);
        older.sort_by_key(|folder| files::age(&folder.join(MANIFEST)));
        older
            .iter()
            .skip(MOST_KEPT - 1)
            .try_for_each(|folder| files::remove(folder))?;
        for path in products {
            copy_product(&self.slot.tree.join(path), &saved.join("files").join(path))?;
        }
        files::save(&saved.join(MANIFEST), products.join("\0"))
    }
}

fn copy_product(from: &Path, to: &Path) -> Result<()> {
    let Ok(target) = std::fs::read_link(from) else {
        return files::copy(from, to);
    };
    to.parent().map_or(Ok(()), files::create_folder)?;
    unix::symlink(target, to).at("create", to)
}
