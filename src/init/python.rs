//! Works out how a Python project is installed for its tests: with pip, uv or Poetry.

use std::sync::LazyLock;

use regex::Regex;
use toml::{Table, Value};

use super::sources::Sources;
use crate::python::layout::{self, TOP};
use crate::text::{self, escape};

/// The usual names of the extra, group or requirements file for the tests, the best first.
const TEST_LISTS: [&str; 5] = ["test", "tests", "testing", "dev", "develop"];

/// The version that a workflow installs unless the project rules it out.
const USUAL_VERSION: &str = "3.13";

/// The parts of a `requires-python` that may rule out the usual version: an upper or exact bound
/// within Python 3, or the mention of a later version.
static UNUSUAL_VERSIONS: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r"(<=?|==)\s*3\.|~=\s*3\.\d+\.|3\.(1[4-9]|[2-9]\d)"));

/// Signs in `pyproject.toml` or `setup.py` that installing the project compiles something.
const COMPILER_SIGNS: [&str; 7] = [
    "maturin",
    "mesonpy",
    "scikit_build",
    "setuptools-rust",
    "ext_modules",
    "ext-modules",
    "rust_extensions",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Installer {
    Pip,
    Uv,
    Poetry,
}

impl Installer {
    /// The command that puts the installer on a fresh CI machine.
    pub fn fetch_command(self) -> Option<&'static str> {
        match self {
            Self::Pip => None,
            Self::Uv => Some("pip install uv"),
            Self::Poetry => Some("pip install poetry"),
        }
    }
}

/// A folder from which packages are installed.
pub struct Project<'a> {
    sources: &'a Sources<'a>,
    folder: String,
    /// Empty if the file is missing or has a mistake, which the installer will then report.
    pyproject: Value,
    pub installer: Installer,
}

impl<'a> Project<'a> {
    /// The project that installs the tests in `folder`. That is the nearest one with a lock file,
    /// since the members of a workspace share theirs, and else the folder itself.
    pub fn for_tests_in(sources: &'a Sources<'a>, folder: &str) -> Self {
        let mut candidates = vec![folder];
        candidates.extend(layout::folders_above(folder));
        candidates.push(TOP);

        for candidate in candidates {
            if sources.has_in(candidate, "uv.lock") {
                let project = Self::read(sources, candidate, Installer::Uv);
                if candidate == folder || project.is_uv_workspace() {
                    return project;
                }
            }
        }

        let mut project = Self::read(sources, folder, Installer::Pip);
        if sources.has_in(folder, "poetry.lock") || project.has_key("tool.poetry") {
            project.installer = Installer::Poetry;
        }
        project
    }

    fn read(sources: &'a Sources<'a>, folder: &str, installer: Installer) -> Self {
        let pyproject: Table = sources
            .text_in(folder, "pyproject.toml")
            .parse()
            .unwrap_or_default();

        Self {
            sources,
            folder: folder.to_owned(),
            pyproject: Value::Table(pyproject),
            installer,
        }
    }

    /// The command that installs the project and pytest on a fresh CI machine.
    pub fn install_command(&self) -> String {
        let command = match self.installer {
            Installer::Pip => self.pip_command("pip"),
            Installer::Uv => self.uv_command(),
            Installer::Poetry => self.poetry_command(),
        };
        escape::shell_in_folder(&self.folder, &command)
    }

    /// The policy's `setup`, which is needed only if the project has code to compile.
    pub fn setup_command(&self) -> Option<String> {
        let build_files = self.text("pyproject.toml") + &self.text("setup.py");
        if !COMPILER_SIGNS.iter().any(|sign| build_files.contains(sign)) {
            return None;
        }

        let command = match self.installer {
            Installer::Uv => self.uv_command(),
            Installer::Poetry => self.poetry_command(),
            Installer::Pip => {
                // The pip that comes with a new environment may be too old to know `--group`.
                let pip = ".venv/bin/pip";
                let install = self.pip_command(pip);
                format!("python3 -m venv .venv && {pip} install -U pip && {install}")
            }
        };
        Some(escape::shell_in_folder(&self.folder, &command))
    }

