//! `preflight wave`, `--jobs` and silenced tests.

use crate::support::library::*;
use crate::support::{Files, Folder, GONE, Ran, strings};

fn wave(repo: &Folder, extra: &[&str]) -> Ran {
    repo.preflight(&[&["wave", "--sibling", "pr/*", "--json"], extra].concat())
}

fn with_changes(changes: &[Files]) -> Folder {
    let repo = library(&[]);
    for (at, files) in changes.iter().enumerate() {
        repo.branch(&format!("pr/{}", at + 1), files);
    }
    repo
}

#[test]
fn a_green_wave_costs_one_run_and_each_one_more_per_change() {
    let repo = with_changes(&[&[("a", "")], &[("b", "")], &[("c", "")]]);
    assert_eq!(
        (
            strings(&wave(&repo, &[]).exits(0).json()["landable"]).len(),
            repo.starts()
        ),
        (3, 1)
    );
    assert_eq!(
        (
            wave(&repo, &["--each", "--no-cache"]).rows("changes", &["verdict"]),
            repo.starts()
        ),
        (vec!["green".to_owned(); 3], 4)
    );
}

#[test]
fn every_change_gets_its_reason_and_the_verdict_of_check() {
    let other_loans = ("lending/loans.py", "DAYS = 28\n");
    let repo = with_changes(&[
        &[LONGER_LOANS],
        &[other_loans],
        &[ADD_NOTICE],
        &[BREAK_FINE],
        &[HARMLESS],
        &[],
        &[(".preflight.yml", "oops: 1")],
    ]);
    let ran = wave(&repo, &["--summary", "../summary.md"]).exits(1);
    assert_eq!(
        ran.rows("changes", &["status"]),
        [
            "landable",
            "conflicts_with_sibling",
            "interacts",
            "broken",
            "landable",
            "already_merged",
            "broken"
        ]
    );
    let clash = |partner| format!("cross_wave_interaction {NOTICE} {partner}+pr/3");
    assert_eq!(
        ran.failures(),
        [
            format!("pure_warrior_bug {FINE} pr/4"),
            clash("pr/1"),
            clash("pr/2")
        ]
    );
    assert_eq!(
        ran.json()["conflicts"],
        serde_json::json!([["pr/1", "pr/2"]])
    );
    assert!(repo.read("../summary.md").contains("```mermaid"));
    repo.git(&["branch", "-D", "pr/7"]);
    let by_check: Vec<_> = (1..=6)
        .map(|number| {
            repo.preflight(&[
                "check",
                &format!("pr/{number}"),
                "--sibling",
                "pr/*",
                "--json",
            ])
            .verdict()
        })
        .collect();
    assert_eq!(
        wave(&repo, &["--each"]).rows("changes", &["verdict"]),
        by_check
    );
    assert_eq!(
        wave(&repo, &["--each", "--shard", "2/3"]).rows("changes", &["verdict"]),
        ["null", &by_check[1], "null", "null", &by_check[4], "null"]
    );
}

#[test]
fn a_renamed_folder_conflicts_with_a_new_file_in_it() {
    let repo = library(&[("old/a.txt", "some text\n")]);
    repo.branch("pr/1", &[("old/a.txt", GONE), ("new/a.txt", "some text\n")]);
    repo.branch("pr/2", &[("old/b.txt", "more\n")]);
    assert_eq!(
        wave(&repo, &[]).json()["conflicts"],
        serde_json::json!([["pr/1", "pr/2"]])
    );
}

#[test]
fn jobs_run_at_once_and_a_clash_between_them_counts_for_nothing() {
    let repo = library(&[]);
    // The first two runs wait for each other, and then fail as if they wanted the same port.
    let test = format!(
        "import os, time\n\n\ndef test_port():\n    folder = {:?}\n    if len(os.listdir(folder)) < 2:\n        os.mkdir(f'{{folder}}/{{os.getpid()}}')\n        while len(os.listdir(folder)) < 2:\n            time.sleep(0.01)\n        raise OSError('port in use')\n",
        repo.beside("meeting").name()
    );
    repo.branch("mine", &[("tests/test_port.py", &test)]);
    repo.branch("other", &[HARMLESS]);
    assert_eq!(
        repo.check(&["--sibling", "other", "--jobs", "2", "--timeout", "60"])
            .exits(0)
            .failures(),
        [""; 0]
    );
    assert_eq!(
        std::fs::read_dir(repo.outside("meeting")).unwrap().count(),
        2
    );
}

