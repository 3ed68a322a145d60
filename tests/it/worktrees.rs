//! Work in worktrees, committed or not: in `check`, in `wave` and in `preflight status`.

use serde_json::{Value, json};

use crate::land::ALWAYS_GREEN;
use crate::support::hub::Hub;
use crate::support::library::*;
use crate::support::{Folder, strings};

const OTHER_LOANS: (&str, &str) = ("lending/loans.py", "DAYS = 28\n");

fn detached(repo: &Folder, path: &str) -> Folder {
    let folder = repo.beside(path);
    repo.git(&["worktree", "add", "-q", "--detach", folder.name()]);
    folder
}

fn status(repo: &Folder, fields: &[&str]) -> Vec<String> {
    let ran = repo.preflight(&["status", "--json"]).exits(0);
    ran.rows("worktrees", fields)
}

fn row(repo: &Folder, name: &str) -> Value {
    let report = repo.preflight(&["status", "--json"]).exits(0).json();
    let mut rows = report["worktrees"].as_array().unwrap().iter();

    rows.find(|row| row["name"] == name).unwrap().clone()
}

#[test]
fn a_wave_of_the_worktrees_names_the_branches_that_it_leaves_out() {
    let repo = library(&[]);
    repo.worktree("longer").commit(&[LONGER_LOANS]);
    repo.branch("notice", &[ADD_NOTICE]);
    repo.git(&["branch", "empty", "main"]);

    repo.preflight(&["wave"])
        .exits(0)
        .says("leaves out notice. ");

    let named = repo.preflight(&["wave", "--sibling", "longer"]).exits(0);
    assert!(!named.out.contains("leaves out"));
}

#[test]
fn uncommitted_work_meets_and_the_failure_can_be_reproduced() {
    let repo = library(&[]);
    repo.worktree("longer").write(&[LONGER_LOANS]);
    detached(&repo, "notice").write(&[ADD_NOTICE]);
    let expected = [format!("cross_wave_interaction {NOTICE} longer+notice")];

    let wave = repo.preflight(&["wave", "--dirty", "--json"]).exits(1);
    assert_eq!(wave.failures(), expected);

    let command = wave.rows("failures", &["reproduce"]).remove(0);
    let words: Vec<&str> = command.split(' ').skip(1).chain(["--json"]).collect();
    assert_eq!(repo.preflight(&words).exits(1).failures(), expected);
}

#[test]
fn uncommitted_work_is_judged_in_a_shallow_clone_without_the_network() {
    let repo = library(&[]);
    repo.commit(&[HARMLESS]);
    let clone = repo.beside("clone");
    repo.git(&["clone", "-q", "--depth=1", &repo.add_origin(), clone.name()]);
    clone.write(&[BREAK_FINE]);

    let ran = clone.preflight(&["check", "--dirty", "--offline", "--json"]);

    assert_eq!(ran.exits(1).rows("failures", &["id"]), [FINE]);
}

#[test]
fn uncommitted_work_is_judged_in_place_of_the_head_of_its_pull_request() {
    let hub = Hub::new(library(&[]));
    hub.open(&[HARMLESS]);
    hub.repo.git(&["switch", "-q", "topic-1"]);
    hub.repo.write(&[BREAK_FINE]);

    let ran = hub.repo.preflight(&["check", "--dirty", "--json"]);

    assert_eq!(ran.exits(1).rows("failures", &["id"]), [FINE]);
}

#[test]
fn an_edit_outside_a_sparse_checkout_is_uncommitted_work_too() {
    let repo = library(&[]);
    repo.git(&["sparse-checkout", "set", "tests"]);
    repo.write(&[BREAK_FINE]);

    let ran = repo.preflight(&["check", "--dirty", "--json"]).exits(1);
    assert_eq!(ran.rows("failures", &["id"]), [FINE]);
}

#[test]
fn uncommitted_work_is_never_passed_over_in_silence() {
    let repo = library(&[ALWAYS_GREEN]);
    repo.worktree("busy").write(&[HARMLESS]);
    repo.worktree("idle");
    let note = "The uncommitted work in `busy` was not judged";

    let wave = repo.preflight(&["wave", "--json"]).exits(0).says(note);
    assert_eq!(
        wave.rows("changes", &["name", "detail"]),
        [
            "busy has only uncommitted work, which was not judged",
            "idle adds nothing to the base"
        ]
    );

    repo.preflight(&["check", "idle", "--json"]).says(note);
    repo.preflight(&["check", "busy", "--json"]).says(note);
}

#[test]
fn a_sibling_whose_files_cannot_be_read_does_not_cost_the_verdict() {
    let repo = library(&[ALWAYS_GREEN]);
    repo.worktree("odd").at("inner").init();

    repo.preflight(&["check", "--dirty", "--json"])
        .exits(0)
        .says("The uncommitted work in `odd` was not judged");
}

