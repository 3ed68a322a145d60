//! What a verdict cost.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct RunCounts {
    pub full: usize,
    pub targeted: usize,
    /// Full runs of earlier invocations that were used.
    pub cached: usize,
}

impl RunCounts {
    /// The counts may come from a saved report, so they may be anything.
    pub fn add(&mut self, other: Self) {
        self.full = self.full.saturating_add(other.full);
        self.targeted = self.targeted.saturating_add(other.targeted);
        self.cached = self.cached.saturating_add(other.cached);
    }
}
