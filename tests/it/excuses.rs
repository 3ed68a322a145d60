//! What may excuse a failure, and what may not.

use crate::support::GONE;
use crate::support::library::*;

const OLD_FAILURE: (&str, &str) = (
    "tests/test_late.py",
    "from lending import late\n\n\ndef test_late():\n    assert late.readers() == []\n",
);
const ONE_LATE_READER: (&str, &str) = ("lending/late.py", "def readers():\n    return ['ada']\n");
const LATE: &str = "tests/test_late.py::test_late";

#[test]
fn another_cause_in_a_failing_test_is_the_changes_own_and_both_are_shown() {
    let typo = ("lending/late.py", "def readers():\n    return [ada]\n");
    let repo = with_change(&[OLD_FAILURE, ONE_LATE_READER], &[typo]);

    let ran = repo.check(&[]).exits(1);

    assert_eq!(ran.failures(), [format!("pure_warrior_bug {LATE} mine")]);
    let on_base = &ran.json()["failures"][0]["evidence"][0];
    assert!(on_base["message"].as_str().unwrap().contains("['ada']"));
}

#[test]
fn another_text_is_noted_and_blocks_only_in_strict_mode() {
    let two = (
        "lending/late.py",
        "def readers():\n    return ['ada', 'bo']\n",
    );
    let repo = with_change(&[OLD_FAILURE, ONE_LATE_READER], &[two]);

    repo.check(&[]).exits(0).says("fails differently");
    repo.check(&["--strict"]).exits(1);
}

#[test]
fn an_old_failure_may_move_but_excuses_no_copy_of_itself() {
    let moved = [
        (OLD_FAILURE.0, GONE),
        ("tests/test_overdue.py", OLD_FAILURE.1),
    ];
    let repo = with_change(&[OLD_FAILURE, ONE_LATE_READER], &moved);
    repo.branch(
        "copies",
        &[moved[0], moved[1], ("tests/test_twice.py", OLD_FAILURE.1)],
    );

    assert_eq!(repo.check(&[]).exits(0).verdict(), "pre_existing_debt");
    repo.preflight(&["check", "copies"]).exits(1);
}

#[test]
fn a_siblings_syntax_error_is_not_charged_to_a_new_test_that_meets_it() {
    let repo = with_change(&[], &[ADD_NOTICE]);
    repo.branch("draft", &[("lending/loans.py", "DAYS =\n")]);

    let ran = repo.check(&["--sibling", "draft"]).exits(0);

    assert_eq!(ran.rows("siblings", &["name", "status"]), ["draft broken"]);
}

#[test]
fn a_run_that_an_import_cut_short_is_made_again() {
    let repo = library(&[]);
    let tried = repo.outside("tried");
    let once = format!(
        "import os\n\nif not os.path.exists({tried:?}):\n    os.mkdir({tried:?})\n    raise OSError\n{TESTS}"
    );
    repo.commit(&[
        ("tests/test_loans.py", &once),
        ("tests/test_more.py", "def test_more():\n    pass\n"),
    ]);
    repo.branch("mine", &[BREAK_FINE]);

    assert_eq!(
        repo.check(&[]).exits(1).failures(),
        [format!("pure_warrior_bug {FINE} mine")]
    );
}

#[test]
fn a_suite_that_fails_elsewhere_in_each_run_is_not_flaky() {
    let many = "import pytest\n\n\n@pytest.mark.parametrize('n', range(99))\ndef test_shelf(n):\n    pass\n";
    let repo = library(&[("tests/test_shelves.py", many)]);
    let starts = repo.outside("starts");
    let wanders = format!(
        "import os\n\nimport pytest\n\n\n@pytest.fixture(autouse=True)\ndef leak(request):\n    \
         assert request.node.name != f'test_shelf[{{os.path.getsize({starts:?})}}]'\n"
    );
    repo.branch("mine", &[("tests/conftest.py", &wanders)]);

    repo.check(&[]).exits(1).says("each time at another test");
}

#[test]
fn a_wave_lands_the_change_that_mends_the_base() {
    let policy = (
        ".preflight.yml",
        "disciplines: [{name: tidy, run: '! ls *.tmp'}]\n",
    );
    let repo = library(&[policy, ("old.tmp", "x")]);
    repo.branch("pr/1", &[("new.tmp", "y")]);
    repo.branch("pr/2", &[("old.tmp", GONE)]);

    let ran = repo
        .preflight(&["wave", "--sibling", "pr/*", "--json"])
        .exits(1);

    assert_eq!(
        ran.rows("changes", &["name", "status"]),
        ["pr/1 broken", "pr/2 landable"]
    );
}

#[test]
fn a_stacked_change_waits_for_the_bug_below_it() {
    let repo = library(&[]);
    repo.branch("lower", &[BREAK_FINE]);
    repo.git(&["checkout", "-q", "-b", "mine", "lower"]);
    repo.commit(&[HARMLESS]);

    let ran = repo.check(&["--sibling", "lower"]).exits(1);
    assert_eq!(ran.failures(), [format!("pure_warrior_bug {FINE} lower")]);

    let ran = repo.preflight(&["wave", "--sibling", "mine", "--sibling", "lower", "--json"]);
    assert_eq!(ran.failures(), [format!("pure_warrior_bug {FINE} lower")]);
    ran.says("waits for lower");
}

