//! The worktrees of a repository, as `git worktree list` gives them.

use std::path::PathBuf;

use super::command::Git;
use super::id::CommitId;
use crate::error::Result;

#[derive(Debug, Clone, Default)]
pub struct Worktree {
    pub path: PathBuf,
    pub head: CommitId,
    pub branch: Option<String>,
    pub is_bare: bool,
}

impl Worktree {
    /// Git gives an id of zeros for a branch that has no commit yet, and none if it is bare.
    pub fn has_commit(&self) -> bool {
        self.head.bytes().any(|digit| digit != b'0')
    }
}

/// The main worktree comes first.
pub fn list(git: Git) -> Result<Vec<Worktree>> {
    let fields = git
        .args(["worktree", "list", "--porcelain", "-z"])
        .fields()?;

    let mut worktrees = Vec::new();
    for field in &fields {
        let (label, value) = field.split_once(' ').unwrap_or((field, ""));

        // Each entry starts with its path, and the fields that follow describe it.
        if label == "worktree" {
            worktrees.push(Worktree {
                path: value.into(),
                ..Worktree::default()
            });
        }
        let Some(worktree) = worktrees.last_mut() else {
            continue;
        };

        match label {
            "HEAD" => worktree.head = CommitId::new(value),
            "branch" => worktree.branch = value.strip_prefix("refs/heads/").map(str::to_owned),
            "bare" => worktree.is_bare = true,
            _ => {}
        }
    }
    Ok(worktrees)
}
