//! Turns the plugin's description of a failure into a [`Fault`].

use serde::Deserialize;

use crate::blame::fault::{Fault, FaultKind};
use crate::blame::mask::mask;
use crate::blame::signature::Cause;
use crate::text;

/// How many characters of a signature's text are kept as they are.
const READABLE_TEXT: usize = 4000;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Failure {
    /// Shortened, for people.
    message: String,
    pub file: Option<String>,
    line: Option<u32>,
    cause: Option<Cause>,
    /// All that the exception says, without the paths of the scratch tree.
    text: String,
    is_counterexample: bool,
    traceback: Option<String>,
    files: Vec<String>,
}

impl Failure {
    pub fn into_fault(self, kind: FaultKind) -> Fault {
        let mut fault = Fault::new(kind, self.message).at(self.file, self.line);
        if let Some(cause) = self.cause {
            fault = fault.caused_by(cause);
        }

        fault.signature.text = condense(mask(&self.text));
        fault.is_counterexample = self.is_counterexample;
        fault.traceback = self.traceback.as_deref().map(text::without_colour);
        fault.files = self.files;
        fault
    }
}

/// Keeps a long text out of the cache, while a difference at its very end still counts.
fn condense(whole: String) -> String {
    let start = text::shorten(&whole, READABLE_TEXT);
    if start == whole {
        return whole;
    }

    format!("{start}\n(digest of the whole: {})", text::digest(&whole))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text_of(ending: &str) -> String {
        let failure = Failure {
            text: format!("{}{ending}", "a long line\n".repeat(1000)),
            ..Failure::default()
        };
        failure.into_fault(FaultKind::Test).signature.text
    }

    #[test]
    fn the_end_of_a_long_text_counts_once_it_is_masked() {
        assert_ne!(text_of("tea"), text_of("coffee"));
        assert_eq!(text_of("at 0x7f00aa10"), text_of("at 0x7f00bb20"));
        assert!(text_of("tea").len() < READABLE_TEXT + 200);
    }
}
