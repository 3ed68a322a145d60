//! Changes that improve the number by running fewer tests.

use std::sync::LazyLock;

use regex::Regex;

use super::site::{Change, Runner, Site};
use crate::error::Result;
use crate::gate::silenced::{self, could_silence};
use crate::modes::research::compute::Place;
use crate::python::layout;
use crate::text::{pattern, some_of};

static TEST_NAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"\b(?:def|fn|func)\s+((?i:test)\w*)|#\[test\]\s*fn\s+(\w+)|\b(?:it|test)\(\s*['"`]([^'"`]+)"#,
    )
});

/// The tests of the baseline that the change removes or stops from counting.
pub fn lost_tests(site: &Site<'_>, runner: &Runner, change: &Change) -> Result<Option<String>> {
    let store = &site.gate.store;
    let edits = store
        .edits(&site.head.tree, &[&change.commit.tree])?
        .concat();
    if !could_silence(store, &site.head, &change.commit, &edits)? {
        return Ok(None);
    }
    let can_ask_pytest = runner.place == Place::Local
        && !site.policy.pytest.is_off
        && site.preparer.require_pytest().is_ok();
    let mut lost = if can_ask_pytest {
        by_running(site, runner, change)?
    } else {
        None
    };
    if lost.is_none() {
        let names = |commit| -> Result<Vec<String>> {
            let sources = edits
                .iter()
                .filter(|edit| layout::is_test_code(&edit.path))
                .map(|edit| store.file(commit, &edit.path))
                .collect::<Result<Vec<_>>>()?;
            let text = String::from_utf8_lossy(
                &sources
                    .into_iter()
                    .flatten()
                    .collect::<Vec<_>>()
                    .join(&b'\n'),
            )
            .into_owned();
            Ok(TEST_NAME
                .captures_iter(&text)
                .filter_map(|found| {
                    Some(found.iter().skip(1).flatten().next()?.as_str().to_owned())
                })
                .collect())
        };
        let kept = names(&change.commit)?;
        lost = Some(
            names(&site.head)?
                .into_iter()
                .filter(|name| !kept.contains(name))
                .collect(),
        );
    }
    Ok(lost
        .filter(|lost| !lost.is_empty())
        .map(|lost| format!("it removes or skips {}", some_of(&lost, 3))))
}

/// As the gate finds silenced tests; `None` if pytest runs nothing on the baseline.
fn by_running(site: &Site<'_>, runner: &Runner, change: &Change) -> Result<Option<Vec<String>>> {
    let mut policy = site.policy.clone();
    policy.disciplines.clear();
    let preparer = Site::preparer(site.gate, &policy, &site.head)?;
    silenced::between(
        site.gate,
        preparer,
        &policy,
        &site.head,
        &change.commit,
        runner.timeout.max(60),
    )
}
