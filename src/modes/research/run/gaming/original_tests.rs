//! Puts the baseline's tests back into a change, so that rewriting a test cannot hide a break.

use super::scripts::scripts_of;
use crate::error::{IoContext, Result};
use crate::git::store::Store;
use crate::git::{Commit, TreeId};
use crate::python::{layout, settings};

/// `commit`, with the tests, pytest's settings and the guard's scripts as they are in `start`.
/// `None` if the guard has passed on that tree already, because it is one of the two.
pub fn with_original_tests(
    store: &Store,
    guard: &str,
    start: &Commit,
    commit: &Commit,
) -> Result<Option<Commit>> {
    let guard_scripts = scripts_of(guard);
    let edits = store.edits(&start.tree, &[&commit.tree])?.concat();

    let mut to_restore = Vec::new();
    for edit in &edits {
        let path = &edit.path;
        if layout::is_test_code(path)
            || guard_scripts.contains(path)
            || changes_pytest_settings(store, start, commit, path)?
        {
            to_restore.push(path.as_str());
        }
    }
    if to_restore.is_empty() || to_restore.len() == edits.len() {
        return Ok(None);
    }

    let tree = restore(store, start, commit, &to_restore)?;
    let message = "The change, with the baseline's tests";
    Ok(Some(store.commit(&tree, &[&commit.id], message)?))
}

fn changes_pytest_settings(
    store: &Store,
    start: &Commit,
    commit: &Commit,
    path: &str,
) -> Result<bool> {
    let name = layout::file_name(path);
    if !settings::PYTEST_FILES.contains(&name) {
        return Ok(false);
    }

    let before = store.text(start, path)?;
    let after = store.text(commit, path)?;
    Ok(settings::pytest_settings_differ(name, &before, &after))
}

/// The tree of `commit`, with these paths as they are in `start`. One that `start` lacks is removed.
fn restore(store: &Store, start: &Commit, commit: &Commit, paths: &[&str]) -> Result<TreeId> {
    let temporary = tempfile::tempdir_in(store.folder()).at("write to", store.folder())?;
    let index = temporary.path().join("index");
    let git = || store.git_on(temporary.path(), &index);

    git().args(["read-tree", commit.tree.as_str()]).bytes()?;
    git()
        .env("GIT_LITERAL_PATHSPECS", "1")
        .args(["reset", "--quiet", "--no-refresh", start.tree.as_str()])
        .args(["--pathspec-from-file=-", "--pathspec-file-nul"])
        .input(paths.join("\0"))
        .bytes()?;

    Ok(TreeId::new(git().args(["write-tree"]).text()?))
}
