//! To a test, a scratch tree looks like the checkout.

use std::os::unix::fs::symlink;
use std::path::Path;

use serde_json::json;

use crate::support::library::*;
use crate::support::{Files, Folder, GONE};

/// A repository whose suite is a shell script, which is quicker than pytest.
pub fn with_script(suite: &str, base: Files) -> Folder {
    let policy = "pytest: false\ndisciplines: [{name: suite, run: sh -e suite.sh}]\n";

    let repo = Folder::new().init();
    repo.write(base);
    repo.commit(&[(".preflight.yml", policy), ("suite.sh", suite)]);
    repo
}

#[test]
fn trees_leave_a_folder_that_is_named_like_a_cache_and_are_still_cleaned() {
    let repo = with_script("pwd -P > \"$PLACE\"", &[]);
    repo.branch("mine", &[HARMLESS]);
    let temporary = repo.beside("temporary").path;
    let repo = repo
        .with("PLACE", repo.outside("place"))
        .with("TMPDIR", &temporary)
        .with("PREFLIGHT_CACHE_DIR", repo.outside("Caches"));

    repo.check(&[]).exits(0);
    let place = repo.read("../place");
    let tree = Path::new(place.trim_end());
    assert!(tree.starts_with(&temporary), "{place}");

    let info = repo.preflight(&["cache", "info", "--json"]).json();
    assert!(tree.starts_with(info["tree_folders"][0].as_str().unwrap()));

    repo.preflight(&["cache", "clean"]).exits(0);
    assert!(!tree.exists());
}

#[test]
fn the_tree_has_the_base_branch_and_the_candidates_own_commit() {
    let suite = "{ git rev-parse main origin/main HEAD; git log -1 --format=%an; } > \"$SEEN\"";
    let repo = with_script(suite, &[]);
    repo.add_origin();
    let repo = repo.with("SEEN", repo.outside("seen"));
    let base = repo.git(&["rev-parse", "main"]);
    let mine = repo
        .with("GIT_AUTHOR_NAME", "Author")
        .branch("mine", &[HARMLESS]);

    repo.check(&[]).exits(0);
    assert_eq!(
        repo.read("../seen"),
        format!("{base}\n{base}\n{mine}\nAuthor\n")
    );

    let base = repo.commit(&[("later.txt", "")]);
    repo.git(&["push", "-q", "origin", "main"]);
    repo.check(&[]).exits(0);
    let seen = repo.read("../seen");
    assert!(seen.starts_with(&format!("{base}\n{base}\n")) && seen.ends_with("\nAuthor\n"));
    assert!(!seen.contains(&mine));
}

#[test]
fn a_new_tag_or_a_new_program_ends_the_reuse_of_a_pass() {
    let repo = with_script("test -z \"$(git tag)\"", &[]);
    let programs = repo.beside("programs");
    programs.script("linter", "true");
    let repo = repo.with_on_path(&programs.path);
    let policy = "pytest: false\ndisciplines: [{name: suite, run: 'linter && sh suite.sh'}]\n";
    repo.commit(&[(".preflight.yml", policy)]);
    repo.branch("mine", &[HARMLESS]);

    repo.check(&[]).exits(0);
    repo.git(&["tag", "v1"]);
    repo.check(&[]).exits(2);

    repo.git(&["tag", "-d", "v1"]);
    repo.check(&[]).exits(0);
    programs.script("linter", "false");
    repo.check(&[]).exits(2);
}

#[test]
fn a_link_that_leaves_the_repository_works_and_looks_unchanged() {
    let suite = "grep -q shared data/file; test -z \"$(git status --porcelain)\"";
    let repo = with_script(suite, &[]);
    repo.beside("common").write(&[("file", "shared")]);
    symlink("../common", repo.path.join("data")).unwrap();
    repo.commit(&[]);
    repo.branch("mine", &[HARMLESS]);

    assert_eq!(repo.check(&[]).verdict(), "green");
    assert_eq!(repo.check(&["--no-cache"]).verdict(), "green");
}

#[test]
fn a_link_back_into_the_repository_misses_what_a_change_deletes() {
    let repo = with_script("cat link", &[("rates", "")]);
    symlink(repo.path.join("rates"), repo.path.join("link")).unwrap();
    repo.commit(&[]);
    repo.branch("mine", &[("rates", GONE)]);

    assert_eq!(repo.check(&[]).verdict(), "pure_warrior_bug");
}

#[test]
fn a_pythonpath_that_leaves_the_repository_finds_the_neighbour() {
    let repo = with_change(
        &[("pytest.ini", "[pytest]\npythonpath = . .. ../common\n")],
        &[(
            "tests/test_near.py",
            "import rates\nfrom other import fees\n",
        )],
    );
    repo.beside("common").write(&[("rates.py", "")]);
    repo.beside("other").write(&[("fees.py", "")]);

    assert_eq!(repo.check(&[]).verdict(), "green");
}

