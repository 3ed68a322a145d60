//! The runner for a discipline: any command, judged by its JUnit report or by its exit code.
//!
//! `command.rs` runs it. A report is found by `report_files.rs`, parsed by `junit.rs`, and turned
//! into results by `results.rs`.

mod command;
mod findings;
pub mod junit;
pub mod listing;
mod programs;
mod report_files;
mod rerun;
mod results;
mod tree_path;

pub use command::DisciplineRunner;
