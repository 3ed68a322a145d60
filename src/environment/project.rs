//! Finds the folder of the repository that pytest runs in.

use crate::error::{Error, Result};
use crate::git::Commit;
use crate::git::store::Store;
use crate::policy::{self, Policy};
use crate::python::{layout, settings};
use crate::text;

const TOP: &str = "";

/// The folder that the policy names. Otherwise it is the top, which is given as an empty path,
/// unless the repository's only Python project is in a subfolder.
pub fn project_directory(store: &Store, commit: &Commit, policy: &Policy) -> Result<String> {
    if let Some(directory) = &policy.pytest.directory {
        return Ok(normalize(directory));
    }
    if policy.pytest.is_off || is_top_a_project(store, commit)? {
        return Ok(TOP.to_owned());
    }

    let paths = store.paths(commit)?;
    match layout::projects_holding_all_tests(&paths).as_slice() {
        // A folder of tests may have its own pytest.ini, but what it tests is above it.
        [] | ["test" | "tests"] => Ok(TOP.to_owned()),
        [only] => Ok((*only).to_owned()),
        several => Err(several_projects(several)),
    }
}

/// Turns `./api/` into `api`, and `.` into the empty path.
fn normalize(directory: &str) -> String {
    let parts: Vec<&str> = directory
        .split('/')
        .filter(|part| !matches!(*part, "" | "."))
        .collect();
    parts.join("/")
}

fn is_top_a_project(store: &Store, commit: &Commit) -> Result<bool> {
    for name in layout::PROJECT_MARKERS.into_iter().chain(["conftest.py"]) {
        let Some(content) = store.file(commit, name)? else {
            continue;
        };

        if name != "pyproject.toml"
            || settings::describes_a_project(&String::from_utf8_lossy(&content))
        {
            return Ok(true);
        }
    }
    Ok(false)
}

fn several_projects(folders: &[&str]) -> Error {
    let cause = format!(
        "this repository holds several Python projects with tests: {}",
        text::some_of(folders, 5)
    );
    let hint = format!(
        "choose one with `pytest: {{directory: {example}}}` in {file}, or `directory: .` for all \
         at once; until that is on the base, pass `--config {file}`",
        example = folders[0],
        file = policy::FILE,
    );
    Error::new(cause).hint(hint)
}
