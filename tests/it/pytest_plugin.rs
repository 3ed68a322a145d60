//! The pytest plugin, on each version of pytest that is supported and beside other plugins.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use crate::support::Folder;
use crate::support::library::*;

const VERSIONS: [u8; 3] = [7, 8, 9];

/// The same folder, with the environment of `ci/pytest/NAME.txt` and none of its plugins loaded.
fn on_pytest(repo: &Folder, name: impl Display) -> Folder {
    let tools = match std::env::var_os("PREFLIGHT_TEST_TOOLS") {
        Some(path) => PathBuf::from(path),
        None => Path::new(env!("CARGO_MANIFEST_DIR")).join("target/tools"),
    };
    let venv = tools.join(format!("pytest-{name}"));
    assert!(venv.exists(), "run the tests with ci/test");

    repo.with_on_path(&venv.join("bin"))
        .with("VIRTUAL_ENV", venv)
}

/// The ids of the failures in a check of `mine` that is blocked, sorted.
#[track_caller]
fn blocking_ids(repo: &Folder, args: &[&str]) -> Vec<String> {
    let mut ids = repo.check(args).exits(1).rows("failures", &["id"]);
    ids.sort();
    ids
}

const AWKWARD_TESTS: &str = "\
import os
import sys

import pytest


@pytest.fixture
def shelf():
    yield
    raise OSError('still in use')


def test_twice(shelf):
    assert 1 == 2


def test_parts(subtests):
    for number in range(3):
        with subtests.test(number=number):
            assert number != 1


def test_arguments():
    assert sys.argv[1:] == []


def test_fork():
    if os.fork() == 0:
        sys.exit(0)
    os.wait()
";

#[test]
fn each_failure_is_reported_once_on_every_version() {
    let repo = with_change(&[], &[("tests/test_z.py", AWKWARD_TESTS)]).with_plugins();

    for version in VERSIONS {
        assert_eq!(
            blocking_ids(&on_pytest(&repo, version), &[]),
            [
                "tests/test_z.py::test_parts::subtest (number=1)",
                "tests/test_z.py::test_twice",
                "tests/test_z.py::test_twice::subtest (teardown)",
            ],
            "pytest {version}"
        );
    }
}

#[test]
fn a_subtest_has_the_same_id_under_xdist() {
    let test = "def test_parts(subtests):\n    with subtests.test(n=1):\n        assert False\n";
    let repo = with_change(&[], &[("tests/test_z.py", test)]).with_plugins();

    assert_eq!(
        blocking_ids(&repo, &["--", "-n1"]),
        ["tests/test_z.py::test_parts::subtest (n=1)"]
    );
}

#[test]
fn tests_that_share_an_id_do_not_share_a_result() {
    let collector = "\
import pytest


class Line(pytest.Item):
    def runtest(self):
        assert self.text == 'ok'


class Lines(pytest.File):
    def collect(self):
        for text in self.path.read_text().split():
            line = Line.from_parent(self, name='line')
            line.text = text
            yield line


def pytest_collect_file(file_path, parent):
    if file_path.suffix == '.lines':
        return Lines.from_parent(parent, path=file_path)
";
    let repo = with_change(
        &[
            ("tests/conftest.py", collector),
            ("tests/a.lines", "bad ok"),
        ],
        &[("tests/a.lines", "bad bad")],
    );

    for version in VERSIONS {
        assert_eq!(
            on_pytest(&repo, version).check(&[]).exits(1).failures(),
            [
                "pure_warrior_bug tests/a.lines::line (#2) mine",
                "pre_existing_debt tests/a.lines::line"
            ],
            "pytest {version}"
        );
    }
}

#[test]
fn options_that_keep_state_leave_the_owners_cache_alone() {
    let repo = library(&[]);
    let cache = repo.beside("pytest-cache");
    let settings = format!(
        "[pytest]\naddopts = --lf --sw\ncache_dir = {}\n",
        cache.name()
    );
    repo.commit(&[("pytest.ini", &settings)]);
    repo.branch("mine", &[BREAK_DUE, BREAK_FINE]);
    cache.write(&[("v/cache/lastfailed", &format!("{{\"{DUE}\": true}}"))]);
    let before = cache.snapshot();

    for version in VERSIONS {
        assert_eq!(blocking_ids(&on_pytest(&repo, version), &[]), [DUE, FINE]);
        assert_eq!(cache.snapshot(), before, "pytest {version}");
    }
}

#[test]
fn an_old_failure_does_not_hide_a_plugin_that_fails_the_session() {
    let plugin = "\
import os


def pytest_sessionfinish(session):
    if os.path.exists('docs.txt'):
        session.exitstatus = 1
";
    let repo = with_change(&[BREAK_FINE, ("tests/conftest.py", plugin)], &[HARMLESS]);

    for version in VERSIONS {
        assert_eq!(
            blocking_ids(&on_pytest(&repo, version), &[]),
            ["<suite>", FINE]
        );
    }
}

const SNAPSHOT_TESTS: &str = "\
import pytest


def test_good(snapshot):
    assert snapshot == 1


class TestOld:
    @pytest.mark.parametrize('number', [1])
    def test_old(self, snapshot, number):
        assert number / 0 == snapshot
        assert number == snapshot
";

/// A file of syrupy's in which each snapshot is the number 1.
fn snapshot_file(names: &[&str]) -> String {
    let mut file = "# serializer version: 1\n".to_owned();
    for name in names {
        file.push_str(&format!("# name: {name}\n  1\n# ---\n"));
    }
    file
}

