//! How an attempt to move a branch ended, if it was not refused.

use crate::git::CommitId;

pub enum Update {
    /// The branch holds the proven tree, in this commit.
    Done(CommitId),
    /// The base is no longer the commit that was judged, so nothing was changed.
    BaseMoved,
}
