//! `preflight doctor`: what the gate would use, and what is wrong. It runs no tests.

mod checks;
mod dependencies;
pub mod diagnosis;
mod python;

pub use checks::diagnose;
