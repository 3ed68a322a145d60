//! Whether a commit could stop tests from running.

use crate::error::Result;
use crate::git::Commit;
use crate::git::store::{Edit, Store};
use crate::python::{layout, settings};

/// Files that hold pytest's settings among those of other tools.
const SHARED_SETTINGS_FILES: [&str; 3] = ["pyproject.toml", "tox.ini", "setup.cfg"];

/// Whether the `edits` that lead from `before` to `after` touch existing tests or their settings.
pub fn could_silence(
    store: &Store,
    before: &Commit,
    after: &Commit,
    edits: &[Edit],
) -> Result<bool> {
    for edit in edits {
        let name = layout::file_name(&edit.path);
        let is_for_pytest =
            name == "conftest.py" || name.trim_start_matches('.').starts_with("pytest.");
        let is_existing_test = edit.status != 'A' && layout::is_test_code(&edit.path);
        // A project file decides which run, if any, reaches the tests beside it.
        let moves_a_border = edit.status != 'M' && layout::PROJECT_MARKERS.contains(&name);
        if is_for_pytest || is_existing_test || moves_a_border {
            return Ok(true);
        }

        if SHARED_SETTINGS_FILES.contains(&name) {
            let old = store.file(before, &edit.path)?.unwrap_or_default();
            let new = store.file(after, &edit.path)?.unwrap_or_default();
            if settings::pytest_settings_differ(
                name,
                &String::from_utf8_lossy(&old),
                &String::from_utf8_lossy(&new),
            ) {
                return Ok(true);
            }
        }
    }

    Ok(false)
}
