//! The merge gate: gathers the base, the changes and the policy, has them judged, and reports.

mod admission;
pub mod base;
mod blind_spots;
pub mod candidate;
pub mod change;
pub mod change_set;
pub mod check;
mod context;
mod doubts;
mod failures;
mod fetch;
mod fit;
mod landed;
pub mod last_verdict;
pub mod merges;
mod notes;
pub mod options;
pub mod partners;
mod placement;
pub mod plan;
pub mod policy_source;
pub mod present;
mod present_wave;
pub mod pulls;
mod queue_entries;
pub mod refresh;
pub mod release;
mod remarks;
pub mod report;
mod sections;
pub mod shard;
pub mod siblings;
pub mod silenced;
#[cfg(test)]
mod snapshots;
mod stacked;
mod test_list;
mod trust;
mod union_note;
pub mod unjudged;
mod verdict_cache;
pub mod wave;
pub mod wave_report;
pub mod worktrees;

pub use context::Gate;
