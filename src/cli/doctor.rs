//! `preflight doctor`.

use super::exit::Status;
use super::gate::open_gate;
use crate::doctor::diagnose;
use crate::error::Result;
use crate::gate::options::Options;
use crate::render::output::Output;

#[derive(clap::Args)]
#[command(
    after_help = "It takes the flags of `check`, and exits 1 if it finds a problem.\n\nExample:\n  preflight doctor --python .venv/bin/python"
)]
pub struct DoctorArgs {
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    pub output: Output,
}

pub fn run(args: &DoctorArgs) -> Result<Status> {
    let diagnosis = diagnose(&open_gate(&args.options)?);
    let failed = diagnosis.problems() > 0;
    args.output
        .deliver("doctor", &diagnosis, failed)
        .map(|()| Status::blocked_if(failed))
}
