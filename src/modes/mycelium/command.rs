//! One run of `preflight mycelium`: perform the action and print the result.

use std::path::PathBuf;

use super::actions::{Action, Project};
use super::state::STATE_FILE;
use crate::error::{Error, Result};
use crate::render::output::{Output, Presentable};
use crate::sys::{self, console};

pub struct Request {
    /// The folder that holds the state file.
    pub root: PathBuf,
    pub action: Action,
    /// Let [`Action::Init`] replace an existing state without asking.
    pub force: bool,
    pub fail_on_fire: bool,
}

pub enum Outcome {
    Passed,
    Failed,
}

pub fn run(request: &Request, output: &Output) -> Result<Outcome> {
    let project = Project::new(&request.root, sys::now());

    if request.action == Action::Init && !request.force && project.has_state() {
        confirm_replacing_state(&project)?;
    }

    let report = project.perform(&request.action)?;

    // The JSON is the state alone, so the words about the action go to stderr.
    if output.json {
        for message in &report.messages {
            console::say(message);
        }
    }

    let failed = request.fail_on_fire && report.is_fire_due();
    output.deliver("mycelium", &report, failed)?;

    if failed {
        Ok(Outcome::Failed)
    } else {
        Ok(Outcome::Passed)
    }
}

/// Shows the state that would be lost, and fails unless the user agrees.
fn confirm_replacing_state(project: &Project) -> Result<()> {
    let current = project.perform(&Action::ShowStatus)?;
    console::print_aside(&current.terminal());

    if console::confirm(&format!("\nReplace {STATE_FILE} with an empty state?")) {
        return Ok(());
    }

    let cause = format!("{STATE_FILE} exists already, and was kept");
    Err(Error::new(cause).hint("pass --force to start again"))
}
