//! Decides whether a branch's work is already on the base, perhaps under other commit ids because
//! it was squashed or rebased. Nothing here fetches, or writes an object to the repository.

use std::collections::HashSet;

use gix::ObjectId;
use gix::merge::tree::TreatAsUnresolved;

use super::command::Git;
use super::id::CommitId;
use super::repo::Repo;
use crate::error::Result;

/// Past this many paths, narrowing the search to them costs more than it saves.
const MOST_PATHS: usize = 200;

/// The hash of a diff, which stays the same when the diff is applied to another commit.
#[derive(PartialEq, Eq, Hash)]
struct PatchId(String);

/// Whether `base` has the work of `tip`. That includes work which `base` took in and has changed
/// or reverted since.
///
/// Both commits must be in the repository. In a partial clone this fails if files are missing that
/// the comparison needs.
pub fn has_landed(repo: &Repo, tip: &CommitId, base: &CommitId) -> Result<bool> {
    // The base has no commit of its own, so none of them can be a copy of the branch.
    if is_ancestor(repo, base, tip)? {
        return Ok(repo.require(tip)?.tree == repo.require(base)?.tree);
    }

    match merge_changes_nothing(repo, tip, base) {
        Some(true) => return Ok(true),
        Some(false) => {}
        None => log::debug!("gix cannot merge {tip} into {base}; comparing patches instead"),
    }

    has_same_patches(repo, tip, base)
}

/// The paths that `base` has touched since the earliest of `tips` left it, even if it has undone
/// the edit since. `None` if they do not all have an ancestor in common.
pub fn paths_touched_since_forks(
    repo: &Repo,
    tips: &[&CommitId],
    base: &CommitId,
) -> Result<Option<HashSet<String>>> {
    let fork = git(repo)
        .args(["merge-base", "--octopus", base])
        .args(tips.iter().map(|tip| tip.as_str()))
        .text_if_ok()?;
    let Some(fork) = fork.map(CommitId::new) else {
        return Ok(None);
    };
    if fork == *base {
        return Ok(Some(HashSet::new()));
    }

    let commits = commits_between(repo, &fork, base, &[])?;
    let paths = git(repo)
        .args(["diff-tree", "--stdin", "--no-commit-id", "-r", "-z"])
        .args(["--name-only", "--ignore-submodules=none"])
        .input(format!("{commits}\n"))
        .fields()?;
    Ok(Some(paths.into_iter().collect()))
}

fn git(repo: &Repo) -> Git {
    repo.git().offline()
}

fn object_id(commit: &CommitId) -> Option<ObjectId> {
    ObjectId::from_hex(commit.as_bytes()).ok()
}

fn is_ancestor(repo: &Repo, ancestor: &CommitId, descendant: &CommitId) -> Result<bool> {
    if ancestor == descendant {
        return Ok(true);
    }
    if let Some(answer) = is_ancestor_by_gix(repo, ancestor, descendant) {
        return Ok(answer);
    }

    log::debug!("gix cannot walk from {descendant} to {ancestor}; asking git");
    let range = format!("{descendant}..{ancestor}");
    let missing = git(repo).args(["rev-list", "-1", &range, "--"]).text()?;
    Ok(missing.is_empty())
}

fn is_ancestor_by_gix(repo: &Repo, ancestor: &CommitId, descendant: &CommitId) -> Option<bool> {
    if repo.is_shallow() {
        return None;
    }

    let reader = repo.reader()?;
    let mut missing = reader
        .rev_walk([object_id(ancestor)?])
        .with_hidden([object_id(descendant)?])
        .all()
        .ok()?;

    match missing.next() {
        None => Some(true),
        Some(Ok(_)) => Some(false),
        Some(Err(_)) => None,
    }
}

/// Whether merging `tip` into `base` gives the tree of `base` again; `None` if gix cannot merge them.
///
/// The merge is made in memory, because `git merge-tree` would write objects, or at least touch
/// those that exist.
fn merge_changes_nothing(repo: &Repo, tip: &CommitId, base: &CommitId) -> Option<bool> {
    let ours = object_id(base)?;
    let theirs = object_id(tip)?;

    let settings = gix::open::Options::isolated().config_overrides(["diff.algorithm=histogram"]);
    let in_memory = gix::open_opts(&repo.git_dir, settings)
        .ok()?
        .with_object_memory();

    let options = in_memory.tree_merge_options().ok()?;
    let mut merge = in_memory
        .merge_commits(ours, theirs, Default::default(), options.into())
        .ok()?
        .tree_merge;
    if merge.has_unresolved_conflicts(TreatAsUnresolved::git()) {
        return Some(false);
    }

    let merged_tree = merge.tree.write().ok()?;
    let base_tree = in_memory.find_commit(ours).ok()?.tree_id().ok()?;
    Some(merged_tree == base_tree)
}

