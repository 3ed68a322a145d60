//! Turns the cases of a report into results, each with an id of its own.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::junit::{Case, Failure};
use super::listing;
use super::tree_path::TreePath;
use crate::blame::fault::{Fault, FaultKind};
use crate::blame::mask::mask;
use crate::blame::place::Place;
use crate::blame::run::{Outcome, ProcessId, TestResult};
use crate::blame::signature::{Cause, Phase};
use crate::blame::{RunnerId, TestId};
use crate::text;

/// The limit is for what people are shown. Failures are compared by their whole text.
const MESSAGE_LIMIT: usize = 20_000;
/// What some runners write as the `message` of every failure.
const STOCK_MESSAGES: [&str; 5] = [
    "failed",
    "failure",
    "error",
    "test failed",
    "mypy produced messages",
];

/// What it means when a report has several cases of one file, suite, class and name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Repeats {
    /// The runner tried one test again, and the last attempt decides.
    Attempts,
    /// They are different tests, known by their position.
    Namesakes,
    /// One rule of a linter is broken in several places. They make one result that lists them all,
    /// because their positions shift whenever one of them is mended.
    Findings,
}

pub struct Reading<'a> {
    pub runner: RunnerId,
    pub discipline: &'a str,
    pub tree: &'a TreePath,
    pub repeats: Repeats,
}

#[derive(PartialEq, Eq, Hash)]
struct Identity {
    class: String,
    name: String,
    enclosures: Vec<String>,
    position: usize,
}

impl Reading<'_> {
    /// In the order of the report.
    pub fn results(&self, cases: Vec<Case>) -> Vec<(TestId, TestResult)> {
        let cases = self.identify(cases);

        let mut bearers: HashMap<(&str, &str), usize> = HashMap::new();
        for Identity { class, name, .. } in cases.keys() {
            *bearers.entry((class, name)).or_default() += 1;
        }

        let mut results = Vec::new();
        for (identity, case) in &cases {
            let Identity { class, name, .. } = identity;
            let place = Place {
                enclosures: identity.enclosures.clone(),
                position: identity.position,
                is_spelled: bearers[&(class.as_str(), name.as_str())] > 1,
            };

            let id = TestId::case(self.runner, self.discipline, class, name, place);
            results.push((id, self.result(case)));
        }

        results
    }

    fn identify(&self, cases: Vec<Case>) -> IndexMap<Identity, Case> {
        let mut identified: IndexMap<Identity, Case> = IndexMap::new();
        let mut last_positions: HashMap<usize, usize> = HashMap::new();

        for case in cases {
            let mut identity = Identity {
                class: self.tree.hide(&case.class),
                name: self.tree.hide(&case.name),
                enclosures: self.enclosures(&case),
                position: 0,
            };
            let Some((index, _, first)) = identified.get_full_mut(&identity) else {
                identified.insert(identity, case);
                continue;
            };

            match self.repeats {
                Repeats::Attempts => *first = case,
                Repeats::Findings if !first.fails() => *first = case,
                Repeats::Findings if case.fails() => first.failures.extend(case.failures),
                Repeats::Findings => {}
                Repeats::Namesakes => {
                    let position = last_positions.entry(index).or_default();
                    *position += 1;
                    identity.position = *position;
                    identified.insert(identity, case);
                }
            }
        }

        identified
    }

    fn enclosures(&self, case: &Case) -> Vec<String> {
        let names = case.file.iter().chain(&case.suites);
        let telling = names.filter(|name| !name.is_empty() && **name != case.class);

        // Some runners name a suite after the time at which it ran.
        let mut enclosures: Vec<String> = telling
            .map(|name| mask(&self.tree.relative(name)))
            .collect();
        enclosures.dedup();
        enclosures
    }

    fn result(&self, case: &Case) -> TestResult {
        let outcome = if case.fails() {
            Outcome::failed(self.fault(case))
        } else if case.is_skipped {
            Outcome::Skipped
        } else {
            Outcome::Passed
        };

        TestResult {
            outcome,
            millis: (case.seconds * 1000.0) as u32,
            process: ProcessId::default(),
        }
    }

    fn fault(&self, case: &Case) -> Fault {
        let mut descriptions = Vec::new();
        let mut listings = Vec::new();
        for failure in &case.failures {
            let description = self.tree.relative(&describe(failure));
            let listing = listing::of_failure(&description);

            // A further failure has to add a line, even if it has nothing to say.
            if listing.is_empty() && !listings.is_empty() {
                listings.push("another failure".to_owned());
            } else {
                listings.push(listing);
            }
            descriptions.push(description);
        }

        let first_failure = case.failures.first();
        let cause = Cause {
            exception: first_failure.map_or_else(String::new, |first| first.exception.clone()),
            ..Cause::in_phase(Phase::Call)
        };
        let message = text::shorten(descriptions.join("\n").trim(), MESSAGE_LIMIT);
        let file = case.file.as_ref().map(|file| self.tree.relative(file));

        Fault::new(FaultKind::Test, message)
            .caused_by(cause)
            .listing(&listings.join("\n"))
            .at(file, case.line)
    }
}

