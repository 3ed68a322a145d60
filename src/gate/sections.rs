//! The parts that the reports of `check` and `wave` have in common: failures, and the footer.

use indexmap::IndexMap;

use super::report::{Failure, Named, Observation};
use crate::blame::finding::Class;
use crate::blame::run::Seen;
use crate::blame::tally::Tally;
use crate::git;
use crate::lab::RunCounts;
use crate::render::{Block, Document, Line, Tone, capped_list, code, text, wire_name};
use crate::runner::suite::Kept;
use crate::text::{count, first_line, shorten};

pub const TESTS_LISTED: usize = 20;
const GROUPS_SHOWN: usize = 20;
const TESTS_SHOWN_IN_FULL: usize = 3;
const MESSAGE_LINES: usize = 8;

pub fn class_words(class: Class) -> &'static str {
    match class {
        Class::PytestCollectionError => "tests cannot be loaded",
        Class::PureWarriorBug => "this change's own bug",
        Class::CrossWaveInteraction => "fails only together with another change",
        Class::SiblingBug => "siblings fail without this change",
        Class::Flaky => "passes when run again",
        Class::PreExistingDebt => "fails on the base too",
    }
}

/// A change's name, and its title if it is a pull request.
pub fn titled(change: &Named) -> Line {
    match &change.title {
        Some(title) => code(&change.name).text(format!(" {}", shorten(title, 50))),
        None => code(&change.name),
    }
}

/// Failures with the same culprits and the same evidence are shown as one group.
pub fn add_blocking_failures(document: &mut Document, failures: &[Failure], base: &str) {
    let mut groups: IndexMap<_, Vec<&Failure>> = IndexMap::new();
    for failure in failures.iter().filter(|failure| failure.blocks) {
        let evidence = evidence_line(&failure.evidence, base).plain();
        groups
            .entry((failure.class, &failure.culprits, evidence))
            .or_default()
            .push(failure);
    }

    for group in groups.values().take(GROUPS_SHOWN) {
        add_group(document, group, base);
    }

    let left_out: usize = groups.values().skip(GROUPS_SHOWN).map(Vec::len).sum();
    if left_out > 0 {
        let words = format!(
            "{} left out; the JSON report has them all.",
            count(left_out, "more failure")
        );
        document.push(Block::Paragraph(text(words)));
    }
}

fn add_group(document: &mut Document, group: &[&Failure], base: &str) {
    let first = group[0];

    let mut heading = code(wire_name(&first.class));
    if !first.culprits.is_empty() {
        heading = heading.text(" of ").names(&first.culprits);
    }
    document.push(Block::Heading(
        heading.text(format!(": {}", count(group.len(), "failure"))),
    ));

    let (shown, listed) = group.split_at(group.len().min(TESTS_SHOWN_IN_FULL));
    for failure in shown {
        document.push(Block::Paragraph(
            code(shorten(&failure.id, 300)).text(location(failure)),
        ));
        document.push(Block::Quote(excerpt(&failure.message)));
    }
    if !listed.is_empty() {
        document.push(capped_list(
            listed.iter().map(|failure| one_line(failure)),
            TESTS_LISTED,
        ));
    }

    let mut fields = vec![("evidence", evidence_line(&first.evidence, base))];
    let mut other_failures = first
        .evidence
        .iter()
        .filter_map(|seen| seen.message.as_ref());
    if let Some(message) = other_failures.next() {
        fields.push((
            "before",
            text(shorten(crate::text::first_line(message), 300)),
        ));
    }
    if let Some(log) = &first.log {
        fields.push(("log", code(log)));
    }
    if let Some(command) = &first.reproduce {
        fields.push(("reproduce", code(command)));
    }
    document.push(Block::Fields(fields));
}

