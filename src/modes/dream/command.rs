//! One run of `preflight dream`: examine the workspace, save the result and print it.

use std::path::{Path, PathBuf};

use super::issue::Severity;
use super::present::NotDue;
use super::store;
use super::workspace::Workspace;
use crate::error::{Error, Result};
use crate::render::output::Output;
use crate::sys::process::{Process, find_program};
use crate::sys::{console, env, unix};

pub struct Request {
    pub workspace: PathBuf,
    /// Write nothing in the workspace. This overrides `repair` and `open_chronicle`.
    pub dry_run: bool,
    pub repair: bool,
    pub only_if_due: bool,
    pub open_chronicle: bool,
    /// The run fails on an issue of this severity or worse.
    pub fail_on: Option<Severity>,
}

pub enum Outcome {
    Passed,
    Failed,
    /// The result was printed, but the snapshot or the chronicle could not be written.
    NotSaved(Error),
}

pub fn run(request: &Request, output: &Output) -> Result<Outcome> {
    let workspace = Workspace::open(&request.workspace)?;
    let local_time = jiff::Zoned::now();
    let now = local_time.timestamp().as_second();

    if request.only_if_due {
        let Some(reason) = workspace.why_due(now) else {
            output.deliver("dream", &NotDue { due: false }, false)?;
            return Ok(Outcome::Passed);
        };
        console::say(format!("dream: due, since {reason}"));
    }

    let snapshot = if request.repair && !request.dry_run {
        workspace.examine_and_repair(now)?
    } else {
        workspace.examine(now)?
    };
    workspace.record_dream(now);

    // A failure to save is held back until the result has been printed.
    let saved = if request.dry_run {
        None
    } else {
        Some(store::save(&workspace.root, &snapshot, &local_time))
    };

    let failed = request
        .fail_on
        .is_some_and(|severity| snapshot.has_issue_as_bad_as(severity));
    output.deliver("dream", &snapshot, failed)?;

    match saved {
        Some(Ok(chronicle)) => {
            console::say(format!("dream: chronicle → {}", chronicle.display()));
            if request.open_chronicle {
                open_in_editor(&chronicle)?;
            }
        }
        Some(Err(error)) => return Ok(Outcome::NotSaved(error)),
        None => {
            if request.repair || request.open_chronicle {
                console::warn("--dry-run writes nothing, so there is nothing to repair or open");
            }
        }
    }

    if failed {
        Ok(Outcome::Failed)
    } else {
        Ok(Outcome::Passed)
    }
}

fn open_in_editor(file: &Path) -> Result<()> {
    if let Some(vs_code) = find_program("code") {
        return Process::new(vs_code).arg(file).attach();
    }

    let Some(editor) = env::variable(env::EDITOR) else {
        console::warn("there is no `code` on PATH and no $EDITOR to open it with");
        return Ok(());
    };

    // The variable may hold arguments, so it goes through the shell, as it does for git.
    Process::new(unix::SHELL)
        .args(["-c", &format!("{editor} \"$1\""), "editor"])
        .arg(file)
        .attach()
}
