//! Judges a program before any time is spent on it.

mod checks;
mod finding;
mod report;
mod review;

pub use finding::{Check, Finding};
pub use review::{Review, require_runnable, review};
