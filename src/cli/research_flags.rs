//! The flags of `preflight research`, and the combinations that it refuses.

use std::num::NonZeroU64;
use std::path::{Component, Path, PathBuf};

use clap::ValueEnum;

use super::flags::OutputArgs;
use crate::error::{Error, IoContext, Result};
use crate::modes::research::compute::{Compute, Hardware, Place, require_program};
use crate::modes::research::ideas;
use crate::modes::research::program::{Direction, Program};
use crate::modes::research::site::Runner;
use crate::modes::research::state::Settings;
use crate::policy::Policy;
use crate::render::wire_name;

pub const DEFAULT_FILE: &str = "program.md";
/// A proposer thinks and edits, so it gets longer than a measurement.
const PROPOSER_TIME_FACTOR: u64 = 5;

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
    pub guard_cmd: Option<String>,
    /// The judge does not run the commands
    #[arg(long)]
    pub skip_validation: bool,
    /// A command that gets a brief on stdin and edits its working folder
    #[arg(long, value_name = "CMD")]
    proposer: Option<String>,
    /// Hypotheses to try, as JSON Lines
    #[arg(long, value_name = "FILE")]
    pub hypothesis: Option<PathBuf>,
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
    pub team: bool,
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
    pub fn refuse_contradictions(&self) -> Result<()> {
        if let Some(other) = self
            .compute
            .filter(|compute| self.colab.is_some() && *compute != Compute::Colab)
        {
            return Err(Error::new(format!(
                "--colab and --compute={} name two places to run in",
                wire_name(&other)
            ))
            .hint("keep one of them"));
        }
        if self.journal && !self.researcher && !self.architect {
            return Err(Error::new("--journal needs --researcher or --architect")
                .hint("add one of them, or leave --journal out"));
        }
        Ok(())
    }

    /// A new file inside the project.
    pub fn out_path(&self, root: &Path) -> Result<PathBuf> {
        let path = self.out.as_ref().map_or_else(
            || Ok(root.join(DEFAULT_FILE)),
            |out| std::path::absolute(out).at("use", out),
        )?;
        let refuse = |why: &str, step: &str| {
            Err(Error::new(format!(
                "{} {why}",
                self.out.as_ref().unwrap_or(&path).display()
            ))
            .hint(step))
        };
        let real = path
            .ancestors()
            .find(|above| above.symlink_metadata().is_ok())
            .and_then(|above| above.canonicalize().ok());
        match () {
            () if path.components().any(|part| part == Component::ParentDir) => refuse(
                "contains `..`",
                "give --out a plain path inside the project",
            ),
            () if path.symlink_metadata().is_ok() => refuse(
                "exists already",
                "run it with `preflight research run`, or name a new file with --out",
            ),
            () if !real.is_some_and(|real| {
                real.starts_with(root) && !real.starts_with(root.join(".git"))
            }) =>
            {
                refuse("is outside the project", "give --out a path inside it")
            }
            () => Ok(path),
        }
    }

    /// The roles in which the proposer is asked before the plan is written.
    pub fn roles(&self) -> Vec<&'static str> {
        [
            (self.researcher, ideas::RESEARCHER),
            (self.architect, ideas::ARCHITECT),
        ]
        .into_iter()
        .filter(|(is_set, _)| *is_set)
        .map(|(_, role)| role)
        .collect()
    }

    /// The flags that shape a run, for the program's notes.
    pub fn noted(&self) -> Vec<&'static str> {
        let flags = [
            (self.researcher, "--researcher"),
            (self.architect, "--architect"),
            (self.team, "--team"),
            (self.journal, "--journal"),
            (self.codex, "--codex"),
        ];
        flags
            .into_iter()
            .filter(|(is_set, _)| *is_set)
            .map(|(_, flag)| flag)
            .collect()
    }

    pub fn apply_to(&self, program: &mut Program) {
        self.metric_cmd
            .iter()
            .for_each(|command| program.metric.set("command", command.as_str()));
        self.direction
            .iter()
            .for_each(|direction| program.metric.set("direction", wire_name(direction)));
        self.guard_cmd
            .iter()
            .for_each(|command| program.guard.set("command", command.as_str()));
        self.colab
            .map(|_| Compute::Colab)
            .or(self.compute)
            .iter()
            .for_each(|compute| program.config.set("compute", wire_name(compute)));
        self.colab
            .flatten()
            .iter()
            .for_each(|hardware| program.config.set("colab_hw", wire_name(hardware)));
    }

    /// A detected target belongs to the detected metric.
    pub fn apply_to_plan(&self, program: &mut Program) {
        if self.metric_cmd.is_some()
            || self
                .direction
                .is_some_and(|direction| Some(direction) != program.direction())
        {
            program.metric.0.shift_remove("target");
        }
        if self.team || !self.roles().is_empty() {
            program.config.set("agent_strategy", "arch");
        }
        self.apply_to(program);
    }

    /// Refuses what needs a command that is not there.
    pub fn settings(&self, program: &Program, policy: &Policy) -> Result<Settings> {
        let compute = program
            .config
            .text("compute")
            .and_then(|name| Compute::from_str(&name, true).ok())
            .unwrap_or(Compute::Local);
        let hardware = program
            .config
            .text("colab_hw")
            .and_then(|name| Hardware::from_str(&name, true).ok());
        let runner = Runner::new(
            program,
            Place::choose(compute, hardware, &policy.research)?,
            self.timeout.map(u64::from),
        );
        let codex = self.codex.then(|| {
            policy
                .research
                .codex
                .clone()
                .unwrap_or_else(|| "codex exec".into())
        });
        codex.iter().try_for_each(|command| {
            require_program(command, "set `research.codex`, or leave --codex out")
        })?;
        let proposer = self
            .proposer
            .clone()
            .or_else(|| policy.research.proposer.clone())
            .filter(|command| !command.trim().is_empty());
        if proposer.is_none() && (self.team || !self.roles().is_empty()) {
            return Err(Error::new(
                "--researcher, --architect and --team ask a proposer, and there is none",
            )
            .hint("pass --proposer"));
        }
        let proposer_timeout = self.proposer_timeout.map_or(
            runner.timeout.saturating_mul(PROPOSER_TIME_FACTOR),
            u64::from,
        );
        Ok(Settings {
            runner,
            proposer,
            codex,
            proposer_timeout,
            keeps_journal: self.journal,
        })
    }
}
