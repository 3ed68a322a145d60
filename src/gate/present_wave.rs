//! Puts the report of a wave into words.

use super::wave_report::{ChangeStatus, Entry, WaveReport};
use super::{sections, test_list};
use crate::blame::finding::{Class, Verdict};
use crate::render::output::{Outcome, Presentable};
use crate::render::{
    Block, Case, CaseResult, Document, Edge, Line, Tone, capped_list, code, text, toned, wire_name,
};
use crate::text::{count, first_line, shorten, some_of};

const PAIRS_LISTED: usize = 30;
const FILES_NAMED: usize = 3;
const CHANGES_NAMED: usize = 6;

/// The statuses in the order in which they are shown, with their meanings.
const GROUPS: [(ChangeStatus, &str); 7] = [
    (ChangeStatus::Landable, "Can land together"),
    (ChangeStatus::Broken, "Must be fixed"),
    (ChangeStatus::Interacts, "Fail with another change"),
    (
        ChangeStatus::ConflictsWithSibling,
        "Conflict with the batch",
    ),
    (ChangeStatus::ConflictsWithBase, "Conflict with the base"),
    (ChangeStatus::AlreadyMerged, "On the base already"),
    (ChangeStatus::Skipped, "Not judged"),
];

impl WaveReport {
    /// All that stands between the headline and the ending, which `land` has of its own.
    pub fn details(&self) -> Vec<Block> {
        let mut document = Document::default();
        if !self.landable.is_empty() {
            let caution = "The batch is proven as a whole: one of its changes may rely on another.";
            document.push(Block::Paragraph(text(caution)));
        }

        let mut whole_table = Document::default();
        whole_table.section("Changes", table(&self.changes));
        document.push(Block::Abridged {
            short: groups(&self.changes),
            full: whole_table.blocks,
        });
        document.push(Block::Graph(edges(self)));
        sections::add_blocking_failures(&mut document, &self.failures, &self.base.name, 1);

        let pairs = capped_list(self.conflict_lines(), PAIRS_LISTED);
        document.section("Pairs that do not merge", pairs);

        let unjudged = self.unjudged.iter().map(|entry| {
            code(&entry.candidate.name).text(format!(": {}", first_line(&entry.error)))
        });
        document.section("No verdict", Block::List(unjudged.collect()));

        sections::add_excused_failures(&mut document, &self.failures);
        document.notes(&self.notes);
        sections::add_footer(
            &mut document,
            &self.base,
            self.tests.as_ref(),
            self.runs,
            self.kept.as_ref(),
        );

        document.blocks
    }

    /// The first failure that holds a change back, in one line.
    pub fn first_failure(&self) -> Option<Line> {
        let first = self.failures.iter().find(|failure| failure.blocks)?;
        Some(sections::one_line_with_culprits(first))
    }

    fn conflict_lines(&self) -> impl Iterator<Item = Line> {
        self.conflicts.iter().enumerate().map(|(position, pair)| {
            let names = Line::default().names(pair);

            // A report that an older release saved has no files.
            match self.conflicting_files.get(position) {
                Some(files) => names.text(format!(", in {}", some_of(files, FILES_NAMED))),
                None => names,
            }
        })
    }

    fn recap(&self) -> Block {
        let entries = self.changes.iter();
        let held_back: Vec<&String> = entries
            .filter(|entry| entry.status.is_held_back())
            .map(|entry| &entry.change.name)
            .collect();

        let mut fields = Vec::new();
        if !held_back.is_empty() {
            fields.push(("held back", text(some_of(&held_back, CHANGES_NAMED))));
        }
        fields.extend(self.first_failure().map(|line| ("first", line)));

        Block::Recap(vec![headline(self), Block::Fields(fields)])
    }

    fn next_step(&self) -> Option<Line> {
        if self.landable.is_empty() {
            let first = self.failures.iter().find(|failure| failure.blocks)?;
            return first.reproduce.as_ref().map(code);
        }

        let way = self.way_to_land.as_ref()?;
        if way.needs_commits {
            return Some(text("commit the work, then run ").code(&way.command));
        }
        Some(code(&way.command))
    }
}

impl Presentable for WaveReport {
    /// With `--each`, that is the gravest verdict of any change.
    fn outcome(&self) -> Option<Outcome> {
        if !self.is_each {
            return None;
        }

        let verdicts = self.changes.iter().filter_map(|entry| entry.verdict);
        let gravest = verdicts.min().unwrap_or(Verdict::Green);
        Some(Outcome {
            verdict: wire_name(&gravest),
            blocked: gravest.blocks(),
        })
    }

    fn document(&self) -> Document {
        let mut document = Document::default();
        document.push(headline(self));
        document.blocks.extend(self.details());

        document.push(self.recap());
        document
            .blocks
            .extend(self.next_step().map(Block::NextStep));
        document
    }

    fn cases(&self) -> Vec<Case> {
        let mut cases: Vec<Case> = self.changes.iter().map(case_of).collect();
        cases.extend(test_list::junit_cases(&self.cases, &self.failures));

        cases
    }
}

