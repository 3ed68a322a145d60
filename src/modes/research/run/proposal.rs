//! Makes a commit of what a proposer or a hypothesis changed in the scratch tree.

use std::collections::HashSet;

use crate::error::Result;
use crate::git::{Commit, CommitId, Git, TreeId};
use crate::modes::research::workspace::Workspace;
use crate::text::escape;

/// These are never part of a change, whether or not the project ignores them.
const TOOL_CACHES: [&str; 8] = [
    "__pycache__",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".hypothesis",
    ".venv",
    ".coverage",
    ".coverage.*",
];

/// A change that is committed, and not yet judged.
pub struct Proposal {
    pub commit: Commit,
    pub paths: Vec<String>,
    /// The lines added and the lines removed, together.
    pub lines: u64,
}

/// Commits the scratch tree on top of `parent`, or gives `None` if that would change nothing.
///
/// A proposer may well run the metric or the guard itself. So the files that those are known to
/// generate are left out.
pub fn commit(
    workspace: &Workspace<'_>,
    parent: &Commit,
    generated_files: &[String],
    message: &str,
) -> Result<Option<Proposal>> {
    restore_generated_files(workspace, generated_files)?;
    let tree = write_tree(workspace, generated_files)?;
    if tree == parent.tree {
        return Ok(None);
    }

    let id = match commit_tree(workspace.git(), &parent.id, &tree, message) {
        Ok(id) => id,
        Err(error) => {
            // The usual cause is a machine on which git knows no user.
            log::debug!("research: committing under preflight's own name, because {error}");
            let git = workspace
                .git()
                .config("user.name", "preflight")
                .config("user.email", "preflight@localhost");
            commit_tree(git, &parent.id, &tree, message)?
        }
    };

    let proposal = compare_with_parent(workspace, Commit { id, tree }, parent)?;
    Ok(Some(proposal))
}

/// The tracked files that the last command changed.
pub fn modified_files(workspace: &Workspace<'_>) -> Result<Vec<String>> {
    workspace
        .git()
        .args(["ls-files", "-z", "--modified"])
        .fields()
}

/// The files that the last command left, and that git neither tracks nor ignores.
pub fn untracked_files(workspace: &Workspace<'_>) -> Result<Vec<String>> {
    let mut git = workspace
        .git()
        .args(["ls-files", "-z", "--others", "--exclude-standard"]);
    for name in TOOL_CACHES {
        git = git.args(["-x", name]);
    }

    // Git lists a nested repository as a folder, which cannot be added as a file.
    let mut paths = git.fields()?;
    paths.retain(|path| !path.ends_with('/'));
    Ok(paths)
}

/// Undoes the edits to tracked files that the metric or the guard rewrites.
fn restore_generated_files(workspace: &Workspace<'_>, generated_files: &[String]) -> Result<()> {
    if generated_files.is_empty() {
        return Ok(());
    }

    let mut paths = modified_files(workspace)?;
    paths.retain(|path| generated_files.contains(path));
    workspace
        .git()
        .args(["checkout-index", "-f", "-z", "--stdin"])
        .input(nul_terminated(&paths))
        .bytes()?;
    Ok(())
}

/// Stages the edits and the new files, apart from those that were generated or carried in.
fn write_tree(workspace: &Workspace<'_>, generated_files: &[String]) -> Result<TreeId> {
    let carried: HashSet<&str> = workspace.preparer.carried.paths().collect();
    let generated: HashSet<Vec<&str>> = generated_files
        .iter()
        .map(|path| parts_between_numbers(path))
        .collect();

    let mut new_files = Vec::new();
    for path in untracked_files(workspace)? {
        let is_generated = generated.contains(&parts_between_numbers(&path));
        if !is_generated && !carried.contains(path.as_str()) {
            new_files.push(path);
        }
    }

    workspace.stage_edits()?;
    workspace
        .git()
        .args(["update-index", "--add", "--replace", "-z", "--stdin"])
        .input(nul_terminated(&new_files))
        .bytes()?;

    let tree = workspace.git().args(["write-tree"]).text()?;
    Ok(TreeId::new(tree))
}

/// Generated files are compared without their numbers, because the name of a log often holds a time
/// or a process id.
fn parts_between_numbers(path: &str) -> Vec<&str> {
    path.split(|c: char| c.is_ascii_digit())
        .filter(|part| !part.is_empty())
        .collect()
}

fn nul_terminated(paths: &[String]) -> String {
    let mut list = String::new();
    for path in paths {
        list.push_str(path);
        list.push('\0');
    }
    list
}

fn commit_tree(git: Git, parent: &CommitId, tree: &TreeId, message: &str) -> Result<CommitId> {
    let id = git
        .args(["commit-tree", "--no-gpg-sign"])
        .args(["-p", parent.as_str(), tree.as_str()])
        .input(format!("{}\n", escape::visible(message)))
        .text()?;
    Ok(CommitId::new(id))
}

fn compare_with_parent(
    workspace: &Workspace<'_>,
    commit: Commit,
    parent: &Commit,
) -> Result<Proposal> {
    let entries = workspace
        .git()
        .args(["diff-tree", "-r", "-z", "--numstat", "--no-renames"])
        .args([parent.tree.as_str(), commit.tree.as_str()])
        .fields()?;

    let mut proposal = Proposal {
        commit,
        paths: Vec::new(),
        lines: 0,
    };
    for entry in &entries {
        let fields: Vec<&str> = entry.splitn(3, '\t').collect();
        if let [added, removed, path] = fields[..] {
            // For a binary file, git gives `-` in place of both counts.
            proposal.lines += added.parse::<u64>().unwrap_or(0);
            proposal.lines += removed.parse::<u64>().unwrap_or(0);
            proposal.paths.push(path.to_owned());
        }
    }
    Ok(proposal)
}
