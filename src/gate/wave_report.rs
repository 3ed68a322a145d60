//! The report of `preflight wave`, as data and in words.

use serde::{Deserialize, Serialize};

use super::present::{add_blocking_failures, add_excused_failures, add_footer, titled};
use super::report::{Failure, Named, Report, TreeCase, junit_cases};
use super::unjudged::Unjudged;
use crate::blame::finding::{Class, Verdict};
use crate::lab::RunCounts;
use crate::lab::suite::Kept;
use crate::render::output::{Outcome, Presentable};
use crate::render::{
    Block, Case, CaseResult, Document, Edge, Line, Tone, capped_list, code, text, toned, wire_name,
};
use crate::text::{count, first_line, shorten};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct WaveReport {
    pub schema_version: u32,
    pub base: Named,
    pub changes: Vec<Entry>,
    #[serde(default)]
    pub landable: Vec<String>,
    #[serde(default)]
    pub conflicts: Vec<[String; 2]>,
    #[serde(default)]
    pub failures: Vec<Failure>,
    #[serde(default)]
    pub notes: Vec<String>,
    #[serde(default)]
    pub runs: RunCounts,
    #[serde(default, rename = "each")]
    pub is_each: bool,
    /// With `--each`, the report that `check` gives for each change.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<Report>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unjudged: Vec<Unjudged>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kept: Option<Kept>,
    #[serde(skip)]
    pub cases: Vec<TreeCase>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Entry {
    #[serde(flatten)]
    pub change: Named,
    pub status: ChangeStatus,
    pub verdict: Option<Verdict>,
    /// Its code may not be run.
    #[serde(
        default,
        rename = "untrusted",
        skip_serializing_if = "std::ops::Not::not"
    )]
    pub is_untrusted: bool,
    #[serde(default)]
    pub detail: String,
    /// As in the report of a check.
    #[serde(default)]
    pub stamp: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeStatus {
    Landable,
    Broken,
    Interacts,
    ConflictsWithSibling,
    ConflictsWithBase,
    AlreadyMerged,
    Skipped,
}

impl ChangeStatus {
    fn is_held_back(self) -> bool {
        !matches!(self, Self::Landable | Self::AlreadyMerged | Self::Skipped)
    }
}

impl WaveReport {
    pub fn holds_any_back(&self) -> bool {
        self.changes.iter().any(|entry| entry.status.is_held_back())
    }

    /// Under `--strict` a flaky test blocks every change, as it does in `check`.
    pub fn hold_back_for_flaky_tests(&mut self) {
        for failure in self
            .failures
            .iter_mut()
            .filter(|failure| failure.class == Class::Flaky)
        {
            failure.blocks = true;
            self.landable.clear();
            for entry in self
                .changes
                .iter_mut()
                .filter(|entry| entry.status == ChangeStatus::Landable)
            {
                (entry.status, entry.detail) = (
                    ChangeStatus::Broken,
                    format!("{} is flaky, which `strict` blocks on", failure.id),
                );
            }
        }
    }

    /// The gravest verdict of `--each`.
    fn worst_verdict(&self) -> Verdict {
        self.changes
            .iter()
            .filter_map(|entry| entry.verdict)
            .min()
            .unwrap_or(Verdict::Green)
    }

    /// Takes in another shard's verdicts.
    pub fn absorb(&mut self, shard: Self) {
        if shard.base.commit != self.base.commit {
            self.notes.push(
                "The base moved between the shards; the batch is that of the first.".to_owned(),
            );
        }
        for entry in shard.changes {
            match self
                .changes
                .iter_mut()
                .find(|known| known.change.name == entry.change.name)
            {
                Some(known) => known.verdict = known.verdict.or(entry.verdict),
                None => self.changes.push(entry),
            }
        }
        self.checks.extend(shard.checks);
        self.unjudged.extend(shard.unjudged);
        self.runs = RunCounts {
            full: self.runs.full.saturating_add(shard.runs.full),
            targeted: self.runs.targeted.saturating_add(shard.runs.targeted),
            cached: self.runs.cached.saturating_add(shard.runs.cached),
        };
    }

