//! What tells apart tests that their runner gives the same class and name.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};

/// Where a test stands in its runner's report.
///
/// The place is always part of a test's identity, so that the test keeps its id when a change adds
/// or removes a namesake. It is spelled out only in a report that has such a namesake.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Place {
    /// The test's file and its enclosing suites, outermost first.
    pub enclosures: Vec<String>,
    /// How many namesakes come before it within the same enclosures.
    pub position: usize,
    /// Takes no part in comparisons.
    pub is_spelled: bool,
}

impl Place {
    pub fn is_empty(&self) -> bool {
        self.enclosures.is_empty() && self.position == 0 && !self.is_spelled
    }

    fn identity(&self) -> (&[String], usize) {
        (&self.enclosures, self.position)
    }
}

impl PartialEq for Place {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Place {}

impl Hash for Place {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

impl PartialOrd for Place {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Place {
    fn cmp(&self, other: &Self) -> Ordering {
        self.identity().cmp(&other.identity())
    }
}

/// What follows the test's name, as in `saves (cart > totals, #2)`.
impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.is_spelled {
            return Ok(());
        }

        let path = self.enclosures.join(" > ");
        let number = self.position + 1;
        if path.is_empty() {
            write!(out, " (#{number})")
        } else if self.position == 0 {
            write!(out, " ({path})")
        } else {
            write!(out, " ({path}, #{number})")
        }
    }
}
