"""Upgrades a real package in projects that pip, uv and Poetry manage, and measures what the layers cost."""

from __future__ import annotations

import hashlib
import json
import shutil
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from fake_github import FakeGitHub, Pull
from harness import Bench, Measured, medians, write

# semver 3 renamed `isvalid` to `is_valid`.
OLD, NEW = "2.13.0", "3.0.4"
LIBRARY = "import semver\n\n\ndef is_release(text):\n    return semver.VersionInfo.{method}(text)\n"
FIRST_FILES = {
    ".gitignore": ".venv/\n__pycache__/\n",
    "releases.py": LIBRARY.format(method="isvalid"),
    "test_releases.py": "import releases\n\n\ndef test_release():\n    assert releases.is_release('1.2.3')\n",
}
PORT = {"releases.py": LIBRARY.format(method="is_valid")}

UV_PROJECT = """\
[project]
name = "releases"
version = "1"
requires-python = ">=3.10"
dependencies = ["semver"]

[dependency-groups]
dev = ["pytest"]
"""
POETRY_PROJECT = """\
[tool.poetry]
package-mode = false

[tool.poetry.dependencies]
python = "^3.10"
semver = "~{version}"

[tool.poetry.group.dev.dependencies]
pytest = "*"
"""


@dataclass(frozen=True)
class Manager:
    """In the file's text and in the commands, `{version}` stands for the version of semver."""

    name: str
    file: str
    text: str
    lock: str
    install: str


MANAGERS = [
    Manager(
        name="pip",
        file="requirements.txt",
        text="pytest\nsemver=={version}\n",
        lock="true",
        install=f"{sys.executable} -m venv .venv && .venv/bin/pip install -q -r requirements.txt",
    ),
    Manager(
        name="uv",
        file="pyproject.toml",
        text=UV_PROJECT,
        lock="uv lock -q --upgrade-package semver=={version}",
        install="uv sync -q --frozen",
    ),
    Manager(
        name="poetry",
        file="pyproject.toml",
        text=POETRY_PROJECT,
        lock="POETRY_VIRTUALENVS_IN_PROJECT=true poetry lock -q",
        install="POETRY_VIRTUALENVS_IN_PROJECT=true poetry install -q",
    ),
]


@dataclass(frozen=True)
class Change:
    number: int
    branch: str
    verdict: str
    status: str


BUMP = Change(1, "bump", "pure_warrior_bug", "failure")
PORTED = Change(2, "ported", "green", "success")
CHANGES = (BUMP, PORTED)