fn headline(report: &WaveReport) -> Block {
    let has_batch = !report.landable.is_empty();
    let tone = match (has_batch || report.is_refresh, report.holds_any_back()) {
        (true, false) => Tone::Good,
        (true, true) | (false, false) => Tone::Caution,
        (false, true) => Tone::Bad,
    };
    let words = match report.changes.len() {
        0 => "There is no open change to ".to_owned(),
        // A refresh may need no batch, or have one that cannot land as it is.
        all if report.is_refresh && !has_batch => format!(
            "{} of {} got a new verdict on ",
            report.checks.len(),
            count(all, "change")
        ),
        all => format!(
            "{} of {} can land together on ",
            report.landable.len(),
            count(all, "change")
        ),
    };

    Block::Headline(tone, text(words).code(&report.base.name))
}

fn with_status(entries: &[Entry], status: ChangeStatus) -> impl Iterator<Item = &Entry> {
    entries.iter().filter(move |entry| entry.status == status)
}

/// A heading for each status. Changes about which there is nothing more to say share one line.
fn groups(entries: &[Entry]) -> Vec<Block> {
    let mut blocks = Vec::new();

    for (status, meaning) in GROUPS {
        let (plain, remarkable): (Vec<&Entry>, Vec<&Entry>) = with_status(entries, status)
            .partition(|entry| entry.detail.is_empty() && entry.verdict.is_none());
        if plain.is_empty() && remarkable.is_empty() {
            continue;
        }

        let meaning = toned(tone_of(status), meaning);
        blocks.push(Block::Heading(sections::with_wire_name(meaning, &status)));

        if !plain.is_empty() {
            let names: Vec<&String> = plain.iter().map(|entry| &entry.change.name).collect();
            blocks.push(Block::Paragraph(Line::default().names(&names)));
        }
        blocks.push(Block::List(
            remarkable.into_iter().map(entry_line).collect(),
        ));
    }
    blocks
}

fn entry_line(entry: &Entry) -> Line {
    let mut line = sections::titled(&entry.change);

    if !entry.detail.is_empty() {
        line = line.text(format!(": {}", first_line(&entry.detail)));
    }
    if let Some(verdict) = entry.verdict {
        line = line
            .text(" (its own verdict: ")
            .code(wire_name(&verdict))
            .text(")");
    }
    line
}

fn table(entries: &[Entry]) -> Block {
    let has_verdicts = entries.iter().any(|entry| entry.verdict.is_some());

    let mut rows = Vec::new();
    for entry in GROUPS
        .iter()
        .flat_map(|(status, _)| with_status(entries, *status))
    {
        let mut row = vec![
            sections::titled(&entry.change),
            toned(tone_of(entry.status), wire_name(&entry.status)),
        ];
        if has_verdicts {
            row.push(
                entry
                    .verdict
                    .map(|verdict| code(wire_name(&verdict)))
                    .unwrap_or_default(),
            );
        }
        row.push(text(shorten(first_line(&entry.detail), 120)));
        rows.push(row);
    }

    let header = if has_verdicts {
        vec!["change", "status", "verdict", "detail"]
    } else {
        vec!["change", "status", "detail"]
    };
    Block::Table { header, rows }
}

fn tone_of(status: ChangeStatus) -> Tone {
    if status == ChangeStatus::Landable {
        Tone::Good
    } else if status.is_held_back() {
        Tone::Bad
    } else {
        Tone::Caution
    }
}

/// Links the changes that fail together, and those that conflict.
fn edges(report: &WaveReport) -> Vec<Edge> {
    let of_checks = report.checks.iter().flat_map(|check| &check.failures);
    let interactions = report
        .failures
        .iter()
        .chain(of_checks)
        .filter(|failure| failure.class == Class::CrossWaveInteraction);

    let mut edges: Vec<Edge> = Vec::new();
    for pair in interactions.flat_map(|failure| failure.culprits.windows(2)) {
        let is_drawn = edges
            .iter()
            .any(|edge| pair.contains(&edge.from) && pair.contains(&edge.to));
        if !is_drawn {
            edges.push(Edge {
                from: pair[0].clone(),
                to: pair[1].clone(),
                label: "fail together",
                is_dotted: false,
            });
        }
    }

    for [from, to] in &report.conflicts {
        edges.push(Edge {
            from: from.clone(),
            to: to.clone(),
            label: "conflict",
            is_dotted: true,
        });
    }

    edges
}

fn case_of(entry: &Entry) -> Case {
    let kind = wire_name(&entry.status);
    let message = entry.detail.clone();

    let result = if entry.status == ChangeStatus::Landable {
        CaseResult::Passed
    } else if entry.status.is_held_back() {
        CaseResult::Failure { kind, message }
    } else {
        CaseResult::Skipped { kind, message }
    };
    Case::new("changes", &entry.change.name, result)
}
