//! Finds the files that git ignores in a checkout, and tells which of them belong to a package.

use std::path::Path;

use walkdir::WalkDir;

use crate::error::Result;
use crate::git::Repo;
use crate::python::environment::Environment;

/// Folders that tools leave behind. Copying them would be slow, or would bring stale bytecode.
const JUNK_FOLDERS: [&str; 3] = ["__pycache__", "node_modules", "htmlcov"];

/// Files that mark a folder as a virtual environment, or as a cache such as Cargo's `target`.
const JUNK_MARKERS: [&str; 2] = ["pyvenv.cfg", "CACHEDIR.TAG"];

const JUNK_SUFFIXES: [&str; 9] = [
    ".pyc",
    ".pyo",
    ".log",
    ".orig",
    ".rej",
    ".swp",
    ".o",
    ".egg-info",
    "~",
];

/// The ignored files and folders of a checkout. A folder ends with a slash.
pub fn entries(repo: &Repo, checkout: &Path) -> Result<Vec<String>> {
    let mut listed = repo
        .git_at(checkout)
        .args(["ls-files", "-z", "--others", "--ignored"])
        .args(["--exclude-standard", "--directory"])
        .fields()?;

    // Git lists both a folder and its contents if no rule ignores the folder itself, but all that
    // it holds is ignored. The contents are enough.
    let mut entries = Vec::new();
    listed.sort();
    for (index, entry) in listed.iter().enumerate() {
        let next = listed.get(index + 1);
        let has_listed_contents =
            entry.ends_with('/') && next.is_some_and(|next| next.starts_with(entry));
        if !has_listed_contents {
            entries.push(entry.clone());
        }
    }
    Ok(entries)
}

/// The files at or below `entry`, relative to the checkout. A file or folder whose name is not
/// wanted is left out, with all that it holds.
pub fn files_below(checkout: &Path, entry: &str, is_wanted: impl Fn(&str) -> bool) -> Vec<String> {
    let walk = WalkDir::new(checkout.join(entry))
        .into_iter()
        .filter_entry(|found| is_wanted(&found.file_name().to_string_lossy()));

    let mut paths = Vec::new();
    for found in walk.flatten() {
        if found.path().is_file()
            && let Ok(relative) = found.path().strip_prefix(checkout)
            && let Some(path) = relative.to_str()
        {
            paths.push(path.to_owned());
        }
    }
    paths
}

/// The folder of the innermost package that an ignored file or folder lies in.
pub fn package_of<'a>(
    checkout: &Path,
    entry: &'a str,
    environment: &Environment,
) -> Option<&'a Path> {
    let parent = Path::new(entry).parent()?;

    for folder in parent.ancestors() {
        if is_package(checkout, folder, environment) {
            return Some(folder);
        }
    }

    // A compiled extension can be a top-level module, outside any package.
    if entry.ends_with(".so") && is_import_root(parent, environment) {
        return Some(parent);
    }
    None
}

fn is_package(checkout: &Path, folder: &Path, environment: &Environment) -> bool {
    let Some(parent) = folder.parent() else {
        return false;
    };

    // A folder directly below `src` is a namespace package if it has no `__init__.py`.
    let is_in_src = parent.ends_with("src") && is_import_root(parent, environment);
    is_in_src || checkout.join(folder).join("__init__.py").is_file()
}

/// Whether top-level modules are imported from this folder of the tree.
fn is_import_root(folder: &Path, environment: &Environment) -> bool {
    let is_top = folder.as_os_str().is_empty();
    is_top
        || environment
            .roots
            .iter()
            .any(|root| Path::new(root) == folder)
}

/// Whether an entry is junk, or lies in a folder of junk within its package.
pub fn is_junk_in_package(checkout: &Path, entry: &str, package: &Path) -> bool {
    let mut names_in_package = Path::new(entry).iter().skip(package.iter().count());
    if names_in_package.any(|name| is_junk(&name.to_string_lossy())) {
        return true;
    }

    is_marked_as_junk(&checkout.join(entry))
}

pub fn is_marked_as_junk(folder: &Path) -> bool {
    JUNK_MARKERS
        .iter()
        .any(|marker| folder.join(marker).exists())
}

pub fn is_junk(name: &str) -> bool {
    name.starts_with('.')
        || JUNK_FOLDERS.contains(&name)
        || JUNK_SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
}
