//! The arguments of `preflight check`, `preflight explain` and `preflight wave`.

use super::exit::Status;
use super::flags::GateArgs;
use crate::commands;
use crate::commands::check::Target;
use crate::error::Result;
use crate::gate::candidate::Content;
use crate::gate::options::Subject;
use crate::gate::shard::Shard;
use crate::policy::Source;

#[derive(clap::Args)]
struct TargetArgs {
    /// The change to judge [default: HEAD]
    #[arg(value_name = "REF")]
    revision: Option<String>,
    /// Take the candidate and its base from this pull request
    #[arg(long, value_name = "N", conflicts_with_all = ["revision", "dirty"])]
    pr: Option<u64>,
    /// Take the files in the worktrees as they stand, untracked ones included
    #[arg(long)]
    dirty: bool,
}

impl TargetArgs {
    fn to_target(&self) -> Target {
        if let Some(number) = self.pr {
            return Target::Pull(number);
        }

        let content = if self.dirty {
            Content::Checkout
        } else {
            Content::Committed
        };
        Target::Local {
            revision: self.revision.clone(),
            content,
        }
    }
}

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  preflight check                        HEAD, with the open pull requests or the other worktrees
  preflight check --pr 12                a pull request
  preflight check --dirty --siblings none -- -m 'not slow'")]
pub struct CheckArgs {
    #[command(flatten)]
    target: TargetArgs,
    /// Print the trees that would be run and the expected time, and run no test
    #[arg(long)]
    plan: bool,
    #[command(flatten)]
    pub common: GateArgs,
}

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  preflight explain                      HEAD, as `check` judges it
  preflight explain add-role --sibling '#12'
  preflight explain --test tests/test_schema.py::test_every_role")]
pub struct ExplainArgs {
    #[command(flatten)]
    target: TargetArgs,
    /// Explain only the failure of this test, or of the tests in this file
    #[arg(long, value_name = "ID")]
    test: Option<String>,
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
    let target = args.target.to_target();
    let mut request = args.common.to_request();
    request.options.dirty = args.target.dirty;

    if args.plan {
        return commands::plan::check(&request, &target);
    }
    commands::check::run(&request, &target)
}

pub fn explain(args: &ExplainArgs) -> Result<Status> {
    let subject = match &args.test {
        Some(id) => Subject::Test(id.clone()),
        None => Subject::All,
    };

    let mut request = args.common.to_request();
    request.options.dirty = args.target.dirty;
    request.options.explain = Some(subject);

    commands::check::run(&request, &args.target.to_target())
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
