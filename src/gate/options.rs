//! The flags that `check`, `wave` and `ci` share.

use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;

use crate::policy::Source;

#[derive(Debug, Clone, Default, clap::Args)]
pub struct Options {
    /// The branch to merge into [default: the remote's default branch, else main or master]
    #[arg(long, value_name = "REF")]
    pub base: Option<String>,
    /// A sibling: a branch, a revision, a glob of branches or '#N'. Replaces discovery
    #[arg(long, value_name = "REF_OR_GLOB")]
    pub sibling: Vec<String>,
    /// Where to find siblings [default: auto]
    #[arg(long, value_name = "SOURCE", ignore_case = true)]
    pub siblings: Option<Source>,
    /// Block on everything but debt
    #[arg(long)]
    pub strict: bool,
    /// The project's interpreter
    #[arg(long, value_name = "PATH")]
    pub python: Option<PathBuf>,
    /// Test runs at once [default: 1]
    #[arg(long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// The limit for each test run [default: 1800]
    #[arg(long, value_name = "SECONDS")]
    pub timeout: Option<NonZeroU64>,
    /// Stop at the first tree that blocks
    #[arg(long)]
    pub fail_fast: bool,
    /// Fetch nothing and call no API; use what was last seen
    #[arg(long)]
    pub offline: bool,
    /// Use no result of an earlier run
    #[arg(long)]
    pub no_cache: bool,
    /// Keep the failing tree, and say where it is
    #[arg(long)]
    pub keep: bool,
    /// Use this policy, not the base's .preflight.yml
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Somebody is waiting for a push, so losing GitHub is only worth a warning.
    #[arg(skip)]
    pub in_hook: bool,
    /// The open pull requests are candidates, even where they are not to be each other's siblings.
    #[arg(skip)]
    pub judges_every_pull: bool,
    /// Passed on to pytest
    #[arg(last = true, value_name = "PYTEST_ARGS")]
    pub pytest_args: Vec<String>,
}

impl Options {
    /// The flags that decide what a run does, for a command that repeats it.
    pub fn repeatable(&self) -> Vec<String> {
        let paths = [("--python", &self.python), ("--config", &self.config)]
            .map(|(flag, path)| (flag, path.as_ref().map(|path| path.display().to_string())));
        let values = paths
            .into_iter()
            .chain([("--timeout", self.timeout.map(|seconds| seconds.to_string()))]);
        let mut words: Vec<String> = values
            .filter_map(|(flag, value)| Some([flag.to_owned(), value?]))
            .flatten()
            .collect();
        words.extend(
            [("--strict", self.strict), ("--offline", self.offline)]
                .into_iter()
                .filter(|(_, is_set)| *is_set)
                .map(|(flag, _)| flag.to_owned()),
        );
        words.extend(self.pytest_args.first().map(|_| "--".to_owned()));
        words.extend(self.pytest_args.iter().cloned());
        words
    }
}
