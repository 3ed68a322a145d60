//! `preflight sweep` finds forgotten work in a folder of working copies, without changing them.
//!
//! The folder is called the bonfire, each working copy in it a stall, and the log of past sweeps the
//! wall. `scan` visits the stalls, `observe` gathers the facts about one, `state` and `note` turn
//! the facts into a result, and `command` delivers it.

mod command;
mod declaration;
mod dirty;
mod facts;
mod history;
mod note;
mod observe;
mod refs;
mod report;
mod scan;
mod state;
mod unpushed;
mod wall;

pub use command::{FailOn, Outcome, Request, run};
pub use scan::{root, sweep};
