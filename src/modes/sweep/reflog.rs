//! Reads reflogs, in which git records each move of a ref and the command that made it.

use std::path::PathBuf;

use crate::error::Result;
use crate::git::{CommitId, Repo};

/// How the messages start of the commands that make commits.
const COMMITTING_COMMANDS: [&str; 7] = [
    "commit",
    "rebase",
    "cherry-pick",
    "revert",
    "am",
    "merge",
    "pull",
];

pub struct Entry {
    /// Where the ref was before. `None` if it was new, or if the log does not tell.
    pub previous: Option<CommitId>,
    pub commit: CommitId,
    /// In seconds since the epoch.
    pub time: i64,
    pub message: String,
}

impl Entry {
    /// Whether the commit was made in this repository.
    pub fn made_a_commit(&self) -> bool {
        let command = self.message.split([' ', ':']).next().unwrap_or_default();
        let is_fast_forward = self.message.ends_with("Fast-forward");

        COMMITTING_COMMANDS.contains(&command) && !is_fast_forward
    }
}

/// The log of `HEAD` or of the ref with this full name, oldest entry first. It is empty if there
/// is none.
pub fn read(repo: &Repo, name: &str) -> Result<Vec<Entry>> {
    // A reftable holds the logs in a binary form that gix cannot read.
    if repo.common_dir.join("reftable").exists() {
        return read_by_git(repo, name);
    }

    let log = std::fs::read(file_of(repo, name)).unwrap_or_default();

    let mut entries = Vec::new();
    for line in gix::refs::file::log::iter::forward(&log).flatten() {
        let was_new = line.previous_oid().is_null();
        entries.push(Entry {
            previous: (!was_new).then(|| CommitId::new(line.previous_oid.to_string())),
            commit: CommitId::new(line.new_oid.to_string()),
            time: line.signature.seconds(),
            message: line.message.to_string(),
        });
    }
    Ok(entries)
}

/// Whether git ever logged a move of the ref. The file stays when its entries expire.
pub fn was_ever_written(repo: &Repo, name: &str) -> Result<bool> {
    Ok(file_of(repo, name).exists() || !read(repo, name)?.is_empty())
}

fn file_of(repo: &Repo, name: &str) -> PathBuf {
    // Each worktree has a `HEAD` of its own.
    let folder = match name {
        "HEAD" => &repo.git_dir,
        _ => &repo.common_dir,
    };
    folder.join("logs").join(name)
}

fn read_by_git(repo: &Repo, name: &str) -> Result<Vec<Entry>> {
    let listed = repo
        .git()
        .offline()
        .args(["log", "--walk-reflogs", "--date=unix"])
        .args(["--format=%H %gd %gs", name, "--"])
        .text_if_ok()?
        .unwrap_or_default();

    Ok(listed.lines().rev().filter_map(parse_entry).collect())
}

/// Reads a line of the form `ID NAME@{TIME} MESSAGE`.
fn parse_entry(line: &str) -> Option<Entry> {
    let (id, rest) = line.split_once(' ')?;
    let (_name, rest) = rest.split_once("@{")?;
    let (time, message) = rest.split_once('}')?;

    Some(Entry {
        previous: None,
        commit: CommitId::new(id),
        time: time.parse().ok()?,
        message: message.trim_start().to_owned(),
    })
}
