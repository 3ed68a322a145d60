//! The arguments of `preflight check` and `preflight wave`.

use super::exit::Status;
use super::flags::GateArgs;
use crate::commands;
use crate::commands::check::Target;
use crate::error::Result;
use crate::gate::candidate::Content;
use crate::gate::shard::Shard;
use crate::policy::Source;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  preflight check                        HEAD, with the open pull requests or the other worktrees
  preflight check --pr 12                a pull request
  preflight check --dirty --siblings none -- -m 'not slow'")]
pub struct CheckArgs {
    /// The change to judge [default: HEAD]
    #[arg(value_name = "REF")]
    revision: Option<String>,
    /// Take the candidate and its base from this pull request
    #[arg(long, value_name = "N", conflicts_with_all = ["revision", "dirty"])]
    pr: Option<u64>,
    /// Take the files in the worktrees as they stand, untracked ones included
    #[arg(long)]
    dirty: bool,
    /// Print the trees that would be run and the expected time, and run no test
    #[arg(long)]
    plan: bool,
    #[command(flatten)]
    pub common: GateArgs,
}

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  preflight wave                         all open pull requests
  preflight wave --sibling 'agent/*'     branches
  preflight wave --each --shard 1/4      a quarter of the verdicts")]
pub struct WaveArgs {
    /// Also give each change the verdict that `check` would
    #[arg(long)]
    each: bool,
    /// Judge only the changes whose number is K modulo N
    #[arg(long, value_name = "K/N", requires = "each")]
    shard: Option<Shard>,
    /// Take the files in the worktrees as they stand, untracked ones included
    #[arg(long)]
    dirty: bool,
    /// Print the trees that would be run and the expected time, and run no test
    #[arg(long)]
    plan: bool,
    #[command(flatten)]
    pub common: GateArgs,
}

pub fn check(args: &CheckArgs) -> Result<Status> {
    let content = if args.dirty {
        Content::Checkout
    } else {
        Content::Committed
    };
    let target = match args.pr {
        Some(number) => Target::Pull(number),
        None => Target::Local {
            revision: args.revision.clone(),
            content,
        },
    };

    let mut request = args.common.to_request();
    request.options.dirty = args.dirty;

    if args.plan {
        return commands::plan::check(&request, &target);
    }
    commands::check::run(&request, &target)
}

pub fn wave(args: &WaveArgs) -> Result<Status> {
    let each = if args.each {
        Some(args.shard.unwrap_or(Shard::WHOLE))
    } else {
        None
    };

    let mut request = args.common.to_request();
    if args.dirty {
        // Pull requests have no uncommitted work, so the flag also says where to look.
        request.options.dirty = true;
        request.options.siblings.get_or_insert(Source::Worktrees);
    }

    if args.plan {
        return commands::plan::wave(&request, each);
    }
    commands::wave::run(&request, each)
}
