//! The flags that the subcommands of `preflight research` share.

use std::num::NonZeroU64;
use std::path::PathBuf;

use clap::ValueEnum;
use clap::builder::PossibleValue;

use super::flags::OutputArgs;
use crate::error::{Error, Result};
use crate::modes::research::compute::{Compute, Hardware};
use crate::modes::research::program::Direction;
use crate::modes::research::request::{Options, Overrides};

#[derive(clap::Args)]
pub struct Flags {
    /// Where the program goes [default: program.md at the project's root]
    #[arg(long, value_name = "PATH")]
    pub out: Option<PathBuf>,
    /// A command whose last number on stdout is the metric
    #[arg(long, value_name = "CMD")]
    metric_cmd: Option<String>,
    /// Which way is better
    #[arg(long, ignore_case = true)]
    direction: Option<Direction>,
    /// A command that must keep passing
    #[arg(long, value_name = "CMD")]
    guard_cmd: Option<String>,
    /// The judge does not run the commands
    #[arg(long)]
    skip_validation: bool,
    /// A command that gets a brief on stdin and edits its working folder
    #[arg(long, value_name = "CMD")]
    proposer: Option<String>,
    /// Hypotheses to try, as JSON Lines
    #[arg(long, value_name = "FILE")]
    hypothesis: Option<PathBuf>,
    /// First ask the proposer for hypotheses, as a researcher
    #[arg(long)]
    researcher: bool,
    /// First ask the proposer for hypotheses, as an architect
    #[arg(long)]
    architect: bool,
    /// Put what each iteration taught into later briefs
    #[arg(long)]
    journal: bool,
    /// Ask for hypotheses along three axes at once, and try the smallest first
    #[arg(long)]
    team: bool,
    /// Give a second proposer a turn after each iteration
    #[arg(long)]
    codex: bool,
    /// Where the metric and the guard run
    #[arg(long, ignore_case = true)]
    compute: Option<Compute>,
    /// Run them on Colab [default hardware: T4]
    #[arg(long, value_name = "HW", require_equals = true, ignore_case = true)]
    colab: Option<Option<Hardware>>,
    /// The limit for the metric and for the guard [default: 120, or 300 on Colab]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<NonZeroU64>,
    /// The limit for a proposer or a hypothesis [default: five times --timeout]
    #[arg(long, value_name = "SECONDS")]
    proposer_timeout: Option<NonZeroU64>,
    /// Go on with the latest unfinished run
    #[arg(long)]
    pub resume: bool,
    /// The project's interpreter
    #[arg(long, value_name = "PATH")]
    pub python: Option<PathBuf>,
    #[command(flatten)]
    pub output: OutputArgs,
}

impl Flags {
    /// Fails if the flags contradict each other.
    pub fn options(&self) -> Result<Options> {
        let overrides = Overrides {
            metric_command: self.metric_cmd.clone(),
            direction: self.direction,
            guard_command: self.guard_cmd.clone(),
            compute: self.chosen_compute()?,
            hardware: self.colab.flatten(),
        };

        if self.journal && !self.researcher && !self.architect {
            return Err(Error::new("--journal needs --researcher or --architect")
                .hint("add one of them, or leave --journal out"));
        }

        Ok(Options {
            overrides,
            skip_validation: self.skip_validation,
            proposer: self.proposer.clone(),
            hypothesis_file: self.hypothesis.clone(),
            researcher: self.researcher,
            architect: self.architect,
            team: self.team,
            journal: self.journal,
            codex: self.codex,
            timeout: self.timeout.map(NonZeroU64::get),
            proposer_timeout: self.proposer_timeout.map(NonZeroU64::get),
        })
    }

    /// `--colab` implies `--compute=colab`.
    fn chosen_compute(&self) -> Result<Option<Compute>> {
        if self.colab.is_none() {
            return Ok(self.compute);
        }

        match self.compute {
            None | Some(Compute::Colab) => Ok(Some(Compute::Colab)),
            Some(other) => {
                let name = other.name();
                let cause = format!("--colab and --compute={name} name two places to run in");
                Err(Error::new(cause).hint("keep one of them"))
            }
        }
    }
}

impl ValueEnum for Direction {
    fn value_variants<'a>() -> &'a [Self] {
        &Self::ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.name()))
    }
}

impl ValueEnum for Compute {
    fn value_variants<'a>() -> &'a [Self] {
        &Self::ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.name()))
    }
}

impl ValueEnum for Hardware {
    fn value_variants<'a>() -> &'a [Self] {
        &Self::ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.name()))
    }
}
