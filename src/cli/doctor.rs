//! `preflight doctor`.

use super::exit::Status;
use super::flags::{OptionsArgs, OutputArgs};
use super::gate::open_gate;
use crate::doctor::diagnose;
use crate::error::Result;

#[derive(clap::Args)]
#[command(
    after_help = "It takes the flags of `check`, and exits 1 if it finds a problem.\n\nExample:\n  preflight doctor --python .venv/bin/python"
)]
pub struct DoctorArgs {
    #[command(flatten)]
    options: OptionsArgs,
    #[command(flatten)]
    pub output: OutputArgs,
}

pub fn run(args: &DoctorArgs) -> Result<Status> {
    let diagnosis = diagnose(&open_gate(&args.options.to_options())?);
    let failed = diagnosis.problems() > 0;
    args.output
        .to_output()
        .deliver("doctor", &diagnosis, failed)
        .map(|()| Status::blocked_if(failed))
}
