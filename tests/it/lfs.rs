//! Projects that keep files in Git LFS, with the real `git-lfs` and a remote on disk.

use std::fs;

use crate::support::Folder;
use crate::support::library::*;

const RATE: &str = "tests/test_rate.py::test_rate";

/// Compares numbers, so it fails on a pointer file as well as on a rate that is too high.
const TEST_RATE: &str = "\
from pathlib import Path


def test_rate():
    assert int(Path('data/rate.bin').read_text()) < int(Path('data/limit.bin').read_text())
";

const RATE_TOO_HIGH: (&str, &str) = ("data/rate.bin", "12");

fn library_with_lfs() -> Folder {
    let repo = Folder::new().init();
    repo.git(&["lfs", "install"]);
    repo.git(&["lfs", "track", "*.bin"]);

    let repo = fill(
        repo,
        &[
            ("data/rate.bin", "2"),
            ("data/limit.bin", "10"),
            ("tests/test_rate.py", TEST_RATE),
        ],
    );

    let committed = repo.git(&["show", "main:data/rate.bin"]);
    assert!(committed.contains("oid sha256:"), "{committed}");
    repo
}

/// A clone that has downloaded the LFS files of main, and not those of the breaking branch `mine`.
fn clone_without_the_changed_file(repo: &Folder) -> Folder {
    repo.branch("mine", &[RATE_TOO_HIGH]);
    let origin = repo.add_origin();
    repo.git(&["push", "-q", "origin", "mine"]);

    let clone = repo.beside("clone");
    clone.git(&["clone", "-q", &origin, "."]);
    clone.git(&["branch", "mine", "origin/mine"]);
    clone
}

#[test]
fn the_tests_read_the_merged_content_and_not_the_pointers() {
    let repo = library_with_lfs();
    repo.branch("mine", &[("data/rate.bin", "7")]);
    repo.branch("stricter", &[("data/limit.bin", "5")]);

    let ran = repo.check(&["--sibling", "stricter"]).exits(1);

    assert_eq!(
        ran.failures(),
        [format!("cross_wave_interaction {RATE} mine+stricter")]
    );
    ran.says("assert 7 < 5");
    assert_eq!(repo.git(&["status", "--porcelain"]), "");
}

#[test]
fn dirty_judges_an_uncommitted_lfs_file() {
    let repo = library_with_lfs();
    repo.write(&[RATE_TOO_HIGH]);

    repo.preflight(&["--dirty"]).exits(1).says("assert 12 < 10");
}

#[test]
fn a_file_that_the_clone_lacks_is_downloaded() {
    let clone = clone_without_the_changed_file(&library_with_lfs());

    let ran = clone.check(&[]).exits(1).says("assert 12 < 10");

    assert_eq!(ran.failures(), [format!("pure_warrior_bug {RATE} mine")]);
}

#[test]
fn a_file_that_cannot_be_downloaded_gives_no_verdict() {
    let repo = library_with_lfs();
    let clone = clone_without_the_changed_file(&repo);
    fs::remove_dir_all(repo.origin_path().join("lfs")).unwrap();

    clone.check(&[]).exits(2).says("data/rate.bin");
}

#[test]
fn without_the_lfs_filters_there_is_no_verdict() {
    let repo = library_with_lfs();
    repo.branch("mine", &[RATE_TOO_HIGH]);
    repo.git(&["lfs", "uninstall"]);

    repo.check(&[]).refuses("Git LFS").says("git lfs install");

    // The scratch tree of the refused check still holds the pointers.
    repo.git(&["lfs", "install"]);
    repo.check(&[]).exits(1).says("assert 12 < 10");
}

#[test]
fn a_variable_that_skips_lfs_files_hides_no_break() {
    let clone = clone_without_the_changed_file(&library_with_lfs());

    let ran = clone.with("GIT_LFS_SKIP_SMUDGE", "1").check(&[]);

    ran.exits(1).says("assert 12 < 10");
}

