//! Finds the folders of a tree that pytest has to run in, from the tree's files alone.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Bound::{Included, Unbounded};

use serde::{Deserialize, Serialize};

use super::collection::Collection;
use super::layout::{self, TOP, is_below, join, relative_to};
use super::settings::{self, PytestOptions};

/// Folders that hold material, whose project files and tests are not the repository's own.
const SAMPLE_FOLDERS: [&str; 27] = [
    "3rdparty",
    "boilerplate",
    "cookiecutter",
    "demo",
    "demos",
    "example",
    "examples",
    "extern",
    "external",
    "fixture",
    "fixtures",
    "node_modules",
    "sample",
    "samples",
    "scaffold",
    "scaffolds",
    "site_packages",
    "skeleton",
    "template",
    "templates",
    "test_data",
    "testdata",
    "third_party",
    "thirdparty",
    "vendor",
    "vendored",
    "vendors",
];

/// Inside a project, these hold such material too.
const SUPPORT_FOLDERS: [&str; 9] = [
    "assets",
    "benchmarks",
    "data",
    "doc",
    "docs",
    "resources",
    "test",
    "testing",
    "tests",
];

const LOCK_FILES: [&str; 4] = ["uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock"];

/// A run from further up loses nothing that matters if it does without these.
const DISPENSABLE_OPTIONS: [&str; 3] = ["addopts", "minversion", "testpaths"];

/// What one tree holds. Folders start at the top of the repository, and are sorted.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Survey {
    pub top_is_project: bool,
    /// The folders to run pytest in.
    pub tested: Vec<String>,
    /// The projects below the top, also those without tests and those that another's run covers.
    pub importable: Vec<String>,
    /// Examples, templates and the like, whose tests no run reaches.
    pub left_out: Vec<String>,
}

/// The files of a tree.
pub struct Tree<'a> {
    paths: BTreeSet<&'a str>,
    read: &'a dyn Fn(&str) -> String,
    has_venv: &'a dyn Fn(&str) -> bool,
}

/// What a folder with a project file is to the project around it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Role {
    /// It needs a pytest run of its own.
    Separate,
    /// The run of the project around it covers its tests.
    Covered,
    /// It only looks like a project.
    Sample,
}

/// Whether an edit to this file can change a tree's survey. `has_subprojects` says whether the
/// tree has a project file below its top.
pub fn depends_on(path: &str, is_added_or_deleted: bool, has_subprojects: bool) -> bool {
    let is_project_file = layout::PROJECT_MARKERS.contains(&layout::file_name(path));
    is_project_file || (has_subprojects && (is_added_or_deleted || layout::is_test_code(path)))
}

impl<'a> Tree<'a> {
    /// `read` gives a file's text. `has_venv` says whether the user keeps an environment in a folder.
    pub fn new(
        paths: &'a [String],
        read: &'a dyn Fn(&str) -> String,
        has_venv: &'a dyn Fn(&str) -> bool,
    ) -> Self {
        Self {
            paths: paths.iter().map(String::as_str).collect(),
            read,
            has_venv,
        }
    }

    pub fn survey(&self) -> Survey {
        let top_is_project = self.top_is_project();
        let candidates = self.folders_with_project_files();
        if candidates.is_empty() {
            return Survey {
                top_is_project,
                tested: vec![TOP.to_owned()],
                ..Survey::default()
            };
        }

        // A folder comes before the folders inside it.
        let mut roles: BTreeMap<&str, Role> = BTreeMap::new();
        let mut separate = vec![TOP];
        for folder in &candidates {
            let parent = layout::innermost(&separate, folder).unwrap_or(TOP);
            let is_in_project = top_is_project || parent != TOP;
            let Some(role) = self.role(folder, parent, is_in_project, &candidates) else {
                continue;
            };

            roles.insert(folder, role);
            if role == Role::Separate {
                separate.push(folder);
            }
        }

        let is_sample = |folder: &&str| roles.get(folder) == Some(&Role::Sample);
        let (samples, importable): (Vec<&str>, Vec<&str>) =
            roles.keys().copied().partition(is_sample);

        let not_own = [separate.as_slice(), samples.as_slice()].concat();
        let mut tested = separate;
        tested.retain(|folder| self.has_tests(folder, &not_own));
        if tested.is_empty() && top_is_project {
            tested = vec![TOP];
        } else if tested.is_empty() {
            tested = self.holders_of_test_modules(&candidates);
        }

        let mut left_out = samples;
        left_out.retain(|folder| self.is_left_out(folder, &tested));

        Survey {
            top_is_project,
            tested: owned(&tested),
            importable: owned(&importable),
            left_out: owned(&left_out),
        }
    }

