//! The hooks on release branches, and in a repository whose only checkouts are worktrees.

use crate::hooks::hooked;
use crate::support::library::*;
use crate::support::{Folder, Ran};

/// The release branch and main have both changed `CHANGES`, so that they conflict.
fn with_release(name: &str, policy: &str) -> Folder {
    let repo = hooked(&[(".preflight.yml", policy)]);
    repo.branch(name, &[("CHANGES", "1.0.1\n")]);
    repo.commit(&[("CHANGES", "2.0\n")]);
    repo.git(&["push", "-q", "--no-verify", "origin", "main", name]);

    repo
}

fn push(repo: &Folder, branch: &str) -> Ran {
    repo.run("git", &["push", "origin", branch])
}

#[test]
fn a_release_branch_is_the_base_of_itself_and_of_what_forks_from_it() {
    let repo = with_release("1.x", "{}");

    repo.git(&["checkout", "-q", "-b", "backport", "1.x"]);
    repo.write(&[HARMLESS]).git(&["add", "-A"]);
    assert_eq!(repo.run("git", &["commit", "-qm", "Backport"]).err, "");
    push(&repo, "backport").exits(0).says("1.x");
    push(&repo, "backport:1.x").exits(0);

    repo.commit(&[BREAK_FINE]);
    push(&repo, "backport:1.x").exits(1).says(FINE);
}

#[test]
fn the_policy_names_the_release_branches() {
    for (policy, code) in [("{}", 1), ("hooks: {bases: ['lts/*']}", 0)] {
        let repo = with_release("lts/one", policy);
        repo.git(&["checkout", "-q", "lts/one"]);
        repo.commit(&[HARMLESS]);

        push(&repo, "lts/one").exits(code);
    }
}

#[test]
fn work_for_main_is_no_sibling_of_a_backport() {
    let repo = hooked(&[]);
    repo.branch("stable", &[HARMLESS]);
    repo.git(&["push", "-q", "--no-verify", "origin", "stable"]);
    repo.branch("notice", &[ADD_NOTICE]);
    repo.git(&[
        "worktree",
        "add",
        "-q",
        repo.beside("second").name(),
        "notice",
    ]);

    repo.git(&["checkout", "-q", "-b", "backport", "stable"]);
    repo.commit(&[LONGER_LOANS]);

    push(&repo, "backport").exits(0);
}

#[test]
fn a_push_from_the_worktree_of_a_bare_repository_is_judged() {
    let repo = library(&[]);
    let (bare, work) = (repo.beside("bare.git"), repo.beside("work"));
    repo.git(&["clone", "-q", "--bare", &repo.add_origin(), bare.name()]);
    bare.git(&["worktree", "add", "-q", "-b", "work", work.name()]);
    work.preflight(&["hooks", "install"]).exits(0);

    work.commit(&[HARMLESS]);
    push(&work, "work").exits(0).says("Passed");

    work.commit(&[BREAK_FINE]);
    push(&work, "work").exits(1).says(FINE);
    push(&bare, "work").exits(1).says(FINE);
}

#[test]
fn landing_all_worktrees_mixes_no_releases() {
    let repo = hooked(&[]);
    repo.branch("1.x", &[("VERSION", "1.0.1")]);
    repo.git(&["push", "-q", "--no-verify", "origin", "1.x"]);
    repo.worktree("feature").commit(&[HARMLESS]);
    let backport = repo.beside("backport");
    repo.git(&["worktree", "add", "-qb", "backport", backport.name(), "1.x"]);
    backport.commit(&[("FIXED", "")]);

    repo.preflight(&["land", "--all"])
        .exits(0)
        .says("leaves out `backport`");
    assert!(repo.has(HARMLESS.0) && !repo.has("VERSION"));

    let ran = repo.preflight(&["land", "--all", "--base", "1.x", "--json"]);
    assert_eq!(
        ran.exits(0).json()["landed"],
        serde_json::json!(["backport"])
    );
}
