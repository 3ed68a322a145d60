//! The states that a stall can be in, and the ages that separate them.

use serde::Serialize;

use crate::sys::DAY;

pub const HOT_FOR: i64 = DAY;
pub const COOLS_AFTER: i64 = 7 * DAY;
pub const FORGOTTEN_AFTER: i64 = 30 * DAY;

/// The states that most need attention come first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// It has had an unpushed commit for over a month.
    Ghost,
    Unreadable,
    /// Unpushed or uncommitted work has been lying there for a week.
    Cooling,
    Warm,
    /// All pushed, within the last day.
    Hot,
    /// It has no commit yet.
    Seed,
    /// Only ever declared.
    Absorbing,
    /// Finished: declared so, or all pushed and left alone for a month.
    Crystallized,
    /// Only ever declared.
    Archived,
}

impl State {
    pub fn label(self) -> &'static str {
        match self {
            Self::Archived => "⚫ archived",
            Self::Crystallized => "🔵 crystallized",
            Self::Absorbing => "♻︎ absorbing",
            Self::Unreadable => "⚠️ unreadable",
            Self::Seed => "🌱 seed",
            Self::Ghost => "🔴 ghost",
            Self::Cooling => "🟠 cooling",
            Self::Warm => "🟡 warm",
            Self::Hot => "🟢 hot",
        }
    }
}
