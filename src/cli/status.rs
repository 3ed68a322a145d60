//! The arguments of `preflight status`.

use std::num::NonZeroU64;
use std::path::{Path, PathBuf};

use super::exit::Status;
use super::flags::OutputArgs;
use crate::commands::overview;
use crate::error::{IoContext, Result};
use crate::gate::options::Options;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  preflight status
  preflight status --watch -- -m 'not slow'")]
pub struct StatusArgs {
    /// Keep the table up to date, and judge the work whenever it has been quiet for a moment
    #[arg(long)]
    watch: bool,
    /// The branch to merge into [default: the remote's default branch, else main or master]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// Use this policy, not the base's .preflight.yml
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// With --watch: the project's interpreter
    #[arg(long, value_name = "PATH")]
    python: Option<PathBuf>,
    /// With --watch: the limit for each test run [default: 1800]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<NonZeroU64>,
    /// With --watch: block on everything but debt
    #[arg(long)]
    strict: bool,
    /// Accepted as for `check`. This command never uses the network
    #[arg(long, hide = true)]
    offline: bool,
    /// With --watch: passed on to pytest
    #[arg(last = true, value_name = "PYTEST_ARGS")]
    pytest_args: Vec<String>,
    #[command(flatten)]
    pub output: OutputArgs,
}

pub fn run(args: &StatusArgs) -> Result<Status> {
    let options = Options {
        base: args.base.clone(),
        config: for_any_folder(args.config.as_deref())?,
        python: for_any_folder(args.python.as_deref())?,
        timeout: args.timeout,
        strict: args.strict,
        pytest_args: args.pytest_args.clone(),
        ..Options::default()
    };
    let output = args.output.to_output();

    if args.watch {
        return overview::watch(&options, &output);
    }
    overview::show(&options, &output)
}

/// The checks run in other folders. What is no file here, such as `python3`, is left as it is.
fn for_any_folder(path: Option<&Path>) -> Result<Option<PathBuf>> {
    match path {
        Some(path) if path.exists() => std::path::absolute(path).at("use", path).map(Some),
        other => Ok(other.map(Path::to_owned)),
    }
}
