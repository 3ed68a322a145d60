//! Git: gix reads refs and files; the git program merges, fetches and checks out.

mod command;
mod id;
pub mod landed;
pub mod remote;
mod repo;
pub mod store;

pub use command::{Git, REENTRY_GUARD, split_nul};
pub use id::{Commit, CommitId, TreeId};
pub use repo::Repo;

pub fn short(id: &str) -> &str {
    id.get(..7).unwrap_or(id)
}

pub fn is_object_id(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
