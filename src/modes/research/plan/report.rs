//! Tells the user what was planned.

use std::path::Path;

use serde::Serialize;

use super::draft::Draft;
use crate::modes::research::program::Program;
use crate::render::output::Presentable;
use crate::render::{Block, Case, CaseResult, Document, Tone, text};
use crate::text::{escape, some_of};

const MOST_BENCHMARKS_NAMED: usize = 30;

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct PlanReport {
    path: String,
    /// The flags that would complete the program.
    missing: Vec<&'static str>,
    /// The project's benchmarks, if the goal needs one.
    candidates: Vec<String>,
    /// The program as markdown.
    program: String,
}

impl PlanReport {
    pub fn new(draft: &Draft, path: &Path) -> Self {
        let program = &draft.program;
        Self {
            path: path.display().to_string(),
            missing: program.missing_flags(),
            candidates: draft.candidates.iter().map(ToString::to_string).collect(),
            program: program.render(),
        }
    }

    pub fn is_complete(&self) -> bool {
        self.missing.is_empty()
    }
}

impl Presentable for PlanReport {
    fn document(&self) -> Document {
        let headline = if self.is_complete() {
            Block::Headline(Tone::Good, text("Planned: ").code(&self.path))
        } else {
            Block::Headline(Tone::Caution, text("INCOMPLETE: ").code(&self.path))
        };

        let command = format!("preflight research judge {}", escape::shell(&self.path));
        let next_step = Block::Paragraph(text("Read it, then run ").code(command));

        Document {
            blocks: vec![headline, next_step],
        }
    }

    fn cases(&self) -> Vec<Case> {
        let result = if self.is_complete() {
            CaseResult::Passed
        } else {
            CaseResult::Failure {
                kind: "INCOMPLETE".into(),
                message: format!("needs {}", self.missing.join(" and ")),
            }
        };
        vec![Case::new("research", "plan", result)]
    }
}

/// The progress message that lists what the planner chose.
pub fn describe_choices(draft: &Draft) -> String {
    let program = &draft.program;
    let choices = [
        ("metric", program.metric.text("command")),
        ("direction", program.metric.text("direction")),
        ("target", program.metric.text("target")),
        ("guard", program.guard.text("command")),
        ("scope", program.config.text("scope_files")),
        ("strategy", program.config.text("agent_strategy")),
        ("compute", program.config.text("compute")),
    ];

    let mut message = "sweep: auto-config →".to_owned();
    for (label, value) in choices {
        let value = value.as_deref().unwrap_or("none");
        message.push_str(&format!("\n  {label}: {value}"));
    }

    if let Some(obstacle) = &draft.obstacle {
        message.push_str(&format!("\n  no metric, because {obstacle}"));
    }

    let others = draft.other_candidates();
    if !others.is_empty() {
        let names = some_of(&others, MOST_BENCHMARKS_NAMED);
        message.push_str(&format!("\n  benchmarks not chosen: {names}"));
    }
    message
}

/// The progress message that says where the program went, and what it still needs.
pub fn describe_saved(program: &Program, path: &Path) -> String {
    let path = path.display();
    let missing = program.missing_flags();
    if missing.is_empty() {
        return format!("sweep: plan → {path} ✓");
    }

    format!(
        "sweep: plan → {path} is INCOMPLETE\n  \
         next: fill in its <placeholders> and run `preflight research judge`, \
         or delete it and pass {}",
        missing.join(" and ")
    )
}
