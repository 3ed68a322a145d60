//! A run's result, as data and in words.

use std::path::Path;

use serde::Serialize;

use super::decide::rounded;
use super::state::{Iteration, State, Status};
use crate::git;
use crate::render::output::Presentable;
use crate::render::{Block, Case, CaseResult, Document, Tone, code, text, toned, wire_name};
use crate::text::{count, first_line, shorten};

#[derive(Serialize)]
pub struct Report {
    run_id: String,
    branch: String,
    baseline: f64,
    best_metric: f64,
    noise: f64,
    iterations: Vec<Iteration>,
    stopped: Option<String>,
    state_folder: String,
    #[serde(skip)]
    state: State,
}

impl Report {
    pub fn new(state: State, folder: &Path) -> Self {
        Self {
            run_id: state.run_id.clone(),
            branch: state.branch(),
            baseline: state.baseline,
            best_metric: state.best_metric,
            noise: state.noise,
            iterations: state.iterations.clone(),
            stopped: state.ended.clone(),
            state_folder: folder.display().to_string(),
            state,
        }
    }
}

impl State {
    fn headline(&self) -> Block {
        let kept = self
            .iterations
            .iter()
            .filter(|step| step.status == Status::Kept)
            .count();
        if kept == 0 {
            return Block::Headline(
                Tone::Caution,
                text(format!(
                    "No change was kept; the metric stays at {}",
                    self.baseline
                )),
            );
        }
        let share = if self.baseline == 0.0 {
            String::new()
        } else {
            format!(
                " ({:+.1}%)",
                (self.best_metric - self.baseline) / self.baseline.abs() * 100.0
            )
        };
        Block::Headline(
            Tone::Good,
            text(format!(
                "From {} to {}{share} in {}, on ",
                self.baseline,
                self.best_metric,
                count(kept, "commit")
            ))
            .code(self.branch()),
        )
    }

    pub fn diary(&self) -> Document {
        let mut document = Document {
            blocks: vec![
                Block::Title(format!("Research diary — {}", self.run_id)),
                Block::Paragraph(text(&self.program.goal)),
            ],
        };
        for step in &self.iterations {
            let metric = step
                .metric
                .map_or_else(|| "not measured".into(), |metric| metric.to_string());
            let fields = [
                ("change", text(&step.description)),
                ("metric", text(metric)),
            ]
            .into_iter()
            .chain(step.commit.as_ref().map(|id| ("commit", code(id))));
            document.section(
                &format!("Iteration {}: {}", step.iteration, wire_name(&step.status)),
                Block::Fields(fields.collect()),
            );
            document
                .blocks
                .extend((!step.reason.is_empty()).then(|| Block::Quote(step.reason.clone())));
        }
        document
    }
}

impl Presentable for Report {
    fn document(&self) -> Document {
        let state = &self.state;
        let ending = format!(
            "Stopped because {}. The noise is {}.",
            self.stopped.as_deref().unwrap_or("it was interrupted"),
            rounded(self.noise)
        );
        let mut document = Document {
            blocks: vec![state.headline(), Block::Paragraph(text(ending))],
        };
        let best_so_far = |best: &mut f64, step: &Iteration| {
            *best = step
                .metric
                .filter(|_| step.status == Status::Kept)
                .unwrap_or(*best);
            Some(*best)
        };
        document.push(Block::Chart {
            title: "Best metric by iteration",
            values: self
                .iterations
                .iter()
                .scan(self.baseline, best_so_far)
                .collect(),
        });
        let row = |step: &Iteration| {
            let status = if step.status == Status::Kept {
                toned(Tone::Good, "kept")
            } else {
                text(wire_name(&step.status))
            };
            let metric = step
                .metric
                .map(|metric| metric.to_string())
                .unwrap_or_default();
            vec![
                text(step.iteration.to_string()),
                status,
                text(metric),
                text(shorten(&step.description, 60)),
                text(shorten(first_line(&step.reason), 80)),
            ]
        };
        document.section(
            "Iterations",
            Block::Table {
                header: vec!["n", "status", "metric", "change", "why not"],
                rows: self.iterations.iter().map(row).collect(),
            },
        );
        let review = (state.best != state.start).then(|| {
            (
                "review",
                code(format!(
                    "git log -p {}..{}",
                    git::short(&state.start.id),
                    self.branch
                )),
            )
        });
        document.section(
            "Next",
            Block::Fields(
                review
                    .into_iter()
                    .chain([("diary", code(format!("{}/diary.md", self.state_folder)))])
                    .collect(),
            ),
        );
        document
    }

    fn cases(&self) -> Vec<Case> {
        let case = |step: &Iteration| {
            let (kind, message) = (wire_name(&step.status), step.reason.clone());
            let result = match step.status {
                Status::Baseline | Status::Kept => CaseResult::Passed,
                Status::Timeout | Status::Failed => CaseResult::Error { kind, message },
                Status::Reverted | Status::OutOfScope | Status::NoOp => {
                    CaseResult::Skipped { kind, message }
                }
            };
            Case::new(
                "research",
                format!("{}: {}", step.iteration, step.description),
                result,
            )
        };
        self.iterations.iter().map(case).collect()
    }
}