pub fn add_excused_failures(document: &mut Document, failures: &[Failure]) {
    for class in [
        Class::CrossWaveInteraction,
        Class::SiblingBug,
        Class::Flaky,
        Class::PreExistingDebt,
    ] {
        let excused: Vec<&Failure> = failures
            .iter()
            .filter(|failure| !failure.blocks && failure.class == class)
            .collect();
        if excused.is_empty() {
            continue;
        }

        let title = format!(
            "Not blocking: {} ({}), {}",
            wire_name(&class),
            class_words(class),
            count(excused.len(), "failure")
        );
        let lines = excused.into_iter().map(one_line_with_culprits);
        document.push(Block::Folded(
            text(title),
            vec![capped_list(lines, TESTS_LISTED)],
        ));
    }
}

pub fn add_footer(
    document: &mut Document,
    base: &Named,
    tests: Option<&Tally>,
    runs: RunCounts,
    kept: Option<&Kept>,
) {
    let counts = format!(
        "{} full, {} targeted, {} from the cache",
        runs.full, runs.targeted, runs.cached
    );
    let mut fields = vec![(
        "base",
        code(&base.name).text(" at ").code(git::short(&base.commit)),
    )];
    if let Some(tally) = tests {
        fields.push(("tests", tally_line(tally)));
    }
    fields.push(("runs", text(counts)));
    if let Some(kept) = kept {
        fields.push(("kept tree", code(&kept.path)));
        fields.push(("run it", code(&kept.command)));
    }

    document.section("Checked", Block::Fields(fields));
}

/// For example "120 passed, 7 skipped: `no database` (5), `needs Windows` (2)".
fn tally_line(tally: &Tally) -> Line {
    let mut line = text(format!(
        "{} passed, {} skipped",
        tally.passed, tally.skipped
    ));

    for (position, skip) in tally.skip_reasons.iter().enumerate() {
        let separator = if position == 0 { ": " } else { ", " };
        line = line
            .text(separator)
            .code(&skip.reason)
            .text(format!(" ({})", skip.count));
    }
    line
}

/// For example "main: pass · add-role alone: pass · #12 alone: pass · together: fail".
fn evidence_line(observations: &[Observation], base: &str) -> Line {
    let mut line = Line::default();

    for (position, observation) in observations.iter().enumerate() {
        if position > 0 {
            line = line.text(" · ");
        }

        let is_last = position + 1 == observations.len();
        line = match observation.changes.as_slice() {
            [] => line.code(base),
            [only] if observations.len() > 2 => line.code(only).text(" alone"),
            [only] => line.text("with ").code(only),
            _ if is_last => line.text("together"),
            several => line.names(several),
        };

        line = match observation.result {
            Seen::Passed => line.text(": ").toned(Tone::Good, "pass"),
            Seen::Failed if observation.message.is_some() => line.text(": another failure"),
            Seen::Failed => line.text(": ").toned(Tone::Bad, "fail"),
            Seen::Skipped => line.text(": skipped"),
            Seen::Absent => line.text(": no such test"),
            Seen::NotRun => line.text(": never ran"),
        };
    }

    line
}

/// The file is left out if the id already names it.
fn location(failure: &Failure) -> String {
    match (&failure.file, failure.line) {
        (Some(file), Some(line)) if failure.id.starts_with(file) => format!(" (line {line})"),
        (Some(file), Some(line)) => format!(" ({file}:{line})"),
        _ => String::new(),
    }
}

fn one_line(failure: &Failure) -> Line {
    let message = shorten(first_line(&failure.message), 100);
    code(shorten(&failure.id, 200)).text(format!(": {message}"))
}

fn one_line_with_culprits(failure: &Failure) -> Line {
    if failure.culprits.is_empty() {
        return one_line(failure);
    }

    Line::default()
        .names(&failure.culprits)
        .text(": ")
        .then(one_line(failure))
}

fn excerpt(message: &str) -> String {
    let lines: Vec<&str> = message
        .lines()
        .filter(|line| !line.trim().is_empty())
        .collect();

    let mut shown: Vec<String> = lines
        .iter()
        .take(MESSAGE_LINES)
        .map(|line| shorten(line, 200))
        .collect();
    if lines.len() > MESSAGE_LINES {
        shown.push(format!(
            "… {} in the log",
            count(lines.len() - MESSAGE_LINES, "more line")
        ));
    }

    shown.join("\n")
}