    /// The folders below the top that have a project file.
    pub fn folders_with_project_files(&self) -> Vec<&'a str> {
        let folders: BTreeSet<&str> = self
            .paths
            .iter()
            .filter_map(|path| path.rsplit_once('/'))
            .filter(|(_, name)| layout::PROJECT_MARKERS.contains(name))
            .map(|(folder, _)| folder)
            .collect();
        folders.into_iter().collect()
    }

    /// Whether pytest finds a test when it starts in `folder` and stays out of the `others`.
    pub fn has_tests(&self, folder: &str, others: &[&str]) -> bool {
        let inner: Vec<&str> = others
            .iter()
            .copied()
            .filter(|other| is_below(other, folder))
            .collect();

        let collection = self.collection(folder);
        self.files_below(folder).any(|path| {
            let relative = relative_to(path, folder);
            !inner.iter().any(|other| is_below(path, other))
                && collection.reaches(relative)
                && collection.finds_tests_in(relative, || (self.read)(path))
        })
    }

    pub fn has_folder(&self, folder: &str) -> bool {
        self.files_below(folder).next().is_some()
    }

    fn top_is_project(&self) -> bool {
        let mut names = layout::PROJECT_MARKERS.into_iter().chain(["conftest.py"]);
        names.any(|name| {
            self.text(TOP, name).is_some_and(|text| {
                name != "pyproject.toml" || settings::describes_a_project(&text)
            })
        })
    }

    /// `None` for a folder that is an ordinary part of its parent.
    fn role(&self, folder: &str, parent: &str, is_in_project: bool, all: &[&str]) -> Option<Role> {
        // A folder of tests may have its own pytest.ini, but what it tests is above it.
        if matches!(relative_to(folder, parent), "test" | "tests") {
            return None;
        }
        if !is_in_project {
            // Among projects that stand side by side, one may well be called `templates`.
            let is_sample =
                is_template_or_hidden(folder) || has_part(layout::parent(folder), &SAMPLE_FOLDERS);
            return Some(if is_sample {
                Role::Sample
            } else {
                Role::Separate
            });
        }
        if !self.describes_a_project(folder) {
            return None;
        }

        let collection = self.collection(parent);
        let tests: Vec<&str> = self
            .test_modules_below(folder)
            .map(|path| relative_to(path, parent))
            .collect();
        let is_reached = !tests.is_empty()
            && tests.iter().all(|path| collection.reaches(path))
            && !self.conftest_ignores(folder, parent);

        let role = if self.is_sample_in(folder, parent) {
            Role::Sample
        } else if !is_reached {
            Role::Separate
        } else if tests.iter().all(|path| collection.is_in_test_paths(path))
            || self.shares_a_run(folder, parent, all)
        {
            Role::Covered
        } else {
            Role::Separate
        };
        Some(role)
    }

    /// Inside another project, a `tox.ini` or a linter's settings are not enough.
    fn describes_a_project(&self, folder: &str) -> bool {
        self.own_options(folder).is_some()
            || self.has(folder, "setup.py")
            || self
                .text(folder, "pyproject.toml")
                .is_some_and(|text| settings::describes_a_project(&text))
            || self
                .text(folder, "setup.cfg")
                .is_some_and(|text| text.contains("[metadata]"))
    }

    fn is_sample_in(&self, folder: &str, parent: &str) -> bool {
        let way = relative_to(folder, parent);
        let is_in_package = layout::folders_above(folder)
            .any(|above| is_below(above, parent) && self.has(above, "__init__.py"));
        if is_in_package || is_template_or_hidden(way) {
            return true;
        }

        let is_named_like_one = has_part(way, &SAMPLE_FOLDERS) || has_part(way, &SUPPORT_FOLDERS);
        is_named_like_one && !self.is_named_member(folder, parent)
    }

    /// A workspace's `packages/data` is a project like its neighbours, but its `examples/shop` is not.
    fn is_named_member(&self, folder: &str, parent: &str) -> bool {
        let above = layout::parent(relative_to(folder, parent));
        let is_in_samples = has_part(above, &SAMPLE_FOLDERS) || has_part(above, &SUPPORT_FOLDERS);
        !above.is_empty() && !is_in_samples && self.is_workspace(parent)
    }

    fn conftest_ignores(&self, folder: &str, parent: &str) -> bool {
        let Some(conftest) = self.text(parent, "conftest.py") else {
            return false;
        };
        let Some((_, list)) = conftest.split_once("collect_ignore") else {
            return false;
        };

        let outermost = relative_to(folder, parent).split('/').next();
        list.split(['"', '\''])
            .any(|word| word.split('/').next() == outermost)
    }

    /// Whether a run from `parent`, which comes to the tests of `folder`, also runs them properly.
    fn shares_a_run(&self, folder: &str, parent: &str, all: &[&str]) -> bool {
        let has_own_environment =
            (self.has_venv)(folder) || LOCK_FILES.iter().any(|name| self.has(folder, name));
        if has_own_environment || self.test_modules_clash(parent) {
            return false;
        }

        let parent_options = self.own_options(parent);
        let is_workspace = self.is_workspace(parent);
        let shares_conftest = self.has(parent, "conftest.py")
            || layout::folders_above(folder)
                .any(|above| is_below(above, parent) && self.has(above, "conftest.py"));

        match (self.own_options(folder), parent_options) {
            (None, Some(_)) => true,
            (None, None) => is_workspace || shares_conftest,
            (Some(_), None) => false,
            (Some(own), Some(shared)) => {
                // Settings in a folder without tests of its own can only be meant for those below.
                let is_meant_for_members = is_workspace || !self.has_tests(parent, all);
                let loses_an_option = own
                    .keys()
                    .any(|key| !DISPENSABLE_OPTIONS.contains(&key) && !shared.has(key));
                is_meant_for_members && (shares_conftest || !loses_an_option)
            }
        }
    }

    /// pytest cannot import two test modules, or two packages of tests, that have the same name.
    fn test_modules_clash(&self, folder: &str) -> bool {
        let options = self.own_options(folder).unwrap_or_default();
        let import_modes = options.values_of_flag("--import-mode");
        if import_modes.iter().any(|mode| mode == "importlib") {
            return false;
        }

        let collection = self.collection(folder);
        let mut places: HashMap<&str, &str> = HashMap::new();
        for path in self.test_modules_below(folder) {
            let relative = relative_to(path, folder);
            if !collection.reaches(relative) || has_part(relative, &SAMPLE_FOLDERS) {
                continue;
            }

            let mut outermost = path;
            while outermost != TOP && self.has(layout::parent(outermost), "__init__.py") {
                outermost = layout::parent(outermost);
            }
            let first_place = places
                .entry(layout::file_name(outermost))
                .or_insert(outermost);
            if *first_place != outermost {
                return true;
            }
        }
        false
    }

    /// The last resort where no test was recognised: the outermost folders with files that are
    /// named like tests.
    fn holders_of_test_modules(&self, candidates: &[&'a str]) -> Vec<&'a str> {
        let mut holders = BTreeSet::new();
        for path in self.test_modules_below(TOP) {
            match candidates.iter().find(|folder| is_below(path, folder)) {
                None | Some(&("test" | "tests")) => return vec![TOP],
                Some(folder) => holders.insert(*folder),
            };
        }
        holders.into_iter().collect()
    }

    fn is_left_out(&self, sample: &str, tested: &[&str]) -> bool {
        let mut tests = self.test_modules_below(sample);
        let Some(project) = layout::innermost(tested, sample) else {
            return tests.next().is_some();
        };

        let collection = self.collection(project);
        tests.any(|path| !collection.reaches(relative_to(path, project)))
    }

    fn is_workspace(&self, folder: &str) -> bool {
        self.text(folder, "pyproject.toml")
            .is_some_and(|text| settings::declares_a_workspace(&text))
    }

    fn collection(&self, folder: &str) -> Collection {
        // pytest looks upwards for settings, but follows their `testpaths` only in their own folder.
        let options = self.own_options(folder).or_else(|| {
            let mut above = layout::folders_above(folder).chain([TOP]);
            let inherited = above.find_map(|above| self.own_options(above))?;
            Some(inherited.without("testpaths"))
        });

        let files: Vec<&str> = self
            .files_below(folder)
            .map(|path| relative_to(path, folder))
            .collect();
        Collection::new(&options.unwrap_or_default(), &files)
    }

    fn own_options(&self, folder: &str) -> Option<PytestOptions> {
        settings::PYTEST_FILES
            .iter()
            .find_map(|name| PytestOptions::read(name, &self.text(folder, name)?))
    }

    pub fn test_modules_below(&self, folder: &str) -> impl Iterator<Item = &'a str> {
        self.files_below(folder)
            .filter(|path| layout::is_test_module(path))
    }

    fn files_below(&self, folder: &str) -> impl Iterator<Item = &'a str> {
        let prefix = join(folder, "");
        let files: Vec<&'a str> = self
            .paths
            .range::<str, _>((Included(prefix.as_str()), Unbounded))
            .take_while(|path| path.starts_with(&prefix))
            .copied()
            .collect();
        files.into_iter()
    }

    fn has(&self, folder: &str, name: &str) -> bool {
        self.paths.contains(join(folder, name).as_str())
    }

    fn text(&self, folder: &str, name: &str) -> Option<String> {
        self.has(folder, name)
            .then(|| (self.read)(&join(folder, name)))
    }
}

/// Whether a folder on the path has one of the names, however it is decorated, as in `_vendor`.
fn has_part(path: &str, names: &[&str]) -> bool {
    path.split('/').any(|part| {
        let plain = part.to_lowercase().replace('-', "_");
        names.contains(&plain.trim_matches('_'))
    })
}

fn is_template_or_hidden(path: &str) -> bool {
    path.contains("{{") || path.split('/').any(|part| part.starts_with('.'))
}

fn owned(folders: &[&str]) -> Vec<String> {
    folders.iter().map(ToString::to_string).collect()
}

#[cfg(test)]
mod tests;
