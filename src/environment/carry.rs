//! Git-ignored files that the tests need: generated modules, compiled extensions, and what the policy names.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::git::Repo;
use crate::python::environment::Environment;
use crate::sys::files;
use crate::text;

/// What tools leave behind. Copying it would be slow, or would bring stale bytecode.
const LITTER_FOLDERS: [&str; 3] = ["__pycache__", "node_modules", "htmlcov"];
/// The files by which an environment, or a compiler's cache such as Cargo's `target`, is known.
const LITTER_MARKS: [&str; 2] = ["pyvenv.cfg", "CACHEDIR.TAG"];
const LITTER_ENDINGS: [&str; 9] = [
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
/// Larger files are told apart by size and time, so that a repeat check stays fast.
const HASHED_SIZE: u64 = 1 << 20;

#[derive(Debug)]
struct Source {
    file: PathBuf,
    /// The file is copied only while this folder exists, so that a deleted package stays deleted.
    package: Option<String>,
}

#[derive(Debug, Default)]
pub struct Carried {
    by_path: BTreeMap<String, Source>,
    /// Entries of the policy's `carry` that match nothing.
    pub unmatched: Vec<String>,
}

fn is_litter(name: &str) -> bool {
    name.starts_with('.')
        || LITTER_FOLDERS.contains(&name)
        || LITTER_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

fn files_below(home: &Path, entry: &str, keep: impl Fn(&str) -> bool) -> Vec<String> {
    let walk = walkdir::WalkDir::new(home.join(entry))
        .into_iter()
        .filter_entry(|found| keep(&found.file_name().to_string_lossy()));
    let paths = walk
        .flatten()
        .map(walkdir::DirEntry::into_path)
        .filter(|path| path.is_file());
    paths
        .filter_map(|path| Some(path.strip_prefix(home).ok()?.to_str()?.to_owned()))
        .collect()
}

impl Carried {
    /// Earlier `homes` win. With `setup`, the tree builds its own packages and only the named files are carried.
    pub fn find(
        repo: &Repo,
        homes: &[PathBuf],
        patterns: &[String],
        environment: Option<&Environment>,
        has_setup: bool,
    ) -> Result<Self> {
        let mut carried = Self::default();
        if patterns.is_empty() && (has_setup || environment.is_none()) {
            return Ok(carried);
        }
        let named = text::path_globs(patterns)?;
        for home in homes {
            let ignored = repo
                .git_at(home)
                .args([
                    "ls-files",
                    "-z",
                    "--others",
                    "--ignored",
                    "--exclude-standard",
                    "--directory",
                ])
                .fields()?;
            let has_own_entries = |folder: &String| {
                ignored
                    .iter()
                    .any(|other| other != folder && other.starts_with(folder))
            };
            for entry in ignored
                .iter()
                .filter(|entry| !entry.ends_with('/') || !has_own_entries(entry))
            {
                let may_hold_named = named.is_match(entry.trim_end_matches('/'))
                    || patterns.iter().any(|pattern| {
                        pattern.trim_start_matches("./").starts_with(entry.as_str())
                    });
                if may_hold_named {
                    let wanted = files_below(home, entry, |name| name != "__pycache__")
                        .into_iter()
                        .filter(|path| named.is_match(path));
                    wanted.for_each(|path| carried.add(home.join(&path), path, None));
                }
                if let Some(package) = environment
                    .filter(|_| !has_setup)
                    .and_then(|environment| package_of(home, entry, environment))
                {
                    files_below(home, entry, |name| !is_litter(name))
                        .into_iter()
                        .for_each(|path| {
                            carried.add(home.join(&path), path, Some(package.clone()))
                        });
                }
            }
            // A named file need not be ignored: an untracked one will do.
            for path in patterns
                .iter()
                .map(|pattern| pattern.trim_start_matches("./"))
                .filter(|path| home.join(path).is_file())
            {
                carried.add(home.join(path), path.to_owned(), None);
            }
        }
        for (path, file) in environment
            .iter()
            .flat_map(|environment| &environment.built)
        {
            let folder = Path::new(path)
                .ancestors()
                .skip(1)
                .find(|folder| repo.root.join(folder).join("__init__.py").exists());
            // One that the checkout has is either tracked or was carried above.
            if !repo.root.join(path).exists() || path.contains(".egg-info/") {
                carried.add(
                    file.clone(),
                    path.clone(),
                    folder.map(|folder| folder.to_string_lossy().into_owned()),
                );
            }
        }
        let matches_nothing = |pattern: &&String| {
            !text::path_globs(&[pattern])
                .is_ok_and(|glob| carried.paths().any(|path| glob.is_match(path)))
        };
        carried.unmatched = patterns.iter().filter(matches_nothing).cloned().collect();
        Ok(carried)
    }

    fn add(&mut self, file: PathBuf, path: String, package: Option<String>) {
        self.by_path.entry(path).or_insert(Source { file, package });
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.by_path.keys().map(String::as_str)
    }

    pub fn fingerprint(&self) -> String {
        let content = |file: &Path| match files::read(file, HASHED_SIZE) {
            Ok(Some(bytes)) => text::digest_bytes(&bytes),
            _ => text::digest(&files::stamp(file)),
        };
        text::digest(
            &self
                .by_path
                .iter()
                .map(|(path, source)| (path, content(&source.file)))
                .collect::<Vec<_>>(),
        )
    }

    /// A file that the tree tracks is never replaced, and nothing is written through a symlink.
    pub fn copy_into(&self, tree: &Path) -> Result<()> {
        for (path, source) in &self.by_path {
            let target = tree.join(path);
            let is_blocked = target
                .ancestors()
                .take_while(|above| *above != tree)
                .any(|above| above.is_symlink() || above.is_file());
            if !is_blocked
                && !target.exists()
                && source.file.exists()
                && source
                    .package
                    .as_ref()
                    .is_none_or(|package| tree.join(package).is_dir())
            {
                files::copy(&source.file, &target)?;
            }
        }
        Ok(())
    }
}

/// The folder of the package that an ignored file or folder belongs to.
fn package_of(home: &Path, entry: &str, environment: &Environment) -> Option<String> {
    let path = Path::new(entry);
    let folder = path.parent()?;
    let is_root = |folder: &Path| {
        folder.as_os_str().is_empty()
            || environment
                .roots
                .iter()
                .any(|root| Path::new(root) == folder)
    };
    let is_package = |folder: &&Path| {
        let in_namespace = folder
            .parent()
            .is_some_and(|above| above.ends_with("src") && is_root(above));
        !folder.as_os_str().is_empty()
            && (in_namespace || home.join(folder).join("__init__.py").is_file())
    };
    let package = folder
        .ancestors()
        .find(is_package)
        .or_else(|| Some(folder).filter(|folder| is_root(folder) && entry.ends_with(".so")))?;
    let is_clean = !path
        .strip_prefix(package)
        .ok()?
        .iter()
        .any(|name| is_litter(&name.to_string_lossy()))
        && !LITTER_MARKS
            .iter()
            .any(|mark| home.join(path).join(mark).exists());
    is_clean.then(|| package.to_string_lossy().into_owned())
}
