//! The arguments of `preflight init`.

use super::exit::Status;
use super::flags::OutputArgs;
use crate::error::Result;
use crate::init::{self, ActionName, Mode, Request};

const EXAMPLES: &str = "\
It overwrites nothing. A git hook that you already have goes on running.

Examples:
  preflight init                                        show what it would write
  preflight init --write --action acme/preflight@v0.1.0";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct InitArgs {
    /// Write the files and install the hooks
    #[arg(long)]
    write: bool,
    /// Where the workflow finds preflight's Action
    #[arg(long, value_name = "OWNER/REPOSITORY@REF")]
    action: Option<ActionName>,
    #[command(flatten)]
    pub output: OutputArgs,
}

pub fn run(args: &InitArgs) -> Result<Status> {
    let request = Request {
        mode: if args.write { Mode::Write } else { Mode::Show },
        action: args.action.clone().unwrap_or_default(),
    };

    let report = init::run(&request)?;
    args.output.to_output().deliver("init", &report, false)?;
    Ok(Status::Passed)
}
