//! Repositories with several Python projects.

use crate::environments::own_venv;
use crate::support::library::HARMLESS;
use crate::support::{Files, Folder, GONE};

const API_TEST: &str = "api/tests/test_it.py::test_price";
const RAISE_RATE: (&str, &str) = ("core/rates.py", "RATE = 3\n");
const FAILING_TEST: &str = "def test_new():\n    assert False\n";

/// `api` uses `core`. Their test modules have the same name, so one pytest run cannot hold both.
fn monorepo(extra: Files) -> Folder {
    let repo = Folder::new().init();
    repo.write(&[
        (".gitignore", "__pycache__\n.venv\n"),
        ("core/pyproject.toml", "[project]\nname = 'core'\n"),
        ("core/rates.py", "RATE = 2\n"),
        (
            "core/tests/test_it.py",
            "import rates\n\n\ndef test_rate():\n    assert rates.RATE > 0\n",
        ),
        ("api/pytest.ini", "[pytest]\npythonpath = ../core\n"),
        (
            "api/tests/test_it.py",
            "import rates\n\n\ndef test_price():\n    assert rates.RATE == 2\n\n\ndef test_other():\n    pass\n",
        ),
    ]);
    repo.commit(extra);
    repo
}

/// Gives `api` an environment that alone has the module `only_for_api`, and reaches `core` as an
/// editable install does.
fn with_environment_for_api(repo: &Folder) {
    let test = "import only_for_api\n\n\ndef test_environment():\n    pass\n";
    repo.commit(&[("api/pytest.ini", ""), ("api/tests/test_env.py", test)]);

    let api = own_venv(&repo.at("api"));
    let find_site = "import site; print(site.getsitepackages()[0])";
    let site = api.run(api.path.join(".venv/bin/python"), &["-c", find_site]);
    api.at(site.out.trim()).write(&[
        ("only_for_api.py", ""),
        ("core.pth", repo.at("core").name()),
    ]);
}

#[test]
fn a_break_in_one_project_is_found_by_the_tests_of_another() {
    let repo = monorepo(&[]);
    repo.branch("mine", &[RAISE_RATE]);
    repo.branch("fine", &[HARMLESS]);

    let ran = repo.check(&["--keep"]).exits(1);
    assert_eq!(
        ran.rows("failures", &["id", "class", "file", "line"]),
        [format!(
            "{API_TEST} pure_warrior_bug api/tests/test_it.py 5"
        )]
    );

    let report = ran.json();
    let in_kept_tree = report["kept"]["command"].as_str().unwrap();
    repo.run("sh", &["-c", in_kept_tree])
        .exits(1)
        .says("1 failed, 1 passed");

    repo.preflight(&["check", "fine"]).exits(0);
}

#[test]
fn changes_to_different_projects_can_interact() {
    let repo = monorepo(&[]);
    let user = "import rates\n\n\ndef test_old():\n    assert not hasattr(rates, 'FEE')\n";
    repo.branch("mine", &[("core/rates.py", "RATE = 2\nFEE = 1\n")]);
    repo.branch("theirs", &[("api/tests/test_fee.py", user)]);

    assert_eq!(
        repo.check(&["--sibling", "theirs"]).failures(),
        ["cross_wave_interaction api/tests/test_fee.py::test_old mine+theirs"]
    );
}

#[test]
fn a_project_runs_in_its_own_environment_with_its_neighbours_from_the_tree() {
    let repo = monorepo(&[]);
    with_environment_for_api(&repo);
    repo.branch("mine", &[RAISE_RATE]);

    assert_eq!(
        repo.check(&[]).failures(),
        [format!("pure_warrior_bug {API_TEST} mine")]
    );
    repo.preflight(&["doctor"])
        .says("api, core")
        .says("api/.venv/bin/python");
}

#[test]
fn a_project_that_a_change_adds_is_run_and_one_that_it_removes_is_not_missed() {
    let repo = monorepo(&[]);
    repo.branch(
        "mine",
        &[("web/setup.py", ""), ("web/test_it.py", FAILING_TEST)],
    );
    assert_eq!(
        repo.check(&[]).failures(),
        ["pure_warrior_bug web/test_it.py::test_new mine"]
    );

    repo.branch(
        "removal",
        &[("api/pytest.ini", GONE), ("api/tests/test_it.py", GONE)],
    );
    repo.preflight(&["check", "removal"])
        .exits(0)
        .says("silences 2 tests");
}

#[test]
fn a_project_in_which_nothing_passes_gives_no_verdict() {
    let repo = monorepo(&[("api/tests/test_it.py", "import not_installed\n")]);
    repo.branch("mine", &[RAISE_RATE]);
    repo.check(&[]).refuses("in `api`");
}

#[test]
fn a_change_that_garbles_or_hides_all_tests_of_a_project_is_blocked() {
    let repo = monorepo(&[]);
    repo.branch("garbles", &[("api/tests/test_it.py", "(\n")]);
    repo.branch(
        "hides",
        &[("api/pytest.ini", "[pytest]\npython_files = none.py\n")],
    );

    for branch in ["garbles", "hides"] {
        repo.preflight(&["check", branch]).exits(1).says("api/");
    }
}

#[test]
fn the_policy_can_list_the_projects() {
    let repo = monorepo(&[
        (".preflight.yml", "pytest: {directory: [core, ./api/]}\n"),
        ("old/setup.py", ""),
        ("old/test_it.py", FAILING_TEST),
    ]);
    repo.branch("mine", &[RAISE_RATE]);
    assert_eq!(repo.check(&[]).rows("failures", &["id"]), [API_TEST]);
}

#[test]
fn arguments_may_choose_tests_of_some_projects_only() {
    let repo = monorepo(&[]);
    repo.branch("mine", &[RAISE_RATE]);

    let ran = repo.check(&["--", API_TEST]);
    assert_eq!(ran.rows("failures", &["id"]), [API_TEST]);
    repo.check(&["--", "-k", "test_rate"]).exits(0);
    assert_ne!(repo.check(&["--", "-k", "no_such_test"]).code, 0);
}

#[test]
fn the_guard_of_a_planned_research_runs_every_project_in_its_environment() {
    let repo = monorepo(&[("bench.sh", "cat core/cost.py\n"), ("core/cost.py", "9\n")]);
    with_environment_for_api(&repo);
    repo.preflight(&["research", "plan", "make it faster"])
        .exits(0);

    let program = repo.read("program.md");
    assert!(program.contains("cd api") && program.contains("cd core"));

    let ideas = [
        r#"{"hypothesis": "breaks api", "command": "echo 1 > core/cost.py; echo RATE = 3 > core/rates.py"}"#,
        r#"{"hypothesis": "harmless", "command": "echo 2 > core/cost.py"}"#,
    ];
    repo.write(&[("../ideas.jsonl", &ideas.join("\n"))]);
    let ran = repo.preflight(&[
        "research",
        "run",
        "--json",
        "--hypothesis",
        "../ideas.jsonl",
    ]);
    assert_eq!(
        ran.rows("iterations", &["status"])[1..],
        ["reverted", "kept"]
    );
}