    /// The input of `actions/setup-python` that chooses the version, with its value.
    pub fn version_input(&self) -> (&'static str, String) {
        for folder in [self.folder.as_str(), TOP] {
            if self.sources.has_in(folder, ".python-version") {
                let file = layout::join(folder, ".python-version");
                return ("python-version-file", file);
            }
        }

        let required = self
            .value("project.requires-python")
            .or_else(|| self.value("tool.poetry.dependencies.python"))
            .and_then(Value::as_str);
        if required.is_some_and(|versions| UNUSUAL_VERSIONS.is_match(versions)) {
            let file = layout::join(&self.folder, "pyproject.toml");
            return ("python-version-file", file);
        }

        ("python-version", USUAL_VERSION.to_owned())
    }

    fn pip_command(&self, pip: &str) -> String {
        let mut words = vec![pip.to_owned(), "install".to_owned()];

        let is_package = self.has_key("project")
            || self.has_key("build-system")
            || self.sources.has_in(&self.folder, "setup.py");
        if is_package {
            words.push("-e".to_owned());
            words.push(match self.test_extra() {
                Some(extra) => format!(".[{extra}]"),
                None => ".".to_owned(),
            });
        }
        if let Some(group) = self.test_list_in("dependency-groups") {
            words.extend(["--group".to_owned(), group.to_owned()]);
        }
        for file in self.requirements_files() {
            words.extend(["-r".to_owned(), file]);
        }

        words.push("pytest".to_owned());
        escape::shell_line(&words)
    }

    fn uv_command(&self) -> String {
        let mut command = "uv sync --locked".to_owned();
        if self.is_uv_workspace() {
            command += " --all-packages";
        }
        if let Some(extra) = self.test_extra() {
            command += &format!(" --extra {extra}");
        }
        if let Some(group) = self.test_list_in("dependency-groups") {
            command += &format!(" --group {group}");
        }

        if !self.locks_pytest("uv.lock") {
            command += " && uv pip install pytest";
        }
        command
    }

    fn poetry_command(&self) -> String {
        // Poetry installs into a `.venv` that it finds, and preflight finds it there too.
        let mut command = "python3 -m venv .venv && poetry install".to_owned();
        if let Some(extra) = self.test_extra() {
            command += &format!(" --extras {extra}");
        }
        let group = self
            .test_list_in("tool.poetry.group")
            .or_else(|| self.test_list_in("dependency-groups"));
        if let Some(group) = group {
            command += &format!(" --with {group}");
        }

        if !self.locks_pytest("poetry.lock") {
            command += " && .venv/bin/pip install pytest";
        }
        command
    }

    /// The project's own requirements and those of its tests, as paths from its folder.
    fn requirements_files(&self) -> Vec<String> {
        let first_present = |names: Vec<String>| {
            names
                .into_iter()
                .find(|name| self.sources.has_in(&self.folder, name))
        };

        let mut for_tests = Vec::new();
        for list in TEST_LISTS {
            for_tests.extend([
                format!("requirements-{list}.txt"),
                format!("requirements_{list}.txt"),
                format!("{list}-requirements.txt"),
                format!("{list}_requirements.txt"),
                format!("requirements/{list}.txt"),
                format!("{list}/requirements.txt"),
            ]);
        }
        let for_project = vec![
            "requirements.txt".to_owned(),
            "requirements/base.txt".to_owned(),
        ];

        [for_project, for_tests]
            .into_iter()
            .filter_map(first_present)
            .collect()
    }

    fn test_extra(&self) -> Option<&'static str> {
        self.test_list_in("project.optional-dependencies")
            .or_else(|| self.test_list_in("tool.poetry.extras"))
            .or_else(|| self.test_extra_of_setuptools())
    }

    /// Before `pyproject.toml`, extras were written as `test = …` or `"test": …` after this word.
    fn test_extra_of_setuptools(&self) -> Option<&'static str> {
        let settings = self.text("setup.cfg") + &self.text("setup.py");
        let (_, extras) = settings.split_once("extras_require")?;

        TEST_LISTS.into_iter().find(|name| {
            let spellings = [
                format!("\n{name} ="),
                format!("\"{name}\":"),
                format!("'{name}':"),
            ];
            spellings.iter().any(|written| extras.contains(written))
        })
    }

    fn test_list_in(&self, table: &str) -> Option<&'static str> {
        let lists = self.value(table)?;
        TEST_LISTS
            .into_iter()
            .find(|name| lists.get(name).is_some())
    }

    fn locks_pytest(&self, lock_file: &str) -> bool {
        self.text(lock_file)
            .lines()
            .any(|line| line.trim() == "name = \"pytest\"")
    }

    fn is_uv_workspace(&self) -> bool {
        self.has_key("tool.uv.workspace")
    }

    fn has_key(&self, dotted_key: &str) -> bool {
        self.value(dotted_key).is_some()
    }

    fn value(&self, dotted_key: &str) -> Option<&Value> {
        dotted_key
            .split('.')
            .try_fold(&self.pyproject, |table, key| table.get(key))
    }

    fn text(&self, name: &str) -> String {
        self.sources.text_in(&self.folder, name)
    }
}

