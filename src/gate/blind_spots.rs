//! Tells the reader where a scratch tree may have kept the tests from seeing a break.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::blame::finding::{Class, Finding};
use crate::blame::run::{Origin, Run};
use crate::blame::tally::Tally;
use crate::environment::Preparer;
use crate::sys;
use crate::text;

const EXAMPLES: usize = 3;

/// What a report says about the full run that its verdict rests on.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RunSummary {
    pub tally: Tally,
    /// In seconds since the Unix epoch.
    ended_at: i64,
    /// An earlier invocation made the run.
    pub is_reused: bool,
}

impl RunSummary {
    pub fn of(run: &Run) -> Self {
        Self {
            tally: run.tally(),
            ended_at: run.ended_at,
            is_reused: run.origin == Origin::Cached,
        }
    }

    /// What made tests skip then, such as a database that was down, may be over by now.
    pub fn note(&self) -> Option<String> {
        if !self.is_reused || self.tally.skipped == 0 {
            return None;
        }

        let age = text::time::age(self.ended_at, sys::now());
        let tests = text::count(self.tally.skipped, "test");
        Some(format!(
            "This result is reused from a run {age} ago, which skipped {tests}. If the reason \
             for that is gone, check again with `--no-cache`."
        ))
    }
}

/// The failure of a test that misses an ignored file hides whatever else breaks that test.
pub fn about_debt(findings: &[Finding], preparer: &Preparer<'_>) -> Option<String> {
    let mut missed = BTreeSet::new();
    for finding in findings {
        if finding.class == Class::PreExistingDebt {
            let message = &finding.fault.message;
            let folders = &preparer.projects.folders;
            missed.extend(preparer.carried.left_behind_in(message, folders));
        }
    }
    if missed.is_empty() {
        return None;
    }

    let names: Vec<String> = missed.iter().map(|path| format!("`{path}`")).collect();
    let files = text::some_of(&names, EXAMPLES);
    Some(format!(
        "Failures that the base has too mention {files}, which git ignores and only your checkout \
         has. List what the tests need under `carry`."
    ))
}
