//! Delivers a result in the formats that the user asked for.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::{
    Block, Case, CaseResult, Document, Tone, junit, markdown, prose, terminal, text, workflow,
};
use crate::error::{Error, Result};
use crate::sys::{console, env, files};
use crate::text::escape;

/// Where a result goes, and in which formats.
#[derive(Debug, Clone, Default)]
pub struct Output {
    /// Print JSON on stdout in place of the text.
    pub json: bool,
    /// Where to write a JUnit report.
    pub junit: Option<PathBuf>,
    /// Where to write a markdown summary.
    pub summary: Option<PathBuf>,
    /// Set in a workflow step: where to save the JSON report. The step's outputs are then set too.
    pub step_report: Option<PathBuf>,
}

/// The result of any mode. It serialises to that mode's JSON.
pub trait Presentable: Serialize {
    fn document(&self) -> Document;

    /// The entries of the JUnit report.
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

/// The outputs `verdict` and `blocked` of a workflow step.
pub struct Outcome {
    pub verdict: String,
    pub blocked: bool,
}

impl Outcome {
    fn passed_unless(failed: bool) -> Self {
        let verdict = if failed { "failed" } else { "passed" };

        Self {
            verdict: verdict.to_owned(),
            blocked: failed,
        }
    }
}

impl Output {
    /// Prints first, so that an unwritable file does not cost the user the result.
    pub fn deliver(&self, mode: &str, result: &impl Presentable, failed: bool) -> Result<()> {
        if self.json {
            print_json(result)?;
        } else {
            console::print(&result.terminal())?;
        }

        self.write_summaries(result)?;
        self.write_junit(mode, result)?;
        self.set_step_outputs(result, failed)
    }

    /// Leaves reports that say there is no result, so that no reader finds those of an earlier run.
    /// `json` is what a workflow step saves as its report. Nothing is printed.
    pub fn record_failure(&self, mode: &str, error: &Error, json: &impl Serialize) {
        let failure = NoResult { mode, error, json };

        // Each file is tried, and `error` stays the one thing that the user is told.
        let attempts = [
            self.write_summaries(&failure),
            self.write_junit(mode, &failure),
            self.set_step_outputs(&failure, true),
        ];
        for attempt in attempts {
            if let Err(unwritten) = attempt {
                log::debug!("could not record that there is no result: {unwritten}");
            }
        }
    }

    fn write_summaries(&self, result: &impl Presentable) -> Result<()> {
        let step_summary = env::variable(env::GITHUB_STEP_SUMMARY).map(PathBuf::from);
        if self.summary.is_none() && step_summary.is_none() {
            return Ok(());
        }
        let document = result.document();

        // The step summary may hold other text, so it is only appended to, even if a flag names it.
        if let Some(path) = &self.summary
            && self.summary != step_summary
        {
            files::save(path, markdown::render(&document, markdown::SUMMARY_LIMIT))?;
        }
        if let Some(path) = &step_summary {
            append_step_summary(path, &document)?;
        }

        Ok(())
    }

    fn write_junit(&self, mode: &str, result: &impl Presentable) -> Result<()> {
        let Some(path) = &self.junit else {
            return Ok(());
        };

        let xml = junit::render(&format!("preflight {mode}"), result.cases())?;
        files::save(path, xml)
    }

    fn set_step_outputs(&self, result: &impl Presentable, failed: bool) -> Result<()> {
        let Some(report) = &self.step_report else {
            return Ok(());
        };
        files::save(report, to_json(result)?)?;

        let outcome = result
            .outcome()
            .unwrap_or_else(|| Outcome::passed_unless(failed));

        // A later step may run in another folder.
        let junit = match &self.junit {
            Some(path) => std::path::absolute(path).unwrap_or_default(),
            None => PathBuf::new(),
        };

        workflow::set_outputs(&[
            ("verdict", outcome.verdict),
            ("blocked", outcome.blocked.to_string()),
            ("report", report.display().to_string()),
            ("junit", junit.display().to_string()),
        ])
    }
}

/// Stands in for the result of a command that ended with an error.
#[derive(Serialize)]
#[serde(transparent)]
struct NoResult<'a, Json> {
    #[serde(skip)]
    mode: &'a str,
    #[serde(skip)]
    error: &'a Error,
    json: &'a Json,
}

impl<Json: Serialize> Presentable for NoResult<'_, Json> {
    fn document(&self) -> Document {
        failure_document(self.error)
    }

    fn cases(&self) -> Vec<Case> {
        let result = CaseResult::Error {
            kind: "no_verdict".to_owned(),
            message: self.error.to_string(),
        };
        vec![Case::new("preflight", self.mode, result)]
    }

    fn outcome(&self) -> Option<Outcome> {
        Some(Outcome {
            verdict: "no_verdict".to_owned(),
            blocked: true,
        })
    }
}

pub fn to_json(value: &impl Serialize) -> Result<String> {
    match serde_json::to_string_pretty(value) {
        Ok(json) => Ok(json + "\n"),
        Err(error) => Err(Error::new(format!("cannot write JSON: {error}"))),
    }
}

/// Prints a JSON document on stdout, in a form that cannot control a terminal.
pub fn print_json(value: &impl Serialize) -> Result<()> {
    console::print(&escape::json(&to_json(value)?))
}

pub fn failure_document(error: &Error) -> Document {
    let headline = text("No verdict: preflight could not finish");
    let mut blocks = vec![
        Block::Headline(Tone::Caution, headline),
        Block::Quote(error.to_string()),
    ];

    if let Some(step) = error.next_step() {
        blocks.push(Block::Paragraph(text("Next: ").then(prose(step))));
    }

    Document { blocks }
}

/// GitHub's size limit is for the whole file, so what it holds already leaves less room.
fn append_step_summary(path: &Path, document: &Document) -> Result<()> {
    let used = match files::stamp(path) {
        Some((size, _modified)) => usize::try_from(size).unwrap_or(usize::MAX),
        None => 0,
    };
    let room = markdown::SUMMARY_LIMIT.saturating_sub(used);

    let mut addition = markdown::render(document, room);
    if used > 0 {
        addition.insert(0, '\n');
    }

    files::append(path, &addition)
}
