//! The merge gate: gathers the base, the changes and the policy, has them judged, and reports.

pub mod base;
pub mod change;
pub mod change_set;
pub mod check;
mod context;
mod fetch;
pub mod notes;
pub mod options;
pub mod policy_source;
pub mod present;
pub mod pulls;
pub mod report;
pub mod siblings;
pub mod silenced;
#[cfg(test)]
mod snapshots;
pub mod unjudged;
mod verdict_cache;
pub mod wave;
pub mod wave_report;

pub use context::Gate;
