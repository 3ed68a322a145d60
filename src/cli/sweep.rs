//! `preflight sweep`.

use std::path::PathBuf;

use super::exit::Status;
use super::flags::OutputArgs;
use crate::error::Result;
use crate::modes::sweep::state::State;
use crate::modes::sweep::{self, wall};
use crate::sys::{self, console};

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  preflight sweep --root ~/code --dry-run\n  preflight sweep --trigger weekly --fail-on ghost"
)]
pub struct SweepArgs {
    /// The folder of working copies [default: $BONFIRE_ROOT, else ~/bonfire]
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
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

pub fn run(args: &SweepArgs) -> Result<Status> {
    let (root, now) = (sweep::root(args.root.as_deref()), jiff::Zoned::now());
    let named_wall = args
        .wall
        .clone()
        .or_else(|| sys::variable("BONFIRE_WALL").map(PathBuf::from));
    let wall = named_wall.map_or_else(|| root.join("WALL.md"), |path| sys::expand_home(&path));
    let mut sweep = sweep::sweep(&root, now.timestamp().as_second())?;
    let block = wall::block(&sweep, now.date(), &args.trigger);
    let only_looks = args.dry_run || args.output.json;
    let written = if only_looks {
        Ok(())
    } else {
        wall::add(&wall, &block)
    };
    sweep.preview = args.dry_run.then_some(block);
    let has = |state| !sweep.names(state).is_empty();
    let failed = args.fail_on.is_some_and(|level| {
        has(State::Ghost) || (level == FailOn::Cooling && has(State::Cooling))
    });
    args.output.to_output().deliver("sweep", &sweep, failed)?;
    if let Err(error) = written {
        return Ok(Status::Undecided(
            error.within("the wall was left as it is"),
        ));
    }
    console::say(format!(
        "sweep: {} → {}{}",
        sweep.tally(),
        wall.display(),
        if only_looks { " (not written)" } else { "" }
    ));
    Ok(Status::blocked_if(failed))
}
