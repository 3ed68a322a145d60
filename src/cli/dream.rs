//! The flags of `preflight dream`.

use std::path::PathBuf;

use super::exit::Status;
use super::flags::OutputArgs;
use crate::error::Result;
use crate::git;
use crate::modes::dream::{self, Outcome, Request, Severity};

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
    fail_on: Option<FailOn>,
    #[command(flatten)]
    pub output: OutputArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum FailOn {
    Critical,
    Warning,
}

impl From<FailOn> for Severity {
    fn from(flag: FailOn) -> Self {
        match flag {
            FailOn::Critical => Self::Critical,
            FailOn::Warning => Self::Warning,
        }
    }
}

pub fn run(args: &DreamArgs) -> Result<Status> {
    let workspace = match &args.workspace {
        Some(folder) => folder.clone(),
        None => git::project_root()?,
    };
    let request = Request {
        workspace,
        dry_run: args.dry_run,
        repair: args.repair,
        only_if_due: args.if_due,
        open_chronicle: args.open,
        fail_on: args.fail_on.map(Severity::from),
    };

    match dream::run(&request, &args.output.to_output())? {
        Outcome::Passed => Ok(Status::Passed),
        Outcome::Failed => Ok(Status::Blocked),
        Outcome::NotSaved(error) => Ok(Status::Undecided(error)),
    }
}
