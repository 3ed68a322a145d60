"""preflight's own cost on large inputs, each at two sizes so that its growth shows, and in the hooks."""

from __future__ import annotations

from itertools import count
from pathlib import Path

from harness import Bench, Measured, medians, write

NOTHING_TO_RUN = {".preflight.yml": "pytest: false\ndisciplines: [{name: nothing, run: 'true'}]\n"}
ONE_TEST = {"pytest.ini": "", "test_one.py": "def test_one():\n    assert True\n"}
THOUSAND_TESTS = """\
import pytest


@pytest.mark.parametrize('number', range(1000))
def test_a_typical_name(number):
    assert number >= 0
"""
FAILURES_WITH_RANDOM_IDS = """\
import uuid

import pytest


@pytest.mark.parametrize('token', [uuid.uuid4().hex for _ in range({number})])
def test_token(token):
    assert not token
"""


def many_files(bench: Bench, python: str, number: int, limit: float | None) -> None:
    data = {f"data/{n % 500}/{n}.txt": f"{n}\n" for n in range(number)}
    repo = bench.repository(f"files-{number}", data | ONE_TEST)

    # Each check gets a change of its own, so that none is answered from the cache.
    rounds = 7
    bench.branches(repo, {f"change/{n}": {f"data/0/new-{n}.txt": "x"} for n in range(rounds + 1)})
    turn = count()

    def check() -> Measured:
        return bench.preflight(repo, "check", f"change/{next(turn)}", "--python", python, "--", "test_one.py")

    def bare_pytest() -> Measured:
        return bench.run(repo, python, "-B", "-m", "pytest", "-p", "no:cacheprovider", "test_one.py")

    # The first check makes the scratch checkout, and is not counted.
    check()
    gate, bare = medians(rounds, check, bare_pytest)
    bench.row(f"own overhead a tree, {number:,} files", gate.seconds - bare.seconds, "s", limit)


def many_changes(bench: Bench, number: int, limit: float | None) -> None:
    sources = {f"src/{n % 30}/{n}.txt": f"{n}\n" for n in range(1000)}
    repo = bench.repository(f"changes-{number}", sources | NOTHING_TO_RUN)
    bench.branches(repo, {f"change/{n:04}": {f"src/{n % 30}/{n}.txt": "edited\n"} for n in range(number)})

    wave = bench.preflight(repo, "wave", "--sibling", "change/*")
    bench.row(f"merging a wave of {number:,} changes", wave.seconds, "s", limit, f"{wave.megabytes:.0f} MB")


def many_rivals(bench: Bench) -> None:
    """A fifth of the siblings conflict with each other in one source file, so each of those needs its own tree."""
    sources = {f"src/{n % 30}/{n}.txt": f"{n}\n" for n in range(1000)}
    repo = bench.repository("rivals", sources | NOTHING_TO_RUN | {"version.py": "NUMBER = 0\n"})

    changes = {f"change/{n:03}": {f"src/{n % 30}/{n}.txt": "edited\n"} for n in range(300)}
    for n in range(0, 300, 5):
        changes[f"change/{n:03}"]["version.py"] = f"NUMBER = {n + 1}\n"
    bench.branches(repo, changes | {"mine": {"mine.txt": "x"}})

    before = bench.cache_megabytes()
    check = bench.preflight(repo, "check", "mine", "--sibling", "change/*")
    bench.row("own memory, 300 siblings of which 60 conflict", check.megabytes, "MB", 100, f"{check.seconds:.0f} s")
    bench.row("cache that this check adds", bench.cache_megabytes() - before, "MB", 150)


