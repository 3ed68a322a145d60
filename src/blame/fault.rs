//! How a test failed.

use serde::{Deserialize, Serialize};

use super::mask::mask;
use super::signature::{Cause, Phase, Signature, TextForm};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum FaultKind {
    /// The test ran, and failed or crashed.
    Test,
    /// A file of tests did not load.
    Collection,
    Timeout,
    /// A bad exit code that no test explains.
    Unexplained,
    /// The same, from a discipline whose old failures the policy tolerates.
    Tolerated,
    /// The suite started and found no test to run.
    NothingRan,
}

impl FaultKind {
    /// Whether the failure says too little to be called old. If the base times out too, that does
    /// not show that the change has added no fault of its own.
    pub fn is_coarse(self) -> bool {
        matches!(self, Self::Timeout | Self::Unexplained | Self::NothingRan)
    }

    /// Whether a test was running when it happened.
    pub fn is_of_a_test(self) -> bool {
        matches!(self, Self::Test | Self::Timeout)
    }

    /// Whether it kept tests from being found at all.
    pub fn is_of_collection(self) -> bool {
        matches!(self, Self::Collection | Self::NothingRan)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fault {
    pub kind: FaultKind,
    /// What the runner said.
    pub message: String,
    /// Relative to the top of the repository.
    pub file: Option<String>,
    pub line: Option<u32>,
    pub signature: Signature,
    /// A search for inputs found one on which the test fails. That is a bug even if no later search
    /// finds it again.
    pub is_counterexample: bool,
    /// The calls that led to the failure, in a short form for people.
    pub traceback: Option<String>,
    /// The repository's files that the traceback passes through, innermost first.
    pub files: Vec<String>,
}

impl Fault {
    pub fn new(kind: FaultKind, message: impl Into<String>) -> Self {
        let message = message.into();
        let phase = match kind {
            FaultKind::Test => Phase::Call,
            FaultKind::Collection => Phase::Import,
            FaultKind::Timeout => Phase::Timeout,
            FaultKind::Unexplained | FaultKind::Tolerated | FaultKind::NothingRan => Phase::Exit,
        };
        let signature = Signature {
            cause: Cause::in_phase(phase),
            text: mask(&message),
            form: TextForm::Message,
        };

        Self {
            kind,
            message,
            file: None,
            line: None,
            signature,
            is_counterexample: false,
            traceback: None,
            files: Vec::new(),
        }
    }

    pub fn caused_by(mut self, cause: Cause) -> Self {
        self.signature.cause = cause;
        self
    }

    /// For a failure whose every line may be a problem of its own. `text` must not be shortened.
    pub fn listing(mut self, text: &str) -> Self {
        self.signature.text = mask(text);
        self.signature.form = TextForm::Lines;
        self
    }

    pub fn at(self, file: Option<String>, line: Option<u32>) -> Self {
        Self { file, line, ..self }
    }
}
