//! Makes a scratch tree ready to run commands in. A commit alone is not enough: tests also need
//! a Python environment, and files that git ignores.

pub mod carry;
mod deleted_modules;
pub mod dependencies;
mod ignored;
mod left_behind;
mod named_files;
mod node_modules;
mod prepared_tree;
mod preparer;
mod project;
mod setup;
mod setup_storage;
mod variables;

pub use crate::scratch::refs::Base;
pub use crate::scratch::slot::Slot;
pub use prepared_tree::PreparedTree;
pub use preparer::Preparer;
pub use project::{Project, Projects};
pub use setup::SetupFailure;
