//! What the user asked of the gate. Where a value is missing, the policy or a default applies.

use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;

use crate::policy::Source;

/// Which of the blocking failures to explain.
#[derive(Debug, Clone)]
pub enum Subject {
    All,
    Interactions,
    /// Those of this test, or of the tests within this file, class or function.
    Test(String),
}

#[derive(Debug, Clone, Default)]
pub struct Options {
    /// The branch to merge into.
    pub base: Option<String>,
    /// Siblings by name, glob or `#N`. If there are any, no others are looked for.
    pub sibling: Vec<String>,
    /// Where to look for siblings.
    pub siblings: Option<Source>,
    /// Take the files of each worktree as they stand, and not as they were committed.
    pub dirty: bool,
    /// Block on everything but debt.
    pub strict: bool,
    /// The project's interpreter.
    pub python: Option<PathBuf>,
    /// How many test runs may go on at once.
    pub jobs: Option<NonZeroUsize>,
    /// The limit for each test run, in seconds.
    pub timeout: Option<NonZeroU64>,
    /// What hashing, shuffling and generated examples start from.
    pub seed: Option<u32>,
    /// The seconds that optional runs may take in all.
    pub budget: Option<u64>,
    /// The budget where neither a flag nor the policy sets one.
    pub default_budget: Option<u64>,
    /// Stop at the first tree that blocks.
    pub fail_fast: bool,
    /// Fetch nothing and call no API.
    pub offline: bool,
    /// Use no result of an earlier run.
    pub no_cache: bool,
    /// Leave the failing tree on disk.
    pub keep: bool,
    /// A policy file that replaces the base's.
    pub config: Option<PathBuf>,
    /// Somebody is waiting for a push, so losing GitHub is only worth a warning.
    pub in_hook: bool,
    /// The open pull requests are candidates, even where they are not each other's siblings.
    pub judges_every_pull: bool,
    /// Which of the candidate's blocking failures to cut down to their hunks.
    pub explain: Option<Subject>,
    pub pytest_args: Vec<String>,
}

impl Options {
    /// The flags that decide what a run does, for a command line that repeats it.
    pub fn repeatable(&self) -> Vec<String> {
        let mut words = Vec::new();

        if let Some(python) = &self.python {
            words.push("--python".to_owned());
            words.push(python.display().to_string());
        }
        if let Some(config) = &self.config {
            words.push("--config".to_owned());
            words.push(config.display().to_string());
        }
        if let Some(seconds) = self.timeout {
            words.push("--timeout".to_owned());
            words.push(seconds.to_string());
        }

        if self.strict {
            words.push("--strict".to_owned());
        }
        if self.offline {
            words.push("--offline".to_owned());
        }

        if !self.pytest_args.is_empty() {
            words.push("--".to_owned());
            words.extend_from_slice(&self.pytest_args);
        }

        words
    }
}