    fn edges(&self) -> Vec<Edge> {
        let failures = self
            .failures
            .iter()
            .chain(self.checks.iter().flat_map(|check| &check.failures));
        let mut edges: Vec<Edge> = Vec::new();
        for pair in failures
            .filter(|failure| failure.class == Class::CrossWaveInteraction)
            .flat_map(|failure| failure.culprits.windows(2))
        {
            if !edges
                .iter()
                .any(|known| pair.contains(&known.from) && pair.contains(&known.to))
            {
                edges.push(Edge {
                    from: pair[0].clone(),
                    to: pair[1].clone(),
                    label: "fail together",
                    is_dotted: false,
                });
            }
        }
        edges.extend(self.conflicts.iter().map(|[from, to]| Edge {
            from: from.clone(),
            to: to.clone(),
            label: "conflict",
            is_dotted: true,
        }));
        edges
    }

    fn table(&self) -> Block {
        let has_verdicts = self.changes.iter().any(|entry| entry.verdict.is_some());
        let row = |entry: &Entry| {
            let tone = match entry.status {
                ChangeStatus::Landable => Tone::Good,
                status if status.is_held_back() => Tone::Bad,
                _ => Tone::Caution,
            };
            let verdict = has_verdicts.then(|| {
                entry
                    .verdict
                    .map_or_else(Line::default, |verdict| code(wire_name(&verdict)))
            });
            [titled(&entry.change), toned(tone, wire_name(&entry.status))]
                .into_iter()
                .chain(verdict)
                .chain([text(shorten(first_line(&entry.detail), 120))])
                .collect()
        };
        let header = ["change", "status"]
            .into_iter()
            .chain(has_verdicts.then_some("verdict"))
            .chain(["detail"])
            .collect();
        Block::Table {
            header,
            rows: self.changes.iter().map(row).collect(),
        }
    }
}

impl Presentable for WaveReport {
    fn outcome(&self) -> Option<Outcome> {
        let verdict = self.worst_verdict();
        self.is_each.then(|| Outcome {
            verdict: wire_name(&verdict),
            blocked: verdict.blocks(),
        })
    }

    fn document(&self) -> Document {
        let tone = if self.holds_any_back() {
            Tone::Bad
        } else {
            Tone::Good
        };
        let tally = format!(
            "{} of {} can land together on ",
            self.landable.len(),
            count(self.changes.len(), "change")
        );
        let headline = text(if self.changes.is_empty() {
            "There is no open change to ".to_owned()
        } else {
            tally
        })
        .code(&self.base.name);
        let mut document = Document {
            blocks: vec![Block::Headline(tone, headline)],
        };
        if !self.landable.is_empty() {
            document.push(Block::Paragraph(text(
                "The landable ones are proven as a batch, not one by one: one may rely on another.",
            )));
        }
        document.section("Changes", self.table());
        document.push(Block::Graph(self.edges()));
        add_blocking_failures(&mut document, &self.failures, &self.base.name);
        document.section(
            "Pairs that do not merge",
            capped_list(
                self.conflicts
                    .iter()
                    .map(|pair| Line::default().names(pair)),
                30,
            ),
        );
        let unjudged = self.unjudged.iter().map(|entry| {
            code(&entry.candidate.name).text(format!(": {}", first_line(&entry.error)))
        });
        document.section("No verdict", Block::List(unjudged.collect()));
        add_excused_failures(&mut document, &self.failures);
        document.notes(&self.notes);
        add_footer(&mut document, &self.base, self.runs, self.kept.as_ref());
        document
    }

    fn cases(&self) -> Vec<Case> {
        let case = |entry: &Entry| {
            let (kind, message) = (wire_name(&entry.status), entry.detail.clone());
            let result = match entry.status {
                ChangeStatus::Landable => CaseResult::Passed,
                status if status.is_held_back() => CaseResult::Failure { kind, message },
                _ => CaseResult::Skipped { kind, message },
            };
            Case::new("changes", &entry.change.name, result)
        };
        self.changes
            .iter()
            .map(case)
            .chain(junit_cases(&self.cases, &self.failures))
            .collect()
    }
}