#[test]
fn a_detached_worktree_is_a_sibling_only_with_commits_of_its_own() {
    let repo = library(&[ALWAYS_GREEN]);
    let first = detached(&repo, "first/project");
    first.commit(&[("a", "")]);
    detached(&repo, "second/project").commit(&[("b", "")]);
    detached(&repo, "idle");

    let rebasing = repo.worktree("rebasing");
    rebasing.commit(&[("c", "")]);
    rebasing
        .run("git", &["rebase", "--exec", "false", "main"])
        .exits(1);

    let wave = repo.preflight(&["wave", "--json"]).exits(0).json();
    assert_eq!(
        strings(&wave["landable"]),
        ["first/project", "second/project"]
    );

    let check = first.preflight(&["check", "--json"]).exits(0);
    assert_eq!(check.rows("siblings", &["name"]), ["second/project"]);
}

#[test]
fn a_note_says_which_base_was_used_when_the_local_one_is_ahead() {
    let repo = with_change(&[ALWAYS_GREEN], &[HARMLESS]);
    repo.add_origin();
    assert!(strings(&repo.check(&[]).json()["notes"]).is_empty());

    let local = repo.commit(&[("unpushed", "")]);
    repo.check(&[])
        .says("1 commit ahead of `origin/main`")
        .says("`--base refs/heads/main` chooses");

    let chosen = repo.check(&["--base", "refs/heads/main"]);
    assert_eq!(
        chosen.says("The local one was the base").json()["base"]["commit"],
        local
    );
}

#[test]
fn status_shows_all_work_and_its_conflicts_and_writes_nothing() {
    let repo = library(&[]);
    let behind = repo.worktree("behind");
    behind.commit(&[("CHANGES", "behind\n"), LONGER_LOANS]);
    repo.commit(&[("CHANGES", "base\n")]);
    repo.worktree("one")
        .write(&[LONGER_LOANS, ("new/a", ""), ("new/b", "")]);
    detached(&repo, "two").commit(&[OTHER_LOANS]);
    let before = repo.snapshot();

    assert_eq!(
        status(&behind, &["name", "ahead", "dirty"]),
        ["behind 1 0", "main 0 0", "one 0 3", "two 1 0"]
    );
    assert_eq!(
        row(&repo, "one")["conflicts"],
        json!([{"with": "two", "files": ["lending/loans.py"]}])
    );
    assert_eq!(
        row(&repo, "behind")["conflicts"],
        json!([
            {"with": "main", "files": ["CHANGES"]},
            {"with": "two", "files": ["lending/loans.py"]}
        ])
    );
    repo.preflight(&["status"]).says("two in lending/loans.py");

    assert_eq!(repo.starts(), 0);
    assert_eq!(repo.snapshot(), before);
}

#[test]
fn status_copes_with_inner_missing_and_unborn_worktrees() {
    let repo = library(&[]);
    repo.git(&["worktree", "add", "-q", "-b", "inner", "agents/inner"]);
    std::fs::remove_dir_all(repo.worktree("missing").path).unwrap();
    repo.worktree("unborn")
        .git(&["switch", "-q", "--orphan", "new"]);

    assert_eq!(
        status(&repo, &["name", "dirty"]),
        ["inner 0", "main 0", "missing 0", "new 0"]
    );
    repo.preflight(&["status"]).says("its folder is missing");
}

#[test]
fn a_verdict_holds_until_the_files_the_siblings_or_the_base_change() {
    let repo = library(&[ALWAYS_GREEN]);
    let mine = repo.worktree("mine");
    let other = repo.worktree("other");
    let verdict = || row(&repo, "mine")["verdict"].clone();

    for edited in [&mine, &other, &repo] {
        mine.preflight(&["check", "--dirty"]).exits(0);
        assert_eq!(verdict(), "green");

        let name = edited.git(&["branch", "--show-current"]);
        edited.write(&[(&name, "")]);
        assert_eq!(verdict(), Value::Null, "after an edit in {name}");
    }

    // The files are the same once they are committed.
    repo.preflight(&["wave", "--dirty", "--each"]).exits(0);
    mine.commit(&[]);
    assert_eq!(verdict(), "green");

    repo.commit(&[]);
    assert_eq!(verdict(), Value::Null);
}

#[test]
fn a_verdict_among_pull_requests_is_shown_without_asking_github() {
    let hub = Hub::new(library(&[ALWAYS_GREEN]));
    hub.open(&[HARMLESS]);
    let mine = hub.repo.worktree("mine");
    mine.commit(&[("mine", "")]);
    mine.preflight(&["check"]).exits(0);
    hub.state().calls.clear();

    assert_eq!(row(&mine, "mine")["verdict"], "green");
    assert!(hub.state().calls.is_empty());
}
