"""The cost of `status`, of `status --watch` and of `land`."""

from __future__ import annotations

import json
import os
import subprocess
import time
from itertools import count
from pathlib import Path

from harness import Bench, Measured, medians, write
from scale import NOTHING_TO_RUN

FILES = 5_000
WORKTREES = 10
CHANGES = 32
IDLE_SECONDS = 20
LONGEST_WAIT_SECONDS = 600


def large_repository(bench: Bench, name: str) -> Path:
    data = {f"data/{n % 500}/{n}.txt": f"{n}\n" for n in range(FILES)}
    return bench.repository(name, data | NOTHING_TO_RUN)


def add_dirty_worktrees(bench: Bench, repo: Path) -> list[Path]:
    """Each has a commit, an edited file and an untracked one. Their indexes are fresh, as after a `git status`."""
    bench.branches(repo, {f"work-{n}": {f"data/{n}/{n}.txt": "committed\n"} for n in range(WORKTREES)})

    folders = [Path(f"{repo}-{n}") for n in range(WORKTREES)]
    for n, folder in enumerate(folders):
        bench.git(repo, "worktree", "add", "-q", folder, f"work-{n}")
        write(folder, {f"data/{n}/{n + 500}.txt": "edited\n", f"new-{n}.txt": "untracked\n"})

    # Git reads the whole of each file that is as new as the index.
    time.sleep(1)
    for folder in (repo, *folders):
        bench.git(folder, "status")
    return folders


def status(bench: Bench, repo: Path, folders: list[Path]) -> None:
    turn = count()

    # Every worktree is edited before each run, so that no merge comes from the cache. Two of them conflict.
    def after_edits() -> Measured:
        for n, folder in enumerate(folders):
            write(folder, {f"data/{n}/{n + 500}.txt": f"edit {next(turn)}\n"})
        for folder in folders[:2]:
            write(folder, {"data/20/20.txt": f"edit {next(turn)}\n"})
        return bench.preflight(repo, "status")

    (measured,) = medians(11, after_edits)
    bench.row(f"`status`, {WORKTREES} dirty worktrees of {FILES:,} files", measured.seconds, "s", 0.5)


def processor_seconds(pid: int) -> float:
    """The time that a process and its finished children have computed for."""
    after_name = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(int(ticks) for ticks in after_name[11:15]) / os.sysconf("SC_CLK_TCK")


def wait_until_all_are_judged(bench: Bench, repo: Path) -> None:
    deadline = time.monotonic() + LONGEST_WAIT_SECONDS

    while time.monotonic() < deadline:
        time.sleep(5)
        rows = json.loads(bench.preflight(repo, "status", "--json").out)["worktrees"]
        if sum(row["verdict"] is not None for row in rows) == WORKTREES:
            return
    raise SystemExit("`status --watch` did not judge every worktree")


def idle_watch(bench: Bench, repo: Path) -> None:
    command = [bench.binary, "status", "--watch"]

    with subprocess.Popen(command, cwd=repo, env=bench.environment(), stdout=subprocess.DEVNULL) as watch:
        try:
            wait_until_all_are_judged(bench, repo)

            # The watch redraws its table once more after the last verdict.
            time.sleep(10)
            before = processor_seconds(watch.pid)
            time.sleep(IDLE_SECONDS)
            used = processor_seconds(watch.pid) - before
        finally:
            watch.terminate()

    bench.row("`status --watch` on those, while nothing changes", 100 * used / IDLE_SECONDS, "% of a core", 1)


def land_after_wave(bench: Bench) -> None:
    repo = large_repository(bench, "landing")
    bench.branches(repo, {f"change/{n:02}": {f"data/{n}/{n}.txt": "edited\n"} for n in range(CHANGES)})
    base = bench.git(repo, "rev-parse", "main")

    def land() -> Measured:
        bench.git(repo, "reset", "-q", "--hard", base)
        bench.preflight(repo, "wave", "--sibling", "change/*")
        return bench.preflight(repo, "land", "change/*")

    (measured,) = medians(5, land)
    bench.row(f"`land` after `wave`, {CHANGES} changes", measured.seconds, "s", 1)


def measure(bench: Bench) -> None:
    repo = large_repository(bench, "status")
    folders = add_dirty_worktrees(bench, repo)

    status(bench, repo, folders)
    idle_watch(bench, repo)
    land_after_wave(bench)
