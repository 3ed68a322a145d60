//! The hook that a coding assistant runs when it is about to stop working, and its installation.

mod grounds;
pub mod settings;
pub mod stop;
