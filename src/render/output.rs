//! Delivers a result in the formats that the user asked for.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::{Block, Case, CaseResult, Document, Tone, junit, markdown, prose, terminal, text};
use crate::error::{Error, Result};
use crate::render::workflow;
use crate::sys::{self, console, files};
use crate::text::escape;

#[derive(Debug, Clone, Default)]
pub struct Output {
    /// Print one JSON document on stdout, and nothing else
    pub json: bool,
    /// Write a JUnit report
    pub junit: Option<PathBuf>,
    /// Write a markdown summary
    pub summary: Option<PathBuf>,
    /// In a workflow step: where to save the JSON report, whose path becomes an output of the step.
    pub step_report: Option<PathBuf>,
}

/// The result of any mode. It serialises to that mode's JSON.
pub trait Presentable: Serialize {
    fn document(&self) -> Document;
    fn cases(&self) -> Vec<Case>;

    /// For a mode that has more to say than passed or failed.
    fn outcome(&self) -> Option<Outcome> {
        None
    }

    /// For a mode whose terminal output has a fixed form.
    fn terminal(&self) -> String {
        terminal::render(&self.document())
    }
}

pub struct Outcome {
    pub verdict: String,
    pub blocked: bool,
}

pub fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string_pretty(value)
        .map(|json| json + "\n")
        .map_err(|error| Error::new(format!("cannot write JSON: {error}")))
}

impl Output {
    /// Prints first, so that an unwritable file does not cost the user the result.
    pub fn deliver(&self, mode: &str, result: &impl Presentable, failed: bool) -> Result<()> {
        console::print(&if self.json {
            escape::json(&to_json(result)?)
        } else {
            result.terminal()
        })?;
        self.write_files(mode, || result.document(), || result.cases())?;
        let plain = || Outcome {
            verdict: if failed { "failed" } else { "passed" }.to_owned(),
            blocked: failed,
        };
        self.hand_over(result, result.outcome().unwrap_or_else(plain))
    }

    fn hand_over(&self, report: &impl Serialize, outcome: Outcome) -> Result<()> {
        let Some(path) = &self.step_report else {
            return Ok(());
        };
        files::save(path, to_json(report)?)?;
        let junit = self
            .junit
            .as_ref()
            .and_then(|path| std::path::absolute(path).ok())
            .unwrap_or_default();
        workflow::set_outputs(&[
            ("verdict", outcome.verdict),
            ("blocked", outcome.blocked.to_string()),
            ("report", path.display().to_string()),
            ("junit", junit.display().to_string()),
        ])
    }

    /// Leaves reports that say there is no result, so that no reader finds those of an earlier run.
    pub fn record_failure(&self, mode: &str, error: &Error, report: &impl Serialize) {
        let case = Case::new(
            "preflight",
            mode,
            CaseResult::Error {
                kind: "no_verdict".into(),
                message: error.to_string(),
            },
        );
        let _ = self.write_files(mode, || failure_document(error), || vec![case]);
        let _ = self.hand_over(
            report,
            Outcome {
                verdict: "no_verdict".into(),
                blocked: true,
            },
        );
    }

    fn write_files(
        &self,
        mode: &str,
        document: impl FnOnce() -> Document,
        cases: impl FnOnce() -> Vec<Case>,
    ) -> Result<()> {
        let step_summary = sys::variable("GITHUB_STEP_SUMMARY").map(PathBuf::from);
        if self.summary.is_some() || step_summary.is_some() {
            let document = document();
            if let Some(path) = self
                .summary
                .as_ref()
                .filter(|path| Some(*path) != step_summary.as_ref())
            {
                files::save(path, markdown::render(&document, markdown::SUMMARY_LIMIT))?;
            }
            step_summary.map_or(Ok(()), |path| append_step_summary(&path, &document))?;
        }
        self.junit.as_ref().map_or(Ok(()), |path| {
            files::save(path, junit::render(&format!("preflight {mode}"), cases())?)
        })
    }
}

fn append_step_summary(path: &Path, document: &Document) -> Result<()> {
    let used =
        files::stamp(path).map_or(0, |(size, _)| usize::try_from(size).unwrap_or(usize::MAX));
    let gap = if used > 0 { "\n" } else { "" };
    files::append(
        path,
        &format!(
            "{gap}{}",
            markdown::render(document, markdown::SUMMARY_LIMIT.saturating_sub(used))
        ),
    )
}

pub fn failure_document(error: &Error) -> Document {
    let mut blocks = vec![
        Block::Headline(
            Tone::Caution,
            text("No verdict: preflight could not finish"),
        ),
        Block::Quote(error.to_string()),
    ];
    blocks.extend(
        error
            .next_step()
            .map(|step| Block::Paragraph(text("Next: ").then(prose(step)))),
    );
    Document { blocks }
}
