//! Chooses the interpreter.

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::sys::process::find_program;
use crate::sys::{self, unix};

#[derive(Debug, Clone)]
pub struct Interpreter {
    pub path: PathBuf,
    /// Why this one was chosen.
    pub source: &'static str,
}

/// `homes` are this worktree and the main one; `directory` is the project's folder within them.
pub fn choose(
    flag: Option<&Path>,
    policy: Option<&str>,
    homes: &[PathBuf],
    directory: &str,
) -> Result<Option<Interpreter>> {
    if let Some(path) = flag {
        return named(path, &[PathBuf::new()], "--python").map(Some);
    }
    if let Some(path) = policy {
        return named(
            &sys::expand_home(Path::new(path)),
            homes,
            "the policy's `python`",
        )
        .map(Some);
    }
    let activated =
        |name: &'static str| sys::variable(name).map(|prefix| (PathBuf::from(prefix), name));
    let folders = homes
        .iter()
        .flat_map(|home| [home.join(directory), home.clone()]);
    let local = folders.flat_map(|folder| {
        [".venv", "venv"].map(|name| (folder.join(name), "the project's virtual environment"))
    });
    let environments = activated("VIRTUAL_ENV")
        .into_iter()
        .chain(local)
        .chain(activated("CONDA_PREFIX"));
    let found = environments
        .map(|(prefix, source)| (prefix.join("bin/python"), source))
        .find(|(path, _)| unix::is_executable(path));
    Ok(found
        .or_else(|| Some((find_program("python3")?, "PATH")))
        .map(|(path, source)| Interpreter { path, source }))
}

/// A path from one of `folders`, an environment's folder, or a program on `PATH`.
fn named(path: &Path, folders: &[PathBuf], source: &'static str) -> Result<Interpreter> {
    let mut places = folders
        .iter()
        .flat_map(|folder| [folder.join(path), folder.join(path).join("bin/python")]);
    let on_path = || find_program(path.to_str().filter(|name| !name.contains('/'))?);
    let found = places
        .find(|place| unix::is_executable(place))
        .or_else(on_path)
        .and_then(|place| std::path::absolute(place).ok());
    let missing = || {
        Error::new(format!(
            "{source} names {}, which is not an executable",
            path.display()
        ))
        .hint("give the path of the project's Python")
    };
    Ok(Interpreter {
        path: found.ok_or_else(missing)?,
        source,
    })
}
