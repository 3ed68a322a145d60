//! Lists a repository's linked worktrees from git's own records, which saves starting git.

use std::path::{Path, PathBuf};

use crate::git::Repo;
use crate::sys::{files, unix};

pub struct LinkedWorktree {
    /// It has no symlinks.
    pub path: PathBuf,
    /// `None` for a detached `HEAD`, and in a repository that keeps its refs in a reftable.
    pub branch: Option<String>,
}

/// Worktrees whose folders were deleted are left out.
pub fn linked_to(repo: &Repo) -> Vec<LinkedWorktree> {
    files::children(&repo.common_dir.join("worktrees"))
        .iter()
        .filter_map(|record| read(record))
        .collect()
}

fn read(record: &Path) -> Option<LinkedWorktree> {
    // The record names the worktree's `.git` file, by an absolute path or by one from the record.
    let line = std::fs::read(record.join("gitdir")).ok()?;
    let git_file = record.join(unix::path_from_bytes(line.trim_ascii_end()));
    let path = git_file.canonicalize().ok()?.parent()?.to_owned();

    let head = std::fs::read_to_string(record.join("HEAD")).unwrap_or_default();
    let branch = head.trim_end().strip_prefix("ref: refs/heads/");

    Some(LinkedWorktree {
        path,
        branch: branch.map(str::to_owned),
    })
}
