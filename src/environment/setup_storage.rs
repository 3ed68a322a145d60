//! Keeps what the policy's `setup` command has built in a slot, and puts it back into a tree.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::project::Projects;
use crate::cache::JsonCache;
use crate::error::{IoContext, Result};
use crate::python::environment::Environment;
use crate::python::layout::{self, TOP};
use crate::python::probe::Probe;
use crate::scratch::slot::Slot;
use crate::sys::{files, unix};
use crate::text;

/// How many builds one slot keeps.
const MAX_BUILDS: usize = 4;

/// The file in a build's folder that lists its products. It is written last, so it also marks the
/// build as complete.
const MANIFEST: &str = "manifest";

/// The folder in a build's folder that holds copies of its products.
const PRODUCTS: &str = "files";

/// Names a build by a digest of what it depends on.
pub struct BuildId(pub String);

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
    pub fn venv_folders(&self) -> BTreeSet<&str> {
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

    pub fn has(&self, build: &BuildId) -> bool {
        self.folder(build).exists()
    }

    /// Puts a saved build into the tree. Returns false if it is missing or incomplete.
    pub fn restore(&self, build: &BuildId) -> Result<bool> {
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
            if layout::is_install_product(path) && files::is_present(&target) {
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
    pub fn save(&self, build: &BuildId, products: &[String]) -> Result<()> {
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
    pub fn remove_older_than(&self, start: Instant) -> Result<()> {
        for folder in files::children(&self.builds) {
            if files::age(&folder.join(MANIFEST)).is_none_or(|age| age > start.elapsed()) {
                files::remove(&folder)?;
            }
        }
        Ok(())
    }

    /// Makes room for one more build. Incomplete ones go first, then those used longest ago.
    fn make_room(&self) -> Result<()> {
        let mut newest_first = files::children(&self.builds);
        newest_first
            .sort_by_key(|folder| files::age(&folder.join(MANIFEST)).unwrap_or(Duration::MAX));

        for folder in newest_first.iter().skip(MAX_BUILDS - 1) {
            files::remove(folder)?;
        }
        Ok(())
    }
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

#[cfg(test)]
mod tests {
    use super::{MANIFEST, MAX_BUILDS, Projects, SetupStorage};
    use crate::sys::files;

    #[test]
    fn incomplete_builds_do_not_push_out_a_whole_one() {
        let slot = tempfile::tempdir().unwrap();
        let projects = Projects::default();
        let storage = SetupStorage {
            tree: slot.path(),
            projects: &projects,
            builds: slot.path().join("setups"),
            marker: slot.path().join("marker"),
        };
        let manifest = storage.builds.join("whole").join(MANIFEST);
        files::write(&manifest, "").unwrap();
        for number in 0..MAX_BUILDS {
            files::create_folder(&storage.builds.join(number.to_string())).unwrap();
        }

        storage.make_room().unwrap();

        assert!(manifest.exists());
        assert_eq!(files::children(&storage.builds).len(), MAX_BUILDS - 1);
    }
}
