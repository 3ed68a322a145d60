//! The list of commands, and the code that each one leads to.

use clap::{CommandFactory, Parser, Subcommand};

use super::exit::Status;
use super::flags::OutputArgs;
use super::{
    cache, ci, doctor, dream, gate, hooks, init, land, mycelium, publish, research, status, sweep,
};
use crate::error::{Error, Result};
use crate::sys::{console, interrupt, logging};

const EXAMPLES: &str = "\
Examples:
  preflight demo                        see it catch an interaction
  preflight                             check HEAD against the base and its siblings
  preflight doctor                      see what that would use
  preflight wave --sibling 'agent/*'    find which branches can land together
  preflight land 'agent/*'              land them
  preflight init                        set up the workflow and the git hooks

A change is a branch or a pull request, and the base is the branch that it goes
into. Its siblings are the other open changes. A wave is all of them together.

Exit codes: 0 passed, 1 blocked, 2 no verdict.";

/// Stops two green changes from breaking main together.
///
/// Without a command, `preflight [FLAGS]` means `preflight check [FLAGS]`.
#[derive(Parser)]
#[command(name = "preflight", version, after_help = EXAMPLES)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print each experiment on stderr; twice, also each git command, request and fall-back
    #[arg(short, long, global = true, action = clap::ArgAction::Count, display_order = 900)]
    verbose: u8,
}

#[derive(Subcommand)]
enum Command {
    /// Judge a change, alone and merged with its open siblings
    Check(gate::CheckArgs),
    /// Judge a change, and find the lines that cause its failures
    Explain(gate::ExplainArgs),
    /// Find which open changes can land together, and why not the rest
    Wave(gate::WaveArgs),
    /// Land the named changes that pass together
    Land(land::LandArgs),
    /// Show the work in each worktree, its conflicts and its last verdict
    Status(status::StatusArgs),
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
    /// Propose a workflow, a policy and the hooks for this repository
    Init(init::InitArgs),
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

impl Cli {
    /// `outer_verbosity` counts the `-v` flags that were given outside these arguments.
    pub fn execute(self, outer_verbosity: u8) -> Result<Status> {
        let verbosity = self.verbose.saturating_add(outer_verbosity);
        logging::install(verbosity);

        let mut command = self.command;
        if let Command::Ci(args) = &mut command {
            args.common.output.for_workflow_step();
        }

        let outcome = command.run(verbosity);
        interrupt::check_signals()?;

        // No reader may take the report files of an earlier run for those of this one.
        if let Err(error) = &outcome
            && let Some((mode, output)) = command.output()
        {
            let json = serde_json::json!({ "error": error.to_string() });
            output.to_output().record_failure(mode, error, &json);
        }

        outcome
    }
}

impl ActionArgs {
    /// The command that the Action's inputs stand for.
    fn parse_inputs(&self) -> Result<Cli> {
        let Some(further_words) = shlex::split(&self.args) else {
            return Err(Error::new("the input `args` has an unclosed quote"));
        };

        let mut words = vec!["preflight".to_owned()];
        words.extend_from_slice(&self.words);
        words.extend(further_words);

        let mut cli = Cli::parse_from(words);
        if let Some((_, output)) = cli.command.output() {
            output.for_workflow_step();
        }

        Ok(cli)
    }
}

impl Command {
    fn run(&self, verbosity: u8) -> Result<Status> {
        match self {
            Self::Check(args) => gate::check(args),
            Self::Explain(args) => gate::explain(args),
            Self::Wave(args) => gate::wave(args),
            Self::Land(args) => land::run(args),
            Self::Status(args) => status::run(args),
            Self::Ci(args) => ci::run(args),
            Self::Publish(args) => publish::run(args),
            Self::Demo(output) => {
                crate::demo::run(&output.to_output())?;
                Ok(Status::Passed)
            }
            Self::Cache(args) => cache::run(args),
            Self::Init(args) => init::run(args),
            Self::Doctor(args) => doctor::run(args),
            Self::Completions { shell } => print_completions(*shell),
            Self::Research(step) => research::run(step),
            Self::Sweep(args) => sweep::run(args),
            Self::Dream(args) => dream::run(args),
            Self::Mycelium(args) => mycelium::run(args),
            Self::Hooks(args) => hooks::manage(args),
            Self::Hook(hook) => hooks::run(hook),
            Self::Action(args) => args.parse_inputs()?.execute(verbosity),
        }
    }

    /// The name of the mode and its report flags, for the commands that write reports.
    fn output(&mut self) -> Option<(&'static str, &mut OutputArgs)> {
        let named = match self {
            Self::Check(args) => ("check", &mut args.common.output),
            Self::Explain(args) => ("explain", &mut args.common.output),
            Self::Wave(args) => ("wave", &mut args.common.output),
            Self::Land(args) => ("land", &mut args.output),
            Self::Status(args) => ("status", &mut args.output),
            Self::Ci(args) => ("ci", &mut args.common.output),
            Self::Publish(args) => ("publish", &mut args.output),
            Self::Demo(output) => ("demo", output),
            Self::Cache(args) => ("cache", &mut args.output),
            Self::Hooks(args) => ("hooks", &mut args.output),
            Self::Sweep(args) => ("sweep", &mut args.output),
            Self::Dream(args) => ("dream", &mut args.output),
            Self::Mycelium(args) => ("mycelium", &mut args.output),
            Self::Research(step) => ("research", step.output()),
            Self::Init(args) => ("init", &mut args.output),
            Self::Doctor(args) => ("doctor", &mut args.output),
            Self::Hook(_) | Self::Action(_) | Self::Completions { .. } => return None,
        };

        Some(named)
    }
}

fn print_completions(shell: clap_complete::Shell) -> Result<Status> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "preflight", &mut script);

    console::print(&String::from_utf8_lossy(&script))?;
    Ok(Status::Passed)
}
