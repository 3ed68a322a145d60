//! What tells two failures of one test apart.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

/// What the runner was doing when the failure happened.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// Loading a module, whether to collect tests or from inside a test.
    Import,
    Setup,
    Call,
    Teardown,
    /// The process died.
    Crash,
    /// The process ran out of time.
    Timeout,
    /// The process ended with a bad exit code.
    Exit,
}

/// Where a failure comes from. Two failures with different causes are different failures.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Cause {
    pub phase: Phase,
    /// The type of the exception, or empty.
    pub exception: String,
    /// The innermost function of the project that the exception passed through, or empty.
    pub function: String,
}

impl Cause {
    pub fn in_phase(phase: Phase) -> Self {
        Self {
            phase,
            exception: String::new(),
            function: String::new(),
        }
    }
}

/// What a failure's text is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum TextForm {
    /// It describes one problem.
    Message,
    /// Each line may be a problem of its own, as in a type checker's list of errors.
    Lines,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Signature {
    pub cause: Cause,
    /// The message without what varies between like runs. See `mask.rs`.
    pub text: String,
    pub form: TextForm,
}

impl Signature {
    /// Whether both stand for one failure. A message may vary, but a list of problems may not.
    pub fn is_like(&self, other: &Self) -> bool {
        self.cause == other.cause && (self.form == TextForm::Message || self.text == other.text)
    }

    /// What is left of the signature when its test is renamed or moved, which changes the function.
    pub fn without_function(&self) -> (Phase, &str, &str) {
        (self.cause.phase, &self.cause.exception, &self.text)
    }
}

/// How often each line occurs in a text. The same error in two places is two equal lines.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct LineCounts(HashMap<String, usize>);

impl LineCounts {
    pub fn of(text: &str) -> Self {
        let mut counts = HashMap::new();
        for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
            *counts.entry(line.to_owned()).or_default() += 1;
        }

        Self(counts)
    }

    fn count(&self, line: &str) -> usize {
        self.0.get(line).copied().unwrap_or(0)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Keeps each line only as often as the other text has it too.
    pub fn intersect(&mut self, other: &Self) {
        self.0.retain(|line, count| {
            *count = (*count).min(other.count(line));
            *count > 0
        });
    }

    /// Takes each line as often as either text has it.
    pub fn unite(&mut self, other: &Self) {
        for (line, count) in &other.0 {
            let own = self.0.entry(line.clone()).or_default();
            *own = (*own).max(*count);
        }
    }

    /// The lines that occur more often here than in `old`, each with the smallest count that shows that.
    pub fn gained_over(&self, old: &Self) -> Self {
        let gained = self
            .0
            .iter()
            .filter(|(line, count)| **count > old.count(line));
        Self(
            gained
                .map(|(line, _)| (line.clone(), old.count(line) + 1))
                .collect(),
        )
    }

    /// Whether any of the `gained` lines occurs here often enough.
    pub fn has_any(&self, gained: &Self) -> bool {
        gained
            .0
            .iter()
            .any(|(line, needed)| self.count(line) >= *needed)
    }
}
