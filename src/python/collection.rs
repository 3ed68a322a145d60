//! Predicts which files pytest collects when it starts in a folder, without starting it.

use globset::{GlobMatcher, GlobSet};

use super::layout;
use super::settings::PytestOptions;
use crate::text;

const DEFAULT_TEST_FILES: [&str; 2] = ["test_*.py", "*_test.py"];
const DEFAULT_SKIPPED_FOLDERS: [&str; 6] = ["*.egg", ".*", "build", "dist", "node_modules", "venv"];

/// The rules of one pytest configuration. Its paths start at the folder that pytest starts in.
pub struct Collection {
    test_files: Vec<GlobMatcher>,
    skipped_folders: Vec<GlobMatcher>,
    /// `None` if pytest searches the whole folder.
    test_paths: Option<GlobSet>,
    ignored: GlobSet,
    has_doctests: bool,
    has_own_test_names: bool,
}

impl Collection {
    /// `files` are all those below the folder. pytest forgets `testpaths` if they match none.
    pub fn new(options: &PytestOptions, files: &[&str]) -> Self {
        let test_paths = text::path_globs(&options.words("testpaths"))
            .ok()
            .filter(|globs| files.iter().any(|file| globs.is_match(file)));

        let mut ignored = options.values_of_flag("--ignore");
        ignored.extend(options.values_of_flag("--ignore-glob"));

        Self {
            test_files: name_globs(options, "python_files", &DEFAULT_TEST_FILES),
            skipped_folders: name_globs(options, "norecursedirs", &DEFAULT_SKIPPED_FOLDERS),
            test_paths,
            ignored: text::path_globs(&ignored).unwrap_or_default(),
            has_doctests: options.has_flag("--doctest-modules"),
            has_own_test_names: options.has("python_functions") || options.has("python_classes"),
        }
    }

    /// Whether pytest's search comes to this file.
    pub fn reaches(&self, path: &str) -> bool {
        if self.ignored.is_match(path) {
            return false;
        }
        if self.test_paths.is_some() && !self.is_in_test_paths(path) {
            return false;
        }

        // pytest enters a folder that `testpaths` names, whatever it is called.
        !layout::folders_above(path).any(|folder| {
            let is_searched =
                self.test_paths.is_none() || self.is_in_test_paths(layout::parent(folder));
            is_searched && matches_path_or_name(&self.skipped_folders, folder)
        })
    }

    pub fn is_in_test_paths(&self, path: &str) -> bool {
        self.test_paths
            .as_ref()
            .is_some_and(|globs| globs.is_match(path))
    }

    /// Whether pytest finds a test in this file once it comes to it. `read` gives the file's text.
    pub fn finds_tests_in(&self, path: &str, read: impl FnOnce() -> String) -> bool {
        // Plugins collect other kinds of file, such as `test_api.yml`.
        if !path.ends_with(".py") {
            return self.is_in_test_paths(path) && layout::file_name(path).starts_with("test_");
        }

        if matches_path_or_name(&self.test_files, path) {
            let source = read();
            let is_among_tests = layout::folders_above(path)
                .any(|folder| matches!(layout::file_name(folder), "test" | "tests"));
            return self.has_own_test_names
                || defines_tests(&source)
                || (is_among_tests && has_imports(&source));
        }
        self.has_doctests && read().contains(">>> ")
    }
}

fn name_globs(options: &PytestOptions, key: &str, defaults: &[&str]) -> Vec<GlobMatcher> {
    let mut patterns = options.words(key);
    if patterns.is_empty() {
        patterns = defaults.iter().map(ToString::to_string).collect();
    }

    patterns
        .iter()
        .filter_map(|pattern| text::name_glob(pattern).ok())
        .collect()
}

/// pytest compares a pattern with the whole path only if the pattern has a slash.
fn matches_path_or_name(globs: &[GlobMatcher], path: &str) -> bool {
    globs.iter().any(|glob| {
        if glob.glob().glob().contains('/') {
            glob.is_match(path)
        } else {
            glob.is_match(layout::file_name(path))
        }
    })
}

/// A module that imports anything may get its tests from there, or fail to load.
fn has_imports(source: &str) -> bool {
    source
        .lines()
        .any(|line| line.starts_with("import ") || line.starts_with("from "))
}

/// Tells a module of tests from a helper that is only named like one, such as `test_settings.py`.
fn defines_tests(source: &str) -> bool {
    // Tests can also be inherited, imported, or made by a call.
    const LINE_STARTS: [&str; 4] = ["assert ", "test_", "Test", "scenarios("];
    const PARTS: [&str; 3] = ["def test", "import *", "import test_"];

    source.lines().any(|line| {
        LINE_STARTS.iter().any(|start| line.starts_with(start))
            || PARTS.iter().any(|part| line.contains(part))
            || (line.starts_with("class ") && line.contains("Test"))
    })
}