def many_tests(bench: Bench, python: str, number: int, limit: float | None) -> None:
    modules = {f"tests/test_module_{n}.py": THOUSAND_TESTS for n in range(number // 1000)}
    repo = bench.repository(f"tests-{number}", modules)
    bench.branches(repo, {"mine": {"a.txt": "a"}, "other": {"b.txt": "b"}})

    options = ("--jobs", "2", "--python", python, "--junit", "../junit.xml")
    check = bench.preflight(repo, "check", "mine", "--sibling", "other", *options)
    bench.row(f"own memory, {number:,} tests on two trees, with JUnit", check.megabytes, "MB", limit)


def cpu_of_failures(bench: Bench, python: str, number: int) -> float:
    """The change adds failing tests whose ids differ in every run, so that none can be found again by its id."""
    repo = bench.repository(f"failures-{number}", ONE_TEST)
    bench.branches(repo, {"mine": {"test_tokens.py": FAILURES_WITH_RANDOM_IDS.format(number=number)}})

    return bench.preflight(repo, "check", "mine", "--python", python, codes=(1,)).cpu_seconds


def many_failures(bench: Bench, python: str) -> None:
    few = cpu_of_failures(bench, python, 500)
    many = cpu_of_failures(bench, python, 5_000)

    detail = f"{many:.1f} s against {few:.1f} s, with pytest's"
    bench.row("CPU of a check, 5,000 failures with random ids", many / few, "× that of 500", 12, detail)


def measure(bench: Bench, python: str) -> None:
    many_files(bench, python, 5_000, limit=None)
    many_files(bench, python, 50_000, limit=1)

    many_changes(bench, 100, limit=3)
    many_changes(bench, 1_000, limit=None)

    many_rivals(bench)

    many_tests(bench, python, 10_000, limit=None)
    many_tests(bench, python, 100_000, limit=200)

    many_failures(bench, python)


def repository_with_siblings(bench: Bench, name: str, python: str) -> Path:
    """It has a remote and ten other worktrees, and is on the new branch `mine`."""
    sources = {f"src/{n % 10}/{n}.txt": f"{n}\n" for n in range(200)}
    repo = bench.repository(name, sources | ONE_TEST | {".preflight.yml": f"python: {python}\n"})

    bench.git(repo, "init", "-q", "--bare", "-b", "main", f"{repo}.git")
    bench.git(repo, "remote", "add", "origin", f"{repo}.git")
    bench.git(repo, "push", "-q", "origin", "main")
    bench.git(repo, "remote", "set-head", "origin", "main")

    bench.branches(repo, {f"sibling-{n}": {f"src/{n}/{n}.txt": "edited\n"} for n in range(10)})
    for n in range(10):
        bench.git(repo, "worktree", "add", "-q", f"{repo}-{n}", f"sibling-{n}")

    bench.git(repo, "checkout", "-q", "-b", "mine")
    return repo


def cost_of_commit(bench: Bench, plain: Path, hooked: Path) -> None:
    turn = count()

    def commit(repo: Path) -> Measured:
        write(repo, {"src/0/100.txt": f"{next(turn)}\n"})
        return bench.run(repo, "git", "commit", "-qam", "edit")

    without, with_hook = medians(31, lambda: commit(plain), lambda: commit(hooked))

    detail = f"{with_hook.seconds * 1000:.1f} ms against {without.seconds * 1000:.1f} ms"
    bench.row("a commit with the hook, 10 siblings", with_hook.seconds / without.seconds, "× a plain one", 5, detail)


def cost_of_push(bench: Bench, plain: Path, hooked: Path) -> None:
    def push(repo: Path) -> Measured:
        return bench.run(repo, "git", "push", "-q", "--dry-run", "origin", "mine")

    bench.preflight(hooked, "check")
    without, with_hook = medians(21, lambda: push(plain), lambda: push(hooked))

    added_ms = (with_hook.seconds - without.seconds) * 1000
    bench.row("added to the push of a checked commit", added_ms, "ms", 100, "with a local fetch")


def hooks(bench: Bench, python: str) -> None:
    plain = repository_with_siblings(bench, "plain", python)
    hooked = repository_with_siblings(bench, "hooked", python)
    bench.preflight(hooked, "hooks", "install")

    cost_of_commit(bench, plain, hooked)
    cost_of_push(bench, plain, hooked)
