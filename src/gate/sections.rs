//! The parts that the reports of `check` and `wave` have in common: failures, and the footer.

use indexmap::IndexMap;

use super::present_hunks;
use super::report::{Explanation, Failure, Named, Observation};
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
/// A terminal only counts the excused failures of a class if there are more than these.
const EXCUSED_SHOWN: usize = 3;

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

/// Plain words, and then the name that the JSON has for them.
pub fn with_wire_name(words: Line, value: &impl serde::Serialize) -> Line {
    words.text(" (").code(wire_name(value)).text(")")
}

/// What a terminal shows in place of the things that it only counts.
pub fn counted(words: Line) -> Block {
    Block::Paragraph(words.text("; ").code("-v").text(" shows them."))
}

/// Failures with the same culprits and the same evidence are shown as one group. A terminal shows
/// the first `most_unfolded` groups, and counts the rest.
pub fn add_blocking_failures<'f>(
    document: &mut Document,
    failures: impl IntoIterator<Item = &'f Failure>,
    base: &str,
    most_unfolded: usize,
) {
    let mut groups: IndexMap<_, Vec<&Failure>> = IndexMap::new();
    for failure in failures.into_iter().filter(|failure| failure.blocks) {
        let evidence = evidence_line(&failure.evidence, base).plain();
        groups
            .entry((failure.class, &failure.culprits, evidence))
            .or_default()
            .push(failure);
    }
    let failures_after = |shown| groups.values().skip(shown).map(Vec::len).sum::<usize>();

    let mut folded = Document::default();
    for (position, group) in groups.values().take(GROUPS_SHOWN).enumerate() {
        if position < most_unfolded {
            add_group(document, group, base);
        } else {
            add_group(&mut folded, group, base);
        }
    }

    if !folded.blocks.is_empty() {
        let more = count(failures_after(most_unfolded), "more blocking failure");
        document.push(Block::Abridged {
            short: vec![counted(text(more))],
            full: folded.blocks,
        });
    }
    if groups.len() > GROUPS_SHOWN {
        let more = count(failures_after(GROUPS_SHOWN), "more failure");
        let words = format!("{more} left out; the JSON report has them all.");
        document.push(Block::Paragraph(text(words)));
    }
}

/// `first` is the first of the failures that it explains.
pub fn add_explanation(
    document: &mut Document,
    explanation: &Explanation,
    first: &Failure,
    base: &str,
) {
    document.push(heading(first, explanation.ids.len()));
    document.blocks.extend(present_hunks::blocks(explanation));
    document.push(Block::Fields(evidence_fields(first, base)));
}

fn heading(first: &Failure, failures: usize) -> Block {
    let failures = text(count(failures, "failure"));
    let from_culprits = failures.clone().text(" from ").names(&first.culprits);

    let words = match first.class {
        _ if first.culprits.is_empty() => failures.text(": ").text(class_words(first.class)),
        Class::PytestCollectionError => from_culprits.text(" in loading the tests"),
        Class::CrossWaveInteraction => from_culprits.text(" together"),
        Class::SiblingBug => from_culprits.text(" without this change"),
        Class::PureWarriorBug | Class::Flaky | Class::PreExistingDebt => from_culprits,
    };
    Block::Heading(with_wire_name(words, &first.class))
}

fn add_group(document: &mut Document, group: &[&Failure], base: &str) {
    let first = group[0];
    document.push(heading(first, group.len()));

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

    document.push(Block::Fields(evidence_fields(first, base)));
}

fn evidence_fields(first: &Failure, base: &str) -> Vec<(&'static str, Line)> {
    let mut fields = vec![("evidence", evidence_line(&first.evidence, base))];
    let mut other_failures = first
        .evidence
        .iter()
        .filter_map(|seen| seen.message.as_ref());
    if let Some(message) = other_failures.next() {
        fields.push(("before", text(shorten(first_line(message), 300))));
    }
    if let Some(log) = &first.log {
        fields.push(("log", code(log)));
    }
    if let Some(command) = &first.reproduce {
        fields.push(("reproduce", code(command)));
    }
    fields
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

        let words = text(format!("Not blocking: {}", class_words(class)));
        let title = with_wire_name(words, &class);
        let failures = count(excused.len(), "failure");
        let is_worth_listing = class != Class::SiblingBug && excused.len() <= EXCUSED_SHOWN;

        let lines = excused.into_iter().map(one_line_with_culprits);
        let listed = Block::Folded(
            title.clone().text(format!(", {failures}")),
            vec![capped_list(lines, TESTS_LISTED)],
        );
        if is_worth_listing {
            document.push(listed);
        } else {
            document.push(Block::Abridged {
                short: vec![Block::Heading(title), counted(text(failures))],
                full: vec![listed],
            });
        }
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

/// For example "1 failed, 120 passed, 7 skipped: `no database` (5), `needs Windows` (2)".
fn tally_line(tally: &Tally) -> Line {
    let mut line = Line::default();
    if tally.failed > 0 {
        line = line.text(format!("{} failed, ", tally.failed));
    }
    line = line.text(format!(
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

pub fn one_line(failure: &Failure) -> Line {
    let message = shorten(first_line(&failure.message), 100);
    code(shorten(&failure.id, 200)).text(format!(": {message}"))
}

pub fn one_line_with_culprits(failure: &Failure) -> Line {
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
