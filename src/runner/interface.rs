//! What every kind of test runner can do.

use std::path::Path;

use super::seed::Seed;
use crate::blame::run::Run;
use crate::blame::{RunnerId, Selection};
use crate::cache::key::Fingerprint;
use crate::environment::PreparedTree;
use crate::error::Result;
use crate::sys::console::Progress;

pub trait Runner: Sync {
    /// Every id that this runner records carries it.
    fn id(&self) -> RunnerId;

    /// Stands for the settings that can change a result.
    fn fingerprint(&self) -> Fingerprint;

    /// The folder of the project that it tests. It is not run on a tree that lacks that project.
    fn project(&self) -> Option<&str> {
        None
    }

    /// Whether it can run just these tests. One that cannot runs them all.
    fn can_select(&self, selection: &Selection) -> bool;

    /// Whether its results depend on the tree alone, so that a later invocation may use them.
    fn is_cacheable(&self) -> bool {
        true
    }

    /// Adds its results to `run`. Whatever the tree's code does wrong is a result too. An error is
    /// for a fault of the machine, such as a full disk.
    fn run(&self, job: &Job<'_>, run: &mut Run) -> Result<()>;

    /// A shell command with which a person can run the same tests in a tree that was kept.
    fn command_for_people(&self, tree: &PreparedTree) -> Option<String>;
}

/// One request to one runner.
pub struct Job<'a> {
    pub tree: &'a PreparedTree,
    /// Holds only this runner's tests. `None` asks for all of them.
    pub selection: Option<&'a Selection>,
    /// The limit for each process, in seconds.
    pub timeout: u64,
    pub seed: Seed,
    /// The file that the runner's output is appended to.
    pub log: &'a Path,
    pub progress: &'a Progress,
}
