//! `preflight dream`.

use std::path::{Path, PathBuf};

use super::exit::Status;
use super::flags::OutputArgs;
use crate::error::Result;
use crate::modes::dream::report::Severity;
use crate::modes::dream::{Workspace, store};
use crate::render::output::Presentable;
use crate::render::{Block, Case, Document, Tone, text};
use crate::sys::process::{Process, find_program};
use crate::sys::{self, console, unix};

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  preflight dream --dry-run --fail-on warning\n  preflight dream --repair"
)]
pub struct DreamArgs {
    /// The folder to check [default: this repository]
    #[arg(long, value_name = "DIR")]
    workspace: Option<PathBuf>,
    /// Write nothing in the workspace
    #[arg(long)]
    dry_run: bool,
    /// Correct the links whose targets were renamed
    #[arg(long)]
    repair: bool,
    /// Run only if the last commit or the time since the last dream calls for it
    #[arg(long)]
    if_due: bool,
    /// Open the chronicle in VS Code, else in $EDITOR
    #[arg(long)]
    open: bool,
    /// Exit 1 on an issue of this severity or worse
    #[arg(long, value_name = "SEVERITY", ignore_case = true)]
    fail_on: Option<Severity>,
    #[command(flatten)]
    pub output: OutputArgs,
}

#[derive(serde::Serialize)]
struct NotDue {
    due: bool,
}

impl Presentable for NotDue {
    fn document(&self) -> Document {
        Document {
            blocks: vec![Block::Headline(Tone::Good, text("A dream is not due"))],
        }
    }

    fn cases(&self) -> Vec<Case> {
        Vec::new()
    }
}

pub fn run(args: &DreamArgs) -> Result<Status> {
    let workspace = Workspace::open(
        &args
            .workspace
            .clone()
            .map_or_else(super::project_root, Ok)?,
    )?;
    let now = jiff::Zoned::now();
    let seconds = now.timestamp().as_second();
    if args.if_due {
        let Some(reason) = workspace.why_due(seconds) else {
            return args
                .output
                .to_output()
                .deliver("dream", &NotDue { due: false }, false)
                .map(|()| Status::Passed);
        };
        console::say(format!("dream: due, since {reason}"));
    }
    let snapshot = workspace.dream(args.repair && !args.dry_run, seconds)?;
    workspace.record_dream(seconds);
    let saved = (!args.dry_run)
        .then(|| store::save(&workspace.root, &snapshot, &now))
        .transpose();
    let failed = args.fail_on.is_some_and(|severity| snapshot.has(severity));
    args.output
        .to_output()
        .deliver("dream", &snapshot, failed)?;
    match saved {
        Err(error) => return Ok(Status::Undecided(error)),
        Ok(None) if args.repair || args.open => {
            console::warn("--dry-run writes nothing, so there is nothing to repair or open")
        }
        Ok(None) => {}
        Ok(Some(chronicle)) => {
            console::say(format!("dream: chronicle → {}", chronicle.display()));
            if args.open {
                open(&chronicle)?;
            }
        }
    }
    Ok(Status::blocked_if(failed))
}

fn open(chronicle: &Path) -> Result<()> {
    match (find_program("code"), sys::variable("EDITOR")) {
        (Some(code), _) => Process::new(code).arg(chronicle).attach(),
        // As for git, the variable may hold arguments.
        (None, Some(editor)) => Process::new(unix::SHELL)
            .args(["-c", &format!("{editor} \"$1\""), "editor"])
            .arg(chronicle)
            .attach(),
        (None, None) => {
            console::warn("there is no `code` on PATH and no $EDITOR to open it with");
            Ok(())
        }
    }
}
