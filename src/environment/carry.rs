//! Carries files that git does not track from the user's checkout into a scratch tree: generated
//! modules, compiled extensions, and whatever the policy's `carry` names.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use globset::GlobSet;

use super::ignored::{self, files_below, is_junk, is_junk_in_package, package_of};
use super::left_behind::{self, Ignored};
use super::node_modules::NodeModules;
use super::variables::path_in_checkout;
use crate::error::Result;
use crate::git::Commit;
use crate::git::store::Store;
use crate::python::environment::Environment;
use crate::python::layout;
use crate::sys::{env, files, unix};
use crate::text;

/// Larger files are told apart by size and time, so that a repeat check stays fast.
const MAX_HASHED_SIZE: u64 = 1 << 20;

/// The files to copy into every scratch tree.
#[derive(Debug, Default)]
pub struct Carried {
    /// By their path in the tree.
    files: BTreeMap<String, CarriedFile>,
    /// Entries of the policy's `carry` that match nothing.
    pub unmatched: Vec<String>,
    pub node_modules: NodeModules,
    ignored: Vec<Ignored>,
}

#[derive(Debug)]
struct CarriedFile {
    source: PathBuf,
    /// The file is only copied into a tree that has this folder, so that a package which a change
    /// deletes does not come back.
    package: Option<PathBuf>,
    reason: Reason,
}

/// Why a file is carried.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Reason {
    NamedByPolicy,
    /// Git ignores it, and it lies among the project's code.
    Ignored,
    /// Only the installed copy of the project has it.
    Installed,
    /// An editable install built it, and it is imported from there instead of being copied.
    Generated,
}