#[cfg(test)]
mod tests {
    use super::super::sources::with_files;
    use super::*;

    const LOCK: &str = "[[package]]\nname = \"pytest\"\n";

    fn install_command(files: &[(&str, &str)], folder: &str) -> String {
        with_files(files, |sources| {
            Project::for_tests_in(sources, folder).install_command()
        })
    }

    #[test]
    fn pip_installs_the_project_with_the_list_for_its_tests() {
        let extras = "[project.optional-dependencies]\ndev = []\ndocs = []\ntests = []";
        let cases: [(&[(&str, &str)], &str); 6] = [
            (&[], "pip install pytest"),
            (&[("pyproject.toml", "[tool.ruff]")], "pip install pytest"),
            (
                &[("pyproject.toml", extras)],
                "pip install -e '.[tests]' pytest",
            ),
            (
                &[("pyproject.toml", "[project]\n[dependency-groups]\ndev = []")],
                "pip install -e . --group dev pytest",
            ),
            (
                &[("setup.py", "setup(extras_require={'test': ['mock']})")],
                "pip install -e '.[test]' pytest",
            ),
            (
                &[
                    ("requirements.txt", ""),
                    ("requirements-dev.txt", ""),
                    ("requirements/test.txt", ""),
                ],
                "pip install -r requirements.txt -r requirements/test.txt pytest",
            ),
        ];

        for (files, expected) in cases {
            assert_eq!(install_command(files, TOP), expected);
        }
    }

    #[test]
    fn a_lock_file_names_the_installer() {
        let group = ("pyproject.toml", "[dependency-groups]\ntesting = []");
        assert_eq!(
            install_command(&[group, ("uv.lock", LOCK)], TOP),
            "uv sync --locked --group testing"
        );
        assert_eq!(
            install_command(&[("uv.lock", "")], TOP),
            "uv sync --locked && uv pip install pytest"
        );

        let group = ("my api/pyproject.toml", "[tool.poetry.group.test]");
        assert_eq!(
            install_command(&[group, ("my api/poetry.lock", LOCK)], "my api"),
            "(cd 'my api' && python3 -m venv .venv && poetry install --with test)"
        );
    }

    #[test]
    fn only_a_workspace_installs_the_projects_below_it() {
        let member = ("api/pyproject.toml", "[project]");
        let workspace = ("pyproject.toml", "[tool.uv.workspace]");

        assert_eq!(
            install_command(&[member, workspace, ("uv.lock", LOCK)], "api"),
            "uv sync --locked --all-packages"
        );
        assert_eq!(
            install_command(&[member, ("uv.lock", LOCK)], "api"),
            "(cd api && pip install -e . pytest)"
        );
    }

    #[test]
    fn the_usual_python_is_used_unless_the_project_may_rule_it_out() {
        for (required, expected) in [
            (">=3.9", "3.13"),
            (">=3.10,<4", "3.13"),
            ("~=3.10", "3.13"),
            (">=3.9, <3.12", "pyproject.toml"),
            ("~=3.11.2", "pyproject.toml"),
            (">=3.14", "pyproject.toml"),
        ] {
            let pyproject = format!("project.requires-python = '{required}'");
            let (_, value) = with_files(&[("pyproject.toml", &pyproject)], |sources| {
                Project::for_tests_in(sources, TOP).version_input()
            });

            assert_eq!(value, expected, "{required}");
        }
    }
}
