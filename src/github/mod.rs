//! GitHub: which repository this is, the events of a workflow, and the parts of the REST API that
//! preflight uses. What to say there is decided in `publish`.

pub mod address;
pub mod check_runs;
pub mod client;
pub mod collaborators;
pub mod comments;
pub mod commits;
pub mod error;
pub mod event;
pub mod git_auth;
pub mod pulls;
pub mod retry;
pub mod site;
pub mod stacks;
pub mod statuses;
mod transport;
