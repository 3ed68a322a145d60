//! Carries a program out: a baseline, then one change at a time, kept only if it measures better.

mod baseline;
mod branch;
mod change_brief;
mod decide;
mod driver;
mod folder;
mod gaming;
mod iteration;
mod proposal;
mod report;
mod state;
mod task;

pub use driver::{iterate, start};
pub use folder::RunFolder;
pub use report::RunReport;
