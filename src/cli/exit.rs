//! The one place that maps outcomes to exit codes.

use std::process::ExitCode;

pub use crate::commands::Status;
use crate::error::{Error, Result};
use crate::sys::console;

const PASSED: u8 = 0;
const BLOCKED: u8 = 1;
const NO_VERDICT: u8 = 2;

/// As in a shell, the number of the signal is added to this.
const SIGNALLED: i32 = 128;

pub fn code_of(error: &Error) -> u8 {
    match error {
        Error::Failed { .. } => NO_VERDICT,
        Error::Interrupted(signal) => u8::try_from(SIGNALLED + signal).unwrap_or(u8::MAX),
    }
}

/// Gives the exit code, after printing the cause and the next step if there is no verdict.
pub fn conclude(outcome: Result<Status>) -> ExitCode {
    let code = match outcome {
        Ok(Status::Passed) => PASSED,
        Ok(Status::Blocked) => BLOCKED,
        Ok(Status::Undecided(error)) | Err(error) => {
            explain(&error);
            code_of(&error)
        }
    };

    ExitCode::from(code)
}

fn explain(error: &Error) {
    console::say(format!("preflight: {error}"));

    if let Some(step) = error.next_step() {
        console::say(format!("  next: {step}"));
    }
}
