//! Parses what git's plumbing commands print: merges, changed paths, files and the version.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::id::{Commit, TreeId};

/// The outcome of merging two commits.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Merge<T = Commit> {
    Clean(T),
    /// The paths that conflict.
    Conflict(Vec<String>),
    /// The two commits have no common ancestor.
    Unrelated,
}

impl<T> Merge<T> {
    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Merge<U> {
        match self {
            Self::Clean(result) => Merge::Clean(convert(result)),
            Self::Conflict(paths) => Merge::Conflict(paths),
            Self::Unrelated => Merge::Unrelated,
        }
    }

    pub fn clean(self) -> Option<T> {
        match self {
            Self::Clean(result) => Some(result),
            Self::Conflict(_) | Self::Unrelated => None,
        }
    }
}

/// One path that differs between two trees.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Edit {
    /// Git's letter: `A`dded, `D`eleted, `M`odified or `T`ype changed.
    pub status: char,
    pub path: String,
}

/// Reads `git merge-tree --stdin --name-only`. Each answer is a status, a tree, the conflicting
/// paths and an empty field.
pub fn parse_merges(stdout: &[u8]) -> Vec<Merge<TreeId>> {
    let stdout = String::from_utf8_lossy(stdout);
    let mut fields = stdout.split('\0');

    let mut merges = Vec::new();
    while let Some(status) = fields.next()
        && let Some(tree) = fields.next()
    {
        let conflicting = fields.by_ref().take_while(|path| !path.is_empty());
        let paths = conflicting.map(str::to_owned).collect();

        // Unlike in the exit code, 1 means clean here.
        if status == "1" {
            merges.push(Merge::Clean(TreeId::new(tree)));
        } else {
            merges.push(Merge::Conflict(paths));
        }
    }
    merges
}

/// Reads `git diff-tree --stdin -z --name-status`, and gives one list for each pair of trees.
pub fn parse_edits(fields: Vec<String>) -> Vec<Vec<Edit>> {
    let mut lists: Vec<Vec<Edit>> = Vec::new();

    let mut fields = fields.into_iter();
    while let Some(field) = fields.next() {
        // Git echoes each pair on a line of its own, in the same field as the next status letter.
        for _ in field.matches('\n') {
            lists.push(Vec::new());
        }

        if let Some(status) = field.chars().last()
            && status != '\n'
            && let Some(edits) = lists.last_mut()
            && let Some(path) = fields.next()
        {
            edits.push(Edit { status, path });
        }
    }
    lists
}

/// Reads one answer of `git cat-file --batch`: the line `id type size`, the content and a newline.
pub fn parse_blob(answer: &[u8]) -> Option<Vec<u8>> {
    let header_end = answer.iter().position(|byte| *byte == b'\n')?;
    let header = String::from_utf8_lossy(&answer[..header_end]);
    if header.split(' ').nth(1) != Some("blob") {
        return None;
    }

    let content = answer[header_end + 1..].strip_suffix(b"\n")?;
    Some(content.to_vec())
}

/// A version of the git program.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    pub major: u32,
    pub minor: u32,
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{}", self.major, self.minor)
    }
}

/// Reads the answer of `git version`.
pub fn parse_version(answer: &str) -> Option<Version> {
    let mut numbers = answer.strip_prefix("git version ")?.split('.');
    let major = numbers.next()?.parse().ok()?;
    let minor = numbers.next()?.parse().ok()?;
    Some(Version { major, minor })
}
