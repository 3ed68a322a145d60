//! What the planner knows of the project: its files, its packages and how its tests are run.

use std::collections::BTreeSet;

use super::benchmark::{self, Benchmark};
use super::scope;
use crate::error::Result;
use crate::modes::research::goal::{Goal, starts_with_any};
use crate::modes::research::workspace::Workspace;
use crate::python::layout;
use crate::text::escape;

/// For a project without pytest or disciplines: a file that marks its kind, and how to test it.
const OTHER_TEST_COMMANDS: [(&str, &str); 3] = [
    ("Cargo.toml", "cargo test"),
    ("go.mod", "go test ./..."),
    ("package.json", "npm test"),
];

/// These often have an `__init__.py`, but are not the project's product.
const AUXILIARY_FOLDERS: [&str; 4] = ["docs", "examples", "benchmarks", "scripts"];

pub struct Project {
    tracked_paths: Vec<String>,
    /// The project's folder in the repository. It is empty for the top.
    directory: String,
    /// The folders that pytest runs in.
    test_folders: Vec<String>,
    pytest_args: Vec<String>,
    discipline_commands: Vec<String>,
    pub has_pytest_cov: bool,
}

impl Project {
    pub fn survey(workspace: &Workspace<'_>) -> Result<Self> {
        let projects = &workspace.preparer.projects;
        let has_pytest_cov = match workspace.preparer.python_of(&projects.home) {
            Some(python) => python
                .environment
                .sites
                .iter()
                .any(|site_packages| site_packages.join("pytest_cov").is_dir()),
            None => false,
        };

        let mut discipline_commands = Vec::new();
        for discipline in &workspace.policy.disciplines {
            discipline_commands.push(discipline.run.clone());
        }

        Ok(Self {
            tracked_paths: workspace.tracked_paths()?,
            directory: projects.home.clone(),
            test_folders: projects.folders.clone(),
            pytest_args: workspace.policy.pytest.args.clone(),
            discipline_commands,
            has_pytest_cov,
        })
    }

    pub fn has_file(&self, path: &str) -> bool {
        self.tracked_paths.iter().any(|tracked| tracked == path)
    }

    pub fn has_python(&self) -> bool {
        self.tracked_paths.iter().any(|path| path.ends_with(".py"))
    }

    /// Makes a command, which starts at the top of the repository, run in the project's folder.
    pub fn in_directory(&self, command: &str) -> String {
        if self.directory.is_empty() {
            return command.to_owned();
        }
        format!("cd {} && {command}", escape::shell(&self.directory))
    }

    /// `launcher` followed by pytest's arguments, or `None` if the project has no test module.
    pub fn pytest_command(&self, launcher: &str) -> Option<String> {
        let has_tests = self
            .tracked_paths
            .iter()
            .any(|path| layout::is_test_module(path));
        if !has_tests {
            return None;
        }

        let command = format!("{launcher} -q {}", escape::shell_line(&self.pytest_args));
        Some(command.trim_end().to_owned())
    }

    /// A command that runs all the project's tests.
    pub fn test_command(&self) -> Option<String> {
        let mut commands = Vec::new();
        for command in &self.discipline_commands {
            commands.push(format!("({command})"));
        }
        if let Some(pytest) = self.pytest_command("python -m pytest") {
            match self.test_folders.as_slice() {
                [_] => commands.push(self.in_directory(&pytest)),
                several => {
                    commands.extend(
                        several
                            .iter()
                            .map(|folder| self.in_one_of_several(folder, &pytest)),
                    );
                }
            }
        }
        if !commands.is_empty() {
            return Some(commands.join(" && "));
        }

        for (marker, command) in OTHER_TEST_COMMANDS {
            if self.has_file(marker) {
                return Some(command.to_owned());
            }
        }
        None
    }

    /// Runs `pytest` on one project alone, with that project's `.venv` if it has one.
    fn in_one_of_several(&self, folder: &str, pytest: &str) -> String {
        let mut command = pytest.to_owned();
        for inner in &self.test_folders {
            if layout::is_below(inner, folder) {
                let option = format!("--ignore={}", layout::relative_to(inner, folder));
                command += &format!(" {}", escape::shell(&option));
            }
        }

        if folder == layout::TOP {
            return command;
        }
        let folder = escape::shell(folder);
        format!("(cd {folder} && PATH=\"$PWD/.venv/bin:$PATH\" {command})")
    }

    /// The top-level packages, relative to the project's folder. Without any, that folder itself.
    pub fn packages(&self) -> Vec<&str> {
        let packages: BTreeSet<&str> = self
            .tracked_paths
            .iter()
            .filter_map(|path| self.package_marked_by(path))
            .collect();

        if packages.is_empty() {
            return vec!["."];
        }
        packages.into_iter().collect()
    }

    /// The top-level package whose `__init__.py` this is, if it is one.
    fn package_marked_by<'p>(&self, path: &'p str) -> Option<&'p str> {
        if layout::is_test_code(path) {
            return None;
        }

        let relative = if self.directory.is_empty() {
            path
        } else {
            path.strip_prefix(self.directory.as_str())?
                .strip_prefix('/')?
        };
        let folder = relative.strip_suffix("/__init__.py")?;

        let is_nested = folder.trim_start_matches("src/").contains('/');
        if is_nested || AUXILIARY_FOLDERS.contains(&folder) {
            return None;
        }
        Some(folder)
    }

    /// A command that runs a script whose name starts with one of the prefixes. Of several such
    /// scripts, the one nearest to the top is taken.
    pub fn script_command(&self, prefixes: &[&str]) -> Option<String> {
        let script = self
            .tracked_paths
            .iter()
            .filter(|path| is_script_named(path, prefixes))
            .min_by_key(|path| path.matches('/').count())?;

        Some(command_for_script(script))
    }

    /// The benchmark scripts, and the tests that use pytest-benchmark.
    pub fn benchmarks(&self, workspace: &Workspace<'_>) -> Result<Vec<Benchmark>> {
        let mut benchmarks = Vec::new();

        for path in &self.tracked_paths {
            let is_script = benchmark::is_script(path);
            if !is_script && !layout::is_test_module(path) {
                continue;
            }

            let source = workspace.gate.store.text(&workspace.head, path)?;
            let tests = benchmark::tests_in(path, &source);
            if tests.is_empty() && is_script {
                benchmarks.push(Benchmark::Script { path: path.clone() });
            }
            benchmarks.extend(tests);
        }
        Ok(benchmarks)
    }

    /// A command that runs one test, whose id starts at the top of the repository.
    pub fn command_for_test(&self, id: &str) -> String {
        let id = escape::shell(layout::relative_to(id, &self.directory));
        self.in_directory(&format!("python -m pytest -q {id}"))
    }

    pub fn scope(&self, patterns: &[impl AsRef<str>], goal: &Goal) -> Vec<String> {
        scope::fit(patterns, goal, &self.tracked_paths)
    }
}

pub fn command_for_script(path: &str) -> String {
    let script = escape::shell(path);
    if !path.ends_with(".py") {
        return format!("sh {script}");
    }
    if layout::parent(path) == layout::TOP {
        return format!("python {script}");
    }

    // Python looks for modules beside the script, and the project may not be installed.
    format!("PYTHONPATH=\"$PWD:$PYTHONPATH\" python {script}")
}

fn is_script_named(path: &str, prefixes: &[&str]) -> bool {
    let is_script = path.ends_with(".py") || path.ends_with(".sh");
    let name = layout::file_name(path).trim_start_matches("run_");
    is_script && !layout::is_test_module(path) && starts_with_any(name, prefixes)
}
