//! `preflight check`: verdicts, reports and the cache.

use std::os::unix::process::ExitStatusExt;

use crate::support::library::*;
use crate::support::{BINARY, Folder, GONE, is_alive, strings, wait_until};

#[test]
fn the_demo_shows_an_interaction_its_lines_and_the_batch() {
    Folder::new()
        .preflight(&["demo"])
        .exits(0)
        .says("cross_wave_interaction")
        .says("add-receipt alone: pass · together: fail")
        .says("+    return 200 + 100 * steps")
        .says("Landed 2 of 3 changes");
}

#[test]
fn each_failure_gets_its_own_class_and_the_repository_is_untouched() {
    let repo = with_change(
        &[("tests/test_old.py", "def test_old():\n    assert False\n")],
        &[LONGER_LOANS],
    );
    repo.branch("notice", &[ADD_NOTICE]);
    repo.branch("wip", &[BREAK_FINE]);
    repo.branch("rival", &[BREAK_DUE]);
    repo.write(&[("draft.txt", "mine")]);
    let before = repo.snapshot();
    let ran = repo.check(&["--sibling", "*"]).exits(1);
    let expected = [
        format!("cross_wave_interaction {NOTICE} mine+notice"),
        "pre_existing_debt tests/test_old.py::test_old".into(),
        format!("sibling_bug {FINE} wip"),
    ];
    assert_eq!(ran.failures(), expected);
    assert_eq!(
        ran.rows("siblings", &["name", "status"]),
        [
            "notice tested",
            "rival conflicts_with_candidate",
            "wip broken"
        ]
    );
    ran.says("uncommitted");
    assert_eq!(repo.snapshot(), before);
}

#[test]
fn the_printed_commands_reproduce_the_failure() {
    let repo = with_change(&[], &[LONGER_LOANS]);
    repo.branch("it's-$(odd)", &[ADD_NOTICE]);
    let command = repo.check(&["--sibling", "it*"]).json()["failures"][0]["reproduce"]
        .as_str()
        .unwrap()
        .replacen("preflight", BINARY, 1);
    let kept = repo
        .run("sh", &["-c", &format!("{command} --json")])
        .exits(1)
        .json()["kept"]
        .clone();
    repo.run("sh", &["-c", kept["command"].as_str().unwrap()])
        .exits(1)
        .says(NOTICE);
}

