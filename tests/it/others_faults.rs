//! A change that cannot be checked out, or that is only left over, costs nobody else a verdict.

use crate::support::Folder;
use crate::support::library::*;

/// The library with the submodule `rates`, and the branch `bump`, which moves it to a commit that
/// exists nowhere.
fn library_with_a_bump_to_nowhere() -> Folder {
    let repo = library(&[]);
    let rates = repo.beside("rates").init();
    rates.commit(&[("rate.txt", "2")]);
    repo.git(&["submodule", "add", "-q", rates.name(), "rates"]);
    repo.commit(&[]);

    let gitlink = format!("160000,{},rates", "ab".repeat(20));
    repo.git(&["checkout", "-q", "-b", "bump"]);
    repo.git(&["update-index", "--cacheinfo", &gitlink]);
    repo.git(&["commit", "-qm", "bump"]);
    repo.git(&["checkout", "-q", "main"]);
    repo
}

#[test]
fn a_missing_submodule_commit_is_the_fault_of_the_change_that_names_it() {
    let repo = library_with_a_bump_to_nowhere();
    repo.branch("mine", &[LONGER_LOANS]);
    repo.branch("notice", &[ADD_NOTICE]);

    let ran = repo.check(&["--sibling", "bump"]).exits(0);
    assert_eq!(ran.rows("siblings", &["name", "status"]), ["bump broken"]);

    let ran = repo.check(&["--sibling=bump", "--sibling=notice"]).exits(1);
    assert_eq!(ran.verdict(), "cross_wave_interaction");

    repo.preflight(&["check", "bump"])
        .exits(1)
        .says("the submodule rates");

    let wave = repo.preflight(&["wave", "--json", "--sibling=bump", "--sibling=mine"]);
    assert_eq!(
        wave.rows("changes", &["name", "status"]),
        ["bump broken", "mine landable"]
    );
}

#[test]
fn a_submodule_at_an_address_that_never_worked_is_the_fault_of_its_change() {
    let repo = library(&[]);
    repo.branch("mine", &[HARMLESS]);

    let gitmodules = "[submodule \"rates\"]\npath = rates\nurl = ../no-such-repository\n";
    let gitlink = format!("160000,{},rates", "ab".repeat(20));
    repo.git(&["checkout", "-q", "-b", "typo"]);
    repo.commit(&[(".gitmodules", gitmodules)]);
    repo.git(&["update-index", "--add", "--cacheinfo", &gitlink]);
    repo.git(&["commit", "-qm", "add rates"]);
    repo.git(&["checkout", "-q", "main"]);
    repo.branch("garbled", &[(".gitmodules", "[submodule\n")]);

    let ran = repo
        .check(&["--sibling=typo", "--sibling=garbled"])
        .exits(0);

    assert_eq!(
        ran.rows("siblings", &["name", "status"]),
        ["typo broken", "garbled broken"]
    );
}

#[test]
fn an_outage_of_a_submodules_remote_is_nobodys_fault() {
    let repo = library_with_a_bump_to_nowhere();
    repo.branch("mine", &[HARMLESS]);
    std::fs::remove_dir_all(repo.outside("rates")).unwrap();

    repo.check(&["--sibling", "bump"])
        .refuses("the submodule rates");
}

#[test]
fn a_branch_that_has_landed_stays_merged_until_it_gets_a_new_commit() {
    let repo = library(&[]);
    repo.branch("old/reverted", &[LONGER_LOANS]);
    repo.branch("old/edited", &[HARMLESS]);

    repo.commit(&[("CHANGES", "some\n")]);
    repo.commit(&[LONGER_LOANS]);
    repo.git(&["revert", "--no-edit", "HEAD"]);
    repo.commit(&[HARMLESS]);
    repo.commit(&[("docs.txt", "How to return.\n")]);
    repo.branch("mine", &[ADD_NOTICE]);

    let merged = ["old/edited already_merged", "old/reverted already_merged"];
    let ran = repo.check(&["--sibling", "old/*"]).exits(0);
    assert_eq!(ran.rows("siblings", &["name", "status"]), merged);

    let wave = repo.preflight(&["wave", "--json", "--sibling", "old/*"]);
    assert_eq!(wave.rows("changes", &["name", "status"]), merged);

    repo.git(&["checkout", "-q", "old/reverted"]);
    repo.commit(&[("second-try.txt", "")]);
    repo.git(&["checkout", "-q", "main"]);

    let ran = repo.check(&["--sibling", "old/*"]).exits(1);
    assert_eq!(ran.verdict(), "cross_wave_interaction");
}

#[test]
fn a_new_branch_that_brings_back_reverted_work_is_a_sibling() {
    let repo = library(&[]);
    repo.commit(&[LONGER_LOANS]);
    repo.git(&["revert", "--no-edit", "HEAD"]);
    repo.branch("again", &[LONGER_LOANS]);
    repo.commit(&[HARMLESS]);
    repo.branch("mine", &[ADD_NOTICE]);

    let ran = repo.check(&["--sibling", "again"]).exits(1);

    assert_eq!(ran.verdict(), "cross_wave_interaction");
}