/// Looks for the branch among the commits of the base: first as one squashed commit, then commit
/// by commit. This finds work whose lines the base has edited again.
fn has_same_patches(repo: &Repo, tip: &CommitId, base: &CommitId) -> Result<bool> {
    let Some(fork) = git(repo).args(["merge-base", tip, base]).text_if_ok()? else {
        return Ok(false);
    };

    let mut paths = git(repo)
        .args(["diff-tree", "-r", "-z", "--name-only", &fork, tip])
        .fields()?;
    if paths.len() > MOST_PATHS {
        paths.clear();
    }

    let on_base = patch_ids(repo, &commits_between(repo, tip, base, &paths)?)?;
    if on_base.is_empty() {
        return Ok(false);
    }

    let squashed = patch_ids(repo, &format!("{tip} {fork}"))?;
    if !squashed.is_empty() && squashed.is_subset(&on_base) {
        return Ok(true);
    }

    let one_by_one = patch_ids(repo, &commits_between(repo, base, tip, &[])?)?;
    Ok(!one_by_one.is_empty() && one_by_one.is_subset(&on_base))
}

/// The commits of `from..to` without the merges, one a line. With `paths`, only those that edit one.
fn commits_between(
    repo: &Repo,
    from: &CommitId,
    to: &CommitId,
    paths: &[String],
) -> Result<String> {
    let range = format!("{from}..{to}");

    git(repo)
        .env("GIT_LITERAL_PATHSPECS", "1")
        .args(["rev-list", "--no-merges", "--full-history", &range, "--"])
        .args(paths)
        .text()
}

/// Each line of `commits` names a commit, or a commit and the one to compare it with.
fn patch_ids(repo: &Repo, commits: &str) -> Result<HashSet<PatchId>> {
    let mut ids = HashSet::new();
    if commits.is_empty() {
        return Ok(ids);
    }

    let patches = git(repo)
        .args(["diff-tree", "--stdin", "-p", "--binary"])
        .input(format!("{commits}\n"))
        .bytes()?;
    let listed = git(repo)
        .args(["patch-id", "--stable"])
        .input(patches)
        .text()?;

    for line in listed.lines() {
        if let Some((id, _commit)) = line.split_once(' ') {
            ids.insert(PatchId(id.to_owned()));
        }
    }
    Ok(ids)
}

#[cfg(test)]
mod tests {
    use std::path::{Path, PathBuf};

    use super::*;

    fn run(folder: &Path, args: &[&str]) -> String {
        Git::at(folder)
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .config("user.name", "test")
            .config("user.email", "test@localhost")
            .args(args)
            .text()
            .unwrap()
    }

    fn commit(folder: &Path, file: &str, content: &str) -> CommitId {
        std::fs::write(folder.join(file), content).unwrap();
        run(folder, &["add", file]);
        run(folder, &["commit", "-qm", file]);
        CommitId::new(run(folder, &["rev-parse", "HEAD"]))
    }

    fn objects(folder: &Path) -> Vec<PathBuf> {
        walkdir::WalkDir::new(folder.join(".git/objects"))
            .sort_by_file_name()
            .into_iter()
            .map(|entry| entry.unwrap().into_path())
            .collect()
    }

    #[test]
    fn a_squashed_branch_has_landed_and_asking_writes_no_object() {
        let temporary = tempfile::tempdir().unwrap();
        let folder = temporary.path();
        run(folder, &["init", "-q", "-b", "main"]);
        let fork = commit(folder, "a", "start\n");

        run(folder, &["checkout", "-q", "-b", "topic"]);
        commit(folder, "b", "draft\n");
        let tip = commit(folder, "b", "final\n");
        let continued = commit(folder, "c", "more\n");

        run(folder, &["checkout", "-q", "main"]);
        let before_squash = commit(folder, "a", "moved on\n");
        let squashed = commit(folder, "b", "final\n");
        let edited_again = commit(folder, "b", "better\n");

        let repo = Repo::at(folder).unwrap();
        let objects_before = objects(folder);

        assert!(!has_landed(&repo, &tip, &fork).unwrap());
        assert!(!has_landed(&repo, &tip, &before_squash).unwrap());
        assert!(has_landed(&repo, &tip, &squashed).unwrap());
        assert!(has_landed(&repo, &tip, &edited_again).unwrap());
        assert!(!has_landed(&repo, &continued, &squashed).unwrap());
        assert!(has_landed(&repo, &fork, &squashed).unwrap());
        assert_eq!(objects(folder), objects_before);
    }
}
