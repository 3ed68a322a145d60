//! What is reported when a change gets no verdict.

use serde::{Deserialize, Serialize};

use super::report::{Failure, Named, Report, SCHEMA_VERSION, Sibling};
use super::sections::{add_blocking_failures, add_excused_failures, add_footer};
use crate::blame::finding::Verdict;
use crate::error::{Error, Result};
use crate::lab::RunCounts;
use crate::render::output::{Outcome, Presentable, failure_document};
use crate::render::{Case, CaseResult, Document};

/// How the check of one candidate ended.
pub enum Checked {
    Judged(Box<Report>),
    /// Tests ran, but their results can neither pass the change nor block it.
    Unjudged(Box<Unjudged>),
}

impl Checked {
    pub fn verdict(&self) -> Option<Verdict> {
        match self {
            Self::Judged(report) => Some(report.verdict),
            Self::Unjudged(_) => None,
        }
    }

    /// For a caller that has no use for the findings of a check without a verdict.
    pub fn into_report(self) -> Result<Report> {
        match self {
            Self::Judged(report) => Ok(*report),
            Self::Unjudged(unjudged) => Err(unjudged.as_error()),
        }
    }
}

/// A change for which there is no verdict. `preflight publish` reads it like any saved report.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Unjudged {
    pub schema_version: u32,
    pub candidate: Named,
    /// Set where all pull requests to this branch were to be judged.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    pub error: String,
    pub next_step: Option<String>,
    /// Missing if the check ended before any test ran.
    #[serde(flatten)]
    pub found: Option<Found>,
}

/// What a check had found when it had to give up. The fields are those of a [`Report`].
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Found {
    pub base: Named,
    pub siblings: Vec<Sibling>,
    pub failures: Vec<Failure>,
    pub notes: Vec<String>,
    pub runs: RunCounts,
}

impl Unjudged {
    pub fn new(candidate: Named, error: &Error) -> Self {
        Self {
            schema_version: SCHEMA_VERSION,
            candidate,
            branch: None,
            error: error.to_string(),
            next_step: error.next_step().map(str::to_owned),
            found: None,
        }
    }

    /// Keeps all of a report but its verdict, which `reason` has put in doubt.
    pub(super) fn with_findings(report: Report, reason: &Error) -> Self {
        let found = Found {
            base: report.base,
            siblings: report.siblings,
            failures: report.failures,
            notes: report.notes,
            runs: report.runs,
        };

        Self {
            found: Some(found),
            ..Self::new(report.candidate, reason)
        }
    }

    pub fn as_error(&self) -> Error {
        let error = Error::new(&self.error);
        match &self.next_step {
            Some(step) => error.hint(step),
            None => error,
        }
    }
}

impl Presentable for Unjudged {
    fn outcome(&self) -> Option<Outcome> {
        Some(Outcome {
            verdict: "no_verdict".to_owned(),
            blocked: true,
        })
    }

    fn document(&self) -> Document {
        let mut document = failure_document(&self.as_error());

        if let Some(found) = &self.found {
            add_blocking_failures(&mut document, &found.failures, &found.base.name, 1);
            add_excused_failures(&mut document, &found.failures);
            document.notes(&found.notes);
            add_footer(&mut document, &found.base, None, found.runs, None);
        }

        document
    }

    fn cases(&self) -> Vec<Case> {
        let result = CaseResult::Error {
            kind: "no_verdict".to_owned(),
            message: self.error.clone(),
        };
        vec![Case::new("preflight", "check", result)]
    }
}
