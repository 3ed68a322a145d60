//! The arguments of `preflight sweep`.

use std::path::PathBuf;

use super::exit::Status;
use super::flags::OutputArgs;
use crate::error::Result;
use crate::modes::sweep::{self, Outcome, Request};

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  preflight sweep --root ~/code --dry-run\n  preflight sweep --trigger weekly --fail-on ghost"
)]
pub struct SweepArgs {
    /// The folder of working copies; may be repeated [default: $BONFIRE_ROOT, else ~/bonfire]
    #[arg(long, value_name = "DIR")]
    root: Vec<PathBuf>,
    /// How many levels below a root to look for working copies
    #[arg(long, value_name = "N", default_value_t = sweep::DEFAULT_DEPTH, value_parser = clap::value_parser!(u32).range(1..))]
    depth: u32,
    /// The markdown log [default: $BONFIRE_WALL, else ROOT/WALL.md]
    #[arg(long, value_name = "FILE")]
    wall: Option<PathBuf>,
    /// What prompted this sweep, for the wall's heading
    #[arg(long, value_name = "TEXT", default_value = "manual")]
    trigger: String,
    /// Print the table, and write no wall
    #[arg(long)]
    dry_run: bool,
    /// Exit 1 on a stall in this state or worse
    #[arg(long, value_name = "STATE", ignore_case = true)]
    fail_on: Option<FailOn>,
    #[command(flatten)]
    pub output: OutputArgs,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum FailOn {
    Ghost,
    Cooling,
}

impl From<FailOn> for sweep::FailOn {
    fn from(level: FailOn) -> Self {
        match level {
            FailOn::Ghost => Self::Ghost,
            FailOn::Cooling => Self::Cooling,
        }
    }
}

pub fn run(args: &SweepArgs) -> Result<Status> {
    let request = Request {
        roots: args.root.clone(),
        depth: args.depth,
        wall: args.wall.clone(),
        trigger: args.trigger.clone(),
        dry_run: args.dry_run,
        fail_on: args.fail_on.map(sweep::FailOn::from),
    };

    match sweep::run(&request, &args.output.to_output())? {
        Outcome::Passed => Ok(Status::Passed),
        Outcome::Failed => Ok(Status::Blocked),
        Outcome::WallNotWritten(error) => Ok(Status::Undecided(error)),
    }
}
