//! Suggests a `setup` command from the files that a project has.

use super::declarations::Declarations;
use crate::python::layout;
use crate::text::escape;

const NEW_VENV: &str = "python3 -m venv .venv";

/// Lock files, each with the command that installs from it.
const PYTHON_LOCKS: [(&str, &str); 4] = [
    ("uv.lock", "uv sync --frozen"),
    ("poetry.lock", "python3 -m venv .venv && poetry install"),
    ("pdm.lock", "python3 -m venv .venv && pdm sync"),
    (
        "pylock.toml",
        "uv venv && uv pip install pytest -r pylock.toml",
    ),
];

/// The same for `node_modules`.
const NODE_LOCKS: [(&str, &str); 6] = [
    ("package-lock.json", "npm ci"),
    ("npm-shrinkwrap.json", "npm ci"),
    ("yarn.lock", "yarn install --frozen-lockfile"),
    ("pnpm-lock.yaml", "pnpm install --frozen-lockfile"),
    ("bun.lock", "bun install --frozen-lockfile"),
    ("bun.lockb", "bun install --frozen-lockfile"),
];

/// The command that builds the `.venv` of the project in the folder `project`.
pub fn python_setup(declared: &Declarations, project: &str) -> String {
    for (name, command) in PYTHON_LOCKS {
        if let Some(lock) = declared
            .files
            .iter()
            .find(|path| layout::file_name(path) == name)
        {
            return escape::shell_in_folder(layout::parent(lock), command);
        }
    }

    let mut command = format!("{NEW_VENV} && .venv/bin/pip install pytest");
    for path in &declared.files {
        let name = layout::relative_to(path, project);
        let is_for_tests =
            name == "requirements.txt" || name.contains("dev") || name.contains("test");
        if is_for_tests && name.ends_with(".txt") && layout::is_below(path, project) {
            command += &format!(" -r {}", escape::shell(name));
        }
    }
    if !declared.own_names.is_empty() {
        command += " -e .";
    }
    escape::shell_in_folder(project, &command)
}

/// The command that installs from a lock file. `None` unless it is one for `node_modules`.
pub fn node_setup(path: &str) -> Option<String> {
    let (_, command) = NODE_LOCKS
        .iter()
        .find(|(name, _)| *name == layout::file_name(path))?;
    Some(escape::shell_in_folder(layout::parent(path), command))
}
