//! What is installed for an interpreter. Python is asked once, and again only when its folders change.

use crate::cache::key::{Fingerprint, Key};
use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::cache::JsonCache;
use crate::error::{Error, Result};
use crate::sys::files;
use crate::sys::process::Process;
use crate::text;

const PROBE: &str = include_str!("probe.py");
const OLDEST: [u32; 2] = [3, 9];
const MOST_EXTERNAL_FILES: usize = 20_000;

/// The answer of probe.py. Relative paths are within the project's tree.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Environment {
    pub executable: PathBuf,
    pub home: PathBuf,
    pub version: [u32; 3],
    /// The name of its folder under `lib`.
    pub library: String,
    pub prefix: PathBuf,
    pub bin: PathBuf,
    pub scripts: Vec<String>,
    pub sites: Vec<PathBuf>,
    pub pytest: Option<String>,
    digest: String,
    /// Checkouts of the project, each with the folder that it stands for.
    pub aliases: BTreeMap<PathBuf, String>,
    /// The project's importable names, with their places.
    pub modules: BTreeMap<String, String>,
    /// The folders that those are imported from.
    pub roots: Vec<String>,
    /// Build products that only the installed copy has.
    pub built: BTreeMap<String, PathBuf>,
    /// Other source folders that it imports from.
    external: Vec<PathBuf>,
}

/// The variables that change what Python or pytest does.
pub fn variables() -> BTreeMap<String, String> {
    let all = std::env::vars_os().map(|(name, value)| {
        (
            name.to_string_lossy().into_owned(),
            value.to_string_lossy().into_owned(),
        )
    });
    all.filter(|(name, _)| name.starts_with("PYTHON") || name.starts_with("PYTEST_"))
        .collect()
}

impl Environment {
    /// The first of `checkouts` is where the project's layout is read from.
    pub fn of(
        python: &Path,
        checkouts: &[PathBuf],
        directory: &str,
        notes: &JsonCache,
    ) -> Result<Self> {
        let layout: Vec<_> = checkouts
            .iter()
            .take(1)
            .flat_map(|home| {
                ["", "src"].map(|folder| files::children(&home.join(directory).join(folder)))
            })
            .collect();
        let settings = python
            .parent()
            .map(|bin| files::stamp(&bin.join("../pyvenv.cfg")));
        let probe = Fingerprint::of(&(
            PROBE,
            python,
            files::stamp(python),
            settings,
            checkouts,
            directory,
            layout,
            variables(),
        ));
        let key = Key::PythonEnvironment { probe: &probe };
        if let Some((stamps, known)) = notes.get::<(String, Self)>(&key)
            && stamps == known.stamps()
        {
            return Ok(known);
        }
        let environment = Self::ask(python, checkouts, directory)?;
        // A shim, such as pyenv's, may start another interpreter next time.
        if !is_script(python) && environment.pytest.is_some() {
            notes.put(&key, &(environment.stamps(), &environment))?;
        }
        Ok(environment)
    }

    fn ask(python: &Path, checkouts: &[PathBuf], directory: &str) -> Result<Self> {
        let home = checkouts.first().map_or(Path::new("."), PathBuf::as_path);
        let output = Process::untrusted(python)
            .args(["-B", "-", directory])
            .args(checkouts)
            .cwd(home)
            .input(PROBE)
            .output()?;
        let stdout = String::from_utf8_lossy(&output.stdout);
        let unusable = |why: String| {
            Error::new(format!("{} {why}", python.display()))
                .hint("pass --python with Python 3.9 or later")
        };
        let Some(environment) = stdout
            .lines()
            .rev()
            .find_map(|line| serde_json::from_str::<Self>(line).ok())
        else {
            return Err(unusable(format!(
                "is not a usable Python\n{}",
                text::last_lines(&String::from_utf8_lossy(&output.stderr), 3)
            )));
        };
        if environment.version[..2] < OLDEST[..] {
            return Err(unusable(format!(
                "is Python {}",
                environment.version_text()
            )));
        }
        Ok(environment)
    }

    pub fn version_text(&self) -> String {
        self.version.map(|part| part.to_string()).join(".")
    }

    /// Installing or removing anything changes the time of a site folder; a path file can be edited in place.
    fn stamps(&self) -> String {
        let path_files = self
            .sites
            .iter()
            .flat_map(|site| files::children(site))
            .filter(|path| path.extension().is_some_and(|ending| ending == "pth"));
        text::digest(
            &self
                .sites
                .iter()
                .cloned()
                .chain(path_files)
                .map(|path| files::stamp(&path))
                .collect::<Vec<_>>(),
        )
    }

    /// Changes whenever a test could behave differently on account of what is installed.
    pub fn fingerprint(&self) -> String {
        let is_source_folder = |entry: &walkdir::DirEntry| {
            entry.depth() == 0
                || !(entry.file_name().to_string_lossy().starts_with('.')
                    || entry.path().join("pyvenv.cfg").exists())
        };
        let walk = |folder| {
            walkdir::WalkDir::new(folder)
                .sort_by_file_name()
                .into_iter()
                .filter_entry(is_source_folder)
                .flatten()
                .take(MOST_EXTERNAL_FILES)
        };
        let sources = self.external.iter().flat_map(walk).filter(|entry| {
            entry
                .path()
                .extension()
                .is_some_and(|ending| ending == "py" || ending == "so")
        });
        let stamps: Vec<_> = sources
            .map(|entry| {
                (
                    files::stamp(entry.path()),
                    entry.path().to_string_lossy().into_owned(),
                )
            })
            .collect();
        text::digest(&(&self.executable, &self.digest, &self.modules, stamps))
    }

    pub fn require_pytest(&self, python: &Path) -> Result<()> {
        let python = python.display();
        let install = format!(
            "install it with `{python} -m pip install pytest`, or pass --python with the project's own environment"
        );
        match &self.pytest {
            None => Err(Error::new(format!("pytest is not installed for {python}")).hint(install)),
            Some(version)
                if version
                    .split('.')
                    .next()
                    .and_then(|major| major.parse::<u32>().ok())
                    .is_some_and(|major| (1..7).contains(&major)) =>
            {
                Err(Error::new(format!("{python} has pytest {version}"))
                    .hint("upgrade to pytest 7 or later"))
            }
            Some(_) => Ok(()),
        }
    }
}

fn is_script(path: &Path) -> bool {
    let mut start = [0; 2];
    std::fs::File::open(path)
        .and_then(|mut file| file.read_exact(&mut start))
        .is_ok()
        && start == *b"#!"
}