/// The failure's text, below its `message` if that adds anything.
fn describe(failure: &Failure) -> String {
    let text = failure.text.replace("\r\n", "\n");
    let text = text.trim();
    if text.is_empty() {
        return failure.message.clone();
    }

    // Some runners take the line breaks out of the message.
    let squeeze = |words: &str| words.replace(char::is_whitespace, "");
    let is_repeated = squeeze(text).contains(&squeeze(&failure.message));
    let is_stock = STOCK_MESSAGES.contains(&failure.message.to_lowercase().as_str());

    if is_repeated || is_stock {
        text.to_owned()
    } else {
        format!("{}\n{text}", failure.message)
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::runner::discipline::junit;

    const PASSES: &str = "<testcase classname='c' name='a'/>";
    const FAILS: &str = "<testcase classname='c' name='a'><failure/></testcase>";

    fn read(repeats: Repeats, xml: &str) -> Vec<(TestId, TestResult)> {
        let reading = Reading {
            runner: RunnerId::Discipline(0),
            discipline: "web",
            tree: &TreePath::new(Path::new("/scratch")),
            repeats,
        };
        let report = junit::parse(&format!("<testsuites>{xml}</testsuites>")).unwrap();
        reading.results(report.cases)
    }

    fn rows(repeats: Repeats, xml: &str) -> Vec<String> {
        let row = |(id, result): (TestId, TestResult)| match result.fault() {
            Some(_) => format!("{id} fails"),
            None => id.to_string(),
        };
        read(repeats, xml).into_iter().map(row).collect()
    }

    fn suite(name: &str, cases: &str) -> String {
        format!("<testsuite name='{name}'>{cases}</testsuite>")
    }

    fn fault(failure: &str) -> Fault {
        let xml = format!("<testcase name='a'>{failure}</testcase>");
        read(Repeats::Namesakes, &xml)[0].1.fault().unwrap().clone()
    }

    #[test]
    fn namesakes_are_told_apart_by_suite_position_and_file() {
        let xml = [
            &suite("box", &[FAILS, PASSES].concat()),
            &suite("box", &suite("lid", PASSES)),
            "<testcase classname='c' name='a' file='/scratch/bag.js'/>",
            PASSES,
            &suite("box", "<testcase classname='c' name='b'/>"),
        ];

        assert_eq!(
            rows(Repeats::Namesakes, &xml.concat()),
            [
                "web::c::a (box) fails",
                "web::c::a (box, #2)",
                "web::c::a (box > lid)",
                "web::c::a (bag.js)",
                "web::c::a (#1)",
                "web::c::b",
            ]
        );
    }

    #[test]
    fn a_case_keeps_its_identity_when_it_gets_a_namesake() {
        let lone = read(Repeats::Namesakes, &suite("box", FAILS));
        let both = suite("bag", PASSES) + &suite("box", FAILS);
        let both = read(Repeats::Namesakes, &both);

        assert_eq!(lone[0].0.to_string(), "web::c::a");
        assert_ne!(lone[0].0, both[0].0);
        assert_eq!(lone[0].0, both[1].0);
    }

    #[test]
    fn the_last_attempt_decides_within_one_suite() {
        let attempts = |xml: &str| rows(Repeats::Attempts, xml);

        assert_eq!(attempts(&[FAILS, PASSES].concat()), ["web::c::a"]);
        assert_eq!(attempts(&[PASSES, FAILS].concat()), ["web::c::a fails"]);
        assert_eq!(
            attempts(&(suite("box", FAILS) + &suite("bag", PASSES))),
            ["web::c::a (box) fails", "web::c::a (bag)"]
        );
    }

    #[test]
    fn each_finding_of_one_rule_adds_a_line() {
        let lines = |count: usize| {
            let results = read(Repeats::Findings, &FAILS.repeat(count));
            assert_eq!(results.len(), 1);
            let listing = &results[0].1.fault().unwrap().signature.text;
            listing.lines().filter(|line| !line.is_empty()).count()
        };

        assert!(lines(1) < lines(2) && lines(2) < lines(3));
    }

    #[test]
    fn a_message_is_shown_only_if_it_adds_to_the_text() {
        for (message, text, expected) in [
            ("Failed", "no lid", "no lid"),
            ("Failed", "", "Failed"),
            ("nolid", "Error: no\nlid", "Error: no\nlid"),
            ("no lid", "in /scratch/box.js", "no lid\nin box.js"),
        ] {
            let failure = format!("<failure message='{message}'>{text}</failure>");
            assert_eq!(fault(&failure).message, expected);
        }
    }

    #[test]
    fn a_signature_has_the_type_and_the_end_of_a_long_text() {
        let text = "an old problem\n".repeat(MESSAGE_LIMIT) + "the last";
        let signature = fault(&format!("<error type='LidError'>{text}</error>")).signature;

        assert_eq!(signature.cause.exception, "LidError");
        assert!(signature.text.ends_with("the last"));
    }
}
