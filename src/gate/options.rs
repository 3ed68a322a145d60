//! The flags that `check`, `wave` and `ci` share.

use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;

use crate::policy::Source;

#[derive(Debug, Clone, Default)]
pub struct Options {
    /// The branch to merge into [default: the remote's default branch, else main or master]
    pub base: Option<String>,
    /// A sibling: a branch, a revision, a glob of branches or '#N'. Replaces discovery
    pub sibling: Vec<String>,
    /// Where to find siblings [default: auto]
    pub siblings: Option<Source>,
    /// Block on everything but debt
    pub strict: bool,
    /// The project's interpreter
    pub python: Option<PathBuf>,
    /// Test runs at once [default: 1]
    pub jobs: Option<NonZeroUsize>,
    /// The limit for each test run [default: 1800]
    pub timeout: Option<NonZeroU64>,
    /// Stop at the first tree that blocks
    pub fail_fast: bool,
    /// Fetch nothing and call no API; use what was last seen
    pub offline: bool,
    /// Use no result of an earlier run
    pub no_cache: bool,
    /// Keep the failing tree, and say where it is
    pub keep: bool,
    /// Use this policy, not the base's .preflight.yml
    pub config: Option<PathBuf>,
    /// Somebody is waiting for a push, so losing GitHub is only worth a warning.
    pub in_hook: bool,
    /// The open pull requests are candidates, even where they are not to be each other's siblings.
    pub judges_every_pull: bool,
    /// Passed on to pytest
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