#[test]
fn a_setting_that_skips_lfs_files_hides_no_break() {
    for setting in [
        "lfs install --skip-smudge",
        "config lfs.fetchexclude data",
        "config lfs.fetchinclude pictures",
        "config --file .lfsconfig lfs.fetchexclude data",
    ] {
        let repo = library_with_lfs();
        repo.git(&setting.split(' ').collect::<Vec<_>>());
        repo.commit(&[]);
        repo.branch("mine", &[RATE_TOO_HIGH]);

        let ran = repo.check(&[]);

        assert_eq!(ran.code, 1, "{setting}: {ran:?}");
        ran.says("assert 12 < 10");
    }
}

#[test]
fn a_download_error_that_lfs_would_skip_gives_no_verdict() {
    let repo = library_with_lfs();
    let clone = clone_without_the_changed_file(&repo);
    fs::remove_dir_all(repo.origin_path().join("lfs")).unwrap();
    clone.git(&["config", "lfs.skipdownloaderrors", "true"]);

    clone.check(&[]).refuses("data/rate.bin");
}

#[test]
fn lfs_is_noticed_in_the_attributes_of_a_subfolder() {
    let repo = library_with_lfs();
    repo.git(&["mv", ".gitattributes", "data"]);
    repo.commit(&[]);
    repo.branch("mine", &[RATE_TOO_HIGH]);
    repo.git(&["lfs", "uninstall"]);

    repo.check(&[]).refuses("Git LFS");
}

#[test]
fn the_lfs_files_of_a_submodule_are_no_pointers_either() {
    let rates = library_with_lfs();
    let repo = rates.beside("outer").init();
    repo.git(&["submodule", "add", "-q", rates.name(), "rates"]);

    let test = TEST_RATE.replace("data/", "rates/data/");
    let repo = fill(repo, &[("tests/test_rate.py", &test)]);
    repo.branch("mine", &[HARMLESS]);

    let ran = repo
        .with("GIT_LFS_SKIP_SMUDGE", "1")
        .check(&["--", "tests"])
        .exits(0);

    assert_eq!(ran.verdict(), "green");
}

#[test]
fn the_push_hook_of_lfs_still_uploads() {
    let repo = library_with_lfs();
    let origin = repo.add_origin();
    repo.branch("mine", &[("data/rate.bin", "3")]);
    repo.branch("bad", &[RATE_TOO_HIGH]);
    repo.preflight(&["hooks", "install"]).exits(0);

    repo.run("git", &["push", "origin", "bad"])
        .exits(1)
        .says(RATE);
    repo.run("git", &["push", "origin", "mine"])
        .exits(0)
        .says("Passed");

    let clone = repo.beside("clone");
    clone.git(&["clone", "-q", "-b", "mine", &origin, "."]);
    assert_eq!(clone.read("data/rate.bin"), "3");
}

#[test]
fn a_change_whose_file_was_never_pushed_costs_the_others_nothing() {
    let repo = library_with_lfs();
    let clone = clone_without_the_changed_file(&repo);
    clone.branch("fine", &[HARMLESS]);
    let both = ["--sibling", "mine", "--sibling", "fine", "--json"];

    let stored = repo.origin_path().join("lfs");
    fs::rename(&stored, repo.outside("hidden")).unwrap();

    let check = clone
        .preflight(&["check", "fine", "--sibling", "mine", "--json"])
        .exits(0)
        .says("cannot be downloaded");
    assert_eq!(check.rows("siblings", &["status"]), ["skipped"]);

    let wave = clone.preflight(&[&["wave"], &both[..]].concat()).exits(1);
    assert_eq!(
        wave.rows("changes", &["name", "status"]),
        ["mine skipped", "fine landable"]
    );

    // Git LFS has made an empty store in its place.
    fs::remove_dir_all(&stored).unwrap();
    fs::rename(repo.outside("hidden"), &stored).unwrap();
    let check = clone.preflight(&["check", "fine", "--sibling", "mine", "--json"]);
    assert_eq!(check.rows("siblings", &["status"]), ["broken"]);
}
