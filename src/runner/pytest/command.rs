//! Builds the command that starts pytest in a scratch tree.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::environment::PreparedTree;
use crate::error::{Error, Result};
use crate::python::overlay::PLUGIN;
use crate::sys::process::Process;

/// They load the plugin, and keep pytest going after a failure.
pub const OWN_OPTIONS: [&str; 4] = [
    "--maxfail=0",
    "--continue-on-collection-errors",
    "-p",
    PLUGIN,
];

#[derive(Debug, Serialize)]
pub struct Settings {
    /// The folder to run in, relative to the top of the repository.
    pub directory: String,
    /// Whether ids start at the top of the repository, and not at pytest's rootdir.
    pub ids_start_at_top: bool,
    pub is_one_of_several: bool,
    pub policy_args: Vec<String>,
    /// What the user typed after `--`.
    pub user_args: Vec<String>,
}

impl Settings {
    pub fn args(&self) -> Vec<String> {
        [self.policy_args.as_slice(), self.user_args.as_slice()].concat()
    }

    /// The same, with [`OWN_OPTIONS`].
    pub fn args_with_plugin(&self) -> Vec<String> {
        let mut args = self.args();
        let end_of_options = args
            .iter()
            .position(|arg| arg == "--")
            .unwrap_or(args.len());
        args.splice(
            end_of_options..end_of_options,
            OWN_OPTIONS.map(str::to_owned),
        );

        args
    }

    pub fn folder_in(&self, tree: &PreparedTree) -> PathBuf {
        // Collecting the components drops the trailing slash that an empty `directory` leaves.
        tree.tree.join(&self.directory).components().collect()
    }

    pub fn pytest(&self, tree: &PreparedTree, checkout: &Path, args: &[String]) -> Result<Process> {
        let Some(overlay) = &tree.overlay else {
            let error = Error::new("`setup` made no .venv to run pytest with");
            return Err(error.hint("have it create .venv in the project's folder"));
        };

        let folder = self.folder_in(tree);
        let args = args
            .iter()
            .map(|arg| moved_into_tree(arg, checkout, &tree.tree));
        Ok(tree
            .command(overlay.python())
            .cwd(&folder)
            .env("PWD", &folder)
            .without("PYTEST_XDIST_WORKER")
            .args(["-m", "pytest"])
            .args(ignore_inner_projects(tree))
            .args(args))
    }
}

/// The options that keep pytest out of the projects that have a run of their own.
pub fn ignore_inner_projects(tree: &PreparedTree) -> Vec<String> {
    tree.inner_projects
        .iter()
        .map(|folder| format!("--ignore={}", tree.tree.join(folder).display()))
        .collect()
}

/// An absolute path into the checkout would run the checkout's tests.
fn moved_into_tree(arg: &str, checkout: &Path, tree: &Path) -> OsString {
    match Path::new(arg).strip_prefix(checkout) {
        Ok(relative) => tree.join(relative).into(),
        Err(_) => arg.into(),
    }
}
