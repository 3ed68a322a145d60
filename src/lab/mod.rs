//! The real [`crate::blame::Lab`]: merges changes, runs the suite on the result in a scratch tree,
//! and remembers what happened.

pub mod compose;
mod counts;
mod footprint;
mod full_runs;
mod names;
mod pool;
mod scratch_lab;
mod test_files;
mod unsteady;

pub use counts::RunCounts;
pub use full_runs::Reuse;
pub use names::Names;
pub use scratch_lab::ScratchLab;
