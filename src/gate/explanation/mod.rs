//! Explains the failures that block a change: which hunks of each culprit cause them.

mod inquiry;
mod workbench;

pub use inquiry::Scope;