class Project:
    """A repository with the two changes and a harmless branch, and a checkout of it that is installed."""

    def __init__(self, bench: Bench, manager: Manager, tools: Path) -> None:
        self.bench = bench
        self.manager = manager
        self.checkout = bench.top / f"releases-{manager.name}-checkout"
        self.outcomes: Counter[str] = Counter()

        # Only this project's own manager is on PATH, so the projects without uv get their layers from pip.
        self.variables = {"PATH": f"{tools / manager.name / 'bin'}:{bench.environment()['PATH']}"}

        self.origin = bench.repository(f"releases-{manager.name}", FIRST_FILES)
        self.declare(OLD)
        self.commit("main")
        bench.branches(self.origin, {"harmless": {"notes.txt": "x"}})

        self.declare(NEW)
        self.commit(BUMP.branch)
        write(self.origin, PORT)
        self.commit(PORTED.branch)

        bench.git(self.origin, "checkout", "-q", "main")
        for change in CHANGES:
            bench.git(self.origin, "update-ref", f"refs/pull/{change.number}/head", change.branch)

    def shell(self, folder: Path, command: str) -> None:
        self.bench.run(folder, "sh", "-c", command, variables=self.variables)

    def declare(self, version: str) -> None:
        write(self.origin, {self.manager.file: self.manager.text.format(version=version)})
        self.shell(self.origin, self.manager.lock.format(version=version))

    def commit(self, branch: str) -> None:
        self.bench.git(self.origin, "checkout", "-q", "-B", branch)
        self.bench.git(self.origin, "add", "-A")
        self.bench.git(self.origin, "commit", "-qm", branch)

    def install(self, branch: str) -> None:
        shutil.rmtree(self.checkout, ignore_errors=True)
        self.bench.git(self.bench.top, "clone", "-q", self.origin, self.checkout)
        self.bench.git(self.checkout, "checkout", "-q", branch)
        self.shell(self.checkout, self.manager.install)

    def preflight(self, *args: str, variables: dict[str, str] | None = None) -> Measured:
        all_variables = self.variables | (variables or {})
        return self.bench.run(self.checkout, self.bench.binary, *args, codes=(0, 1), variables=all_variables)

    def check(self, branch: str, *args: str) -> Measured:
        return self.preflight("check", f"origin/{branch}", "--siblings", "none", "--json", *args)

    def judge_everywhere(self, installed: str) -> None:
        """Judges the changes on a laptop that has this branch installed, and in the job that would install it."""
        self.install(installed)
        before = digest_of(self.checkout / ".venv")

        for change in CHANGES:
            self.judge_on_laptop(change)
        self.judge_in_job(installed)

        self.outcomes["changed environment"] += digest_of(self.checkout / ".venv") != before

    def judge_on_laptop(self, change: Change) -> None:
        self.bench.empty_cache()
        first = self.check(change.branch)
        self.count(json.loads(first.out)["verdict"], change.verdict)

        second = self.check(change.branch, "--no-cache")
        self.outcomes["first install"] += count_installs(first)
        self.outcomes["second install"] += count_installs(second)

    def judge_in_job(self, installed: str) -> None:
        github = FakeGitHub()
        for change in CHANGES:
            github.pulls[change.number] = Pull(change.number, self.bench.git(self.origin, "rev-parse", change.branch))

        judged = [change for change in CHANGES if installed in ("main", change.branch)]
        runner = self.bench.top / "releases-runner"
        if installed == "main":
            variables = github.job_variables(runner, "push", {"ref": "refs/heads/main"})
        else:
            event = {"action": "opened", "pull_request": github.pulls[judged[0].number].as_json()}
            variables = github.job_variables(runner, "pull_request", event)

        self.bench.empty_cache()
        self.preflight("ci", variables=variables)
        github.server.shutdown()

        for change in judged:
            self.count(github.state_of(github.pulls[change.number]), change.status)

    def count(self, found: str | None, expected: str) -> None:
        self.outcomes["right" if found == expected else "wrong"] += 1

    def print_rows(self) -> None:
        row, name, outcomes = self.bench.row, self.manager.name, self.outcomes

        row(f"{name}: wrong verdicts on an upgrade", outcomes["wrong"], "verdicts", 0, f"{outcomes['right']} right")
        row(f"{name}: environments that were changed", outcomes["changed environment"], "environments", 0)

        detail = f"the first checks made {outcomes['first install']}"
        row(f"{name}: installs in second checks", outcomes["second install"], "installs", 0, detail)

    def cost_without_upgrade(self) -> None:
        name = self.manager.name
        self.bench.empty_cache()
        self.bench.row(f"{name}: installs when nothing differs", count_installs(self.check("harmless")), "installs", 0)

        (repeat,) = medians(15, lambda: self.check("harmless", "--offline"))
        self.bench.row(f"{name}: repeat of that check", repeat.seconds * 1000, "ms", 50)


def count_installs(check: Measured) -> int:
    return check.err.count("installing ")


def digest_of(folder: Path) -> str:
    """Leaves out the bytecode that Python itself writes, where the installer has not compiled a module."""
    digest = hashlib.sha256()
    for path in sorted(folder.rglob("*")):
        if "__pycache__" in path.parts:
            continue
        digest.update(bytes(path))
        if path.is_file():
            digest.update(path.read_bytes())
    return digest.hexdigest()


def measure(bench: Bench) -> None:
    tools = bench.top / "managers"
    for name in ("uv", "poetry"):
        python = bench.venv(f"venv-{name}", name)

        # The rest of that environment stays off PATH, or Poetry would take its Python for the project's.
        link = tools / name / "bin" / name
        link.parent.mkdir(parents=True)
        link.symlink_to(python.with_name(name))

    for manager in MANAGERS:
        project = Project(bench, manager, tools)
        for installed in (BUMP.branch, PORTED.branch, "main"):
            project.judge_everywhere(installed)

        project.print_rows()
        project.cost_without_upgrade()