#[test]
fn variables_name_the_trees_tracked_paths() {
    let suite = "greet; built; grep -q good \"$SETTINGS\"; test -e \"$SECRET\"";
    let base = [
        (".gitignore", "secret\nbuilt\n"),
        ("settings", "good"),
        ("secret", ""),
    ];
    let repo = with_script(suite, &base);
    repo.script("bin/greet", "true");
    repo.script("bin/built", "true");
    repo.commit(&[]);
    let repo = repo
        .with_on_path(&repo.path.join("bin"))
        .with("SETTINGS", repo.path.join("settings"))
        .with("SECRET", repo.path.join("secret"));

    repo.branch("harmless", &[HARMLESS]);
    repo.preflight(&["check", "harmless"]).exits(0);

    repo.branch("edits", &[("settings", "bad")]);
    repo.preflight(&["check", "edits"]).exits(1);

    repo.branch("deletes", &[("bin/greet", GONE)]);
    repo.preflight(&["check", "deletes"]).exits(1);
}

#[test]
fn node_modules_has_the_installed_packages_and_the_trees_workspace() {
    let suite =
        "grep -q good node_modules/two/index.js; grep -q good node_modules/@shop/ui/index.js";
    let base = [
        (".gitignore", "node_modules/\n"),
        ("package.json", "{}"),
        ("ui/index.js", "good"),
        ("node_modules/two/index.js", "good"),
    ];
    let repo = with_script(suite, &base);
    symlink("../../ui", repo.at("node_modules/@shop").path.join("ui")).unwrap();

    repo.branch("mine", &[("ui/index.js", "bad")]);
    assert_eq!(repo.check(&[]).failures(), ["pure_warrior_bug suite mine"]);
    assert_eq!(repo.read("node_modules/two/index.js"), "good");
}

#[test]
fn a_file_that_a_change_stops_tracking_is_not_carried_back() {
    let repo = library(&[
        ("lending/rates.py", ""),
        (
            "tests/test_rates.py",
            "def test_rates():\n    import lending.rates\n",
        ),
    ]);
    repo.git(&["checkout", "-q", "-b", "mine"]);
    repo.git(&["rm", "-q", "--cached", "lending/rates.py"]);
    repo.commit(&[(".gitignore", "__pycache__/\nrates.py\n")]);

    repo.check(&[]).exits(1);
}

#[test]
fn an_extension_is_not_carried_beside_an_edited_source() {
    let test =
        "import os\n\n\ndef test_fast():\n    assert os.path.exists('lending/fast.other.so')\n";
    let repo = library(&[
        (".gitignore", "*.so\n"),
        ("lending/fast.py", "A = 1\n"),
        ("lending/fast.other.so", ""),
        ("tests/test_fast.py", test),
    ]);

    for (name, change, exit_code) in [
        ("harmless", HARMLESS, 0),
        ("edits", ("lending/fast.py", "A = 2\n"), 1),
        ("deletes", ("lending/fast.py", GONE), 1),
    ] {
        repo.branch(name, &[change]);
        repo.preflight(&["check", name]).exits(exit_code);
    }
}

#[test]
fn a_verdict_counts_the_failed_tests() {
    let failing = ("tests/test_no.py", "def test_no():\n    assert False\n");

    with_change(&[], &[failing])
        .preflight(&["check", "mine"])
        .exits(1)
        .says("1 failed, 2 passed, 0 skipped");
}

#[test]
fn a_verdict_counts_the_skipped_tests_and_says_when_they_are_from_an_earlier_run() {
    let some = "import pytest\n\n\n@pytest.mark.parametrize('n', [1, 2])\ndef test_stored(n):\n    pytest.skip('no database')\n";
    let all = "import pytest\n\npytest.skip('no `network`', allow_module_level=True)\n";
    let repo = with_change(
        &[("tests/test_some.py", some), ("tests/test_all.py", all)],
        &[HARMLESS],
    );
    let expected = json!({
        "passed": 2,
        "failed": 0,
        "skipped": 3,
        "skip_reasons": [{"reason": "no database", "count": 2}, {"reason": "no `network`", "count": 1}],
    });

    let first = repo.check(&[]).exits(0).json();
    assert_eq!((&first["tests"], &first["notes"]), (&expected, &json!([])));

    for command in [&["check", "mine"][..], &["wave", "--sibling", "mine"]] {
        repo.preflight(command)
            .says("2 passed, 3 skipped")
            .says("no database")
            .says("m ago, which skipped 3 tests");
    }
}

#[test]
fn notes_name_the_ignored_files_that_tests_got_and_those_that_they_missed() {
    let repo = with_change(
        &[
            (".gitignore", "__pycache__/\nlib/\nsamples/\n_version.py\n"),
            ("lending/_version.py", ""),
            ("lending/lib/rates.py", ""),
            ("samples/a.csv", ""),
            (
                "tests/test_samples.py",
                "def test_sample():\n    open('samples/a.csv').close()\n",
            ),
        ],
        &[HARMLESS],
    );

    repo.check(&[])
        .says("copied from the checkout: `lending/lib/rates.py`. ")
        .says("mention `samples/a.csv`");
}
