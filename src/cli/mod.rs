//! The command line: parses it and hands over to a command.

mod cache;
mod ci;
mod doctor;
mod dream;
pub mod exit;
mod flags;
mod gate;
mod hooks;
mod mycelium;
mod publish;
mod research;
mod research_flags;
mod sweep;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::error::{Error, Result};
use crate::sys::interrupt;
use exit::Status;
use flags::OutputArgs;

const EXAMPLES: &str = "\
Examples:
  preflight demo                        see it catch an interaction
  preflight                             check HEAD against the base and its siblings
  preflight doctor                      see what that would use
  preflight wave --sibling 'agent/*'    find which branches can land together
  preflight hooks install               check every push

Exit codes: 0 passed, 1 blocked, 2 no verdict.";

/// Stops two green changes from breaking main together.
///
/// Without a command, `preflight [FLAGS]` means `preflight check [FLAGS]`.
#[derive(Parser)]
#[command(name = "preflight", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Judge a change, alone and merged with its open siblings
    Check(gate::CheckArgs),
    /// Find which open changes can land together, and why not the rest
    Wave(gate::WaveArgs),
    /// Judge what a GitHub Actions event calls for, and publish the verdict
    Ci(ci::CiArgs),
    /// Put saved reports on GitHub, without running any test
    Publish(publish::PublishArgs),
    /// Install, remove or show the git hooks
    Hooks(hooks::HooksArgs),
    /// What the git hooks call
    #[command(subcommand)]
    Hook(hooks::Hook),
    /// Find forgotten work in a folder of working copies
    #[command(alias = "sweep-bonfire")]
    Sweep(sweep::SweepArgs),
    /// Check the skills, instructions and prompts that coding assistants read
    Dream(dream::DreamArgs),
    /// Keep count of growth and pruning in forestry-state.json
    Mycelium(mycelium::MyceliumArgs),
    /// Go from a goal to a measured improvement
    #[command(subcommand)]
    Research(research::Step),
    /// Build a small repository and watch the gate catch an interaction
    Demo(OutputArgs),
    /// Show what the gate would use, and what is wrong
    Doctor(doctor::DoctorArgs),
    /// Print a completion script for a shell
    #[command(
        after_help = "Example:\n  preflight completions bash > ~/.local/share/bash-completion/completions/preflight"
    )]
    Completions { shell: clap_complete::Shell },
    /// Show or empty the cache
    Cache(cache::CacheArgs),
    /// Runs a mode for action.yml, and sets the step's outputs
    #[command(hide = true)]
    Action(ActionArgs),
}

#[derive(clap::Args)]
struct ActionArgs {
    /// Further words, quoted as for a shell
    #[arg(long, default_value = "", allow_hyphen_values = true)]
    args: String,
    #[arg(last = true)]
    words: Vec<String>,
}

impl ActionArgs {
    fn command(&self) -> Result<Command> {
        let further = shlex::split(&self.args)
            .ok_or_else(|| Error::new("the input `args` has an unclosed quote"))?;
        let mut command = Cli::parse_from(
            ["preflight".to_owned()]
                .iter()
                .chain(&self.words)
                .chain(&further),
        )
        .command;
        command
            .output()
            .into_iter()
            .for_each(|(_, output)| output.for_workflow_step());
        Ok(command)
    }
}

impl Command {
    fn output(&mut self) -> Option<(&'static str, &mut OutputArgs)> {
        Some(match self {
            Self::Check(args) => ("check", &mut args.common.output),
            Self::Wave(args) => ("wave", &mut args.common.output),
            Self::Ci(args) => ("ci", &mut args.common.output),
            Self::Publish(args) => ("publish", &mut args.output),
            Self::Demo(output) => ("demo", output),
            Self::Cache(args) => ("cache", &mut args.output),
            Self::Hooks(args) => ("hooks", &mut args.output),
            Self::Sweep(args) => ("sweep", &mut args.output),
            Self::Dream(args) => ("dream", &mut args.output),
            Self::Mycelium(args) => ("mycelium", &mut args.output),
            Self::Research(step) => ("research", step.output()),
            Self::Doctor(args) => ("doctor", &mut args.output),
            Self::Hook(_) | Self::Action(_) | Self::Completions { .. } => return None,
        })
    }

    /// Runs the command, and leaves reports that say so if it has no result.
    fn execute(mut self) -> Result<Status> {
        if let Self::Ci(args) = &mut self {
            args.common.output.for_workflow_step();
        }
        let outcome = self.run();
        interrupt::check()?;
        if let (Err(error), Some((mode, output))) = (&outcome, self.output()) {
            output.to_output().record_failure(
                mode,
                error,
                &serde_json::json!({"error": error.to_string()}),
            );
        }
        outcome
    }

    fn run(&self) -> Result<Status> {
        match self {
            Self::Check(args) => gate::check(args),
            Self::Wave(args) => gate::wave(args),
            Self::Ci(args) => ci::run(args),
            Self::Publish(args) => publish::run(args),
            Self::Demo(output) => crate::demo::run(&output.to_output()).map(|()| Status::Passed),
            Self::Cache(args) => cache::run(args),
            Self::Doctor(args) => doctor::run(args),
            Self::Completions { shell } => print_completions(*shell),
            Self::Research(step) => research::run(step),
            Self::Sweep(args) => sweep::run(args),
            Self::Dream(args) => dream::run(args),
            Self::Mycelium(args) => mycelium::run(args),
            Self::Hooks(args) => hooks::manage(args),
            Self::Hook(hook) => hooks::run(hook),
            Self::Action(args) => args.command()?.execute(),
        }
    }
}

fn print_completions(shell: clap_complete::Shell) -> Result<Status> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "preflight", &mut script);
    crate::sys::console::print(&String::from_utf8_lossy(&script)).map(|()| Status::Passed)
}

/// The top of the repository; outside one, the current folder.
fn project_root() -> Result<std::path::PathBuf> {
    let here = std::env::current_dir()
        .map_err(|error| Error::new(format!("cannot read the current folder: {error}")))?;
    Ok(here
        .ancestors()
        .find(|folder| folder.join(".git").exists())
        .unwrap_or(&here)
        .to_owned())
}

/// Makes `check` the command unless the first word is one.
fn with_default_command(mut words: Vec<OsString>) -> Vec<OsString> {
    let is_flag = |word: &OsString| {
        word.as_encoded_bytes().starts_with(b"-")
            && !["-h", "--help", "-V", "--version"]
                .iter()
                .any(|own| word == own)
    };
    if words.get(1).is_none_or(is_flag) {
        words.insert(words.len().min(1), "check".into());
    }
    words
}

pub fn run() -> ExitCode {
    let command = Cli::parse_from(with_default_command(std::env::args_os().collect())).command;
    exit::conclude(interrupt::install_with(exit::code_of).and_then(|()| command.execute()))
}
