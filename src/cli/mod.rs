//! The command line: parses it into plain requests, and turns their outcomes into exit codes.

mod cache;
mod ci;
mod command;
mod doctor;
mod dream;
pub mod exit;
mod flags;
mod gate;
mod help;
mod hooks;
mod init;
mod land;
mod mycelium;
mod publish;
mod research;
mod research_flags;
mod status;
mod sweep;
mod words;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches};

use crate::sys::{console, interrupt};
use command::Cli;

pub fn run() -> ExitCode {
    let mut words: Vec<_> = std::env::args_os().collect();
    let verbosity = words::take_leading_verbosity(&mut words);
    words::insert_default_command(&mut words);

    let parsed = help::with_grouped_commands(Cli::command())
        .try_get_matches_from(&words)
        .and_then(|matches| Cli::from_arg_matches(&matches));
    let cli = match parsed {
        Ok(cli) => cli,
        // An assistant takes the exit code of a usage error as an order to go on working.
        Err(mistake) if mistake.use_stderr() && words::are_of_stop_hook(&words) => {
            console::say(mistake.to_string());
            crate::hooks::assistant::stop::answer(None);
            return exit::conclude(Ok(exit::Status::Passed));
        }
        Err(mistake) => mistake.exit(),
    };

    if let Err(error) = interrupt::install_with(exit::code_of) {
        return exit::conclude(Err(error));
    }
    exit::conclude(cli.execute(verbosity))
}