#[test]
fn silenced_tests_are_named_and_moved_ones_are_not() {
    let xfail = TESTS.replace(
        "def test_fine",
        "import pytest\n\n\n@pytest.mark.xfail\ndef test_fine",
    );
    let repo = with_change(
        &[],
        &[
            ("tests/test_loans.py", GONE),
            ("tests/test_moved.py", &xfail),
            BREAK_FINE,
        ],
    );
    repo.branch(
        "deselects",
        &[("pytest.ini", "[pytest]\naddopts = -k fine\n")],
    );
    assert_eq!(
        strings(&repo.check(&[]).exits(0).json()["silenced"]),
        [FINE]
    );
    repo.commit(&[(".preflight.yml", "silenced: block\n")]);
    assert_eq!(
        repo.preflight(&["check", "deselects", "--json"])
            .exits(1)
            .failures(),
        [format!("pure_warrior_bug {DUE} deselects")]
    );
}

#[test]
fn a_wave_keeps_to_the_policy_on_silenced_and_flaky_tests() {
    let repo = with_changes(&[
        &[("pytest.ini", "[pytest]\naddopts = -k fine\n")],
        &[HARMLESS],
    ]);
    repo.commit(&[(".preflight.yml", "silenced: block\n")]);
    assert_eq!(
        wave(&repo, &[]).exits(1).rows("changes", &["status"]),
        ["broken", "landable"]
    );
    let once = format!(
        "import os\n\n\ndef test_once():\n    if not os.path.exists({0:?}):\n        os.mkdir({0:?})\n        assert False\n",
        repo.outside("seen")
    );
    repo.commit(&[
        (".preflight.yml", "strict: true\n"),
        ("tests/test_once.py", &once),
    ]);
    repo.git(&["branch", "-D", "pr/1"]);
    assert_eq!(
        wave(&repo, &[]).exits(1).rows("changes", &["status"]),
        ["broken"]
    );
}

#[test]
fn a_discipline_that_fails_is_not_also_silenced() {
    let base = [
        (
            ".preflight.yml",
            "disciplines: [{name: lint, run: 'test ! -e bad'}]",
        ),
        ("tests/conftest.py", ""),
    ];
    let ran = with_change(&base, &[("bad", ""), ("tests/conftest.py", "# edited\n")])
        .check(&[])
        .exits(1);
    assert_eq!(
        (ran.failures(), &ran.json()["silenced"]),
        (
            vec!["pure_warrior_bug lint mine".to_owned()],
            &serde_json::json!([])
        )
    );
}

#[test]
fn a_stack_still_merges_in_a_large_wave() {
    let repo = library(&[(
        ".preflight.yml",
        "pytest: false\ndisciplines: [{name: all, run: 'test $(ls f* | wc -l) = 60 && grep second note'}]",
    )]);
    let commit = |branch: &str, from: &str, file: &str, content: &str| {
        format!(
            "commit refs/heads/{branch}\ncommitter T <t@example.com> 1700000000 +0000\ndata 0\nfrom refs/heads/{from}\nM 644 inline {file}\ndata {}\n{content}\n",
            content.len()
        )
    };
    let mut stream: String = (10..70)
        .map(|n| commit(&format!("c/{n}"), "main^0", &format!("f{n}"), "x"))
        .collect();
    stream += &(commit("c/00", "main^0", "note", "first")
        + &commit("c/98", "c/00", "note", "second")
        + &commit("c/99", "main^0", "f10", "rival"));
    repo.feed("git", &["fast-import", "--quiet"], stream.as_bytes())
        .exits(0);
    let mut statuses = repo
        .preflight(&["wave", "--sibling", "c/*", "--json"])
        .exits(1)
        .rows("changes", &["status"]);
    assert_eq!(
        (statuses.pop().unwrap().as_str(), statuses),
        ("conflicts_with_sibling", vec!["landable".to_owned(); 62])
    );
}

#[test]
fn pytest_does_not_start_on_a_tree_without_the_failing_file() {
    let repo = library(&[]);
    let marks = repo.outside("without-notice");
    let watcher = format!(
        "import os\nif not os.path.exists({:?}):\n    open({marks:?}, 'w').close()\n",
        ADD_NOTICE.0
    );
    repo.commit(&[("conftest.py", &watcher)]);
    repo.branch("mine", &[ADD_NOTICE]);
    repo.branch("pr/1", &[LONGER_LOANS]);
    let ran = repo.check(&["--sibling", "pr/*"]).exits(1);
    assert_eq!(
        (ran.failures(), marks.exists()),
        (
            vec![format!("cross_wave_interaction {NOTICE} mine+pr/1")],
            false
        )
    );
}

#[test]
fn a_test_file_that_the_suite_generates_is_still_blamed() {
    let generator = format!(
        "with open({:?}, 'w') as file:\n    file.write({:?})\n",
        ADD_NOTICE.0, ADD_NOTICE.1
    );
    let repo = with_change(&[("conftest.py", &generator)], &[LONGER_LOANS]);
    assert_eq!(
        repo.check(&[]).exits(1).failures(),
        [format!("pure_warrior_bug {NOTICE} mine")]
    );
}
