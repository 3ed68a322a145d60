//! Puts the report of a wave into words.

use super::wave_report::{ChangeStatus, Entry, WaveReport};
use super::{sections, test_list};
use crate::blame::finding::{Class, Verdict};
use crate::render::output::{Outcome, Presentable};
use crate::render::{
    Block, Case, CaseResult, Document, Edge, Line, Tone, capped_list, code, text, toned, wire_name,
};
use crate::text::{count, first_line, shorten};

const PAIRS_LISTED: usize = 30;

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
        if !self.landable.is_empty() {
            let caution =
                "The landable ones are proven as a batch, not one by one: one may rely on another.";
            document.push(Block::Paragraph(text(caution)));
        }

        document.section("Changes", table(&self.changes));
        document.push(Block::Graph(edges(self)));
        sections::add_blocking_failures(&mut document, &self.failures, &self.base.name);

        let pairs = self
            .conflicts
            .iter()
            .map(|pair| Line::default().names(pair));
        document.section("Pairs that do not merge", capped_list(pairs, PAIRS_LISTED));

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

        document
    }

    fn cases(&self) -> Vec<Case> {
        let mut cases: Vec<Case> = self.changes.iter().map(case_of).collect();
        cases.extend(test_list::junit_cases(&self.cases, &self.failures));

        cases
    }
}

fn headline(report: &WaveReport) -> Block {
    let tone = if report.holds_any_back() {
        Tone::Bad
    } else {
        Tone::Good
    };
    let words = match report.changes.len() {
        0 => "There is no open change to ".to_owned(),
        // A refresh may need no batch, or have one that cannot land as it is.
        all if report.is_refresh && report.landable.is_empty() => format!(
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

fn table(entries: &[Entry]) -> Block {
    let has_verdicts = entries.iter().any(|entry| entry.verdict.is_some());

    let mut rows = Vec::new();
    for entry in entries {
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
