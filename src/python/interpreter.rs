//! Chooses the Python interpreter that runs the project's tests.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::sys::process::find_program;
use crate::sys::{self, env, unix};

#[derive(Debug, Clone)]
pub struct Interpreter {
    pub path: PathBuf,
    pub source: Source,
}

/// Where an interpreter was found, in the order of preference.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Flag,
    Policy,
    ActiveVenv,
    ProjectVenv,
    ActiveConda,
    Path,
}

impl fmt::Display for Source {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Flag => "--python",
            Self::Policy => "the policy's `python`",
            Self::ActiveVenv => env::VIRTUAL_ENV,
            Self::ProjectVenv => "the project's virtual environment",
            Self::ActiveConda => env::CONDA_PREFIX,
            Self::Path => env::PATH,
        })
    }
}

/// The interpreter that `--python` or the policy names, or else the best one that can be found.
///
/// `checkouts` are this worktree and the main one, and `directory` is the project's folder in them.
pub fn choose(
    flag: Option<&Path>,
    policy: Option<&str>,
    checkouts: &[PathBuf],
    directory: &str,
) -> Result<Option<Interpreter>> {
    if let Some(name) = flag {
        let current_folder = PathBuf::new();
        return resolve(name, &[current_folder], Source::Flag).map(Some);
    }

    if let Some(name) = policy {
        let name = sys::expand_home(Path::new(name));
        return resolve(&name, checkouts, Source::Policy).map(Some);
    }

    Ok(discover(checkouts, directory))
}

/// The best interpreter when the user has named none.
pub fn discover(checkouts: &[PathBuf], directory: &str) -> Option<Interpreter> {
    in_active_environment(env::VIRTUAL_ENV, Source::ActiveVenv)
        .or_else(|| in_project(checkouts, directory))
        .or_else(|| in_active_environment(env::CONDA_PREFIX, Source::ActiveConda))
        .or_else(on_path)
}

fn in_active_environment(variable: &str, source: Source) -> Option<Interpreter> {
    let prefix = env::variable(variable)?;

    let found = in_environment(Path::new(&prefix), source);
    if found.is_none() {
        log::debug!("{variable} is {prefix}, which has no Python; looking elsewhere");
    }
    found
}

fn in_project(checkouts: &[PathBuf], directory: &str) -> Option<Interpreter> {
    checkouts
        .iter()
        .find_map(|checkout| in_venv_of(&checkout.join(directory)).or_else(|| in_venv_of(checkout)))
}

/// The interpreter of the virtual environment that this very folder of a checkout holds.
pub fn in_folder(checkouts: &[PathBuf], folder: &str) -> Option<Interpreter> {
    checkouts
        .iter()
        .find_map(|checkout| in_venv_of(&checkout.join(folder)))
}

fn in_venv_of(folder: &Path) -> Option<Interpreter> {
    [".venv", "venv"]
        .iter()
        .find_map(|name| in_environment(&folder.join(name), Source::ProjectVenv))
}

fn in_environment(prefix: &Path, source: Source) -> Option<Interpreter> {
    let path = prefix.join("bin/python");
    unix::is_executable(&path).then_some(Interpreter { path, source })
}

fn on_path() -> Option<Interpreter> {
    Some(Interpreter {
        path: find_program("python3")?,
        source: Source::Path,
    })
}

/// The interpreter that the user named. A relative name may start from any of `folders`.
fn resolve(name: &Path, folders: &[PathBuf], source: Source) -> Result<Interpreter> {
    if let Some(found) = find_named(name, folders)
        && let Ok(path) = std::path::absolute(found)
    {
        return Ok(Interpreter { path, source });
    }

    let name = name.display();
    let error = Error::new(format!("{source} names {name}, which is not an executable"));
    Err(error.hint("give the path of the project's Python"))
}

/// `name` is the path of an interpreter, the folder of an environment, or a program on `PATH`.
fn find_named(name: &Path, folders: &[PathBuf]) -> Option<PathBuf> {
    for folder in folders {
        for path in [folder.join(name), folder.join(name).join("bin/python")] {
            if unix::is_executable(&path) {
                return Some(path);
            }
        }
    }

    let name = name.to_str()?;
    if name.contains('/') {
        return None;
    }
    find_program(name)
}
