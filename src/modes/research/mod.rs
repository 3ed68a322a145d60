//! `preflight research` tries changes one at a time, and keeps those that improve a number.
//!
//! It holds no model: the changes come from a list of hypotheses or from a proposer, which is a
//! command of the user's. A `program` says what to measure. `plan` writes one, `judge` checks it
//! and `run` carries it out. Start reading at `steps`, which puts these three together.

mod brief;
pub mod command_line;
pub mod compute;
mod goal;
pub mod hypothesis;
pub mod judge;
mod notes;
pub mod plan;
pub mod program;
mod proposer;
pub mod request;
pub mod run;
mod settings;
pub mod steps;
mod timing;
mod workspace;
