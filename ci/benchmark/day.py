"""Replays a busy team's day against a fake GitHub, and counts the runs of the suite from outside.

Alone: day.py BINARY [--python PYTHON_WITH_PYTEST] [--pulls N --pushes N --merges N]
"""

from __future__ import annotations

import argparse
import random
import shutil
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from fake_github import FakeGitHub, Json, Pull
from harness import Bench, Files

CHANGELOG = "# Changes\n"
PLAIN_TESTS = 200

# Each session of pytest notes how many tests it ran. One that ran most of them is a full run.
COUNTER = """\
ran = []


def pytest_runtest_logstart(nodeid):
    ran.append(nodeid)


def pytest_sessionfinish():
    with open({path!r}, "a") as sessions:
        print(len(ran), file=sessions)
"""

MANY_TESTS = f"""\
import pytest


@pytest.mark.parametrize("number", range({PLAIN_TESTS}))
def test_number(number):
    assert number >= 0
"""

# Each of these two passes alone.
RAISE_LIMIT = {"limits.py": "LIMIT = 20\n"}
PIN_LIMIT = {"test_limit.py": "import limits\n\n\ndef test_limit():\n    assert limits.LIMIT == 10\n"}


@dataclass(frozen=True)
class Shape:
    pulls: int = 40
    pushes: int = 30
    merges: int = 10
    is_troubled: bool = False

    def share(self, of_forty: int) -> int:
        return max(1, self.pulls * of_forty // 40)


@dataclass
class Topic:
    """What a pull request does. Its exact verdict follows from this, without asking preflight."""

    pull: Pull
    files: dict[str, str] = field(default_factory=dict)
    adds_changelog_line: bool = False
    is_red: bool = False
    partner: int | None = None
    # How often the changelog had changed on main when the head was made.
    changelog_version: int = 0


class Day:
    def __init__(self, bench: Bench, python: str, shape: Shape) -> None:
        self.bench = bench
        self.python = python
        self.shape = shape
        self.top = bench.top / ("day-troubled" if shape.is_troubled else "day-green")
        self.sessions = self.top / "sessions"
        self.github = FakeGitHub()
        self.random = random.Random(14)

        self.topics: dict[int, Topic] = {}
        self.changelog = CHANGELOG
        self.changelog_version = 0
        self.commits_made = 0
        self.runs: Counter[str] = Counter()
        self.false_passes: list[str] = []
        self.held_back: list[str] = []

        # The jobs fetch from this repository as from GitHub.
        self.origin = bench.repository(f"{self.top.name}/origin", self.first_commit())

    def first_commit(self) -> Files:
        files = {
            "pytest.ini": "[pytest]\n",
            "conftest.py": COUNTER.format(path=str(self.sessions)),
            "test_many.py": MANY_TESTS,
            "limits.py": "LIMIT = 10\n",
            "CHANGELOG.md": CHANGELOG,
        }
        for number in range(self.shape.share(4)):
            files[f"test_name_{number}.py"] = "def test_old_name():\n    assert True\n"
        return files

    def open_pulls(self) -> None:
        """Opens the pull requests of the morning. Their jobs ran the day before, so they are not counted."""
        for number in range(1, self.shape.pulls + 1):
            self.topics[number] = Topic(Pull(number, ""))
        unused = self.random.sample(list(self.topics.values()), self.shape.pulls)

        for _ in range(self.shape.share(15)):
            unused.pop().adds_changelog_line = True
        for number in range(self.shape.share(4)):
            unused.pop().files[f"test_name_{number}.py"] = "def test_new_name():\n    assert True\n"
        if self.shape.is_troubled:
            self.add_trouble(unused)

        for topic in self.topics.values():
            self.commit(topic)
            self.github.pulls[topic.pull.number] = topic.pull
        for topic in self.topics.values():
            self.pull_job(topic.pull, "", "--siblings", "none")
        self.refresh()

        self.runs.clear()
        self.github.requests = 0

    def add_trouble(self, unused: list[Topic]) -> None:
        for number in range(self.shape.share(4)):
            red = unused.pop()
            red.is_red = True
            red.files[f"test_draft_{number}.py"] = f"def test_draft():\n    assert {number} < 0\n"

        raises, pins = unused.pop(), unused.pop()
        raises.files |= RAISE_LIMIT
        pins.files |= PIN_LIMIT
        raises.partner, pins.partner = pins.pull.number, raises.pull.number

    def commit(self, topic: Topic) -> None:
        """Gives the pull request a new head on top of main, as a rebase with further work would."""
        number = topic.pull.number
        self.commits_made += 1
        files = topic.files | {f"feature_{number}.py": f"REVISION = {self.commits_made}\n"}
        if topic.adds_changelog_line:
            files["CHANGELOG.md"] = f"{self.changelog}- feature {number}\n"

        branch = f"revision-{self.commits_made}"
        self.bench.branches(self.origin, {branch: files})
        topic.pull.head = self.bench.git(self.origin, "rev-parse", branch)
        topic.changelog_version = self.changelog_version
        self.bench.git(self.origin, "update-ref", f"refs/pull/{number}/head", topic.pull.head)

    def replay(self) -> None:
        events = ["push"] * self.shape.pushes + ["merge"] * self.shape.merges
        self.random.shuffle(events)

        for position, event in enumerate(events, 1):
            pull = self.push() if event == "push" else self.merge()
            self.compare_statuses(f"event {position}, a {event} of #{pull.number}")

    def push(self) -> Pull:
        pull = self.random.choice(self.github.open_pulls())
        before = pull.head

        self.commit(self.topics[pull.number])
        self.pull_job(pull, before)
        return pull

    def merge(self) -> Pull:
        """Merges a pull request that deserves it, so that the day is the same whatever preflight says."""
        pull = self.random.choice([pull for pull in self.github.open_pulls() if not self.is_blocked(pull)])

        self.bench.git(self.origin, "merge", "-q", "--no-edit", pull.head)
        pull.is_open = False
        if self.topics[pull.number].adds_changelog_line:
            self.changelog = (self.origin / "CHANGELOG.md").read_text()
            self.changelog_version += 1

        self.refresh()
        return pull

    def is_blocked(self, pull: Pull) -> bool:
        """The exact verdict. A blocked pull request is never merged, so a partner is always still open."""
        topic = self.topics[pull.number]
        conflicts = topic.adds_changelog_line and topic.changelog_version != self.changelog_version
        return topic.is_red or conflicts or topic.partner is not None

    def compare_statuses(self, moment: str) -> None:
        for pull in self.github.open_pulls():
            state = self.github.state_of(pull)
            if state == "success" and self.is_blocked(pull):
                self.false_passes.append(f"#{pull.number} after {moment}")
            elif state != "success" and not self.is_blocked(pull):
                self.held_back.append(f"#{pull.number} was {state} after {moment}")

    def pull_job(self, pull: Pull, before: str, *args: str) -> None:
        event = {"action": "synchronize", "before": before, "pull_request": pull.as_json()}
        self.job("pull_request", event, f"refs/pull/{pull.number}/head", *args)

    def refresh(self) -> None:
        self.job("push", {"ref": "refs/heads/main"}, "refs/heads/main")

    def job(self, event_name: str, event: Json, ref: str, *args: str) -> None:
        """Runs `preflight ci` as on a new runner: a shallow checkout, and only the cache that GitHub would restore."""
        runner = self.top / "runner"
        checkout = runner / "checkout"
        shutil.rmtree(runner, ignore_errors=True)
        checkout.mkdir(parents=True)

        self.bench.git(checkout, "init", "-q")
        self.bench.git(checkout, "remote", "add", "origin", self.origin.as_uri())
        self.bench.git(checkout, "fetch", "-q", "--depth=1", "origin", ref)
        self.bench.git(checkout, "checkout", "-q", "--detach", "FETCH_HEAD")

        # A job gets the newest cache of its own ref, else main's. What it saves serves only that ref.
        own_cache = self.top / "caches" / ref
        restored = own_cache if own_cache.exists() else self.top / "caches/refs/heads/main"
        copy_saved_parts(restored, runner / "cache")

        variables = self.github.job_variables(runner, event_name, event)
        variables |= {"PREFLIGHT_CACHE_DIR": str(runner / "cache"), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        self.sessions.write_text("")
        argv = [self.bench.binary, "ci", "--budget", "0", "--python", self.python, *args]
        self.bench.run(checkout, *argv, codes=(0, 1), variables=variables)

        for tests in self.sessions.read_text().split():
            self.runs[event_name if int(tests) > PLAIN_TESTS // 2 else "targeted"] += 1

        shutil.rmtree(own_cache, ignore_errors=True)
        copy_saved_parts(runner / "cache", own_cache)


def copy_saved_parts(source: Path, destination: Path) -> None:
    """Copies the parts of preflight's cache that action.yml saves."""
    for part in [*source.glob("results"), *source.glob("repos/*/notes")]:
        shutil.copytree(part, destination / part.relative_to(source))


def measure_day(bench: Bench, python: str, shape: Shape, name: str, limit: int) -> None:
    day = Day(bench, python, shape)
    day.open_pulls()
    day.replay()
    day.github.server.shutdown()

    of_pushes, of_merges = day.runs["pull_request"], day.runs["push"]
    detail = (
        f"{of_pushes} for {shape.pushes} pushes and {of_merges} for {shape.merges} merges; "
        f"{day.runs['targeted']} targeted runs, {day.github.requests} requests"
    )
    bench.row(f"a day, {name}", of_pushes + of_merges, "full runs", limit, detail)

    for wrong, cases in (("passes that an exact check blocks", day.false_passes), ("wrong holds", day.held_back)):
        bench.row(f"{wrong} on that day", len(cases), "statuses", 0, "; ".join(cases[:3]))


def measure(bench: Bench, python: str | None = None, pulls: int = 40, pushes: int = 30, merges: int = 10) -> None:
    if python is None:
        python = str(bench.venv("venv-day", "pytest"))

    measure_day(bench, python, Shape(pulls, pushes, merges), "all green", limit=85)
    troubled = Shape(pulls, pushes, merges, is_troubled=True)
    measure_day(bench, python, troubled, "with red pull requests and an interacting pair", limit=150)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--python", type=Path, help="an interpreter that has pytest; by default one is set up")
    for name in ("pulls", "pushes", "merges"):
        parser.add_argument(f"--{name}", type=int, default=getattr(Shape, name))
    args = parser.parse_args()

    with tempfile.TemporaryDirectory(prefix="preflight-day-") as top:
        bench = Bench(str(args.binary.resolve()), Path(top))
        python = str(args.python.absolute()) if args.python else None
        measure(bench, python, args.pulls, args.pushes, args.merges)
        return 1 if bench.missed_targets else 0


if __name__ == "__main__":
    sys.exit(main())
