//! `preflight explain`, and the explanations that `ci` adds to its reports.

use serde_json::Value;

use crate::support::hub::Hub;
use crate::support::library::*;
use crate::support::{Folder, strings};

const FEES: &str = "lending/fees.py";
const FEES_AT_FIRST: &str = "POST = 1\n\nCARD = 1\n\nHOLD = 1\n\nLOST = 1\n";
const FEES_TEST: (&str, &str) = (
    "tests/test_fees.py",
    "from lending import fees\n\n\ndef test_fees():\n    assert fees.POST + fees.LOST < 10\n",
);

fn explain(repo: &Folder, words: &[&str]) -> Vec<Value> {
    let ran = repo.preflight(&[&["explain", "mine", "--json"], words].concat());
    let report = ran.exits(1).json();

    report["explanations"].as_array().unwrap().clone()
}

fn places(explanation: &Value) -> Vec<String> {
    let place = |hunk: &Value| {
        let [change, file] = ["change", "file"].map(|name| hunk[name].as_str().unwrap());
        format!("{change} {file}:{}", hunk["line"])
    };

    let hunks = explanation["hunks"].as_array().unwrap();
    hunks.iter().map(place).collect()
}

#[test]
fn the_hunks_of_an_interaction_fail_together_when_git_applies_them() {
    let repo = library(&[(FEES, FEES_AT_FIRST), FEES_TEST]);
    let dearer_post = "POST = 6\n\nCARD = 2\n\nHOLD = 1\n\nLOST = 1\n";
    let dearer_loss = "POST = 1\n\nCARD = 1\n\n# Days.\nHOLD = 1\n\nLOST = 6\n";
    repo.branch("mine", &[(FEES, dearer_post), HARMLESS]);
    repo.branch("theirs", &[(FEES, dearer_loss), ("CHANGES", "fees\n")]);

    // The lines are those of each change's own file, although the base has moved on.
    repo.commit(&[(
        FEES,
        &FEES_AT_FIRST.replace("HOLD = 1\n", "HOLD = 1\n# A\n# B\n"),
    )]);

    let [explanation] = &explain(&repo, &["--sibling", "theirs"])[..] else {
        panic!("there should be one explanation");
    };
    assert_eq!(explanation["minimal"], true);
    assert_eq!(
        places(explanation),
        ["mine lending/fees.py:1", "theirs lending/fees.py:8"]
    );

    let hunks = explanation["hunks"].as_array().unwrap();
    for (hunk, exit_code) in hunks.iter().zip([0, 1]) {
        let body = hunk["patch"].as_str().unwrap();
        let patch = format!("--- a/{FEES}\n+++ b/{FEES}\n{body}");

        repo.feed("git", &["apply", "--unidiff-zero"], patch.as_bytes())
            .exits(0);
        repo.with("PYTHONDONTWRITEBYTECODE", "1")
            .run("python", &["-m", "pytest", FEES_TEST.0])
            .exits(exit_code);
    }
}

#[test]
fn each_cause_is_explained_and_a_flag_chooses_one() {
    let repo = with_change(&[], &[BREAK_FINE, BREAK_DUE, HARMLESS]);

    let all: Vec<Vec<String>> = explain(&repo, &[]).iter().map(places).collect();
    assert_eq!(
        all,
        [["mine lending/loans.py:1"], ["mine lending/fines.py:1"]]
    );

    let chosen = explain(&repo, &["--test", FINE]);
    assert_eq!(chosen.len(), 1);
    assert_eq!(strings(&chosen[0]["ids"]), [FINE]);

    repo.preflight(&["explain", "mine", "--test", "no_such_test"])
        .exits(1)
        .says("no_such_test is not among the failures");
}

#[test]
fn a_rename_is_a_hunk_of_its_own_beside_a_binary_file() {
    let repo = library(&[]);
    let mine = repo.worktree("mine");
    mine.git(&["mv", "lending/fines.py", "lending/fées.py"]);
    mine.write_bytes("logo.png", b"\0\xFF");

    let explanations = explain(&repo, &["--dirty"]);
    assert_eq!(places(&explanations[0]), ["mine lending/fées.py:1"]);
    assert_eq!(
        explanations[0]["hunks"][0]["patch"],
        "rename from lending/fines.py\nrename to lending/fées.py\n"
    );
}

#[test]
fn a_failure_that_needs_the_tests_before_it_is_explained() {
    let spoiler = "from lending import fines\n\n\ndef test_early():\n    fines.PER_DAY = 9\n";
    let repo = with_change(&[], &[("tests/test_early.py", spoiler), HARMLESS]);

    let explanations = explain(&repo, &[]);
    assert_eq!(places(&explanations[0]), ["mine tests/test_early.py:1"]);
}

#[test]
fn a_change_that_passes_has_nothing_to_explain() {
    let repo = with_change(&[BREAK_FINE], &[HARMLESS]);

    let report = repo.preflight(&["explain", "mine", "--json"]).exits(0);
    assert_eq!(report.rows("explanations", &["ids"]), [""; 0]);
    assert!(report.rows("failures", &["traceback"])[0].contains("in test_fine"));
}

#[test]
fn a_job_explains_an_interaction_while_its_budget_lasts() {
    let hub = Hub::new(library(&[]));
    hub.open(&[LONGER_LOANS, HARMLESS]);
    hub.open(&[ADD_NOTICE]);
    let comment = || hub.state().comments[0]["body"].to_string();

    let job = hub.pull_job(1);
    job.preflight(&["ci", "--publish", "comment"]).exits(1);
    assert!(job.read("../summary.md").contains("```diff\n-DAYS = 14\n"));
    assert!(comment().contains("+DAYS = 21") && !comment().contains("How to borrow"));

    job.preflight(&["ci", "--publish", "comment", "--budget", "0"])
        .exits(1)
        .says("1 failure got no explanation");

    // The verdict is the same, so the comment keeps the explanation that it has.
    assert!(comment().contains(NOTICE) && comment().contains("+DAYS = 21"));
}

#[test]
fn the_next_command_of_each_report_works() {
    let repo = with_change(&[], &[LONGER_LOANS]);
    repo.branch("notice", &[ADD_NOTICE]);
    repo.branch("shorter", &[("lending/loans.py", "DAYS = 7\n")]);
    let follow = |printed: &str| {
        let last_line = printed.lines().last().unwrap();
        let words = shlex::split(last_line.strip_prefix("Next: preflight ").unwrap()).unwrap();
        repo.preflight(&words.iter().map(String::as_str).collect::<Vec<_>>())
    };

    let check = repo.preflight(&["check", "mine", "--sibling", "*"]);
    follow(&check.out).exits(1).says("+DAYS = 21");

    repo.preflight(&["wave"])
        .says("looked at the worktrees")
        .says("--sibling");
    let wave = repo.preflight(&["wave", "--sibling", "*"]);
    let wave = wave.says("mine and shorter, in lending/loans.py");
    follow(&wave.out).exits(0).says("Landed 1 of 1");
}
