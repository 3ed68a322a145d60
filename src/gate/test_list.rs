//! Every test of the judged trees, as the cases of a JUnit report.

use indexmap::IndexMap;

use super::report::{Failure, ListedTest};
use crate::blame::finding::Class;
use crate::blame::run::Outcome;
use crate::blame::{Attempt, Combination, Lab, RunnerId, TestId};
use crate::error::Result;
use crate::render::{Case, CaseResult, wire_name};

/// The tests that did not fail in the full runs of these combinations.
pub fn read(lab: &mut dyn Lab, combinations: &[Combination]) -> Result<Vec<ListedTest>> {
    let mut tests: IndexMap<TestId, ListedTest> = IndexMap::new();

    for combination in combinations {
        let run = lab.full(combination, Attempt::FIRST)?;
        for (id, result) in run.results() {
            let why_skipped = match result.outcome {
                Outcome::Passed => None,
                Outcome::Skipped => Some("skipped"),
                Outcome::ExpectedFailure => Some("expected to fail"),
                Outcome::NotRun => Some("not run"),
                Outcome::Failed(_) => continue,
            };
            if !tests.contains_key(id) {
                tests.insert(
                    id.clone(),
                    ListedTest {
                        id: id.to_string(),
                        millis: result.millis,
                        why_skipped,
                    },
                );
            }
        }
    }

    Ok(tests.into_values().collect())
}

/// One case for each test. What blocks fails, and what is excused is skipped with the reason.
pub fn junit_cases(tests: &[ListedTest], failures: &[Failure]) -> Vec<Case> {
    let mut cases: IndexMap<&str, Case> = IndexMap::new();

    for test in tests {
        let result = match test.why_skipped {
            Some(why) => CaseResult::Skipped {
                kind: "skipped".to_owned(),
                message: why.to_owned(),
            },
            None => CaseResult::Passed,
        };
        cases.insert(
            &test.id,
            Case {
                millis: test.millis,
                ..case_of(&test.id, result)
            },
        );
    }

    // A test can be listed for several sets of culprits. The gravest comes first, and has to win.
    for failure in failures.iter().rev() {
        let case = case_of(&failure.id, result_of(failure));
        cases.insert(
            &failure.id,
            Case {
                file: failure.file.clone(),
                ..case
            },
        );
    }

    cases.into_values().collect()
}

fn result_of(failure: &Failure) -> CaseResult {
    let kind = wire_name(&failure.class);
    let message = failure.summary();

    if !failure.blocks {
        CaseResult::Skipped { kind, message }
    } else if failure.class == Class::PytestCollectionError {
        CaseResult::Error { kind, message }
    } else {
        CaseResult::Failure { kind, message }
    }
}

/// A saved report holds only the spelling of an id, which is all that a case needs.
fn case_of(spelling: &str, result: CaseResult) -> Case {
    let id = TestId::parse(RunnerId::Suite(0), spelling);
    let (Some(class), name) = id.class_and_name() else {
        return Case::new("preflight", spelling, result);
    };

    let mut case = Case::new(&class, name, result);
    if id.group().ends_with(".py") {
        case.file = Some(id.group().to_owned());
    }
    case
}
