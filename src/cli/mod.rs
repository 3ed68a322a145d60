//! The command line: parses it and hands over to a command.

mod cache;
pub mod exit;
mod gate;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::error::{Error, Result};
use crate::report::output::Output;
use crate::sys::interrupt;
use exit::Status;

const EXAMPLES: &str = "\
Examples:
  preflight demo                        see it catch an interaction
  preflight                             check HEAD against the base and its siblings
  preflight check topic --sibling 'pr/*'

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
    /// Build a small repository and watch the gate catch an interaction
    Demo(Output),
    /// Show or empty the cache
    Cache(cache::CacheArgs),
}

impl Command {
    fn output(&self) -> Option<(&'static str, &Output)> {
        match self {
            Self::Check(args) => Some(("check", &args.output)),
            Self::Demo(output) => Some(("demo", output)),
            Self::Cache(_) => None,
        }
    }

    fn run(&self) -> Result<Status> {
        match self {
            Self::Check(args) => gate::check(args),
            Self::Demo(output) => crate::demo::run(output).map(|()| Status::Passed),
            Self::Cache(args) => cache::run(args),
        }
    }
}

/// Makes `check` the command unless the first word is one.
fn with_default_command(mut words: Vec<OsString>) -> Vec<OsString> {
    let is_flag = |word: &OsString| {
        word.as_encoded_bytes().starts_with(b"-") && !["-h", "--help", "-V", "--version"].iter().any(|own| word == own)
    };
    if words.get(1).is_none_or(is_flag) {
        words.insert(words.len().min(1), "check".into());
    }
    words
}

pub fn run() -> ExitCode {
    let command = Cli::parse_from(with_default_command(std::env::args_os().collect())).command;
    let outcome = interrupt::install().and_then(|()| command.run());
    let outcome = interrupt::check().and(outcome);
    if let (Err(error @ Error::Failed { .. }), Some((mode, output))) = (&outcome, command.output()) {
        output.record_failure(mode, error);
    }
    exit::conclude(outcome)
}
