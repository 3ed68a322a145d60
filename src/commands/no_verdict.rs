//! Reports an error that kept a command from reaching a verdict.

use serde::Serialize;

use super::status::Status;
use crate::error::{Error, Result};
use crate::gate::report::Named;
use crate::gate::unjudged::Unjudged;
use crate::render::output::{Output, print_json};
use crate::sys::{console, interrupt};

/// What a command set out to judge, as far as it got to know. It is saved with the error, so that
/// `preflight publish` can tell GitHub that there is no verdict.
#[derive(Default)]
pub struct Subject {
    pub candidate: Named,
    /// Set where all pull requests to this branch were to be judged.
    pub branch: Option<String>,
}

impl Subject {
    /// For an error that came before any result was printed.
    pub fn report_error(&self, mode: &str, output: &Output, error: Error) -> Result<Status> {
        let json = self.unjudged(&error);
        report(mode, output, error, &json)
    }

    /// For an error that came after a result was printed. Only the report files get to say so.
    pub fn record_error(&self, mode: &str, output: &Output, error: Error) -> Result<Status> {
        interrupt::check()?;

        output.record_failure(mode, &error, &self.unjudged(&error));
        Ok(Status::Undecided(error))
    }

    fn unjudged(&self, error: &Error) -> Unjudged {
        let mut unjudged = Unjudged::new(self.candidate.clone(), error);
        unjudged.branch = self.branch.clone();
        unjudged
    }
}

/// Under `--json`, `json` is printed as the command's one document.
pub fn report(mode: &str, output: &Output, error: Error, json: &impl Serialize) -> Result<Status> {
    // A signal kills the child processes, and their failures are not worth reporting.
    interrupt::check()?;

    if output.json
        && let Err(unprinted) = print_json(json)
    {
        console::warn(unprinted.to_string());
    }

    output.record_failure(mode, &error, json);
    Ok(Status::Undecided(error))
}
