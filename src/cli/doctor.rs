//! The arguments and the exit code of `preflight doctor`.

use super::exit::Status;
use super::flags::{OptionsArgs, OutputArgs};
use crate::doctor::diagnose;
use crate::error::Result;
use crate::gate::Gate;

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
    let gate = Gate::discover(args.options.to_options())?;
    let diagnosis = diagnose(&gate);

    let has_problems = diagnosis.problems() > 0;
    let output = args.output.to_output();
    output.deliver("doctor", &diagnosis, has_problems)?;

    Ok(Status::blocked_if(has_problems))
}
