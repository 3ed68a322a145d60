//! `preflight check`.

use super::exit::Status;
use crate::cache;
use crate::error::Result;
use crate::gate::options::Options;
use crate::gate::{Gate, check};
use crate::git::Repo;
use crate::report::output::Output;

#[derive(clap::Args)]
pub struct CheckArgs {
    /// The change to judge [default: HEAD]
    #[arg(value_name = "REF")]
    revision: Option<String>,
    /// Judge the checkout as it stands, untracked files included
    #[arg(long)]
    dirty: bool,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    pub output: Output,
}

pub fn open_gate(options: &Options) -> Result<Gate> {
    let repo = Repo::discover()?;
    // Before this repository's share is locked. A cache that cannot be tidied fails later, with a better message.
    let _ = cache::root().and_then(|root| cache::upkeep::tidy(&root));
    Gate::open(repo, options.clone())
}

pub fn check(args: &CheckArgs) -> Result<Status> {
    let gate = open_gate(&args.options)?;
    let report = check::of_revision(&gate, args.revision.as_deref(), args.dirty, args.output.junit.is_some())?;
    args.output.deliver("check", &report)?;
    Ok(Status::blocked_if(report.blocked))
}
