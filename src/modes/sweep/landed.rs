//! Whether a branch's work is on the default branch under other commit ids: squashed or rebased.

use std::collections::HashSet;

use super::history::{History, object_id};
use crate::error::Result;
use crate::git::Repo;

/// Past this many paths, narrowing the search to them costs more than it saves.
const MOST_PATHS: usize = 200;

pub fn has_landed(repo: &Repo, history: &History<'_>, tip: &str, default: &str) -> Result<bool> {
    if history.only_on(default, &[tip.to_owned()], 1)?.is_empty() {
        return Ok(history.tree_of(tip)? == history.tree_of(default)?);
    }
    if merging_changes_nothing(repo, tip, default) == Some(true) {
        return Ok(true);
    }
    let Some(fork) = history
        .git()
        .args(["merge-base", tip, default])
        .text_if_ok()?
    else {
        return Ok(false);
    };
    let paths = history
        .git()
        .args(["diff-tree", "-r", "-z", "--name-only", &fork, tip])
        .fields()?;
    let commits = |range: String, paths: &[String]| {
        history
            .git()
            .env("GIT_LITERAL_PATHSPECS", "1")
            .args(["rev-list", "--no-merges", "--full-history", &range, "--"])
            .args(paths)
            .text()
    };
    let theirs = patch_ids(
        history,
        &commits(
            format!("{tip}..{default}"),
            if paths.len() > MOST_PATHS {
                &[]
            } else {
                &paths
            },
        )?,
    )?;
    let are_there = |ids: HashSet<String>| !ids.is_empty() && ids.is_subset(&theirs);
    Ok(!theirs.is_empty()
        && (are_there(patch_ids(history, &format!("{tip} {fork}"))?)
            || are_there(patch_ids(
                history,
                &commits(format!("{default}..{tip}"), &[])?,
            )?)))
}

/// In gix's memory: `git merge-tree` would write objects, or at least touch those that exist.
fn merging_changes_nothing(repo: &Repo, tip: &str, default: &str) -> Option<bool> {
    let options = gix::open::Options::isolated().config_overrides(["diff.algorithm=histogram"]);
    let repo = gix::open_opts(&repo.git_dir, options)
        .ok()?
        .with_object_memory();
    let (ours, theirs) = (object_id(default)?, object_id(tip)?);
    let mut merge = repo
        .merge_commits(
            ours,
            theirs,
            Default::default(),
            repo.tree_merge_options().ok()?.into(),
        )
        .ok()?
        .tree_merge;
    let is_clean = !merge.has_unresolved_conflicts(gix::merge::tree::TreatAsUnresolved::git());
    Some(is_clean && merge.tree.write().ok()? == repo.find_commit(ours).ok()?.tree_id().ok()?)
}

/// Each line names a commit, or a commit and the one to compare it with.
fn patch_ids(history: &History<'_>, commits: &str) -> Result<HashSet<String>> {
    if commits.is_empty() {
        return Ok(HashSet::new());
    }
    let patches = history
        .git()
        .args(["diff-tree", "--stdin", "-p", "--binary"])
        .input(format!("{commits}\n"))
        .bytes()?;
    let listed = history
        .git()
        .args(["patch-id", "--stable"])
        .input(patches)
        .text()?;
    Ok(listed
        .lines()
        .filter_map(|line| line.split(' ').next())
        .map(str::to_owned)
        .collect())
}