#[test]
fn a_snapshot_is_unused_only_if_no_failure_kept_its_test_from_it() {
    let location = "tests/__snapshots__/test_snap.ambr";
    let names = ["test_good", "TestOld.test_old[1]", "TestOld.test_old[1].1"];
    let repo = with_change(
        &[
            ("tests/test_snap.py", SNAPSHOT_TESTS),
            (location, &snapshot_file(&names)),
            ("tests/test_unloaded.py", "import missing\n"),
            (
                "tests/__snapshots__/test_unloaded.ambr",
                &snapshot_file(&["test_any"]),
            ),
        ],
        &[HARMLESS],
    );
    let repo = on_pytest(&repo, "syrupy").with_plugins();

    for args in [&[][..], &["--", "-n1"]] {
        assert_eq!(
            repo.check(args).exits(0).rows("failures", &["class"]),
            ["pre_existing_debt"; 2]
        );
    }

    let with_orphan = snapshot_file(&[&names[..], &["TestOld.test_older"]].concat());
    repo.branch("orphan", &[(location, &with_orphan)]);
    let blocked = repo.preflight(&["check", "orphan", "--json"]).exits(1);
    assert_eq!(blocked.failures()[0], "pure_warrior_bug <suite> orphan");
}

#[test]
fn a_hang_in_an_import_names_its_file() {
    for file in ["tests/test_stuck.py", "tests/conftest.py"] {
        let repo = with_change(&[], &[(file, "import time\n\ntime.sleep(600)\n")]);

        assert_eq!(blocking_ids(&repo, &["--timeout", "8"]), [file]);
    }
}

#[test]
fn a_change_that_takes_pytest_away_answers_for_it() {
    let policy = "setup: sh install.sh\n";
    let without_pytest = "python -m venv --without-pip .venv\n";
    let with_pytest = format!(
        "{without_pytest}\
         python -c 'import pytest; print(pytest.__path__[0] + \"/..\")' \
         > \"$(echo .venv/lib/*/site-packages)/tools.pth\"\n"
    );
    let repo = with_change(
        &[(".preflight.yml", policy), ("install.sh", &with_pytest)],
        &[("install.sh", without_pytest), ("requirements.txt", "")],
    );

    assert_eq!(blocking_ids(&repo, &[]), ["<setup>"]);
}

/// Commits a test that fails, after it has written down each random choice that it was given.
fn noting_random_choices(repo: &Folder) -> PathBuf {
    let notes = repo.outside("notes");
    let test = format!(
        "\
import random

from hypothesis import given, settings, strategies


def test_choices(request):
    examples = []

    @settings(max_examples=5, database=None, deadline=None)
    @given(strategies.uuids())
    def draw(example):
        examples.append(example)

    draw()
    with open({notes:?}, 'a') as notes:
        print(request.config.option.randomly_seed, hash('a'), random.random(), examples, file=notes)
    assert False
"
    );

    repo.commit(&[("tests/test_choices.py", &test)]);
    notes
}

#[test]
fn every_run_of_a_check_has_the_same_seeds_and_the_users_stand() {
    let repo = on_pytest(&library(&[]), 9).with_plugins();
    let notes = noting_random_choices(&repo);
    repo.branch("mine", &[HARMLESS]);

    repo.check(&["--no-cache"]).exits(0);
    let first = repo.read(&notes);
    let lines: Vec<&str> = first.lines().collect();
    assert!(lines.len() > 1, "{first}");
    assert!(lines.iter().all(|line| *line == lines[0]), "{first}");

    let seeded = repo.with("PYTHONHASHSEED", "7");
    let hash = seeded.run("python", &["-c", "print(hash('a'))"]).out;
    seeded
        .check(&["--", "-p", "no:cacheprovider", "--randomly-seed=5"])
        .exits(0);
    let both = repo.read(&notes);
    let last = both.lines().last().unwrap();
    assert!(last.starts_with(&format!("5 {} ", hash.trim())), "{last}");
}

#[test]
fn a_counterexample_is_no_flake() {
    let repo = on_pytest(&library(&[]), 9);
    let mark = repo.outside("has started");
    let found_once = format!(
        "\
import os

from hypothesis import given, settings, strategies

IS_FIRST_RUN = not os.path.exists({mark:?})
open({mark:?}, 'w').close()


@settings(max_examples=2, database=None, deadline=None)
@given(strategies.booleans())
def test_search(flag):
    assert not IS_FIRST_RUN
"
    );
    repo.commit(&[("tests/test_search.py", &found_once)]);
    repo.branch("mine", &[HARMLESS]);

    repo.check(&[])
        .refuses("test_search found an input on which it fails");
}

#[test]
fn the_function_that_raises_tells_failures_apart_and_its_line_does_not() {
    let test =
        "from lending import desk\n\n\ndef test_desk():\n    desk.lend()\n    desk.renew()\n";
    let desk = |lend: &str| format!("def lend():\n    {lend}\n\n\ndef renew():\n    int('x')\n");
    let repo = with_change(
        &[
            ("tests/test_desk.py", test),
            ("lending/desk.py", &desk("pass")),
        ],
        &[("lending/desk.py", &desk("int('x')"))],
    );
    repo.branch("shifted", &[("lending/desk.py", &desk("pass\n    pass"))]);

    assert_eq!(
        blocking_ids(&repo, &["--siblings", "none"]),
        ["tests/test_desk.py::test_desk"]
    );
    repo.preflight(&["check", "shifted", "--siblings", "none", "--strict"])
        .exits(0);
}
