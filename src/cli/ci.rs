//! The arguments of `preflight ci`.

use super::exit::Status;
use super::flags::GateArgs;
use crate::commands;
use crate::error::Result;
use crate::gate::shard::Shard;
use crate::publish::Channel;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  preflight ci                           in a workflow step
  preflight ci --publish none            leave the status to a later job
  preflight ci --shard 1/4               on a push, a quarter of the pull requests")]
pub struct CiArgs {
    /// On a push or a schedule, judge only the pull requests whose number is K modulo N
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
    /// What a push or a schedule does anyway
    #[arg(long, hide = true)]
    each: bool,
    #[command(flatten)]
    pub common: GateArgs,
}

pub fn run(args: &CiArgs) -> Result<Status> {
    let mut request = args.common.to_request();
    if args.common.publish.is_empty() {
        request.channels = vec![Channel::Status];
    }

    commands::ci::run(&request, args.shard.unwrap_or(Shard::WHOLE))
}
