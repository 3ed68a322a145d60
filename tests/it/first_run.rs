//! What a new user meets first: the doctor, the help and the completions.

use crate::support::Folder;
use crate::support::hub::{Hub, TOKEN};
use crate::support::library::*;

#[test]
fn the_doctor_says_what_would_be_used_and_runs_nothing() {
    let hub = Hub::new(library(&[(".gitignore", "_version.py\n")]));
    hub.open(&[HARMLESS]);
    let ran = hub
        .repo
        .write(&[("lending/_version.py", "")])
        .preflight(&["doctor"])
        .exits(0);
    assert!(!ran.out.contains(TOKEN) && hub.repo.starts() == 0);
    ran.says("main at")
        .says("acme/lending: #1")
        .says("from VIRTUAL_ENV")
        .says("lending/_version.py")
        .says("not installed")
        .says("from GITHUB_TOKEN");
}

#[test]
fn the_doctor_names_every_problem_with_its_fix() {
    let repo = library(&[]);
    let ran = repo
        .write(&[(".preflight.yml", "strcit: 1")])
        .preflight(&[
            "doctor",
            "--base",
            "nope",
            "--python",
            "/no/python",
            "--json",
        ])
        .exits(1);
    let problems: Vec<_> = ran
        .rows("items", &["ok", "topic", "fix"])
        .into_iter()
        .filter(|row| row.starts_with("false") && !row.ends_with("null"))
        .collect();
    assert_eq!(
        problems
            .iter()
            .map(|row| row.split(' ').nth(1).unwrap())
            .collect::<Vec<_>>(),
        ["base", "policy", "python"]
    );
}

#[test]
fn help_has_examples_and_completions_are_valid_shell() {
    let folder = Folder::new();
    for command in [
        "",
        "check",
        "wave",
        "ci",
        "publish",
        "hooks",
        "sweep",
        "dream",
        "mycelium",
        "research sweep",
        "doctor",
    ] {
        folder
            .preflight(
                &command
                    .split_whitespace()
                    .chain(["--help"])
                    .collect::<Vec<_>>(),
            )
            .exits(0)
            .says("Example");
    }
    let script = folder
        .preflight(&["completions", "bash"])
        .says("--fail-fast")
        .out;
    folder.feed("bash", &["-n"], script.as_bytes()).exits(0);
}

#[test]
fn a_set_up_that_runs_no_test_is_not_laid_at_the_authors_door() {
    let repo = Folder::new().init();
    repo.commit(&[
        ("src/shop/__init__.py", ""),
        (
            "tests/test_shop.py",
            "import shop\n\n\ndef test_it():\n    assert shop\n",
        ),
    ]);
    repo.branch("mine", &[HARMLESS]);
    repo.preflight(&["check", "mine"])
        .exits(1)
        .says("No test runs on main either");
    repo.preflight(&["doctor"])
        .exits(1)
        .says("pip install -e .");
    repo.commit(&[("pytest.ini", "[pytest]\npythonpath = src\n")]);
    repo.preflight(&["doctor"]).exits(0);
    for (policy, problem) in [
        ("pytest: false", "nothing to run"),
        ("pytest: {directory: nope}", "no Python file"),
    ] {
        repo.commit(&[(".preflight.yml", policy)]);
        repo.preflight(&["doctor"]).exits(1).says(problem);
    }
}
