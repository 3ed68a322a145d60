//! The real [`crate::blame::Lab`]: merges changes, runs the suite on the result in a scratch tree,
//! and remembers what happened.

pub mod compose;
mod counts;
mod footprint;
mod full_runs;
mod knowledge;
mod names;
mod pool;
mod recent;
mod red_heads;
mod schedule;
mod scratch_lab;
mod stacks;
mod test_edits;
mod test_files;
mod time_limits;
mod unsteady;

pub use counts::RunCounts;
pub use full_runs::Reuse;
pub use names::Names;
pub use scratch_lab::ScratchLab;
pub use test_edits::could_silence;
