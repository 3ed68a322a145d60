//! The questions that preflight asks about a repository's refs, settings and files.

use serde::Serialize;

use crate::error::Result;
use crate::git::id::{Commit, CommitId};

pub trait Reader: Send + Sync {
    /// The commit that a revision names. Never fetches.
    fn find(&self, revision: &str) -> Result<Option<Commit>>;

    /// Whether the repository holds the commit. Never fetches.
    fn has_commit(&self, id: &CommitId) -> Result<bool>;

    /// The refs under `prefix`, leaving out symbolic refs.
    fn refs(&self, prefix: &str) -> Result<Vec<Ref>>;

    /// The full name of the ref that a symbolic ref points to.
    fn symbolic_target(&self, name: &str) -> Result<Option<String>>;

    fn config(&self, key: &str) -> Result<Option<String>>;

    fn remotes(&self) -> Result<Vec<String>>;

    /// Looks for a file of a commit without starting a process.
    fn file(&self, commit: &Commit, path: &str) -> FileLookup;

    /// The repository as gix sees it, if gix is the reader.
    fn gix(&self) -> Option<gix::Repository>;
}

/// A branch, a tag or another name for an object.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Ref {
    /// Such as `refs/heads/main`.
    pub full_name: String,
    /// The id of what it points to. For an annotated tag that is the tag object, not a commit.
    pub object: String,
}

pub enum FileLookup {
    Found(Vec<u8>),
    Absent,
    /// Only the git program can tell.
    Unknown,
}
