//! `preflight dream`: checks the health of the files that coding assistants read.
//!
//! A *memory file* is a skill, an instruction, a prompt or an agent. `layout` knows where
//! each assistant keeps them and `inventory` finds them. `examine` runs every check and gathers
//! the issues in a snapshot, and `command` saves and prints it.

mod brand;
mod command;
mod config_paths;
mod due;
mod examine;
mod file_checks;
mod front_matter;
mod generated;
mod git_query;
mod inventory;
mod issue;
mod layout;
mod links;
mod memory;
mod mentions;
pub mod page;
pub mod present;
mod project_files;
mod queue;
mod reading;
mod references;
mod relations;
mod renames;
mod repair;
pub mod report;
mod shared_memory;
mod store;
mod targets;
mod versions;
mod workspace;

pub use command::{Outcome, Request, run};
pub use issue::Severity;
pub use workspace::Workspace;
