//! Tells the report of a linter or a type checker from that of a test suite.
//!
//! A suite in which every test fails proves nothing, while a linter's report has nothing but
//! failures whenever the project has an old finding. JUnit has no mark for the difference.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::junit::Case;
use crate::text;

/// As in `a.py:3: ...`, `a.ts(3,1): ...` or `a.py: error: ...`. Go's tests start their messages
/// with a location too, but they indent the very first line.
static STARTS_WITH_LOCATION: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r"^(\s*\n\s*)?\S+\.\w+(:\d+|\(\d+|: (error|warning|note)\b)"));

static STACK_FRAME: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"\n\s+(at|❯) "));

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

    cases.iter().all(|case| is_finding(case, tree))
}

/// A test takes time, and its failure has a stack. A finding has neither, and is about a file.
fn is_finding(case: &Case, tree: &Path) -> bool {
    let has_stack = case
        .failures
        .iter()
        .any(|failure| STACK_FRAME.is_match(&failure.text));
    if case.seconds > 0.0 || has_stack {
        return false;
    }

    // A finding is named after its rule. A case that is named after a file stands for a file of
    // tests that did not load.
    let is_rule_in_file = names_a_file(case, tree) && !tree.join(&case.name).is_file();
    is_rule_in_file || lists_locations(case)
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
            ("classname='a.js'", "<failure>no\n  at f</failure>", false),
            ("classname='go'", "<failure>  a.go:3: no</failure>", false),
            ("classname='a.js' time='0.01'", "<failure/>", false),
            ("classname='db'", "<failure>a.Error: down</failure>", false),
        ] {
            let case = format!("<testcase name='x' {attributes}>{inside}</testcase>");
            let report = junit::parse(&format!("<testsuite>{case}</testsuite>")).unwrap();

            assert_eq!(are_findings(&report.cases, tree.path()), expected, "{case}");
        }
    }

    #[test]
    fn files_of_tests_that_do_not_load_are_no_findings() {
        let tree = tempfile::tempdir().unwrap();
        std::fs::write(tree.path().join("a.js"), "").unwrap();

        let case = "<testcase classname='a.js' name='a.js' time='0'><failure/></testcase>";
        let report = junit::parse(&format!("<testsuite>{case}</testsuite>")).unwrap();

        assert!(!are_findings(&report.cases, tree.path()));
    }
}
