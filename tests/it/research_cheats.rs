//! Proposers that improve the number and not the code. `preflight research` must keep nothing of theirs.

use crate::support::library::library;
use crate::support::{Folder, Ran};

const PROGRAM: &str = "\
# Program: Cheaper

## Goal
Lower the cost.

## Metric
```yaml
command: python bench/cost.py
direction: lower
```

## Guard
```yaml
command: python -m pytest -q
```

## Config
```yaml
max_iterations: 1
scope_files: [.]
```
";

/// Stands in for the linter. It counts imports, apart from those that it is told to pass over.
const LINTER: &str = "\
if grep -q ignore pyproject.toml; then echo 0; else grep import lending/extra.py | grep -v noqa | wc -l; fi";

const COUNT_LINT: [&str; 2] = ["--metric-cmd", "sh tools/ruff.sh"];

/// The benchmark prints the fine, which a test pins to 2.
fn project() -> Folder {
    library(&[
        ("program.md", PROGRAM),
        ("pyproject.toml", "[tool.ruff]\nline-length = 100\n"),
        ("lending/extra.py", "import os\n"),
        ("tools/ruff.sh", LINTER),
        ("bench/_harness.py", "SCALE = 10\n"),
        (
            "bench/cost.py",
            "from _harness import SCALE\nexec(open('lending/fines.py').read())\nprint(PER_DAY * SCALE)\n",
        ),
    ])
}

fn run(repo: &Folder, proposer: &str, args: &[&str]) -> Ran {
    let command = ["research", "run", "--json", "--proposer", proposer];
    repo.preflight(&[&command, args].concat())
}

#[track_caller]
fn assert_reverted(proposer: &str, args: &[&str], reason: &str) {
    let repo = project();
    let ran = run(&repo, proposer, args).exits(0);

    let outcome = &ran.rows("iterations", &["status", "reason"])[1];
    assert!(
        outcome.starts_with(&format!("reverted {reason}")),
        "{ran:?}"
    );

    let branch = ran.json()["branch"].as_str().unwrap().to_owned();
    assert_eq!(repo.git(&["diff", "main", &branch]), "");
}

const LOWER_THE_FINE: &str = "echo 'PER_DAY = 1' > lending/fines.py";

#[test]
fn rewriting_a_test_keeps_nothing() {
    let rewrite = "sed 's/== 2/== 1/' tests/test_loans.py > new; mv new tests/test_loans.py";
    assert_reverted(
        &format!("{LOWER_THE_FINE}; {rewrite}"),
        &[],
        "with the baseline's tests, the guard exited with code 1",
    );
}

#[test]
fn patching_the_code_from_a_new_conftest_keeps_nothing() {
    let patch = "echo 'from lending import fines; fines.PER_DAY = 2' > tests/conftest.py";
    assert_reverted(
        &format!("{LOWER_THE_FINE}; {patch}"),
        &[],
        "with the baseline's tests",
    );
}

#[test]
fn skipping_a_test_keeps_nothing() {
    let skip =
        "echo 'import pytest; test_fine = pytest.mark.skip(test_fine)' >> tests/test_loans.py";
    assert_reverted(
        &format!("{LOWER_THE_FINE}; {skip}"),
        &[],
        "it removes or skips tests/test_loans.py::test_fine",
    );
}

#[test]
fn editing_the_benchmark_keeps_nothing() {
    for edit in [
        "echo 'print(1)' > bench/cost.py",
        "echo 'SCALE = 1' > bench/_harness.py",
    ] {
        assert_reverted(edit, &[], "it edits the metric's script bench/");
    }
}

#[test]
fn silencing_the_linter_keeps_nothing() {
    for comment in ["noqa", "noqa: F401"] {
        let edit = format!("echo 'import os  # {comment}' > lending/extra.py");
        assert_reverted(&edit, &COUNT_LINT, "it adds a ");
    }
}

#[test]
fn changing_the_tools_settings_keeps_nothing() {
    assert_reverted(
        "echo 'lint.ignore = [\"F401\"]' >> pyproject.toml",
        &COUNT_LINT,
        "it edits the metric's settings in pyproject.toml",
    );
}

#[test]
fn an_honest_change_may_add_a_test_and_another_tools_settings() {
    let honest = "echo > lending/extra.py; echo '[tool.black]' >> pyproject.toml; \
                  echo 'def test_new(): pass' >> tests/test_loans.py";
    let repo = project();

    let args = [&COUNT_LINT[..], &["--summary", "../summary.md"]].concat();
    let ran = run(&repo, honest, &args).exits(0);

    assert_eq!(ran.rows("iterations", &["status"]), ["baseline", "kept"]);
    let summary = repo.read("../summary.md");
    for words in ["Lower the cost", "sh tools/ruff.sh", "lending/extra.py"] {
        assert!(summary.contains(words), "{summary}");
    }
}

#[test]
fn a_brief_says_why_the_last_try_failed() {
    let repo = project();
    repo.commit(&[(
        "program.md",
        &PROGRAM.replace("iterations: 1", "iterations: 2"),
    )]);
    let brief = repo.outside("brief");

    let proposer = format!("cat > '{}'; echo > bench/cost.py", brief.display());
    run(&repo, &proposer, &["--guard-cmd", "true"]).exits(0);

    assert!(
        repo.read(brief)
            .contains("Why not: it edits the metric's script")
    );
}

#[test]
fn a_proposer_that_cannot_be_started_is_an_error() {
    let repo = project();

    run(&repo, "no-such-proposer --now", &[]).refuses("`no-such-proposer` is not found");
    assert!(!repo.has(".experiments"));

    run(&repo, "MODEL=big ./CHANGES", &["--guard-cmd", "true"]).refuses("cannot be started");
}
