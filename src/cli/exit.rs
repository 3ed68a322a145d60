//! The one place that maps outcomes to exit codes.

use std::process::ExitCode;

use crate::error::{Error, Result};
use crate::sys::console;

/// How a command that reached a result ended.
#[derive(Debug)]
pub enum Status {
    Passed,
    Blocked,
    /// The reports are written, but part of the answer is unknown.
    Undecided(Error),
}

impl Status {
    pub fn blocked_if(is_blocked: bool) -> Self {
        if is_blocked {
            Self::Blocked
        } else {
            Self::Passed
        }
    }
}

pub fn code_of(error: &Error) -> u8 {
    match error {
        Error::Failed { .. } => 2,
        Error::Interrupted(signal) => u8::try_from(128 + signal).unwrap_or(u8::MAX),
    }
}

pub fn conclude(outcome: Result<Status>) -> ExitCode {
    ExitCode::from(match outcome {
        Ok(Status::Passed) => 0,
        Ok(Status::Blocked) => 1,
        Ok(Status::Undecided(error)) | Err(error) => {
            console::say(format!("preflight: {error}"));
            error
                .next_step()
                .into_iter()
                .for_each(|step| console::say(format!("  next: {step}")));
            code_of(&error)
        }
    })
}
