//! `preflight mycelium`: remembers how a project has been worked on, so that pruning is not
//! forgotten.
//!
//! `state` is the file that holds the counts, and `season` says what follows from them. `bank`
//! reads the list of things that were set aside, the *suspects*. `actions` does what a flag asks.

mod actions;
pub mod bank;
mod command;
mod infer;
pub mod json;
mod report;
mod revivals;
mod season;
mod state;
mod suspects;

pub use actions::Action;
pub use bank::Fate;
pub use command::{Outcome, Request, run};
pub use season::{Pass, Session};
