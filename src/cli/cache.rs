//! The arguments of `preflight cache`.

use super::exit::Status;
use super::flags::OutputArgs;
use crate::commands;
use crate::error::Result;

#[derive(clap::Args)]
pub struct CacheArgs {
    #[arg(value_enum, default_value = "info")]
    action: Action,
    #[command(flatten)]
    pub output: OutputArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Action {
    /// Show where the cache is and how large
    Info,
    /// Empty it, sparing what a running check uses
    Clean,
}

pub fn run(args: &CacheArgs) -> Result<Status> {
    let output = args.output.to_output();

    match args.action {
        Action::Info => commands::cache::info(&output),
        Action::Clean => commands::cache::clean(&output),
    }
}
