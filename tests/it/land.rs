//! `preflight land`: what it lands, and where.

use crate::support::hub::Hub;
use crate::support::library::*;
use crate::support::{Files, Folder, Ran, strings};

/// Spares a test the start of pytest where the verdict does not matter.
pub const ALWAYS_GREEN: (&str, &str) = (
    ".preflight.yml",
    "pytest: false\ndisciplines: [{name: nothing, run: 'true'}]\n",
);

/// The changes are the branches `pr/1`, `pr/2` and so on.
pub fn with_changes(base: Files, changes: &[Files]) -> Folder {
    let repo = library(base);
    for (at, files) in changes.iter().enumerate() {
        repo.branch(&format!("pr/{}", at + 1), files);
    }
    repo
}

pub fn land(repo: &Folder, extra: &[&str]) -> Ran {
    repo.preflight(&[&["land", "pr/*", "--json"], extra].concat())
}

pub fn tip(repo: &Folder, branch: &str) -> String {
    repo.git(&["rev-parse", branch])
}

/// One line for each commit that `main` has gained since `old`, oldest first.
fn new_commits(repo: &Folder, old: &str, format: &str) -> Vec<String> {
    let format = format!("--format={format}");
    let range = format!("{old}..main");
    let log = repo.git(&["log", "--first-parent", "--reverse", &format, &range]);

    log.lines().map(str::to_owned).collect()
}

#[test]
fn the_batch_lands_as_merge_commits_and_the_rest_is_held_back() {
    let repo = with_changes(&[], &[&[LONGER_LOANS], &[ADD_NOTICE], &[HARMLESS]]);
    let old = tip(&repo, "main");
    repo.write(&[("CHANGES", "mine\n")]);

    let report = land(&repo, &[]).exits(1).json();

    assert_eq!(strings(&report["landed"]), ["pr/1", "pr/3"]);
    assert_eq!(report["commit"], tip(&repo, "main"));
    assert_eq!(
        new_commits(&repo, &old, "%s by %an and %cn"),
        [
            "Merge branch 'pr/1' by Test and Test",
            "Merge branch 'pr/3' by Test and Test"
        ]
    );
    assert_eq!(repo.git(&["status", "--porcelain"]), "M CHANGES");
    assert_eq!(repo.read(LONGER_LOANS.0), LONGER_LOANS.1);
}

#[test]
fn the_headline_does_not_count_what_had_landed_before() {
    let repo = with_changes(&[], &[&[("first", "")], &[("second", "")]]);
    repo.preflight(&["land", "pr/1"]).exits(0);

    repo.preflight(&["land", "pr/*"])
        .exits(0)
        .says("Landed 1 of 1 change ");
}

#[test]
fn landing_after_a_wave_runs_no_test_and_leaves_nothing_in_the_cache_alone() {
    let lines = ("lines", "1\n2\n3\n4\n5\n");
    let first = ("lines", "one\n2\n3\n4\n5\n");
    let last = ("lines", "1\n2\n3\n4\nfive\n");
    let repo = with_changes(&[lines], &[&[first], &[last]]);
    repo.preflight(&["wave", "--sibling", "pr/*"]).exits(0);
    repo.starts();

    repo.preflight(&["land", "pr/*"])
        .exits(0)
        .says("Landed 2 of 2 changes on the local main");
    assert_eq!(repo.starts(), 0);

    repo.preflight(&["cache", "clean"]).exits(0);
    repo.git(&["fsck", "--strict"]);
    assert_eq!(repo.git(&["show", "main:lines"]), "one\n2\n3\n4\nfive");

    let again = land(&repo, &[]).exits(0).json();
    assert!(again["commit"].is_null());
}

#[test]
fn a_squash_keeps_the_author_and_takes_a_stack_apart() {
    let repo = library(&[ALWAYS_GREEN]);
    let old = tip(&repo, "main");
    repo.with("GIT_AUTHOR_NAME", "Lower")
        .branch("pr/1", &[("a", "")]);
    repo.git(&["checkout", "-q", "-b", "pr/2", "pr/1"]);
    repo.with("GIT_AUTHOR_NAME", "Upper").commit(&[("b", "")]);

    land(&repo, &["--squash"]).exits(0);

    assert_eq!(
        new_commits(&repo, &old, "%s by %an and %cn"),
        ["a by Lower and Test", "b by Upper and Test"]
    );
    assert_eq!(repo.git(&["rev-list", "--merges", "main"]), "");
    assert_eq!(tip(&repo, "main^{tree}"), tip(&repo, "pr/2^{tree}"));
}

#[test]
fn a_change_that_an_earlier_one_contains_gets_no_commit() {
    let repo = with_changes(&[ALWAYS_GREEN], &[&[("a", "")]]);
    let old = tip(&repo, "main");
    repo.git(&["checkout", "-q", "-b", "upper", "pr/1"]);
    repo.commit(&[("b", "")]);

    repo.preflight(&["land", "upper", "pr/1"]).exits(0);

    assert_eq!(new_commits(&repo, &old, "%s"), ["Merge branch 'upper'"]);
}

