//! The arguments of `preflight publish`.

use std::path::PathBuf;

use super::exit::Status;
use super::flags::{ChannelArg, OutputArgs, to_channels};
use crate::commands;
use crate::error::Result;

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  preflight publish report.json\n  preflight publish shards/*/report.json --publish status,comment"
)]
pub struct PublishArgs {
    /// Reports of `ci`, `check --json` or `wave --each --json`, or folders of them
    #[arg(value_name = "REPORT.json", required = true)]
    reports: Vec<PathBuf>,
    /// Where to put the verdicts
    #[arg(
        long,
        value_name = "CHANNELS",
        value_delimiter = ',',
        ignore_case = true,
        default_value = "status"
    )]
    publish: Vec<ChannelArg>,
    #[command(flatten)]
    pub output: OutputArgs,
}

pub fn run(args: &PublishArgs) -> Result<Status> {
    let channels = to_channels(&args.publish);
    commands::publish::run(&args.reports, &channels, &args.output.to_output())
}
