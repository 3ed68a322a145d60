//! One project in which some declarations differ, and what its environment has.

use std::path::PathBuf;

use super::advice;
use super::catalog::Catalog;
use super::declarations::Declarations;
use super::differences::Differences;
use super::fit::Unfit;
use super::needs::{Needs, Situation};
use crate::error::Result;
use crate::git::Commit;
use crate::python::environment::Environment;
use crate::python::layout;

pub struct Project {
    pub folder: String,
    pub python: PathBuf,
    pub environment: Environment,
    pub situation: Situation,
    /// The environment must satisfy each tree in these.
    pub among_trees: Differences,
    /// Also those in which only the checkout differs, as when the base has moved on since the user
    /// last installed. A tree gets these too, if they can be had.
    pub with_checkout: Differences,
}

impl Project {
    pub fn unfit(&self, declared: &Declarations, needs: &Needs, reason: &str) -> Unfit {
        Unfit {
            cause: format!(
                "needs {}, which the environment lacks, and {reason}",
                needs.describe()
            ),
            setup: advice::python_setup(declared, &self.folder),
        }
    }

    /// A lock file that cannot be parsed may ask for anything. A malformed project file is left to
    /// pytest, which reads it too and fails the change for it.
    pub fn unreadable(&self, catalog: &Catalog<'_>, commit: &Commit) -> Result<Option<Unfit>> {
        if self.among_trees.malformed.is_empty() {
            return Ok(None);
        }

        let declared = catalog.of_commit(commit, &self.folder)?;
        let mut new = declared
            .malformed
            .difference(&self.situation.checkout.malformed);
        let lock = new.find(|(path, _)| {
            self.among_trees.malformed.contains(path)
                && !layout::PROJECT_MARKERS.contains(&layout::file_name(path))
        });
        Ok(lock.map(|(path, _)| Unfit {
            cause: format!("has a `{path}` that cannot be parsed"),
            setup: advice::python_setup(&declared, &self.folder),
        }))
    }
}
