//! Finds the paths in backticks that name a memory file which no longer exists.
//!
//! Most paths in backticks are examples, or files that an assistant is to create. Only git's
//! history can tell that one was meant as a reference.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use super::git_query::ask_git;
use super::issue::{Check, Issue};
use super::memory::Memory;
use super::page::Mention;
use super::targets::{self, Candidates, normalize};
use super::workspace::Workspace;

/// Makes git list the files that were deleted or moved away, among the paths that follow.
const DELETIONS: [&str; 4] = ["--diff-filter=D", "--no-renames", "--relative", "--"];

/// A path in backticks that leads to nothing.
struct Dangling<'a> {
    source: &'a str,
    mention: &'a Mention,
    /// The memory files that it may have meant.
    candidates: Vec<String>,
}

pub fn check(workspace: &Workspace, memories: &[Memory]) -> Vec<Issue> {
    let mut all_dangling = Vec::new();
    for memory in memories {
        let Ok(page) = &memory.page else {
            continue;
        };

        for mention in &page.mentions {
            let candidates = missing_memory_files(workspace, &memory.path, &mention.path);
            if !candidates.is_empty() {
                all_dangling.push(Dangling {
                    source: &memory.path,
                    mention,
                    candidates,
                });
            }
        }
    }
    if all_dangling.is_empty() {
        return Vec::new();
    }

    let deleted = deleted_files(workspace, &all_dangling);

    let mut issues = Vec::new();
    for dangling in all_dangling {
        if dangling
            .candidates
            .iter()
            .any(|path| deleted.contains(path))
        {
            let Mention { path, line } = dangling.mention;
            let message = format!("`{path}` names a memory file that was deleted or moved");
            let issue = Issue::new(Check::DeletedFile, dangling.source, message)
                .at_line(*line)
                .with_target(path);
            issues.push(issue);
        }
    }
    issues
}

/// The memory files that `written` may mean in the file `source`. There are none if it leads to
/// something that exists.
fn missing_memory_files(workspace: &Workspace, source: &str, written: &str) -> Vec<String> {
    if !targets::is_local_path(written) {
        return Vec::new();
    }

    let usual = Candidates::of(source, written);
    let mut paths = vec![usual.from_file, usual.from_root];

    // People also write paths from a folder above the file, as in `skills/tea/SKILL.md`.
    for folder in Path::new(source).ancestors().skip(2) {
        paths.push(normalize(&folder.join(written.trim_start_matches('/'))));
    }

    if paths.iter().any(|path| workspace.has(path)) {
        return Vec::new();
    }

    paths
        .iter()
        .map(|path| path.to_string_lossy().into_owned())
        .filter(|path| !path.starts_with("../") && workspace.layout.role_of(path).is_some())
        .collect()
}

/// git is slow with many paths, so it is asked only about the top folders that hold them.
fn deleted_files(workspace: &Workspace, all_dangling: &[Dangling<'_>]) -> HashSet<String> {
    let top_folders: BTreeSet<&str> = all_dangling
        .iter()
        .flat_map(|dangling| &dangling.candidates)
        .filter_map(|path| path.split('/').next())
        .collect();

    let log = workspace
        .git()
        .args(["log", "-z", "--name-only", "--format="])
        .args(["--no-show-signature", "--no-follow"])
        .args(DELETIONS)
        .args(&top_folders);
    let uncommitted = workspace
        .git()
        .args(["diff-index", "-z", "--name-only", "HEAD"])
        .args(DELETIONS)
        .args(&top_folders);

    [log, uncommitted].into_iter().flat_map(ask_git).collect()
}
