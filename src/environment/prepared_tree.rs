//! A scratch tree that is ready for use, and the commands that run in it.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::PathBuf;

use crate::python::overlay::Overlay;
use crate::sys::process::Process;
use crate::sys::{env, unix};

/// These would send bytecode or an install to a place that outlives the tree.
const SHARED_STATE_VARIABLES: [&str; 2] = [env::PYTHONPYCACHEPREFIX, env::UV_PROJECT_ENVIRONMENT];

/// A clean tree, and the environment that its commands get.
pub struct PreparedTree {
    pub tree: PathBuf,
    /// An empty folder for the files of a run that must not be in the tree.
    pub run_folder: PathBuf,
    /// `None` for a project without Python.
    pub overlay: Option<Overlay>,
    /// The variables that named the checkout, with the values that name the tree.
    pub variables: BTreeMap<String, String>,
    /// The projects inside the one that the tree was prepared for, which have runs of their own.
    pub inner_projects: Vec<String>,
}

impl PreparedTree {
    /// A command that runs at the top of the tree.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Process {
        let mut process = Process::untrusted(program)
            .cwd(&self.tree)
            .env(env::PWD, &self.tree);
        for (name, value) in &self.variables {
            process = process.env(name, value);
        }
        for name in SHARED_STATE_VARIABLES {
            process = process.without(name);
        }

        match &self.overlay {
            Some(overlay) => overlay.activate(process),
            None => process,
        }
    }

    pub fn shell(&self, script: &str) -> Process {
        self.command(unix::SHELL).args(["-c", script])
    }
}
