//! What an interpreter has installed, and where it imports the project from.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};

use crate::error::{Error, Result};
use crate::sys::files;
use crate::text;

const OLDEST_PYTEST: u32 = 7;

/// How far one external folder is walked. `PYTHONPATH` may name a whole home folder.
const MAX_EXTERNAL_FILES: usize = 20_000;

/// The answer of probe.py. Relative paths start at the top of the repository.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Environment {
    /// The interpreter, with symlinks resolved.
    pub executable: PathBuf,
    /// The folder of the base interpreter, which `pyvenv.cfg` calls `home`.
    pub home: PathBuf,
    pub version: [u32; 3],
    /// The name of its folder under `lib`, such as `python3.12`.
    pub library: String,
    /// `sys.prefix`.
    pub prefix: PathBuf,
    /// The folder that holds the installed scripts.
    pub bin: PathBuf,
    /// The names of the scripts that installed packages declare.
    pub scripts: Vec<String>,
    /// The `site-packages` folders.
    pub sites: Vec<PathBuf>,
    /// pytest's version. It is empty if pytest can be imported but has no metadata.
    pub pytest: Option<String>,
    /// A digest of all that is installed.
    digest: String,
    /// Copies of the project on this machine, each with the folder of the repository that it
    /// stands for.
    pub aliases: BTreeMap<PathBuf, String>,
    /// The project's importable names, each with its path, which has no `.py`.
    pub modules: BTreeMap<String, String>,
    /// The folders that those are imported from.
    pub roots: Vec<String>,
    /// Build products of the installed project: where each belongs in a tree, and where it is.
    pub built: BTreeMap<String, PathBuf>,
    /// The modules that an editable install generates, in the same form. They are imported from
    /// where they are, because the install may rebuild them on import.
    pub generated: BTreeMap<String, PathBuf>,
    /// The files in which a build lists what it installs.
    pub install_plans: Vec<PathBuf>,
    /// Source folders outside the project that are imported from, such as other editable installs.
    external: Vec<PathBuf>,
}

/// The variables that change what Python or pytest does.
pub fn variables() -> BTreeMap<String, String> {
    let mut variables = BTreeMap::new();
    for (name, value) in std::env::vars_os() {
        let name = name.to_string_lossy();
        if name.starts_with("PYTHON") || name.starts_with("PYTEST_") {
            variables.insert(name.into_owned(), value.to_string_lossy().into_owned());
        }
    }
    variables
}

impl Environment {
    pub fn version_text(&self) -> String {
        let [major, minor, micro] = self.version;
        format!("{major}.{minor}.{micro}")
    }

    /// The `site-packages` folder of a virtual environment that is made from this interpreter.
    pub fn site_in(&self, prefix: &Path) -> PathBuf {
        prefix.join("lib").join(&self.library).join("site-packages")
    }

    /// Changes whenever a test could behave differently on account of what is installed.
    pub fn fingerprint(&self) -> String {
        // An external folder's code can be edited without installing anything.
        let mut external_files = Vec::new();
        for folder in &self.external {
            for file in modules_below(folder) {
                external_files.push((files::stamp(&file), file.to_string_lossy().into_owned()));
            }
        }

        text::digest(&(
            &self.executable,
            &self.digest,
            &self.modules,
            external_files,
        ))
    }

    /// Fails unless a recent enough pytest is installed. `python` is how messages name the
    /// interpreter.
    pub fn require_pytest(&self, python: &Path) -> Result<()> {
        let python = python.display();

        let Some(version) = &self.pytest else {
            let hint = format!(
                "install it with `{python} -m pip install pytest`, \
                 or pass --python with the project's own environment"
            );
            return Err(Error::new(format!("pytest is not installed for {python}")).hint(hint));
        };

        if is_too_old(version) {
            return Err(Error::new(format!("{python} has pytest {version}"))
                .hint(format!("upgrade to pytest {OLDEST_PYTEST} or later")));
        }
        Ok(())
    }
}

/// A version that says nothing is accepted. That includes 0.x, which is what a build from a
/// checkout without tags gets.
fn is_too_old(pytest_version: &str) -> bool {
    let major = pytest_version.split('.').next().unwrap_or_default();
    match major.parse::<u32>() {
        Ok(0) | Err(_) => false,
        Ok(major) => major < OLDEST_PYTEST,
    }
}

/// The Python modules below a folder, in a fixed order.
fn modules_below(folder: &Path) -> Vec<PathBuf> {
    let walk = WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(|entry| entry.depth() == 0 || !is_hidden_or_venv(entry));

    let mut modules = Vec::new();
    for entry in walk.flatten().take(MAX_EXTERNAL_FILES) {
        let extension = entry.path().extension().unwrap_or_default();
        if extension == "py" || extension == "so" {
            modules.push(entry.into_path());
        }
    }
    modules
}

fn is_hidden_or_venv(entry: &DirEntry) -> bool {
    entry.file_name().to_string_lossy().starts_with('.') || entry.path().join("pyvenv.cfg").exists()
}