#[test]
fn a_conflict_with_the_base_runs_nothing() {
    let repo = with_change(&[], &[("CHANGES", "mine\n")]);
    repo.commit(&[("CHANGES", "theirs\n")]);
    let ran = repo.check(&["--junit", "../junit.xml"]).exits(1);
    assert_eq!(
        (
            ran.verdict().as_str(),
            strings(&ran.json()["conflicts"]),
            repo.starts()
        ),
        ("merge_conflict", vec!["CHANGES"], 0)
    );
    assert!(
        repo.read("../junit.xml")
            .contains(r#"<failure type="merge_conflict""#)
    );
}

#[test]
fn a_pass_is_repeated_for_free_even_beside_a_broken_sibling() {
    let repo = with_change(&[], &[HARMLESS]);
    repo.branch("wip", &[BREAK_FINE]);
    let first = repo.check(&["--sibling", "wip"]).exits(0).failures();
    repo.starts();
    assert_eq!(
        (repo.check(&["--sibling", "wip"]).failures(), repo.starts()),
        (first, 0)
    );
    assert_eq!(
        repo.check(&["--sibling", "wip", "--strict"])
            .exits(1)
            .verdict(),
        "cross_wave_interaction"
    );
}

#[test]
fn a_damaged_cache_is_a_miss_and_clean_empties_it() {
    let repo = with_change(&[], &[HARMLESS]);
    repo.check(&[]).exits(0);
    for (path, content) in repo.beside("the caché/results").snapshot() {
        std::fs::write(
            path,
            String::from_utf8(content)
                .unwrap()
                .replace("test_due", "test_dux")
                .replace("findings", "fandings"),
        )
        .unwrap();
    }
    assert_eq!(repo.check(&[]).exits(0).json()["runs"]["full"], 1);
    assert_eq!(
        repo.preflight(&["cache", "clean", "--json"])
            .rows("parts", &["entries"]),
        ["0", "0", "0"]
    );
}

fn needing_a_service(repo: &Folder) -> String {
    format!(
        "import os\n\nfrom lending import loans\n\n\ndef test_service():\n    assert not os.path.exists({:?}) and loans.DAYS == 14\n",
        repo.outside("outage")
    )
}

#[test]
fn a_cached_result_from_an_outage_neither_excuses_nor_accuses() {
    let repo = library(&[]);
    repo.commit(&[("tests/test_service.py", &needing_a_service(&repo))]);
    repo.branch("mine", &[HARMLESS]);
    repo.branch("breaks", &[LONGER_LOANS]);
    repo.write(&[("../outage", "")]);
    assert_eq!(repo.check(&[]).verdict(), "pre_existing_debt");
    repo.write(&[("../outage", GONE)]);
    assert_eq!(
        repo.preflight(&["check", "breaks", "--json"]).verdict(),
        OWN
    );
    assert_eq!(repo.check(&["--no-cache"]).failures(), [""; 0]);

    // Now the base's green run is the stale one.
    repo.branch("later", &[("later.txt", "")]);
    repo.write(&[("../outage", "")]);
    assert_eq!(
        repo.preflight(&["check", "later", "--json"]).verdict(),
        "pre_existing_debt"
    );
}

#[test]
fn a_crash_is_one_failure_and_the_rest_still_run() {
    for crash in [
        "os._exit(0)",
        "os.abort()",
        "pytest.exit('done', returncode=0)",
        "raise KeyboardInterrupt",
    ] {
        let test = format!("import os\n\nimport pytest\n\n\ndef test_crash():\n    {crash}\n");
        let ran = with_change(&[("tests/test_a.py", &test)], &[BREAK_FINE]).check(&[]);
        assert_eq!(
            ran.failures(),
            [
                format!("{OWN} {FINE} mine"),
                "pre_existing_debt tests/test_a.py::test_crash".into()
            ],
            "{crash}"
        );
    }
}

#[test]
fn an_exit_while_loading_is_a_collection_error() {
    for exit in ["import os\nos._exit(0)\n", "import sys\nsys.exit(0)\n"] {
        let ran = with_change(&[], &[("tests/test_a.py", exit), BREAK_FINE]).check(&[]);
        assert_eq!(
            ran.failures(),
            [
                "pytest_collection_error tests/test_a.py mine".into(),
                format!("{OWN} {FINE} mine")
            ],
            "{exit}"
        );
    }
    assert_eq!(
        with_change(&[], &[("conftest.py", "import sys\nsys.exit(0)\n")])
            .check(&[])
            .verdict(),
        "pytest_collection_error"
    );
}

#[test]
fn a_suite_that_skips_everything_runs_no_test() {
    let skipped = format!("import pytest\n\npytestmark = pytest.mark.skip\n{TESTS}");
    assert_eq!(
        with_change(&[("tests/test_loans.py", &skipped)], &[HARMLESS])
            .check(&[])
            .failures(),
        ["pytest_collection_error <suite> mine"]
    );
}

#[test]
fn a_hang_on_the_base_gives_no_verdict() {
    let repo = with_change(
        &[(
            "tests/test_z.py",
            "import time\n\n\ndef test_hang():\n    time.sleep(99)\n",
        )],
        &[HARMLESS],
    );
    repo.check(&["--timeout", "3"])
        .refuses("test_hang fails on the base too");
}

#[test]
fn a_subtest_has_an_id_of_its_own() {
    let test = "from lending import loans\n\n\ndef test_days(subtests):\n    for limit in (5, 20):\n        with subtests.test(limit=limit):\n            assert loans.DAYS < limit\n";
    let id = "tests/test_days.py::test_days::subtest";
    let ran = with_change(&[("tests/test_days.py", test)], &[LONGER_LOANS]).check(&[]);
    assert_eq!(
        ran.failures(),
        [
            format!("{OWN} {id} (limit=20) mine"),
            format!("pre_existing_debt {id} (limit=5)")
        ]
    );
}

#[test]
fn random_values_and_paths_in_ids_accuse_nobody() {
    let test = "import random\n\nimport pytest\n\n\n@pytest.mark.parametrize('value', [random.random()])\ndef test_random(value):\n    assert not value\n\n\n\
                @pytest.mark.parametrize('value', [__file__])\ndef test_path(value):\n    assert not value\n";
    let ran = with_change(&[("tests/test_ids.py", test)], &[HARMLESS])
        .check(&[])
        .exits(0);
    assert_eq!(
        ran.rows("failures", &["id"]),
        [
            "tests/test_ids.py::test_random[<any>]",
            "tests/test_ids.py::test_path[<tree>/tests/test_ids.py]"
        ]
    );
}

#[test]
fn pollution_is_blamed_with_and_without_xdist() {
    for options in ["", "addopts = -n 2 --dist loadfile"] {
        let polluted = format!("def test_first():\n    fines.PER_DAY = 9\n\n\n{TESTS}");
        let repo = with_change(
            &[("pytest.ini", &format!("[pytest]\n{options}\n"))],
            &[("tests/test_loans.py", &polluted)],
        );
        assert_eq!(
            repo.with_plugins().check(&[]).failures(),
            [format!("{OWN} {FINE} mine")],
            "{options}"
        );
    }
}

#[test]
fn no_change_can_weaken_its_own_gate() {
    let weaker = (".preflight.yml", "pytest: {args: [-k, due]}\n");
    with_change(&[(".preflight.yml", "")], &[BREAK_FINE, weaker])
        .check(&[])
        .exits(1)
        .says("edits `.preflight.yml`");
    let repo = with_change(&[], &[BREAK_FINE, weaker]);
    repo.check(&[])
        .exits(1)
        .says("without its `pytest` and `siblings` keys");
    repo.write(&[("../own.yml", weaker.1)])
        .check(&["--config", "../own.yml"])
        .exits(0);
}

#[test]
fn dirty_judges_untracked_files_and_writes_nothing() {
    let repo = library(&[]);
    let before = repo.write(&[LONGER_LOANS, ADD_NOTICE]).snapshot();
    assert_eq!(
        repo.preflight(&["--dirty", "--json"]).failures(),
        [format!("{OWN} {NOTICE} main")]
    );
    assert_eq!(repo.snapshot(), before);
}

#[test]
fn a_signal_ends_every_child() {
    // preflight turns the signals that it can catch into exit codes.
    for (signal, code, fatal_signal, new_session) in [
        ("-INT", Some(130), None, "True"),
        ("-TERM", Some(143), None, "True"),
        ("-KILL", None, Some(9), "False"),
    ] {
        let repo = library(&[]);
        let test = format!(
            "import pathlib, subprocess\n\n\ndef test_slow():\n    child = subprocess.Popen(['sleep', '99'], start_new_session={new_session})\n    pathlib.Path({:?}).write_text(str(child.pid))\n    child.wait()\n",
            repo.outside("pid")
        );
        repo.branch("mine", &[("tests/test_slow.py", &test)]);
        let mut gate = repo.command(BINARY, &["check", "mine"]).spawn().unwrap();
        wait_until(|| repo.has("../pid") && !repo.read("../pid").is_empty());

        let grandchild = repo.read("../pid");
        assert!(is_alive(&grandchild));
        assert_eq!(gate.try_wait().unwrap(), None);

        repo.run("sh", &["-c", &format!("kill {signal} {}", gate.id())])
            .exits(0);

        let status = gate.wait().unwrap();
        assert_eq!(status.code(), code);
        assert_eq!(status.signal(), fatal_signal);
        wait_until(|| !is_alive(&grandchild));
        repo.preflight(&["check", "main"]).exits(0);
    }
}

#[test]
fn forced_colour_stays_out_of_messages() {
    let policy =
        "pytest: {args: [--color=yes]}\ndisciplines: [{name: lint, run: '! cat lint.out'}]\n";
    let change = [
        (
            "tests/test_words.py",
            "def test_words():\n    assert 'one word' == 'one bird'\n",
        ),
        ("lint.out", "\x1b[1;31m\x1b[Kerror\x1b(B\x1b[m: unused\n"),
    ];
    let ran = with_change(&[(".preflight.yml", policy)], &change)
        .check(&[])
        .exits(1);
    let messages = ran.rows("failures", &["message"]).join("\n");
    assert!(
        messages.contains("  - one bird\n") && messages.contains("error: unused"),
        "{messages}"
    );
    assert!(!messages.contains('\x1b'), "{messages}");
}

#[test]
fn reports_keep_a_tests_text_as_text() {
    let loud = "def test_loud():\n    raise ValueError('\\x1b[2J\\x00 ]]> <script> \\ud800\\n```\\n::error::x ##[group]')\n";
    let repo = with_change(&[], &[("tests/test_loud.py", loud)]);
    let ran = repo
        .preflight(&[
            "check",
            "mine",
            "--junit",
            "../new/junit.xml",
            "--summary",
            "../new/summary.md",
        ])
        .exits(1);
    assert!(
        !ran.out.contains(['\x1b', '\0'])
            && !ran.out.contains("##[")
            && !ran.out.contains("::error"),
        "{ran:?}"
    );
    let parse = "import sys, xml.etree.ElementTree as T; print([(c.get('name'), len(c)) for c in T.parse(sys.argv[1]).iter('testcase')])";
    repo.run("python", &["-c", parse, "../new/junit.xml"])
        .says("[('test_due', 0), ('test_fine', 0), ('test_loud', 1)]");

    let summary = repo.read("../new/summary.md");
    let fenced = summary.split("````").nth(1).unwrap();
    assert!(
        fenced.contains("ValueError: \\x00 ]]> <script>"),
        "{summary}"
    );
}

#[test]
fn a_suite_that_is_too_slow_everywhere_accuses_nobody() {
    // Stands for a clock that runs out after two tests, whichever they are.
    let hook = "import time\n\nstarted = []\n\n\ndef pytest_runtest_call(item):\n    started.append(item)\n    time.sleep(99 * (len(started) == 2))\n";
    let repo = with_change(
        &[("conftest.py", hook)],
        &[("tests/test_a.py", "def test_a():\n    assert True\n")],
    );
    repo.check(&["--timeout", "4"]).refuses("raise --timeout");
}

#[test]
fn pytests_arguments_may_name_a_file_that_the_change_adds() {
    let repo = with_change(&[BREAK_FINE], &[ADD_NOTICE]);
    let ran = repo
        .check(&["--", "tests/test_loans.py", ADD_NOTICE.0])
        .exits(0);
    assert_eq!(ran.failures(), [format!("pre_existing_debt {FINE}")]);
    repo.check(&["--", "tests/test_loans.py", "tests/typo.py"])
        .refuses("tests/typo.py");
    repo.check(&["--", "tests/typo.py"])
        .refuses("tests/typo.py");
}

#[test]
fn dirty_sees_files_that_git_was_told_to_overlook() {
    for flag in ["--assume-unchanged", "--skip-worktree"] {
        let repo = library(&[]);
        repo.git(&["update-index", flag, BREAK_FINE.0]);
        assert_eq!(
            repo.write(&[BREAK_FINE])
                .preflight(&["--dirty", "--json"])
                .verdict(),
            OWN,
            "{flag}"
        );
    }
}
