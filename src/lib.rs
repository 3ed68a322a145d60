//! preflight stops two green changes from breaking main together.
//!
//! The product is the `preflight` binary; the library exposes only its entry point.
//! docs/architecture.md maps the modules.

mod blame;
mod cache;
mod cli;
mod commands;
mod demo;
mod doctor;
mod environment;
mod error;
#[cfg(any(test, fuzzing))]
mod fuzz;
mod gate;
mod git;
mod github;
mod hooks;
mod init;
mod lab;
mod modes;
mod policy;
#[cfg(test)]
mod properties;
mod publish;
mod python;
mod render;
mod runner;
#[cfg(test)]
mod schemas;
mod scratch;
mod sys;
mod text;

/// Runs the command line of the current process, and gives its exit code.
pub fn run() -> std::process::ExitCode {
    cli::run()
}
