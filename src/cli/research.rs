//! The subcommands of `preflight research`, and their exit codes.

use std::path::PathBuf;

use super::exit::Status;
use super::flags::OutputArgs;
use super::research_flags::Flags;
use crate::error::{Error, Result};
use crate::gate::Gate;
use crate::gate::options::Options as GateOptions;
use crate::modes::research::request::{Action, Request};
use crate::modes::research::steps::{self, Outcome};

#[derive(clap::Subcommand)]
pub enum Step {
    /// Plan, judge and run
    #[command(
        after_help = "Examples:\n  preflight research sweep raise the test coverage --proposer 'claude -p'\n  preflight research sweep faster --metric-cmd 'python bench.py' --hypothesis ideas.jsonl"
    )]
    Sweep(FromGoal),
    /// Write a program for a goal
    Plan(FromGoal),
    /// Check a program, and try its commands
    Judge(FromFile),
    /// Try changes, and keep those that measure better
    Run(FromFile),
}

#[derive(clap::Args)]
pub struct FromGoal {
    /// What to improve; it may be several words
    goal: Vec<String>,
    #[command(flatten)]
    flags: Flags,
}

#[derive(clap::Args)]
pub struct FromFile {
    /// The program [default: program.md at the project's root]
    file: Option<PathBuf>,
    #[command(flatten)]
    flags: Flags,
}

impl Step {
    pub fn output(&mut self) -> &mut OutputArgs {
        match self {
            Self::Sweep(args) | Self::Plan(args) => &mut args.flags.output,
            Self::Judge(args) | Self::Run(args) => &mut args.flags.output,
        }
    }

    fn flags(&self) -> &Flags {
        match self {
            Self::Sweep(args) | Self::Plan(args) => &args.flags,
            Self::Judge(args) | Self::Run(args) => &args.flags,
        }
    }

    fn request(&self) -> Result<Request> {
        let options = self.flags().options()?;
        self.refuse_flags_of_other_steps()?;

        Ok(Request {
            action: self.action(),
            options,
        })
    }

    /// All the steps share one set of flags, so clap cannot refuse these.
    fn refuse_flags_of_other_steps(&self) -> Result<()> {
        let flags = self.flags();

        if flags.out.is_some() && matches!(self, Self::Judge(_) | Self::Run(_)) {
            return Err(Error::new("--out is for `plan` and `sweep`")
                .hint("name the program without a flag"));
        }
        if flags.resume && matches!(self, Self::Plan(_) | Self::Judge(_)) {
            return Err(Error::new("--resume is for `run` and `sweep`")
                .hint("use `preflight research run --resume`"));
        }
        Ok(())
    }

    fn action(&self) -> Action {
        if self.flags().resume {
            return Action::Resume;
        }

        match self {
            Self::Sweep(args) => Action::Sweep {
                goal: args.goal.join(" "),
                out: args.flags.out.clone(),
            },
            Self::Plan(args) => Action::Plan {
                goal: args.goal.join(" "),
                out: args.flags.out.clone(),
            },
            Self::Judge(args) => Action::Judge {
                file: args.file.clone(),
            },
            Self::Run(args) => Action::Run {
                file: args.file.clone(),
            },
        }
    }
}

pub fn run(step: &Step) -> Result<Status> {
    let request = step.request()?;
    let flags = step.flags();
    let gate = Gate::discover(GateOptions {
        python: flags.python.clone(),
        ..GateOptions::default()
    })?;

    let outcome = steps::execute(&gate, &request)?;
    let failed = match &outcome {
        Outcome::Planned(plan) => !plan.is_complete(),
        Outcome::Judged(review) => !review.is_approved(),
        // A run that kept nothing has still done its job.
        Outcome::Finished(_) => false,
    };

    let output = flags.output.to_output();
    match &outcome {
        Outcome::Planned(plan) => output.deliver("research", plan, failed)?,
        Outcome::Judged(review) => output.deliver("research", review, failed)?,
        Outcome::Finished(report) => output.deliver("research", report.as_ref(), failed)?,
    }
    Ok(Status::blocked_if(failed))
}