impl Carried {
    /// Finds the files that `patterns` name, and the build products of the packages that
    /// `environments` import. A file that several `checkouts` have is taken from the first.
    pub fn find(
        store: &Store,
        base: &Commit,
        checkouts: &[PathBuf],
        patterns: &[String],
        environments: &[&Environment],
    ) -> Result<Self> {
        let mut carried = Self::default();
        let repo = &store.repo;
        let program_folders = folders_on_path(checkouts);

        let globs = text::path_globs(patterns)?;
        for checkout in checkouts {
            for entry in ignored::entries(repo, checkout)? {
                carried.node_modules.consider(checkout, &entry);
                carried.add_matching_files(checkout, &entry, patterns, &globs);
                for environment in environments {
                    carried.add_package_files(checkout, &entry, environment);
                }
                carried.add_program(checkout, &entry, &program_folders);
                carried.ignored.push(Ignored {
                    checkout: checkout.clone(),
                    path: entry.into(),
                });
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

        // A tree lacks a file of the base only if a change deletes it, and then it must be missed.
        let paths: Vec<String> = carried.paths().map(str::to_owned).collect();
        for path in paths {
            if store.tracks(base, &path)? {
                carried.files.remove(&path);
            }
        }
        Ok(carried)
    }

    /// Adds an ignored program in a folder on `PATH`, since tests get the tree's folder in its place.
    fn add_program(&mut self, checkout: &Path, entry: &str, program_folders: &[PathBuf]) {
        let source = checkout.join(entry);

        if let Some(folder) = Path::new(entry).parent()
            && program_folders.iter().any(|on_path| on_path == folder)
            && unix::is_executable(&source)
        {
            self.add(entry, source, Some(folder), Reason::Ignored);
        }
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
                self.add(&path, checkout.join(&path), None, Reason::NamedByPolicy);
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
            self.add(&path, checkout.join(&path), Some(package), Reason::Ignored);
        }
    }

    /// Adds the files that the policy names by their exact path. They need not be ignored.
    fn add_named_files(&mut self, checkout: &Path, patterns: &[String]) {
        for pattern in patterns {
            let path = pattern.trim_start_matches("./");
            let source = checkout.join(path);
            if source.is_file() {
                self.add(path, source, None, Reason::NamedByPolicy);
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
            self.add(path, source.clone(), package, Reason::Installed);
        }

        for (path, source) in &environment.generated {
            self.add(path, source.clone(), None, Reason::Generated);
        }
    }

    /// The first source that is found for a path stays.
    fn add(&mut self, path: &str, source: PathBuf, package: Option<&Path>, reason: Reason) {
        let file = CarriedFile {
            source,
            package: package.map(Path::to_owned),
            reason,
        };
        self.files.entry(path.to_owned()).or_insert(file);
    }

    /// The paths of the files in a tree.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.keys().map(String::as_str)
    }

    /// The ignored files that nobody asked for and that no build is known to make. Each may be a
    /// source file that an ignore rule kept out of the commit.
    pub fn unexplained(&self) -> impl Iterator<Item = &str> {
        self.files
            .iter()
            .filter(|(path, file)| {
                file.reason == Reason::Ignored && !layout::is_build_product(path)
            })
            .filter(|(_, file)| !is_translated_cython(&file.source))
            .map(|(path, _)| path.as_str())
    }

    /// The ignored files that `message` names and that no tree gets. `folders` are the projects'.
    pub fn left_behind_in(&self, message: &str, folders: &[String]) -> Vec<String> {
        let mut paths = left_behind::named_in(message, folders, &self.ignored);
        paths.retain(|path| !self.files.contains_key(path));
        paths.retain(|path| !path.contains("node_modules") && !path.contains("__pycache__"));
        paths
    }

    /// Changes when a file is added, removed or edited.
    pub fn fingerprint(&self) -> String {
        let mut contents = Vec::new();
        for (path, file) in &self.files {
            let content = match files::read(&file.source, MAX_HASHED_SIZE) {
                Ok(Some(bytes)) => text::digest_bytes(&bytes),
                _ => text::digest(&files::stamp(&file.source)),
            };
            let python = python_source(&file.source).and_then(|source| fs::read(source).ok());
            contents.push((path, content, python.as_deref().map(text::digest_bytes)));
        }
        text::digest(&(contents, self.node_modules.fingerprint()))
    }

    /// Copies the files into `tree`, without replacing anything that the tree has.
    pub fn copy_into(&self, tree: &Path) -> Result<()> {
        let copied = self
            .files
            .iter()
            .filter(|(_, file)| file.reason != Reason::Generated);

        // mypyc and Cython can compile plain modules, and Python prefers the extension. Those of one
        // build call each other directly, so one edited module puts all of them out of date.
        let is_compiled_python_current = copied.clone().all(|(path, file)| {
            let read = |extension: &Path| fs::read(python_source(extension)?).ok();
            read(&file.source) == read(&tree.join(path))
        });

        for (path, file) in copied {
            let target = tree.join(path);
            let has_python_source = is_compiled_python(&file.source) || is_compiled_python(&target);
            if has_python_source && !is_compiled_python_current {
                log::debug!("{path} is not carried, since it was compiled from other code");
                continue;
            }

            if let Some(package) = &file.package
                && !tree.join(package).is_dir()
            {
                continue;
            }

            if files::is_free(tree, &target) && file.source.exists() {
                files::copy(&file.source, &target)?;
            }
        }
        Ok(())
    }
}

/// Whether this is an extension beside a plain module of its name, as mypyc and Cython make them.
pub(super) fn is_compiled_python(file: &Path) -> bool {
    python_source(file).is_some_and(|source| source.exists())
}

/// Where the plain module would be that an extension stands in for. `None` for any other file.
fn python_source(extension: &Path) -> Option<PathBuf> {
    if extension.extension()? != "so" {
        return None;
    }

    let module = extension.file_prefix()?;
    Some(extension.with_file_name(module).with_extension("py"))
}

/// Whether this is the C, or the annotated listing, that Cython wrote beside a source.
fn is_translated_cython(file: &Path) -> bool {
    let extension = file.extension().unwrap_or_default();
    let has_source = |ending| file.with_extension(ending).exists();

    (extension == "c" || extension == "cpp") && (has_source("pyx") || has_source("py"))
        || extension == "html" && has_source("pyx")
}

/// The folders of the repository that `PATH` names.
fn folders_on_path(checkouts: &[PathBuf]) -> Vec<PathBuf> {
    let search_path = std::env::var_os(env::PATH).unwrap_or_default();

    std::env::split_paths(&search_path)
        .filter_map(|folder| path_in_checkout(&folder, checkouts))
        .map(PathBuf::from)
        .collect()
}