#[test]
fn all_means_the_branches_of_the_worktrees() {
    let repo = with_changes(&[ALWAYS_GREEN], &[&[("a", "")]]);
    let busy = repo.worktree("busy");
    busy.commit(&[HARMLESS]);
    busy.write(&[("draft", "")]);

    let report = busy.preflight(&["land", "--all", "--json"]).exits(0).json();

    assert_eq!(strings(&report["landed"]), ["busy"]);
    assert!(repo.has(HARMLESS.0) && !repo.has("draft") && !repo.has("a"));
    assert_eq!(repo.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_dry_run_and_a_mistake_change_nothing() {
    let repo = with_changes(&[ALWAYS_GREEN], &[&[HARMLESS]]);
    let before = repo.snapshot();

    repo.preflight(&["land", "pr/1", "--dry-run"])
        .exits(0)
        .says("Would land 1 of 1 change");
    repo.preflight(&["land"]).refuses("no change is named");
    repo.preflight(&["land", "--all"])
        .refuses("but the base itself");
    land(&repo, &["nope"]).refuses("`nope` names no commit");
    land(&repo, &["nope/*"]).refuses("matches no branch");
    land(&repo, &["--push"]).refuses("no remote");
    land(&repo, &["--base", "main~0"]).refuses("not a branch");
    land(&repo, &["--branch", "a..b"]).refuses("not a valid name");
    land(&repo, &["--sibling", "pr/1"]).exits(2);

    assert_eq!(repo.snapshot(), before);
}

#[test]
fn a_skipped_change_counts_as_held_back() {
    let repo = library(&[ALWAYS_GREEN]);
    repo.git(&["checkout", "-q", "--orphan", "pr/1"]);
    repo.commit(&[HARMLESS]);

    assert!(land(&repo, &[]).exits(1).json()["commit"].is_null());
}

#[test]
fn a_push_runs_the_users_hook_but_not_the_suite_again() {
    let repo = with_changes(&[], &[&[HARMLESS]]);
    repo.add_origin();
    repo.script(".git/hooks/pre-push", "cat > ../pushed");
    repo.preflight(&["hooks", "install"]).exits(0);
    repo.worktree("other").commit(&[("other", "")]);
    let old = tip(&repo, "main");

    let report = land(&repo, &["--push"]).exits(0).json();

    let pushed = tip(&repo.at(repo.origin_path()), "main");
    assert_eq!(report["commit"], pushed);
    assert!(repo.read("../pushed").contains(&pushed));
    assert_eq!(repo.starts(), 1);
    assert_eq!(tip(&repo, "main"), old);
}

#[test]
fn a_new_branch_starts_at_the_remotes_base_and_replaces_none() {
    let repo = with_changes(&[ALWAYS_GREEN], &[&[HARMLESS]]);
    repo.add_origin();
    let unpushed = repo.commit(&[("unpushed", "")]);

    let report = land(&repo, &["--branch", "batch"]).exits(0).json();
    assert_eq!(tip(&repo, "batch^"), tip(&repo, "origin/main"));

    let again = land(&repo, &["--branch", "batch"]).exits(0).json();
    assert_eq!(again["commit"], report["commit"]);

    land(&repo, &["--branch", "main"]).refuses("exists already");
    assert_eq!(tip(&repo, "main"), unpushed);
}

#[test]
fn the_local_base_is_the_one_that_is_judged() {
    let repo = with_changes(&[], &[&[ADD_NOTICE]]);
    repo.add_origin();
    repo.commit(&[LONGER_LOANS]);

    land(&repo, &[]).exits(1).says("--base refs/heads/main");
}

#[test]
fn a_pull_request_lands_only_where_it_is_headed() {
    let hub = Hub::new(library(&[ALWAYS_GREEN]));
    hub.open(&[HARMLESS]);
    hub.open(&[("backport", "")]);
    hub.edit(2, |pull| pull["base"]["ref"] = "release".into());

    hub.repo
        .preflight(&["land", "#1", "#2"])
        .refuses("#2 is a pull request to `release`");
    hub.repo.preflight(&["land", "#1"]).exits(0);

    assert_eq!(tip(&hub.repo, "main^2"), hub.head(1));
}

#[test]
fn a_stacked_pull_request_brings_along_nothing_that_is_not_named() {
    let hub = Hub::new(library(&[ALWAYS_GREEN]));
    hub.open(&[("lower", "")]);
    hub.open(&[("upper", "")]);
    let lower_branch = hub.state().pulls[0]["head"]["ref"].clone();
    hub.edit(2, |pull| pull["base"]["ref"] = lower_branch);

    hub.repo
        .preflight(&["land", "#2"])
        .refuses("#2 is stacked on #1");
    hub.repo.preflight(&["land", "#1", "#2"]).exits(0);

    assert!(hub.repo.has("lower") && hub.repo.has("upper"));
}
