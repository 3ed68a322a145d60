"""Kills `land` at random moments, and races it, to see that the base and the uncommitted work come to no harm."""

from __future__ import annotations

import os
import random
import shutil
import signal
import statistics
import subprocess
import time
from collections import Counter

from harness import Bench, write

SEED = 1
KILLS_EACH_WAY = 200
RACES_EACH_WAY = 20

# The suite fails if `left` and `right` are both there. It writes down each tree on which it passes.
SUITE = """\
[ ! -e left ] || [ ! -e right ] || exit 1
git rev-parse 'HEAD^{{tree}}' >> '{proven}'
"""
POLICY = "pytest: false\ndisciplines: [{name: suite, run: sh suite.sh}]\n"
CHANGES = {
    "left": {"left": ""},
    "right": {"right": ""},
    "many": {f"many/{n}.txt": f"{n}\n" for n in range(200)},
    "colleague": {"colleague": ""},
}
UNCOMMITTED = {"edited": "mine\n", "staged": "mine\n", "untracked": "mine\n"}


class Trial:
    """A repository with a remote and with uncommitted work, which is restored before each round."""

    def __init__(self, bench: Bench, name: str, flags: list[str]) -> None:
        self.bench = bench
        self.flags = flags
        self.folder = bench.top / name
        self.pristine = bench.top / f"{name}-pristine"
        self.proven = self.folder / "proven"

        files = {"edited": "", "staged": "", ".preflight.yml": POLICY, "suite.sh": SUITE.format(proven=self.proven)}
        self.repo = bench.repository(f"{name}/repo", files)
        bench.branches(self.repo, CHANGES)

        origin = self.folder / "origin.git"
        bench.git(self.repo, "init", "-q", "--bare", "--template=", "-b", "main", origin)
        bench.git(self.repo, "remote", "add", "origin", origin)
        bench.git(self.repo, "push", "-q", "origin", "main")

        write(self.repo, UNCOMMITTED)
        bench.git(self.repo, "add", "staged")
        self.proven.touch()

        self.holder_of_base = origin if "--push" in flags else self.repo
        self.old_tree = self.tree_of_base()
        self.old_status = bench.git(self.repo, "status", "--porcelain")
        shutil.copytree(self.folder, self.pristine)

    def restore(self) -> None:
        shutil.rmtree(self.folder)
        shutil.copytree(self.pristine, self.folder)
        self.bench.empty_cache()

    def start(self, *argv: str) -> subprocess.Popen[bytes]:
        quiet = subprocess.DEVNULL
        env = self.bench.environment()
        return subprocess.Popen(argv, cwd=self.repo, env=env, stdout=quiet, stderr=quiet, start_new_session=True)

    def start_land(self, *changes: str) -> subprocess.Popen[bytes]:
        return self.start(self.bench.binary, "land", *changes, *self.flags)

    def land(self, *changes: str) -> float:
        return self.bench.preflight(self.repo, "land", *changes, *self.flags).seconds

    def tree_of_base(self) -> str:
        return self.bench.git(self.holder_of_base, "rev-parse", "main^{tree}")

    def landed(self) -> set[str]:
        return set(self.bench.git(self.holder_of_base, "ls-tree", "--name-only", "main").split()) & set(CHANGES)

    def require(self, holds: bool, promise: str) -> None:
        if not holds:
            raise SystemExit(f"`land {' '.join(self.flags)}` broke this promise: {promise}")

    def require_proven_base(self) -> None:
        self.require(self.tree_of_base() in self.proven.read_text().split(), "the base is a tree that passed")

    def require_work_intact(self) -> None:
        files = {name: (self.repo / name).read_text() for name in UNCOMMITTED}
        self.require(files == UNCOMMITTED, "uncommitted files are kept")

        status = self.bench.git(self.repo, "status", "--porcelain")
        self.require(status == self.old_status, "the index and the other files match the branch")

    def usual_seconds(self) -> float:
        samples = []
        for _ in range(5):
            self.restore()
            samples.append(self.land("left", "many"))
        return statistics.median(samples)

    def kill_once(self, after_seconds: float, with_its_group: bool) -> str:
        """Tells where the base was right after the kill."""
        self.restore()
        child = self.start_land("left", "many")
        time.sleep(after_seconds)

        if child.poll() is None:
            send = os.killpg if with_its_group else os.kill
            send(child.pid, signal.SIGKILL)
        was_killed = child.wait() == -signal.SIGKILL

        has_moved = self.tree_of_base() != self.old_tree
        if has_moved:
            self.require_proven_base()

        self.land("left", "many")
        self.require(self.landed() == {"left", "many"}, "landing again finishes the job")
        self.require_proven_base()
        self.require_work_intact()

        if not was_killed:
            return "too late"
        return "moved" if has_moved else "old"

    def race_second_land(self, after_seconds: float) -> None:
        self.restore()
        first = self.start_land("left", "many")
        time.sleep(after_seconds)
        second = self.start_land("right")

        self.require(sorted([first.wait(), second.wait()]) == [0, 1], "one lands all, and the other holds back")
        self.require(self.landed() in ({"left", "many"}, {"right", "many"}), "all that passes together lands")
        self.require_proven_base()
        self.require_work_intact()

    def race_plain_push(self, after_seconds: float) -> None:
        self.restore()
        land = self.start_land("left", "many")
        time.sleep(after_seconds)
        was_accepted = self.start("git", "push", "origin", "colleague:main").wait() == 0

        self.require(land.wait() == 0, "it lands on top of the other push")
        self.require(("colleague" in self.landed()) == was_accepted, "a push that was accepted stays")
        self.require_proven_base()
        self.require_work_intact()


def kills(trial: Trial, chance: random.Random, label: str) -> None:
    seconds = trial.usual_seconds()
    outcomes: Counter[str] = Counter()

    while outcomes["old"] + outcomes["moved"] < KILLS_EACH_WAY:
        outcomes[trial.kill_once(chance.uniform(0, seconds * 1.2), with_its_group=chance.random() < 0.5)] += 1

    detail = f"{outcomes['old']} before the base had moved, {outcomes['moved']} after"
    trial.bench.row(f"{label} survives", KILLS_EACH_WAY, "kills", detail=detail)


def races(trial: Trial, chance: random.Random, label: str) -> None:
    seconds = trial.usual_seconds()

    for _ in range(RACES_EACH_WAY):
        trial.race_second_land(chance.uniform(0, seconds))
    trial.bench.row(f"{label} survives", RACES_EACH_WAY, "races", detail="with a second `land`")

    if "--push" in trial.flags:
        for _ in range(RACES_EACH_WAY):
            trial.race_plain_push(chance.uniform(0, seconds))
        trial.bench.row(f"{label} survives", RACES_EACH_WAY, "races", detail="with a plain push")


def measure_one_way(bench: Bench, name: str, flags: list[str]) -> None:
    chance = random.Random(SEED)
    trial = Trial(bench, name, flags)
    label = f"`{' '.join(['land', *flags])}`"

    kills(trial, chance, label)
    races(trial, chance, label)


def measure(bench: Bench) -> None:
    measure_one_way(bench, "kills-local", [])
    measure_one_way(bench, "kills-push", ["--push"])
