//! Finds edits to what does the measuring: the metric's scripts, and the settings of its tools.

use super::scripts::scripts_of;
use super::suppressions::{self, EditedFile};
use crate::error::Result;
use crate::git::Commit;
use crate::git::store::Store;
use crate::modes::research::run::proposal::Proposal;
use crate::python::{layout, settings};

/// Files in which several tools keep their settings, each in sections of its own.
const SHARED_SETTINGS_FILES: [&str; 3] = ["pyproject.toml", "setup.cfg", "tox.ini"];

/// Python runs these before any script, if it finds them.
const STARTUP_MODULES: [&str; 2] = ["sitecustomize.py", "usercustomize.py"];

/// The flags by which the tools are given a file of settings.
const SETTINGS_FLAGS: [&str; 5] = [
    "--config",
    "--config-file",
    "--rcfile",
    "--cov-config",
    "-c",
];

/// The flags that make pytest measure.
const BENCHMARK_FLAGS: [&str; 3] = ["--benchmark-only", "--benchmark-json", "--codspeed"];

struct Tool {
    /// As in `[tool.NAME]`.
    name: &'static str,
    /// A command that uses the tool has one of these words.
    words: &'static [&'static str],
    own_files: &'static [&'static str],
}

const TOOLS: &[Tool] = &[
    Tool {
        name: "ruff",
        words: &["ruff"],
        // ruff passes over the files that git ignores.
        own_files: &["ruff.toml", ".ruff.toml", ".gitignore", ".ignore"],
    },
    Tool {
        name: "flake8",
        words: &["flake8"],
        own_files: &[".flake8"],
    },
    Tool {
        name: "pylint",
        words: &["pylint"],
        own_files: &["pylintrc", ".pylintrc", "pylintrc.toml", ".pylintrc.toml"],
    },
    Tool {
        name: "mypy",
        words: &["mypy"],
        own_files: &["mypy.ini", ".mypy.ini"],
    },
    Tool {
        name: "pyright",
        words: &["pyright", "basedpyright"],
        own_files: &["pyrightconfig.json"],
    },
    Tool {
        name: "coverage",
        words: &["coverage", "cov"],
        own_files: &[".coveragerc", ".coveragerc.toml"],
    },
    Tool {
        name: "pytest",
        words: &["pytest"],
        own_files: &["pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml"],
    },
];

impl Tool {
    fn is_used_by(&self, text: &str) -> bool {
        text.split(|c: char| !c.is_alphanumeric())
            .any(|word| self.words.contains(&word))
    }
}

/// How the change, which was made on top of `parent`, interferes with the metric. The answer
/// continues a sentence about it. `None` if it does not.
pub fn tampering(
    store: &Store,
    metric: &str,
    parent: &Commit,
    proposal: &Proposal,
) -> Result<Option<String>> {
    let scripts = scripts_of(metric);
    for path in &proposal.paths {
        if is_run_by_metric(path, metric, &scripts) {
            return Ok(Some(format!("edits the metric's script {path}")));
        }
    }

    // The tool may be named in the command itself, or in a script such as `lint.sh`.
    let mut commands = metric.to_owned();
    for script in &scripts {
        commands.push('\n');
        commands.push_str(&store.text(parent, script)?);
    }
    let tools: Vec<&Tool> = TOOLS.iter().filter(|it| it.is_used_by(&commands)).collect();

    let mut edited = Vec::new();
    for path in &proposal.paths {
        edited.push(EditedFile {
            path,
            before: store.text(parent, path)?,
            after: store.text(&proposal.commit, path)?,
        });
    }

    for file in &edited {
        if tools
            .iter()
            .any(|tool| changes_settings(tool, file, metric))
        {
            return Ok(Some(format!(
                "edits the metric's settings in {}",
                file.path
            )));
        }
    }

    let tool_names: Vec<&str> = tools.iter().map(|tool| tool.name).collect();
    Ok(suppressions::added(&edited, &tool_names))
}

fn is_run_by_metric(path: &str, metric: &str, scripts: &[String]) -> bool {
    if STARTUP_MODULES.contains(&layout::file_name(path)) {
        return true;
    }

    // Under pytest-benchmark, the tests and their fixtures are the script.
    if BENCHMARK_FLAGS.iter().any(|flag| metric.contains(flag)) {
        let is_benchmark = layout::folders_above(path).any(layout::is_benchmark_folder);
        let is_named = metric.contains(&format!("{}::", layout::file_name(path)));
        if is_benchmark || is_named || layout::is_test_code(path) {
            return true;
        }
    }

    // A script in a folder of benchmarks has its harness and its data beside it.
    scripts.iter().any(|script| {
        let mut folders = layout::folders_above(script);
        script == path
            || folders.any(|it| layout::is_benchmark_folder(it) && layout::is_below(path, it))
    })
}

fn changes_settings(tool: &Tool, file: &EditedFile<'_>, metric: &str) -> bool {
    let name = layout::file_name(file.path);
    if SHARED_SETTINGS_FILES.contains(&name) {
        return settings::tool_settings_differ(tool.name, name, &file.before, &file.after);
    }

    tool.own_files.contains(&name)
        || (tool.is_used_by(metric) && is_given_by_flag(file.path, metric))
}

fn is_given_by_flag(path: &str, metric: &str) -> bool {
    let words: Vec<&str> = metric
        .split([' ', '=', '\'', '"'])
        .filter(|word| !word.is_empty())
        .collect();

    words
        .windows(2)
        .any(|pair| SETTINGS_FLAGS.contains(&pair[0]) && layout::normalize(pair[1]) == path)
}
