//! Puts a run into words: its final report, its diary and journal, and its progress messages.

use std::path::Path;

use serde::Serialize;

use super::decide::rounded;
use super::state::{Iteration, State, Status};
use crate::git;
use crate::modes::research::program::Direction;
use crate::render::output::Presentable;
use crate::render::{Block, Case, CaseResult, Document, Line, Tone, code, text, toned, wire_name};
use crate::text::{count, first_line, shorten, some_of};

const MOST_FILES_NAMED: usize = 10;

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct RunReport {
    run_id: String,
    branch: String,
    goal: String,
    metric_command: String,
    direction: Direction,
    baseline: f64,
    best_metric: f64,
    noise: f64,
    iterations: Vec<Iteration>,
    stopped: Option<String>,
    state_folder: String,
    /// The command that shows what was kept, if anything was.
    #[serde(skip)]
    review_command: Option<String>,
}

impl RunReport {
    pub(super) fn new(state: State, folder: &Path) -> Self {
        let branch = state.branch();
        let review_command = if state.best == state.start {
            None
        } else {
            let start = git::short(&state.start.id);
            Some(format!("git log -p {start}..{branch}"))
        };

        Self {
            run_id: state.run_id,
            branch,
            goal: state.program.goal,
            metric_command: state.settings.commands.metric,
            direction: state.direction,
            baseline: state.baseline,
            best_metric: state.best_metric,
            noise: state.noise,
            iterations: state.iterations,
            stopped: state.ended,
            state_folder: folder.display().to_string(),
            review_command,
        }
    }

    fn headline(&self) -> Block {
        let baseline = self.baseline;
        let best = self.best_metric;
        let kept = self
            .iterations
            .iter()
            .filter(|iteration| iteration.status == Status::Kept)
            .count();

        if kept == 0 {
            let words = format!("No change was kept; the metric stays at {baseline}");
            return Block::Headline(Tone::Caution, text(words));
        }

        let mut words = format!("From {baseline} to {best}");
        if baseline != 0.0 {
            let percent = (best - baseline) / baseline.abs() * 100.0;
            words.push_str(&format!(" ({percent:+.1}%)"));
        }
        words.push_str(&format!(" in {}, on ", count(kept, "commit")));
        Block::Headline(Tone::Good, text(words).code(&self.branch))
    }

    fn ending(&self) -> Block {
        let reason = self.stopped.as_deref().unwrap_or("it was interrupted");
        let noise = rounded(self.noise);
        let words = format!("Stopped because {reason}. The noise is {noise}.");
        Block::Paragraph(text(words))
    }

    fn purpose(&self) -> Block {
        let direction = format!(" ({} is better)", self.direction.name());
        let metric = code(shorten(&self.metric_command, 200)).text(direction);

        Block::Fields(vec![("goal", text(&self.goal)), ("metric", metric)])
    }

    fn kept_changes(&self) -> Block {
        let mut lines = Vec::new();
        for iteration in &self.iterations {
            if iteration.status == Status::Kept && !iteration.files.is_empty() {
                let files = some_of(&iteration.files, MOST_FILES_NAMED);
                lines.push(text(format!("iteration {}: {files}", iteration.number)));
            }
        }
        Block::List(lines)
    }

    fn chart(&self) -> Block {
        let mut values = Vec::new();
        let mut best = self.baseline;
        for iteration in &self.iterations {
            if let Some(metric) = iteration.kept_metric() {
                best = metric;
            }
            values.push(best);
        }

        Block::Chart {
            title: "Best metric by iteration",
            values,
        }
    }

    fn table(&self) -> Block {
        Block::Table {
            header: vec!["n", "status", "metric", "change", "why not"],
            rows: self.iterations.iter().map(table_row).collect(),
        }
    }

    fn next_steps(&self) -> Block {
        let mut fields = Vec::new();
        if let Some(command) = &self.review_command {
            fields.push(("review", code(command)));
        }
        fields.push(("diary", code(format!("{}/diary.md", self.state_folder))));
        Block::Fields(fields)
    }
}

impl Presentable for RunReport {
    fn document(&self) -> Document {
        let mut document = Document {
            blocks: vec![self.headline(), self.purpose(), self.ending(), self.chart()],
        };
        document.section("Iterations", self.table());
        document.section("Files of the kept changes", self.kept_changes());
        document.section("Next", self.next_steps());
        document
    }

    fn cases(&self) -> Vec<Case> {
        self.iterations.iter().map(junit_case).collect()
    }
}

fn table_row(iteration: &Iteration) -> Vec<Line> {
    let status = match iteration.status {
        Status::Kept => toned(Tone::Good, "kept"),
        other => text(wire_name(&other)),
    };
    let metric = match iteration.metric {
        Some(metric) => metric.to_string(),
        None => String::new(),
    };

    vec![
        text(iteration.number.to_string()),
        status,
        text(metric),
        text(shorten(&iteration.description, 60)),
        text(shorten(first_line(&iteration.reason), 80)),
    ]
}

fn junit_case(iteration: &Iteration) -> Case {
    let kind = wire_name(&iteration.status);
    let message = iteration.reason.clone();
    let result = match iteration.status {
        Status::Baseline | Status::Kept => CaseResult::Passed,
        Status::Timeout | Status::Failed => CaseResult::Error { kind, message },
        Status::Reverted | Status::OutOfScope | Status::NoOp => {
            CaseResult::Skipped { kind, message }
        }
    };

    let name = format!("{}: {}", iteration.number, iteration.description);
    Case::new("research", name, result)
}

/// The full record of the run, for a person to read.
pub fn diary(state: &State) -> Document {
    let mut document = Document::default();
    document.push(Block::Title(format!("Research diary — {}", state.run_id)));
    document.push(Block::Paragraph(text(&state.program.goal)));

    for iteration in &state.iterations {
        let mut fields = vec![
            ("change", text(&iteration.description)),
            ("metric", text(iteration.metric_in_words())),
        ];
        if let Some(commit) = &iteration.commit {
            fields.push(("commit", code(commit.as_str())));
        }

        if !iteration.files.is_empty() {
            fields.push(("files", text(iteration.files.join(", "))));
        }

        let status = wire_name(&iteration.status);
        let title = format!("Iteration {}: {status}", iteration.number);
        document.section(&title, Block::Fields(fields));

        if !iteration.reason.is_empty() {
            document.push(Block::Quote(iteration.reason.clone()));
        }
    }
    document
}

/// What each iteration taught, for a proposer to read.
pub fn journal(state: &State) -> String {
    let mut journal = String::new();
    for iteration in state.tries() {
        let lesson = match iteration.kept_metric() {
            Some(metric) => format!("it gave {metric}"),
            None => iteration.reason.replace('\n', "\n  "),
        };
        journal.push_str(&format!(
            "- Iteration {}, {}: {}\n  {lesson}\n",
            iteration.number,
            wire_name(&iteration.status),
            iteration.description
        ));
    }
    journal
}

/// The message that is shown as soon as an iteration has ended.
pub fn progress_line(iteration: &Iteration) -> String {
    let status = wire_name(&iteration.status);
    let mut line = format!("research: {} {status}", iteration.number);
    if let Some(metric) = iteration.metric {
        line.push_str(&format!(" at {metric}"));
    }

    line.push_str(&format!(": {}", iteration.description));
    if !iteration.reason.is_empty() {
        line.push_str(&format!(" ({})", first_line(&iteration.reason)));
    }
    line
}
