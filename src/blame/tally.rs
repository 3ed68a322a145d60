//! How many tests of a run passed, and how many were skipped. A test that is skipped cannot show a
//! break, so a pass is only worth as much as these numbers say.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::text;

const REASONS_KEPT: usize = 3;
const LONGEST_REASON: usize = 100;

/// Reports hold this as it is, so fields are only ever added.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Tally {
    pub passed: usize,
    /// Old and flaky failures count too.
    #[serde(default)]
    pub failed: usize,
    /// A file that is skipped as a whole counts once, as it does for pytest.
    pub skipped: usize,
    /// The commonest first.
    pub skip_reasons: Vec<SkipReason>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct SkipReason {
    pub reason: String,
    pub count: usize,
}

/// What the runners of one run said about the tests that they skipped.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Skips {
    /// How many tests each reason was given for.
    tests: BTreeMap<String, usize>,
    /// The reason for each file that was skipped before its tests were known.
    files: BTreeMap<String, String>,
}

impl Skips {
    pub fn add_test(&mut self, reason: &str) {
        *self.tests.entry(shortened(reason)).or_default() += 1;
    }

    /// A file counts once, however many processes come across it.
    pub fn add_file(&mut self, file: String, reason: &str) {
        self.files.insert(file, shortened(reason));
    }

    pub fn file_count(&self) -> usize {
        self.files.len()
    }

    pub fn commonest_reasons(&self) -> Vec<SkipReason> {
        let mut counts = self.tests.clone();
        for reason in self.files.values() {
            *counts.entry(reason.clone()).or_default() += 1;
        }
        counts.remove("");

        let mut reasons: Vec<SkipReason> = counts
            .into_iter()
            .map(|(reason, count)| SkipReason { reason, count })
            .collect();
        reasons.sort_by_key(|reason| Reverse(reason.count));
        reasons.truncate(REASONS_KEPT);
        reasons
    }
}

fn shortened(reason: &str) -> String {
    text::shorten(text::first_line(reason.trim()), LONGEST_REASON)
}
