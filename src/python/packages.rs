//! Runs the scripts that compare the user's packages with requirements, and that prepare a layer.
//! Versions and markers are read by `packaging`, inside the user's interpreter.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::probe::answer_in;
use crate::error::{Error, IoContext, Result};
use crate::sys::process::Process;
use crate::sys::{env, files};
use crate::text;

/// Each script's file name and text. They are part of the keys of what they make.
pub const SCRIPTS: [(&str, &str); 3] = [
    ("preflight_fit.py", include_str!("preflight_fit.py")),
    (
        "preflight_installed.py",
        include_str!("preflight_installed.py"),
    ),
    ("preflight_layer.py", include_str!("preflight_layer.py")),
];

/// What to look for among the installed packages.
#[derive(Debug, Default, Serialize)]
pub struct Question {
    pub requirements: BTreeSet<String>,
    /// The distributions whose entry points are wanted.
    pub own_names: BTreeSet<String>,
    /// Folders of packages that come before the interpreter's own.
    pub above: Vec<PathBuf>,
}

/// The answer to a [`Question`].
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Inventory {
    /// By the text of the requirement.
    pub standings: BTreeMap<String, Standing>,
    /// Of all installed packages, by normalized name.
    pub versions: BTreeMap<String, String>,
    pub entry_points: BTreeSet<EntryPoint>,
    /// A digest of the interpreter, and of each package's place and version.
    pub identity: String,
}

impl Inventory {
    pub fn standing(&self, requirement: &str) -> Standing {
        let standing = self.standings.get(requirement);
        standing.copied().unwrap_or(Standing::Unknown)
    }
}

/// How the installed packages stand to one requirement.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
    Met,
    /// The package is installed, but in another version or without an extra.
    Unmet,
    Missing,
    /// There is a copy, but no metadata tells whether it is the right one.
    Unknown,
    /// Its marker is for another platform or interpreter.
    Inapplicable,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct EntryPoint {
    /// The normalized name of the distribution that has it.
    pub project: String,
    pub group: String,
    pub name: String,
    /// Such as `shop.cli:main`.
    pub target: String,
}

/// A layer that is being built.
#[derive(Serialize)]
pub struct Stage<'a> {
    pub prefix: &'a Path,
    pub site: &'a Path,
    /// The site folders of the user's environment.
    pub sites: &'a [PathBuf],
    pub checkouts: Vec<&'a PathBuf>,
    pub own_names: &'a BTreeSet<String>,
    /// The packages that must be installed anew, even in the version that the user has.
    pub from_urls: &'a BTreeSet<String>,
    /// All the entry points that each of these distributions is to have.
    pub entry_points: &'a BTreeMap<String, BTreeSet<EntryPoint>>,
}

#[derive(Deserialize)]
pub struct Staged {
    /// A script that runs pip in the environment of the interpreter that starts it.
    pub pip: Option<PathBuf>,
}

/// What a finished layer holds.
#[derive(Debug, Serialize, Deserialize)]
pub struct Contents {
    pub packages: Vec<Package>,
    /// The files and folders of the user's environment that it replaces.
    pub hidden: Vec<PathBuf>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Package {
    pub name: String,
    pub version: String,
    /// The version that the user has.
    pub replaces: Option<String>,
    /// Of its files.
    pub digest: String,
}

/// The user's interpreter, as it starts in their checkout.
pub struct Packages<'a> {
    pub python: &'a Path,
    pub checkout: &'a Path,
    /// A folder in which the scripts may be written for the time of a call.
    pub scratch: &'a Path,
}

impl Packages<'_> {
    pub fn inventory(&self, question: &Question) -> Result<Inventory> {
        self.run("preflight_fit.py", &[], question)
    }

    /// Makes the virtual environment that the installer works in.
    pub fn stage(&self, stage: &Stage<'_>) -> Result<Staged> {
        self.run("preflight_layer.py", &["stage"], stage)
    }

    /// Leaves only what the installer added, and writes the entry points.
    pub fn finish(&self, stage: &Stage<'_>) -> Result<Contents> {
        self.run("preflight_layer.py", &["finish"], stage)
    }

    fn run<T: DeserializeOwned>(
        &self,
        script: &str,
        args: &[&str],
        question: &impl Serialize,
    ) -> Result<T> {
        let question = serde_json::to_vec(question)
            .map_err(|error| Error::new(format!("cannot describe the packages: {error}")))?;

        files::create_folder(self.scratch)?;
        let folder = tempfile::tempdir_in(self.scratch).at("write to", self.scratch)?;
        for (name, source) in SCRIPTS {
            files::write(&folder.path().join(name), source)?;
        }

        // `-B` keeps Python from writing bytecode into the user's environment.
        let output = Process::untrusted(self.python)
            .arg("-B")
            .arg(folder.path().join(script))
            .args(args)
            .cwd(self.checkout)
            .without(env::PYTHONSAFEPATH)
            .input(question)
            .output()?;

        answer_in(&output.stdout).ok_or_else(|| {
            let said = text::last_lines(&String::from_utf8_lossy(&output.stderr), 3);
            Error::new(format!("{} failed: {said}", self.python.display()))
        })
    }
}
