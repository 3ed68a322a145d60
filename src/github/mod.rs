//! GitHub: where the repository is, its pull requests, workflow events, and publishing a verdict.

pub mod client;
pub mod event;
pub mod pulls;
pub mod site;
