//! Decides whose failure it is, by experiment.
//!
//! This folder is pure logic. It asks a [`Lab`] to run tests on combinations of changes, and knows
//! nothing of git, test frameworks, flags or wording. Start with `check.rs` for one candidate or
//! `batch.rs` for a wave; both hand each red run to `explain.rs`.

mod alone;
pub mod batch;
mod chance;
mod change;
pub mod check;
mod context;
pub mod doubt;
mod excuse;
mod experiments;
mod explain;
pub mod fault;
pub mod finding;
mod investigation;
mod lab;
mod ledger;
pub mod mask;
pub mod place;
mod planner;
#[allow(dead_code)]
pub mod report_gaps;
pub mod run;
mod search;
pub mod signature;
pub mod silenced;
#[cfg(test)]
mod simulation;
mod stale;
mod suspect;
mod test_id;

pub use change::{ChangeId, Combination};
pub use lab::{Attempt, FullRun, Lab, Selection, TargetedRun};
pub use test_id::{RunnerId, TestId};
