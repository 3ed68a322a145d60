//! Asks a discipline's `rerun` command for some of its cases.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;

use crate::blame::run::{Outcome, ProcessId, TestResult};
use crate::blame::{Selection, TestId};

/// Names the file that lists the cases.
pub const CASES_VARIABLE: &str = "PREFLIGHT_CASES";

/// One line for each class and name, or `None` if only the whole command can answer.
pub fn case_list(selection: &Selection) -> Option<String> {
    // A report does not show in which order or process its cases ran, so the only way to give a
    // case its context again is to run everything.
    let Selection::Alone(ids) = selection else {
        return None;
    };

    let mut lines = IndexSet::new();
    for id in ids.iter() {
        let case = id.as_case()?;
        if case.class.contains(['\t', '\n', '\r']) || case.name.contains(['\t', '\n', '\r']) {
            return None;
        }
        lines.insert(format!("{}\t{}\n", case.class, case.name));
    }

    Some(lines.into_iter().collect())
}

/// Makes the results of a rerun answer for the `wanted` cases. One that is not reported was not run.
pub fn answer(wanted: &[TestId], reported: Vec<(TestId, TestResult)>) -> Vec<(TestId, TestResult)> {
    // A test without namesakes is known by its spelling, even if `rerun` names its suites otherwise.
    let by_spelling: HashMap<String, &TestId> =
        wanted.iter().map(|id| (id.to_string(), id)).collect();
    let mut unanswered: HashSet<&TestId> = wanted.iter().collect();

    let mut results = Vec::new();
    for (id, result) in reported {
        let id = match by_spelling.get(&id.to_string()) {
            Some(wanted) => (*wanted).clone(),
            None => id,
        };

        // Many runners report the cases that they leave out as skipped.
        let is_wanted = unanswered.remove(&id);
        if is_wanted || result.outcome != Outcome::Skipped {
            results.push((id, result));
        }
    }

    for id in wanted.iter().filter(|id| unanswered.contains(id)) {
        let not_run = TestResult::untimed(Outcome::NotRun, ProcessId::default());
        results.push((id.clone(), not_run));
    }

    results
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::blame::RunnerId;
    use crate::blame::place::Place;

    const RUNNER: RunnerId = RunnerId::Discipline(0);

    fn case(suite: &str, name: &str) -> TestId {
        let place = Place {
            enclosures: vec![suite.to_owned()],
            ..Place::default()
        };
        TestId::case(RUNNER, "web", "a::b", name, place)
    }

    #[test]
    fn cases_are_listed_once_and_as_the_runner_named_them() {
        let ids = [case("box", "m::x[1]"), case("bag", "m::x[1]")];

        assert_eq!(
            case_list(&Selection::Alone(ids.into())).unwrap(),
            "a::b\tm::x[1]\n"
        );
    }

    #[test]
    fn what_a_list_cannot_express_needs_the_whole_command() {
        for selection in [
            Selection::Alone([case("box", "two\nlines")].into()),
            Selection::Alone([TestId::discipline(RUNNER, "web")].into()),
            Selection::InContext([case("box", "x")].into()),
        ] {
            assert_eq!(case_list(&selection), None);
        }
    }

    #[test]
    fn a_case_that_is_not_reported_was_not_run() {
        let result = |outcome| TestResult::untimed(outcome, ProcessId::default());
        let reported = vec![
            (case("some", "x"), result(Outcome::Passed)),
            (case("some", "left out"), result(Outcome::Skipped)),
        ];

        assert_eq!(
            answer(&[case("all", "x"), case("all", "y")], reported),
            [
                (case("all", "x"), result(Outcome::Passed)),
                (case("all", "y"), result(Outcome::NotRun)),
            ]
        );
    }
}
