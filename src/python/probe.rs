//! Asks an interpreter to describe its environment, by running probe.py in it. The answer is
//! cached until something is installed or removed.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::environment::{self, Environment};
use super::settings;
use crate::cache::JsonCache;
use crate::cache::key::{Fingerprint, Key};
use crate::error::{Error, Result};
use crate::sys::files;
use crate::sys::process::Process;
use crate::text;

const PROBE_SOURCE: &str = include_str!("probe.py");
const OLDEST_PYTHON: [u32; 3] = [3, 9, 0];

/// An interpreter, and the project to look for among its imports.
pub struct Probe<'a> {
    pub python: &'a Path,
    /// Where the project's layout is read from.
    pub checkout: &'a Path,
    /// Other copies of the repository, which an install may point to.
    pub other_checkouts: &'a [PathBuf],
    /// The project's folder in the repository; empty for the top.
    pub directory: &'a str,
    /// The folders of the repository's other projects, which are imported from the tree too.
    pub other_projects: &'a [String],
}

/// The names that project files declare, by the folder that holds the files.
type DeclaredNames<'a> = BTreeMap<&'a str, Vec<String>>;

#[derive(Serialize, Deserialize)]
struct CachedAnswer {
    /// What [`install_stamp`] gave at the time.
    install_stamp: String,
    environment: Environment,
}

impl Probe<'_> {
    pub fn environment(&self, cache: &JsonCache) -> Result<Environment> {
        let declared = self.declared_names();
        let inputs = self.inputs(&declared);
        let key = Key::PythonEnvironment { probe: &inputs };

        if let Some(cached) = cache.get::<CachedAnswer>(&key)
            && cached.install_stamp == install_stamp(&cached.environment)
        {
            return Ok(cached.environment);
        }

        let environment = self.run(&declared)?;

        // A shim, such as pyenv's, may start another interpreter next time. And a missing pytest
        // may be about to be installed into a site folder that does not exist yet.
        if is_script(self.python) || environment.pytest.is_none() {
            return Ok(environment);
        }

        let answer = CachedAnswer {
            install_stamp: install_stamp(&environment),
            environment,
        };
        cache.put(&key, &answer)?;
        Ok(answer.environment)
    }

    /// These are read here because Python 3.9 has no TOML parser.
    fn declared_names(&self) -> DeclaredNames<'_> {
        let mut names = DeclaredNames::new();
        let others = self.other_projects.iter().map(String::as_str);
        for folder in ["", self.directory].into_iter().chain(others) {
            names
                .entry(folder)
                .or_insert_with(|| settings::declared_names(&self.checkout.join(folder)));
        }
        names
    }

    /// Stands for all that the answer depends on, apart from what is installed.
    fn inputs(&self, declared: &DeclaredNames<'_>) -> Fingerprint {
        let mut project_entries = Vec::new();
        for folder in self
            .other_projects
            .iter()
            .map(String::as_str)
            .chain([self.directory])
        {
            let project = self.checkout.join(folder);
            project_entries.push(files::children(&project));
            project_entries.push(files::children(&project.join("src")));
        }

        let venv_settings = self.python.with_file_name("../pyvenv.cfg");
        let interpreter_stamps = [files::stamp(self.python), files::stamp(&venv_settings)];

        Fingerprint::of(&(
            PROBE_SOURCE,
            self.python,
            interpreter_stamps,
            self.checkout,
            self.other_checkouts,
            self.directory,
            project_entries,
            declared,
            environment::variables(),
        ))
    }

    fn run(&self, declared: &DeclaredNames<'_>) -> Result<Environment> {
        log::debug!("asking {} what it has installed", self.python.display());

        // `-B` keeps Python from writing bytecode, and `-` makes it read the script from stdin.
        let output = Process::untrusted(self.python)
            .args(["-B", "-", self.directory])
            .arg(json!(declared).to_string())
            .arg(self.checkout)
            .args(self.other_checkouts)
            .cwd(self.checkout)
            .input(PROBE_SOURCE)
            .output()?;

        let Some(environment) = answer_in::<Environment>(&output.stdout) else {
            let stderr = text::last_lines(&String::from_utf8_lossy(&output.stderr), 3);
            return Err(self.unusable(&format!("is not a usable Python\n{stderr}")));
        };

        if environment.version < OLDEST_PYTHON {
            return Err(self.unusable(&format!("is Python {}", environment.version_text())));
        }
        Ok(environment)
    }

    fn unusable(&self, reason: &str) -> Error {
        Error::new(format!("{} {reason}", self.python.display()))
            .hint("pass --python with Python 3.9 or later")
    }
}

/// The JSON answer of a script. Code that Python runs at start-up or exit may print lines of its own.
pub(super) fn answer_in<T: DeserializeOwned>(stdout: &[u8]) -> Option<T> {
    let stdout = String::from_utf8_lossy(stdout);
    stdout
        .lines()
        .rev()
        .find_map(|line| serde_json::from_str(line).ok())
}

/// Changes when a package is installed or removed, because that changes the time of a site folder.
/// A `.pth` file can be edited in place, so its own time counts too.
fn install_stamp(environment: &Environment) -> String {
    let mut stamps = Vec::new();
    for site in &environment.sites {
        stamps.push(files::stamp(site));

        for entry in files::children(site) {
            if entry.extension().unwrap_or_default() == "pth" {
                stamps.push(files::stamp(&entry));
            }
        }
    }
    stamps.extend(
        environment
            .install_plans
            .iter()
            .map(|plan| files::stamp(plan)),
    );
    text::digest(&stamps)
}

fn is_script(program: &Path) -> bool {
    let Ok(mut file) = File::open(program) else {
        return false;
    };

    let mut start = [0; 2];
    file.read_exact(&mut start).is_ok() && start == *b"#!"
}
