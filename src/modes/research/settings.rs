//! The settings of a run, worked out from the options, the program and the policy.
//!
//! They are stored with the run, so that it resumes as it began.

use serde::{Deserialize, Serialize};

use super::command_line::expand;
use super::compute::{Backend, Compute, Hardware, require_installed};
use super::program::Program;
use super::request::Options;
use crate::error::{Error, Result};
use crate::policy;

const DEFAULT_CODEX: &str = "codex exec";

/// A proposer thinks and edits, so it gets longer than a measurement.
const PROPOSER_TIME_FACTOR: u64 = 5;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Settings {
    #[serde(rename = "runner")]
    pub commands: Commands,
    pub proposer: Option<String>,
    /// The command of the second proposer, if it is to get turns.
    pub codex: Option<String>,
    /// In seconds.
    pub proposer_timeout: u64,
    pub keeps_journal: bool,
}

/// The metric and the guard with their substitutions made, and how to run them.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Commands {
    pub metric: String,
    pub guard: String,
    #[serde(rename = "place")]
    pub backend: Backend,
    /// In seconds.
    pub timeout: u64,
}

impl Settings {
    /// Fails if the options need a command that is not there.
    pub fn resolve(
        options: &Options,
        program: &Program,
        policy: &policy::Research,
    ) -> Result<Self> {
        let backend = choose_backend(program, policy)?;
        let timeout = options.timeout.unwrap_or(backend.default_timeout());
        let proposer_timeout = options
            .proposer_timeout
            .unwrap_or(timeout.saturating_mul(PROPOSER_TIME_FACTOR));

        Ok(Self {
            commands: Commands {
                metric: expand(&program.metric.command(), &program.config).command,
                guard: expand(&program.guard.command(), &program.config).command,
                backend,
                timeout,
            },
            codex: choose_codex(options, policy)?,
            proposer: choose_proposer(options, policy)?,
            proposer_timeout,
            keeps_journal: options.journal,
        })
    }
}

/// Names that are not known count as unset here. The judge reports them.
fn choose_backend(program: &Program, policy: &policy::Research) -> Result<Backend> {
    let config = &program.config;
    let compute = config
        .text("compute")
        .and_then(|name| Compute::named(&name));
    let hardware = config
        .text("colab_hw")
        .and_then(|name| Hardware::named(&name));

    Backend::choose(compute.unwrap_or(Compute::Local), hardware, policy)
}

fn choose_codex(options: &Options, policy: &policy::Research) -> Result<Option<String>> {
    if !options.codex {
        return Ok(None);
    }

    let command = policy.codex.as_deref().unwrap_or(DEFAULT_CODEX);
    require_installed(command, "set `research.codex`, or leave --codex out")?;
    Ok(Some(command.to_owned()))
}

fn choose_proposer(options: &Options, policy: &policy::Research) -> Result<Option<String>> {
    // A blank `--proposer` turns off the one in the policy.
    if let Some(command) = options.proposer.as_ref().or(policy.proposer.as_ref())
        && !command.trim().is_empty()
    {
        return Ok(Some(command.clone()));
    }

    if options.asks_for_hypotheses() {
        let cause = "--researcher, --architect and --team ask a proposer, and there is none";
        return Err(Error::new(cause).hint("pass --proposer"));
    }
    Ok(None)
}
