//! The arguments of `preflight status`.

use super::exit::Status;
use super::flags::OutputArgs;
use crate::commands::overview;
use crate::error::Result;
use crate::gate::options::Options;

#[derive(clap::Args)]
pub struct StatusArgs {
    /// The branch to merge into [default: the remote's default branch, else main or master]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    #[command(flatten)]
    pub output: OutputArgs,
}

pub fn run(args: &StatusArgs) -> Result<Status> {
    let options = Options {
        base: args.base.clone(),
        ..Options::default()
    };

    overview::show(&options, &args.output.to_output())
}
