//! Finds the tests that a change removes or skips, since that is a cheap way to a better number.

use std::sync::LazyLock;

use regex::Regex;

use crate::error::Result;
use crate::gate::silenced;
use crate::git::Commit;
use crate::git::store::Store;
use crate::lab::could_silence;
use crate::modes::research::compute::Backend;
use crate::modes::research::settings::Commands;
use crate::modes::research::workspace::{Workspace, open_preparer};
use crate::python::layout;
use crate::text::pattern;

/// The fewest seconds that the suite gets. The run's own limit may suit only a quick metric.
const MIN_SUITE_TIMEOUT: u64 = 60;

/// The definition of a test. Whichever group matches holds its name.
static TEST_DEFINITION: LazyLock<Regex> = LazyLock::new(|| {
    let named_function = r"\b(?:def|fn|func)\s+((?i:test)\w*)";
    let rust_attribute = r"#\[test\]\s*fn\s+(\w+)";
    let javascript_call = r#"\b(?:it|test)\(\s*['"`]([^'"`]+)"#;
    pattern(&format!(
        "{named_function}|{rust_attribute}|{javascript_call}"
    ))
});

/// The tests that count at the start of the run, and no longer do on `commit`.
pub fn lost_tests(
    workspace: &Workspace<'_>,
    commands: &Commands,
    commit: &Commit,
) -> Result<Vec<String>> {
    let store = &workspace.gate.store;
    let start = &workspace.head;
    let edits = store.edits(&start.tree, &[&commit.tree])?.concat();
    if !could_silence(store, start, commit, &edits)? {
        return Ok(Vec::new());
    }

    if let Some(lost) = compare_pytest_runs(workspace, commands, commit)? {
        return Ok(lost);
    }

    log::debug!("research: pytest cannot list the tests here; comparing their names in the source");
    let mut test_files = Vec::new();
    for edit in &edits {
        if layout::is_test_code(&edit.path) {
            test_files.push(edit.path.as_str());
        }
    }

    let remaining = test_names(store, commit, &test_files)?;
    let mut lost = test_names(store, start, &test_files)?;
    lost.retain(|name| !remaining.contains(name));
    Ok(lost)
}

/// Looks for silenced tests as the gate does. `None` if pytest cannot run on this machine, or runs
/// no test at the start.
fn compare_pytest_runs(
    workspace: &Workspace<'_>,
    commands: &Commands,
    commit: &Commit,
) -> Result<Option<Vec<String>>> {
    let can_run_pytest = commands.backend == Backend::Local
        && !workspace.policy.pytest.is_off
        && workspace.preparer.require_pytest().is_ok();
    if !can_run_pytest {
        return Ok(None);
    }

    let mut policy = workspace.policy.clone();
    policy.disciplines.clear();

    let gate = workspace.gate;
    let preparer = open_preparer(gate, &policy, &workspace.head, std::slice::from_ref(commit))?;
    let timeout = commands.timeout.max(MIN_SUITE_TIMEOUT);
    silenced::between(gate, preparer, &policy, &workspace.head, commit, timeout)
}

/// The names of the tests that these files define on `commit`.
fn test_names(store: &Store, commit: &Commit, paths: &[&str]) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for path in paths {
        let source = store.text(commit, path)?;
        for definition in TEST_DEFINITION.captures_iter(&source) {
            let (_, [name]) = definition.extract();
            names.push(name.to_owned());
        }
    }
    Ok(names)
}
