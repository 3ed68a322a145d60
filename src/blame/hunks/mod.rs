//! Cuts the culprits of a failure down to the hunks that matter. A hunk is one run of changed
//! lines, and a side is the hunks of one culprit.

mod search;
mod symptom;
#[cfg(test)]
mod tests;

pub use search::{Cut, Hunk, HunkId, Hunks, cut};
pub use symptom::{Effect, Symptom, can_be_cut, most_runs, tests_leading_to};
