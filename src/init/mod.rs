//! `preflight init`: proposes a workflow, a policy and the hooks for a repository.

mod command;
mod languages;
mod proposal;
mod python;
pub mod report;
mod sources;
mod workflow;

pub use command::{Mode, Request, run};
pub use workflow::ActionName;
