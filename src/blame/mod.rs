//! Decides whose failure it is, by experiment.
//!
//! This folder is pure logic. It asks a [`Lab`] to run tests on combinations of changes, and knows
//! nothing of git, test frameworks, flags or wording. Start with `check.rs` for one candidate or
//! `batch.rs` for a wave; both hand each red run to `explain.rs`.

mod alone;
pub mod batch;
pub mod budget;
mod chance;
mod change;
pub mod check;
mod context;
mod difference;
pub mod doubt;
mod early;
mod excuse;
mod experiments;
mod explain;
pub mod fault;
pub mod finding;
mod follow_twins;
pub mod hunks;
mod investigation;
mod known_red;
mod lab;
mod ledger;
pub mod mask;
pub mod memory;
mod mends;
mod odds;
pub mod place;
mod planner;
mod recurrence;
pub mod report_gaps;
mod restart;
pub mod run;
mod sampling;
mod search;
mod siblings;
pub mod signature;
pub mod silenced;
#[cfg(test)]
mod simulation;
mod stacks;
mod steps;
mod suspect;
pub mod tally;
mod test_id;
mod twins;
mod wandering;

pub use change::{ChangeId, Combination};
pub use lab::{Attempt, Changes, FullRun, Lab, Selection, TargetedRun};
pub use test_id::{RunnerId, TestId};
