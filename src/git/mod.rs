//! Git: gix reads refs and files where it can; the git program merges, fetches and checks out.

mod command;
pub mod file_edit;
mod id;
pub mod landed;
pub mod lines;
mod location;
mod merge_commit;
mod merge_driver;
mod objects;
pub mod patch;
mod plumbing;
mod reader;
pub mod remote;
mod repo;
mod snapshot;
pub mod store;
mod worktree;

pub use command::{Git, is_out_of_room, mentions_any, split_nul};
pub use id::{Commit, CommitId, TreeId, is_object_id, short};
pub use location::project_root;
pub use merge_commit::MergeCommit;
pub use plumbing::Version;
pub use reader::Ref;
pub use repo::Repo;
pub use worktree::Worktree;
