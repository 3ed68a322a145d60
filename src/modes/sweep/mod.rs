//! `preflight sweep` finds forgotten work in a folder of working copies, without changing them.
//!
//! The folder is called the bonfire, each working copy in it a stall, and the log of past sweeps the
//! wall. `search` finds the stalls, `scan` visits them, `observe` gathers the facts about one,
//! `state` and `note` turn the facts into a result, and `command` delivers it.

mod command;
mod declaration;
mod dirty;
mod facts;
mod history;
mod note;
mod observe;
mod received;
mod reflog;
mod refs;
pub mod report;
mod scan;
mod search;
mod state;
mod submodules;
mod tags;
mod unpushed;
mod upstream;
mod wall;
mod worktrees;

pub use command::{FailOn, Outcome, Request, run};
pub use scan::{root, sweep};
pub use search::DEFAULT_DEPTH;
