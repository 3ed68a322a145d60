//! What the blame needs from the outside world: somewhere to run experiments.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use super::change::{ChangeId, Combination};
use super::memory::Memory;
use super::run::Run;
use super::test_id::{RunnerId, TestId};
use crate::error::Result;

/// What can be known of the changes without running a test. It only decides which experiments are
/// worth making; the blame itself rests on the experiments.
pub trait Changes {
    /// Whether the changes can be tested in one tree. A conflict in prose does not prevent that.
    fn merges(&mut self, combination: &Combination) -> Result<bool>;

    /// Whether they also merge without any conflict.
    fn can_land_together(&mut self, combination: &Combination) -> Result<bool>;

    /// Whether the change is known to touch nothing that another one touches.
    fn is_independent(&self, change: ChangeId) -> bool;

    /// The part of a combination that could hold a conflict. It is far cheaper to merge.
    fn without_independent(&self, combination: &Combination) -> Combination {
        let changes = combination.iter();
        changes
            .filter(|change| !self.is_independent(*change))
            .collect()
    }

    /// Whether the base can be given the dependencies that it declares.
    fn base_can_run(&mut self) -> Result<bool>;

    /// Whether `upper` is stacked on `lower`, so that it brings all of its commits along.
    fn contains(&mut self, upper: ChangeId, lower: ChangeId) -> Result<bool>;

    /// Whether the change edits or deletes a test that the base has, or the settings of the tests.
    fn edits_tests(&mut self, change: ChangeId) -> Result<bool>;

    fn files_deleted_by(&mut self, combination: &Combination) -> Result<Vec<String>>;

    fn has_file(&mut self, combination: &Combination, path: &str) -> Result<bool>;
}

/// Merges changes and runs tests on the result. Asking twice with the same [`Attempt`] gives the
/// same run, so callers can ask freely and need not pass results around.
pub trait Lab: Changes + Memory {
    /// Runs every test. Only [`Attempt::FIRST`] may be answered from an earlier invocation.
    fn full(&mut self, combination: &Combination, attempt: Attempt) -> Result<FullRun>;

    /// The first full run, if there is one already.
    fn full_if_known(&mut self, combination: &Combination) -> Result<Option<FullRun>>;

    /// Runs some of the tests. The run is always from this invocation.
    fn targeted(
        &mut self,
        combination: &Combination,
        selection: &Selection,
        attempt: Attempt,
    ) -> Result<TargetedRun>;

    /// Whether a targeted run of this test is any cheaper than a full run of its runner.
    fn can_select(&self, id: &TestId) -> bool;

    /// Says which full runs will be asked for, so that the lab can make them at the same time.
    fn anticipate(&mut self, combinations: &[Combination]) -> Result<()>;

    /// From now on, runs of earlier invocations are not used.
    fn forget_earlier_runs(&mut self);

    /// Throws the first full run away, and puts that of another attempt in its place.
    fn replace_first_run(&mut self, combination: &Combination, by: Attempt) -> Result<()>;
}

/// Why an experiment is made again. A run that served one purpose is not counted again as fresh
/// evidence for another.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Purpose {
    /// Finding the changes that a failure needs.
    Search,
    /// Seeing whether a failure comes back at all.
    Reproduce,
    /// Making sure of the culprits that a search gave.
    Confirm,
    /// Seeing again whether a failure comes back, after its culprits were not confirmed.
    ReproduceAgain,
}

impl Purpose {
    pub const fn first_attempt(self) -> Attempt {
        self.attempt(0)
    }

    pub const fn attempt(self, number: usize) -> Attempt {
        Attempt {
            purpose: self,
            number,
        }
    }

    /// The first `count` attempts for this purpose.
    pub fn attempts(self, count: usize) -> impl Iterator<Item = Attempt> + Clone {
        (0..count).map(move |number| self.attempt(number))
    }
}

/// Tells the repeats of one experiment apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Attempt {
    purpose: Purpose,
    number: usize,
}

impl Attempt {
    pub const FIRST: Self = Purpose::Search.first_attempt();
}

impl fmt::Display for Attempt {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let purpose = match self.purpose {
            Purpose::Search => "search",
            Purpose::Reproduce => "reproduce",
            Purpose::Confirm => "confirm",
            Purpose::ReproduceAgain => "reproduce again",
        };
        write!(out, "{purpose} {}", self.number + 1)
    }
}

/// The tests of a targeted run. A runner that cannot select tests runs them all.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Selection {
    /// These tests, and as little else as possible.
    Alone(Arc<[TestId]>),
    /// These tests in this order, after the whole suite has been loaded.
    InContext(Arc<[TestId]>),
}

impl Selection {
    pub fn ids(&self) -> &[TestId] {
        match self {
            Self::Alone(ids) | Self::InContext(ids) => ids,
        }
    }

    /// The part of the selection that belongs to one runner.
    pub fn of_runner(&self, runner: RunnerId) -> Self {
        let ids = self
            .ids()
            .iter()
            .filter(|id| id.runner() == runner)
            .cloned()
            .collect();
        match self {
            Self::Alone(_) => Self::Alone(ids),
            Self::InContext(_) => Self::InContext(ids),
        }
    }
}

/// A run of every test. It has its own type so that a signature can say when nothing less will do.
/// `early.rs` and `known_red.rs` wrap a targeted run in it, which is safe because they excuse nothing.
#[derive(Debug, Clone, Default)]
pub struct FullRun(pub Arc<Run>);

/// A run of a [`Selection`].
#[derive(Debug, Clone, Default)]
pub struct TargetedRun(pub Arc<Run>);

impl Deref for FullRun {
    type Target = Run;

    fn deref(&self) -> &Run {
        &self.0
    }
}

impl Deref for TargetedRun {
    type Target = Run;

    fn deref(&self) -> &Run {
        &self.0
    }
}