#[test]
fn a_wave_names_what_a_change_silences_and_lands_no_bug_behind_it() {
    let repo = library(&[]);
    let only_due = &TESTS[..TESTS.find("\n\ndef test_fine").unwrap()];
    repo.branch("pr/1", &[("tests/test_loans.py", only_due)]);
    repo.branch("pr/2", &[BREAK_FINE]);

    let ran = repo
        .preflight(&["wave", "--sibling", "pr/*", "--json"])
        .exits(1);

    assert_eq!(
        ran.rows("changes", &["name", "status"]),
        ["pr/1 landable", "pr/2 broken"]
    );
    assert_eq!(ran.json()["changes"][0]["silenced"][0], FINE);
}

#[test]
fn a_discipline_that_reads_more_than_the_tree_is_run_again_without_the_suite() {
    let repo = library(&[]);
    let flag = repo.outside("flag");
    let policy = format!(
        "disciplines: [{{name: outer, run: 'test ! -e {flag:?} -o ! -e docs.txt', cache: false}}]\n"
    );
    repo.commit(&[(".preflight.yml", &policy)]);
    repo.branch("mine", &[HARMLESS]);
    repo.check(&[]).exits(0);
    repo.starts();

    repo.check(&[]).exits(0);
    assert_eq!(repo.starts(), 0);

    std::fs::write(flag, "").unwrap();
    repo.check(&[]).exits(1);
}

#[test]
fn debt_does_not_hide_a_missed_coverage_floor() {
    let base = [
        BREAK_FINE,
        (
            "pytest.ini",
            "[pytest]\naddopts = --cov=lending --cov-fail-under=80 --reruns 1\n",
        ),
    ];
    let ran = with_change(&base, &[("lending/unused.py", "a = 1\nb = 2\nc = 3\n")])
        .with_plugins()
        .check(&[]);
    assert_eq!(
        ran.failures(),
        [
            format!("{OWN} <suite> mine"),
            format!("pre_existing_debt {FINE}")
        ]
    );
}

#[test]
fn a_subtest_whose_label_varies_is_not_taken_for_flaky() {
    let test = "import uuid\n\nfrom lending import fines\n\n\ndef test_z(subtests):\n    with subtests.test(id=uuid.uuid4().hex):\n        assert fines.EXTRA == 0\n";
    let base = [
        ("tests/test_z.py", test),
        ("lending/fines.py", "PER_DAY = 2\nEXTRA = 0\n"),
    ];
    let pollutes = "def test_a():\n    from lending import fines\n    fines.EXTRA = 1\n";
    for change in [
        ("lending/fines.py", "PER_DAY = 2\nEXTRA = 1\n"),
        ("tests/test_a.py", pollutes),
    ] {
        let ran = with_change(&base, &[change]).check(&[]);
        assert_eq!(
            ran.failures(),
            [format!(
                "{OWN} tests/test_z.py::test_z::subtest [<any>] mine"
            )]
        );
    }
}

#[test]
fn debt_in_one_parameter_does_not_excuse_a_random_one() {
    let test = "import random\n\nimport pytest\n\nfrom lending import loans\n\n\n@pytest.mark.parametrize('limit', [0, 15 + random.random()])\ndef test_it(limit):\n    assert loans.DAYS < limit\n";
    let ran = with_change(&[("tests/test_ids.py", test)], &[LONGER_LOANS]).check(&[]);
    assert_eq!(
        ran.failures(),
        [
            format!("{OWN} tests/test_ids.py::test_it[<any>] mine"),
            "pre_existing_debt tests/test_ids.py::test_it[0]".into()
        ]
    );
}

#[test]
fn debt_does_not_account_for_an_abnormal_exit() {
    for end in ["pytest.exit('leak', returncode=2)", "os._exit(1)"] {
        let hook =
            format!("import os\n\nimport pytest\n\n\ndef pytest_sessionfinish():\n    {end}\n");
        let ran = with_change(&[BREAK_FINE], &[("conftest.py", &hook)]).check(&[]);
        assert_eq!(
            ran.failures(),
            [
                format!("{OWN} <suite> mine"),
                format!("pre_existing_debt {FINE}")
            ],
            "{end}"
        );
    }
}

#[test]
fn an_old_assertion_does_not_excuse_a_hang_with_a_sibling() {
    let test = "import os, time\n\n\ndef test_old():\n    time.sleep(99 * (os.path.exists('a') and os.path.exists('b')))\n    assert False\n";
    let repo = with_change(&[("tests/test_old.py", test)], &[("a", "")]);
    repo.branch("other", &[("b", "")]);
    assert_eq!(
        repo.check(&["--sibling", "other", "--timeout", "4"])
            .verdict(),
        "cross_wave_interaction"
    );
}
