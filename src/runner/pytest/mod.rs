//! The runner for pytest. Its results come from `python/preflight_plugin.py`, which reports each
//! test as it ends, because pytest's own JUnit has no node ids and is lost in a crash.

pub mod arguments;
mod command;
mod events;
mod exit;
mod failure;
mod runner;
mod session;
mod spelling;

pub use command::Settings;
pub use runner::Pytest;
