//! Carries files that git does not track from the user's checkout into a scratch tree: generated
//! modules, compiled extensions, and whatever the policy's `carry` names.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use globset::GlobSet;
use walkdir::WalkDir;

use crate::error::Result;
use crate::git::Repo;
use crate::python::environment::Environment;
use crate::sys::files;
use crate::text;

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

/// Larger files are told apart by size and time, so that a repeat check stays fast.
const MAX_HASHED_SIZE: u64 = 1 << 20;

/// The files to copy into every scratch tree.
#[derive(Debug, Default)]
pub struct Carried {
    /// By their path in the tree.
    files: BTreeMap<String, CarriedFile>,
    /// Entries of the policy's `carry` that match nothing.
    pub unmatched: Vec<String>,
}

#[derive(Debug)]
struct CarriedFile {
    source: PathBuf,
    /// The file is only copied into a tree that has this folder, so that a package which a change
    /// deletes does not come back.
    package: Option<PathBuf>,
}

impl Carried {
    /// Finds the files that `patterns` name, and the build products of the packages that
    /// `environments` import. A file that several `checkouts` have is taken from the first.
    pub fn find(
        repo: &Repo,
        checkouts: &[PathBuf],
        patterns: &[String],
        environments: &[&Environment],
    ) -> Result<Self> {
        let mut carried = Self::default();
        if patterns.is_empty() && environments.is_empty() {
            return Ok(carried);
        }

        let globs = text::path_globs(patterns)?;
        for checkout in checkouts {
            for entry in ignored_entries(repo, checkout)? {
                carried.add_matching_files(checkout, &entry, patterns, &globs);
                for environment in environments {
                    carried.add_package_files(checkout, &entry, environment);
                }
            }
            carried.add_named_files(checkout, patterns);
        }

        for environment in environments {
            carried.add_installed_files(&repo.root, environment);
        }

        for pattern in patterns {
            let glob = text::path_globs(&[pattern])?;
            if !carried.paths().any(|path| glob.is_match(path)) {
                carried.unmatched.push(pattern.clone());
            }
        }
        Ok(carried)
    }

    /// Adds the files in an ignored entry that the policy's patterns match.
    fn add_matching_files(
        &mut self,
        checkout: &Path,
        entry: &str,
        patterns: &[String],
        globs: &GlobSet,
    ) {
        // An ignored folder can be huge, so it is only walked if a pattern points to it or into it.
        let is_matched = globs.is_match(entry.trim_end_matches('/'));
        let is_pointed_into = patterns
            .iter()
            .any(|pattern| pattern.trim_start_matches("./").starts_with(entry));
        if !is_matched && !is_pointed_into {
            return;
        }

        for path in files_below(checkout, entry, |name| name != "__pycache__") {
            if globs.is_match(&path) {
                self.add(&path, checkout.join(&path), None);
            }
        }
    }

    /// Adds the files in an ignored entry that lies in one of the project's packages.
    fn add_package_files(&mut self, checkout: &Path, entry: &str, environment: &Environment) {
        let Some(package) = package_of(checkout, entry, environment) else {
            return;
        };
        if is_junk_in_package(checkout, entry, package) {
            return;
        }

        for path in files_below(checkout, entry, |name| !is_junk(name)) {
            self.add(&path, checkout.join(&path), Some(package));
        }
    }

    /// Adds the files that the policy names by their exact path. They need not be ignored.
    fn add_named_files(&mut self, checkout: &Path, patterns: &[String]) {
        for pattern in patterns {
            let path = pattern.trim_start_matches("./");
            let source = checkout.join(path);
            if source.is_file() {
                self.add(path, source, None);
            }
        }
    }

    /// Adds the build products that only the installed copy of the project has.
    fn add_installed_files(&mut self, checkout: &Path, environment: &Environment) {
        for (path, source) in &environment.built {
            // A file that the checkout has is tracked, or was found among the ignored ones. Only
            // metadata was passed over there, as junk.
            if checkout.join(path).exists() && !path.contains(".egg-info/") {
                continue;
            }

            let mut folders_above = Path::new(path).ancestors().skip(1);
            let package =
                folders_above.find(|folder| checkout.join(folder).join("__init__.py").exists());
            self.add(path, source.clone(), package);
        }
    }

    /// The first source that is found for a path stays.
    fn add(&mut self, path: &str, source: PathBuf, package: Option<&Path>) {
        let file = CarriedFile {
            source,
            package: package.map(Path::to_owned),
        };
        self.files.entry(path.to_owned()).or_insert(file);
    }

    /// The paths of the files in a tree.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.keys().map(String::as_str)
    }

    /// Changes when a file is added, removed or edited.
    pub fn fingerprint(&self) -> String {
        let mut contents = Vec::new();
        for (path, file) in &self.files {
            let content = match files::read(&file.source, MAX_HASHED_SIZE) {
                Ok(Some(bytes)) => text::digest_bytes(&bytes),
                _ => text::digest(&files::stamp(&file.source)),
            };
            contents.push((path, content));
        }
        text::digest(&contents)
    }

    /// Copies the files into `tree`, without replacing anything that the tree has.
    pub fn copy_into(&self, tree: &Path) -> Result<()> {
        for (path, file) in &self.files {
            if let Some(package) = &file.package
                && !tree.join(package).is_dir()
            {
                continue;
            }

            let target = tree.join(path);
            if is_free(tree, &target) && file.source.exists() {
                files::copy(&file.source, &target)?;
            }
        }
        Ok(())
    }
}

/// Whether a file can be made at `target` without replacing anything, and without writing through
/// a symlink, which could lead out of the tree.
fn is_free(tree: &Path, target: &Path) -> bool {
    for path in target.ancestors() {
        if path == tree {
            break;
        }
        if path.is_symlink() || path.is_file() {
            return false;
        }
    }
    !target.exists()
}

/// The ignored files and folders of a checkout. A folder ends with a slash.
fn ignored_entries(repo: &Repo, checkout: &Path) -> Result<Vec<String>> {
    let listed = repo
        .git_at(checkout)
        .args(["ls-files", "-z", "--others", "--ignored"])
        .args(["--exclude-standard", "--directory"])
        .fields()?;

    // Git lists both a folder and its contents if no rule ignores the folder itself, but all that
    // it holds is ignored. The contents are enough.
    let mut entries = Vec::new();
    for entry in &listed {
        let has_listed_contents = entry.ends_with('/')
            && listed
                .iter()
                .any(|other| other != entry && other.starts_with(entry));
        if !has_listed_contents {
            entries.push(entry.clone());
        }
    }
    Ok(entries)
}

/// The files at or below `entry`, relative to the checkout. A file or folder whose name is not
/// wanted is left out, with all that it holds.
fn files_below(checkout: &Path, entry: &str, is_wanted: impl Fn(&str) -> bool) -> Vec<String> {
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
fn package_of<'a>(checkout: &Path, entry: &'a str, environment: &Environment) -> Option<&'a Path> {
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
fn is_junk_in_package(checkout: &Path, entry: &str, package: &Path) -> bool {
    let mut names_in_package = Path::new(entry).iter().skip(package.iter().count());
    if names_in_package.any(|name| is_junk(&name.to_string_lossy())) {
        return true;
    }

    JUNK_MARKERS
        .iter()
        .any(|marker| checkout.join(entry).join(marker).exists())
}

fn is_junk(name: &str) -> bool {
    name.starts_with('.')
        || JUNK_FOLDERS.contains(&name)
        || JUNK_SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
}
