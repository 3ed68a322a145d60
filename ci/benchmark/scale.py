"""preflight's own cost on large inputs, each at two sizes so that its growth shows, and in the hooks."""

from __future__ import annotations

from itertools import count

from harness import Bench, Measured, medians, write

NOTHING_TO_RUN = {".preflight.yml": "pytest: false\ndisciplines: [{name: nothing, run: 'true'}]\n"}
ONE_TEST = {"pytest.ini": "", "test_one.py": "def test_one():\n    assert True\n"}


def files(bench: Bench, python: str, number: int, limit: float | None) -> None:
    repo = bench.repository(f"files-{number}", {f"data/{n % 500}/{n}.txt": f"{n}\n" for n in range(number)} | ONE_TEST)
    bench.branches(repo, {f"change/{n}": {f"data/0/new-{n}.txt": "x"} for n in range(8)})
    turn = count()

    def check() -> Measured:
        return bench.preflight(repo, "check", f"change/{next(turn)}", "--python", python, "--", "test_one.py")

    check()
    gate, bare = medians(
        7, check, lambda: bench.run(repo, python, "-B", "-m", "pytest", "-p", "no:cacheprovider", "test_one.py")
    )
    bench.row(f"own overhead a tree, {number:,} files", gate.seconds - bare.seconds, "s", limit)


def changes(bench: Bench, number: int, limit: float | None) -> None:
    repo = bench.repository(
        f"changes-{number}", {f"src/{n % 30}/{n}.txt": f"{n}\n" for n in range(1000)} | NOTHING_TO_RUN
    )
    bench.branches(repo, {f"change/{n:04}": {f"src/{n % 30}/{n}.txt": "edited\n"} for n in range(number)})
    wave = bench.preflight(repo, "wave", "--sibling", "change/*")
    bench.row(f"merging a wave of {number:,} changes", wave.seconds, "s", limit, f"{wave.megabytes:.0f} MB")


def tests(bench: Bench, python: str, number: int, limit: float | None) -> None:
    module = "import pytest\n\n\n@pytest.mark.parametrize('number', range(1000))\ndef test_a_typical_name(number):\n    assert number >= 0\n"
    repo = bench.repository(f"tests-{number}", {f"tests/test_module_{n}.py": module for n in range(number // 1000)})
    bench.branches(repo, {"mine": {"a.txt": "a"}, "other": {"b.txt": "b"}})
    check = bench.preflight(
        repo, "check", "mine", "--sibling", "other", "--jobs", "2", "--python", python, "--junit", "../junit.xml"
    )
    bench.row(f"own memory, {number:,} tests on two trees, with JUnit", check.megabytes, "MB", limit)


def measure(bench: Bench, python: str) -> None:
    files(bench, python, 5_000, None)
    files(bench, python, 50_000, 1)
    changes(bench, 100, 3)
    changes(bench, 1_000, None)
    tests(bench, python, 10_000, None)
    tests(bench, python, 100_000, 200)


def hooks(bench: Bench, python: str) -> None:
    content = (
        {f"src/{n % 10}/{n}.txt": f"{n}\n" for n in range(200)} | ONE_TEST | {".preflight.yml": f"python: {python}\n"}
    )
    plain, hooked = (bench.repository(name, content) for name in ("plain", "hooked"))
    for repo in (plain, hooked):
        bench.git(repo, "init", "-q", "--bare", "-b", "main", f"{repo}.git")
        bench.git(repo, "remote", "add", "origin", f"{repo}.git")
        bench.git(repo, "push", "-q", "origin", "main")
        bench.git(repo, "remote", "set-head", "origin", "main")
        bench.branches(repo, {f"sibling-{n}": {f"src/{n}/{n}.txt": "edited\n"} for n in range(10)})
        for n in range(10):
            bench.git(repo, "worktree", "add", "-q", f"{repo}-{n}", f"sibling-{n}")
        bench.git(repo, "checkout", "-q", "-b", "mine")
    bench.preflight(hooked, "hooks", "install")
    turn = count()

    def commit(name: str) -> Measured:
        write(bench.top / name, {"src/0/100.txt": f"{next(turn)}\n"})
        return bench.run(bench.top / name, "git", "commit", "-qam", "edit")

    without, with_hook = medians(31, lambda: commit("plain"), lambda: commit("hooked"))
    detail = f"{with_hook.seconds * 1000:.1f} ms against {without.seconds * 1000:.1f} ms"
    bench.row("a commit with the hook, 10 siblings", with_hook.seconds / without.seconds, "× a plain one", 5, detail)
    bench.preflight(hooked, "check")
    push = ("git", "push", "-q", "--dry-run", "origin", "mine")
    without, with_hook = medians(21, lambda: bench.run(plain, *push), lambda: bench.run(hooked, *push))
    bench.row(
        "added to the push of a checked commit",
        (with_hook.seconds - without.seconds) * 1000,
        "ms",
        100,
        "with a local fetch",
    )
