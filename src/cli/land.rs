//! The arguments of `preflight land`.

use super::exit::Status;
use super::flags::{OptionsArgs, OutputArgs};
use crate::commands::GateRequest;
use crate::commands::land::{self, Place, Request, Selection, Style};
use crate::error::Result;

#[derive(clap::Args)]
#[command(
    after_help = "\
Examples:
  preflight land add-role tidy           on the local base branch
  preflight land 'agent/*' --push        on the remote's
  preflight land '#12' '#15' --branch batch

Exit codes: 0 all landed, 1 some were held back, 2 nothing landed.",
    // These flags of `check` mean nothing here, since only what is named is judged.
    mut_arg("sibling", |flag| flag.hide(true).conflicts_with_all(["changes", "all"])),
    mut_arg("siblings", |flag| flag.hide(true)),
    mut_arg("fail_fast", |flag| flag.hide(true))
)]
pub struct LandArgs {
    /// A branch, a glob of branches or '#N'. Earlier ones have the right of way
    #[arg(value_name = "CHANGE")]
    changes: Vec<String>,
    /// Name every branch that a worktree has checked out
    #[arg(long)]
    all: bool,
    /// Land on the remote's base branch, and leave the local branches as they are
    #[arg(long, conflicts_with_all = ["branch", "offline"])]
    push: bool,
    /// Land on a new local branch that starts at the base
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    /// Make an ordinary commit of each change, with its author, in place of a merge commit
    #[arg(long)]
    squash: bool,
    /// Only say what would land
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    options: OptionsArgs,
    #[command(flatten)]
    pub output: OutputArgs,
}

pub fn run(args: &LandArgs) -> Result<Status> {
    let place = match &args.branch {
        Some(name) => Place::NewBranch(name.clone()),
        None if args.push => Place::RemoteBase,
        None => Place::LocalBase,
    };
    let style = if args.squash {
        Style::Squash
    } else {
        Style::Merge
    };

    land::run(&Request {
        gate: GateRequest {
            options: args.options.to_options(),
            channels: Vec::new(),
            output: args.output.to_output(),
        },
        selection: Selection {
            names: args.changes.clone(),
            all_worktrees: args.all,
        },
        place,
        style,
        is_dry_run: args.dry_run,
    })
}
