//! The folder that a dream examines, with its settings and its git history.

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::git::Git;
use crate::policy::{self, Policy};

pub struct Workspace {
    pub root: PathBuf,
    pub(super) policy: policy::Dream,
}

impl Workspace {
    pub fn open(root: &Path) -> Result<Self> {
        if !root.is_dir() {
            let cause = format!("the workspace {} is not a folder", root.display());
            return Err(Error::new(cause).hint("check --workspace"));
        }

        let root = root
            .canonicalize()
            .map_err(|error| Error::new(format!("cannot read {}: {error}", root.display())))?;
        let policy = Policy::dream_in(&root)?;

        Ok(Self { root, policy })
    }

    /// Whether a path from the root leads to a file or a folder.
    pub(super) fn has(&self, path: impl AsRef<Path>) -> bool {
        self.root.join(path).exists()
    }

    /// A git command that stays off the network, and takes no path for a pattern.
    pub(super) fn git(&self) -> Git {
        Git::at(&self.root)
            .offline()
            .env("GIT_LITERAL_PATHSPECS", "1")
    }
}

/// Runs a git command that has `-z`, and returns the fields of its output.
///
/// A workspace need not be a repository, so a failure gives `None` and is not an error.
pub fn ask_git(command: Git) -> Option<Vec<String>> {
    match command.fields() {
        Ok(fields) => Some(fields),
        Err(error) => {
            log::debug!("dream goes on without an answer from git: {error}");
            None
        }
    }
}
