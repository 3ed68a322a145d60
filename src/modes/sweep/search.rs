//! Searches the bonfire for the folders that are stalls, and names them.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::error::{Error, Result};
use crate::sys::{self, files};

/// Enough for the layout `HOST/OWNER/REPOSITORY`.
pub const DEFAULT_DEPTH: u32 = 3;

/// Folders of other people's code, which package managers fill with clones.
const DEPENDENCY_FOLDERS: [&str; 8] = [
    "node_modules",
    "bower_components",
    "site-packages",
    "__pypackages__",
    "venv",
    "vendor",
    "Pods",
    "_deps",
];

/// A folder, and the name that reports give it.
#[derive(Clone)]
pub struct Place {
    /// The path from the root.
    pub name: String,
    /// The absolute path by which it was reached.
    pub path: PathBuf,
    /// The path without symlinks, which tells whether two places are the same.
    pub real_path: PathBuf,
    real_root: PathBuf,
}

impl Place {
    fn root(folder: &Path) -> io::Result<Self> {
        // Later on, a folder that cannot be listed passes for an empty one.
        std::fs::read_dir(folder)?;

        let real_path = folder.canonicalize()?;
        Ok(Self {
            name: String::new(),
            path: std::path::absolute(folder)?,
            real_root: real_path.clone(),
            real_path,
        })
    }

    /// Another folder that was found through this one, and that may lie outside the root.
    pub fn leading_to(&self, real_path: PathBuf) -> Self {
        let mut name = PathBuf::new();
        for ancestor in self.real_root.ancestors() {
            if let Ok(rest) = real_path.strip_prefix(ancestor) {
                name.extend(rest);
                break;
            }
            name.push("..");
        }
        if name.as_os_str().is_empty() {
            name.push(".");
        }

        Self {
            name: name.to_string_lossy().into_owned(),
            path: real_path.clone(),
            real_path,
            real_root: self.real_root.clone(),
        }
    }

    /// `None` unless the entry is a folder, or a link to one.
    fn subfolder(&self, entry: &std::fs::DirEntry) -> Option<Self> {
        let path = entry.path();
        let kind = entry.file_type().ok()?;
        let real_path = if kind.is_dir() {
            self.real_path.join(entry.file_name())
        } else if kind.is_symlink() && path.is_dir() {
            path.canonicalize().ok()?
        } else {
            return None;
        };

        let name = Path::new(&self.name).join(entry.file_name());
        Some(Self {
            name: name.to_string_lossy().into_owned(),
            path,
            real_path,
            real_root: self.real_root.clone(),
        })
    }

    fn subfolders(&self) -> Vec<Self> {
        let entries = std::fs::read_dir(&self.path).into_iter().flatten();
        let mut subfolders: Vec<Self> = entries
            .flatten()
            .filter_map(|entry| self.subfolder(&entry))
            .collect();

        subfolders.sort_by(|one, other| one.name.cmp(&other.name));
        subfolders
    }

    fn is_behind_a_link(&self) -> bool {
        self.real_path != self.real_root.join(&self.name)
    }
}

/// What a folder's entries say about git.
pub enum Repository {
    Absent,
    /// The folder has a `.git`.
    Checkout,
    /// The folder is itself a git folder, as `git clone --bare` makes.
    Bare,
    /// The folder may not be looked into, for this reason.
    Forbidden(String),
}

/// A place, and those of its entries that can make it a stall.
pub struct Folder {
    pub place: Place,
    pub repository: Repository,
    pub construct: Option<PathBuf>,
    pub charter: Option<PathBuf>,
}

impl Folder {
    pub fn read(place: Place) -> Self {
        let entries = files::children(&place.path);
        let has = |name: &str| entries.iter().any(|entry| entry.ends_with(name));

        let repository = match place.path.join(".git").symlink_metadata() {
            Ok(_) => Repository::Checkout,
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                Repository::Forbidden(error.to_string())
            }
            Err(_) if has("HEAD") && has("objects") && has("refs") => Repository::Bare,
            Err(_) => Repository::Absent,
        };

        Self {
            repository,
            construct: find_ignoring_case(&entries, "construct.yaml"),
            charter: find_ignoring_case(&entries, "CHARTER.md"),
            place,
        }
    }

    fn may_be_stall(&self) -> bool {
        let has_repository = !matches!(self.repository, Repository::Absent);
        has_repository || self.construct.is_some() || self.charter.is_some()
    }

    fn may_hold_stalls(&self) -> bool {
        let name = files::name_of(&self.place.path);

        matches!(self.repository, Repository::Absent)
            && !name.starts_with('.')
            && !DEPENDENCY_FOLDERS.contains(&name.as_str())
    }
}

/// The folders that may be stalls, at most `depth` levels below one of the roots. Each comes once,
/// however many roots or links lead to it.
pub fn folders(roots: &[PathBuf], depth: u32) -> Result<Vec<Folder>> {
    let mut parents = Vec::new();
    for root in roots {
        parents.push(Place::root(root).map_err(|error| unreadable_root(root, &error))?);
    }

    let mut seen = HashSet::new();
    let mut found = Vec::new();
    for _ in 0..depth {
        let mut level: Vec<Place> = parents.par_iter().flat_map(Place::subfolders).collect();
        if level.is_empty() {
            break;
        }

        // A folder keeps its own name, not that of a link beside it.
        level.sort_by_cached_key(Place::is_behind_a_link);
        level.retain(|place| !place.path.ends_with(".git"));
        level.retain(|place| seen.insert(place.real_path.clone()));
        let level: Vec<Folder> = level.into_par_iter().map(Folder::read).collect();

        parents.clear();
        for folder in level {
            if folder.may_hold_stalls() {
                parents.push(folder.place.clone());
            }
            if folder.may_be_stall() {
                found.push(folder);
            }
        }
        sys::interrupt::check()?;
    }
    Ok(found)
}

fn unreadable_root(root: &Path, error: &io::Error) -> Error {
    let cause = format!("cannot read the bonfire {}: {error}", root.display());
    Error::new(cause).hint("name a folder of working copies with --root or BONFIRE_ROOT")
}

fn find_ignoring_case(entries: &[PathBuf], name: &str) -> Option<PathBuf> {
    entries
        .iter()
        .find(|entry| files::name_of(entry).eq_ignore_ascii_case(name))
        .cloned()
}
