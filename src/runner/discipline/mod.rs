//! The runner for a discipline: any command, judged by its JUnit report or by its exit code.

mod command;
pub mod junit;

pub use command::DisciplineRunner;
