//! Tells the report of a linter or a type checker from that of a test suite.
//!
//! A suite in which every test fails proves nothing, while a linter's report has nothing but
//! failures whenever the project has an old finding. JUnit has no mark for the difference.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::junit::Case;
use crate::text;

/// As in `a.py:3: ...`, `a.ts(3,1): ...` or `a.py: error: ...`.
static STARTS_WITH_LOCATION: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r"^\s*\S+\.\w+(:\d+|\(\d+|: (error|warning|note)\b)"));

pub fn are_findings(cases: &[Case], tree: &Path) -> bool {
    if cases.iter().any(is_of_known_checker) && cases.iter().all(is_checkers_or_passing) {
        return true;
    }
    if cases.is_empty() || !cases.iter().all(Case::fails) {
        return false;
    }

    // A type checker puts all its errors in one case, which has the time of the whole run.
    if let [case] = cases
        && lists_locations(case)
    {
        return true;
    }

    // A test takes time. A finding takes none, and is about a file.
    cases
        .iter()
        .all(|case| case.seconds == 0.0 && (names_a_file(case, tree) || lists_locations(case)))
}

/// These write a passing case when they find nothing.
fn is_of_known_checker(case: &Case) -> bool {
    matches!(&*case.class, "mypy" | "ruff")
        || case.name.starts_with("org.ruff")
        || case.name.starts_with("org.eslint")
}

fn is_checkers_or_passing(case: &Case) -> bool {
    is_of_known_checker(case) || (!case.fails() && case.seconds == 0.0)
}

fn lists_locations(case: &Case) -> bool {
    case.failures.iter().all(|failure| {
        STARTS_WITH_LOCATION.is_match(&failure.text)
            || STARTS_WITH_LOCATION.is_match(&failure.message)
    })
}

fn names_a_file(case: &Case, tree: &Path) -> bool {
    let mut names = case.file.iter().chain(&case.suites).chain([&case.class]);
    names.any(|name| tree.join(name).is_file())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runner::discipline::junit;

    #[test]
    fn a_checkers_report_is_told_from_a_suite_that_fails_throughout() {
        let tree = tempfile::tempdir().unwrap();
        std::fs::write(tree.path().join("a.js"), "").unwrap();

        for (attributes, inside, expected) in [
            ("classname='mypy' time='2'", "", true),
            ("classname='a.js'", "<failure/>", true),
            ("time='2'", "<failure>a.ts(3,1): error TS1</failure>", true),
            ("classname='a.js'", "", false),
            ("classname='a.js' time='0.01'", "<failure/>", false),
            ("classname='db'", "<failure>a.Error: down</failure>", false),
        ] {
            let case = format!("<testcase name='x' {attributes}>{inside}</testcase>");
            let report = junit::parse(&format!("<testsuite>{case}</testsuite>")).unwrap();

            assert_eq!(are_findings(&report.cases, tree.path()), expected, "{case}");
        }
    }
}
