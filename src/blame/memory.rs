//! What earlier invocations found out. It changes which runs are made, but a test still has to pass
//! in this invocation before its failure is called flaky.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::change::{ChangeId, Combination};
use super::test_id::TestId;
use crate::error::Result;

/// Whether a test has lately both passed and failed on one tree.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Steadiness {
    Steady,
    /// It did so on a tree with some change, which may have been the reason.
    Unsteady,
    /// It did so without any change.
    UnsteadyOnBase,
}

/// Changes that failed these tests together.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RedChanges {
    pub culprits: Combination,
    pub failing: Vec<TestId>,
}

pub trait Memory {
    fn steadiness(&self, id: &TestId) -> Steadiness;

    /// Call this only for tests that were just seen to pass.
    fn remember_unsteady(&mut self, ids: &[TestId], steadiness: Steadiness) -> Result<()>;

    /// How long the suite took the last time.
    fn suite_time(&self) -> Option<Duration>;

    /// The tests that last failed and the files of tests that the change touches, if the suite is
    /// known to be long enough for them to be worth running first.
    fn likeliest_to_fail(&mut self, change: ChangeId) -> Result<Vec<TestId>>;

    /// What these changes, at their present heads, were found to break, alone or in pairs.
    fn red_among(&self, changes: &Combination) -> Vec<RedChanges>;

    fn remember_red(&mut self, red: &[RedChanges]) -> Result<()>;
}
