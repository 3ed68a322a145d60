//! Decides where a new program is written.

use std::path::{Component, Path, PathBuf};

use crate::error::{Error, IoContext, Result};
use crate::modes::research::request::DEFAULT_PROGRAM;

/// The absolute path for the program. It must be a new file inside the project at `root`.
pub fn destination(out: Option<&Path>, root: &Path) -> Result<PathBuf> {
    let path = match out {
        Some(out) => std::path::absolute(out).at("use", out)?,
        None => root.join(DEFAULT_PROGRAM),
    };
    let shown = out.unwrap_or(&path).display();

    if path.components().any(|part| part == Component::ParentDir) {
        return Err(Error::new(format!("{shown} contains `..`"))
            .hint("give --out a plain path inside the project"));
    }
    if exists(&path) {
        return Err(Error::new(format!("{shown} exists already"))
            .hint("run it with `preflight research run`, or name a new file with --out"));
    }
    if !is_inside_project(&path, root) {
        return Err(Error::new(format!("{shown} is outside the project"))
            .hint("give --out a path inside it"));
    }

    Ok(path)
}

/// A symbolic link exists even if it leads nowhere.
fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// The file is not there yet, so the links in the nearest folder that exists are followed instead.
fn is_inside_project(path: &Path, root: &Path) -> bool {
    let Some(nearest) = path.ancestors().find(|folder| exists(folder)) else {
        return false;
    };
    let Ok(real) = nearest.canonicalize() else {
        return false;
    };

    real.starts_with(root) && !real.starts_with(root.join(".git"))
}
