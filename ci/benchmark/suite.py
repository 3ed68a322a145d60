"""The gate on the suite of a real project, beside other ways to do its job."""

from __future__ import annotations

import json

from harness import Bench, Measured, medians

PROJECT, VERSION = "mistune", "3.4.0"
CHANGES = 32


def harmless(number: int) -> dict[str, str]:
    return {f"tests/test_change_{number}.py": f"def test_change():\n    assert {number} >= 0\n"}


class Suite:
    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        self.repo, self.python = bench.published_project(PROJECT, VERSION)
        clash = "from pathlib import Path\n\n\ndef test_one_logo():\n    assert not Path('logo.svg').exists()\n"
        bad = {n: harmless(n) for n in range(CHANGES)} | {7: {"logo.svg": "<svg/>"}, 23: {"tests/test_logo.py": clash}}
        bench.branches(self.repo, {f"green/{n:02}": harmless(n) for n in range(CHANGES)})
        bench.branches(self.repo, {f"pair/{n:02}": files for n, files in bad.items()})
        self.bare = self.pytest().seconds

    def pytest(self, clean: bool = True) -> Measured:
        if clean:
            self.bench.git(self.repo, "clean", "-fdxq", "-e", "*.egg-info")
        return self.bench.run(self.repo, self.python, "-m", "pytest", codes=(0, 1))

    def preflight(self, *args: str, first: bool = True, code: int = 0) -> Measured:
        if first:
            self.bench.empty_cache()
        return self.bench.preflight(self.repo, *args, "--python", str(self.python), "--json", codes=(code,))

    def ratio(self, work: str, measured: Measured, limit: float) -> None:
        runs = json.loads(measured.out)["runs"]
        detail = f"{measured.seconds:.2f} s; {runs['full']} full and {runs['targeted']} targeted runs"
        self.bench.row(work, measured.seconds / self.bare, "×", limit, detail)

    def gate(self) -> None:
        siblings = ("check", "green/00", "--sibling", "green/[0-2]?", "--sibling", "green/30")
        bare, warm, alone, crowd, green, pair = medians(
            5,
            self.pytest,
            lambda: self.pytest(clean=False),
            lambda: self.preflight("check", "green/00"),
            lambda: self.preflight(*siblings, "--jobs", "2"),
            lambda: self.preflight("wave", "--sibling", "green/*"),
            lambda: self.preflight("wave", "--sibling", "pair/*", code=1),
        )
        self.bare = bare.seconds
        self.bench.row("bare pytest, clean checkout", bare.seconds, "s", detail="the unit of the × rows")
        self.bench.row("bare pytest, bytecode cached", warm.seconds / self.bare, "×")
        self.ratio("first check, no siblings", alone, 1.05)
        self.ratio("green check, 30 siblings, `--jobs 2`", crowd, 1.4)
        self.ratio("wave of 32, all green", green, 1.2)
        self.ratio("wave of 32, one bad pair", pair, 3)
        self.preflight(*siblings)
        repeats = medians(
            15,
            lambda: self.preflight("check", "green/00", "--offline", first=False),
            lambda: self.preflight(*siblings, "--offline", first=False),
        )
        for work, repeat in zip(("no siblings", "30 siblings"), repeats):
            self.bench.row(
                f"repeat of a green check, {work}",
                repeat.seconds * 1000,
                "ms",
                50,
                f"{repeat.seconds / self.bare:.4f} ×",
            )
        self.bench.row(
            "own memory in all of these", max(run.megabytes for run in (alone, crowd, green, pair)), "MB", 50
        )

    def is_green(self, branches: list[str], spent: list[float]) -> bool:
        git = self.bench.git
        git(self.repo, "checkout", "-q", "--detach", "main")
        merging = self.bench.run(self.repo, "git", "merge", "-q", "--no-edit", *branches or ["main"])
        result = self.pytest()
        git(self.repo, "checkout", "-q", "main")
        spent.append(merging.seconds + result.seconds)
        # Some of the project's tests measure time, and fail on a busy machine; only the planted failure counts.
        return "FAILED tests/test_logo.py" not in result.out

    def baselines(self) -> None:
        """Each on the wave with one bad pair."""
        changes = [f"pair/{n:02}" for n in range(CHANGES)]
        script: list[float] = []
        queue: list[float] = []
        halving: list[float] = []
        self.is_green(changes, script)
        self.is_green([], script)
        landed: list[str] = []
        for change in changes:
            landed += [change] if self.is_green([*landed, change], queue) else []

        def land(done: list[str], batch: list[str]) -> list[str]:
            if self.is_green(done + batch, halving):
                return done + batch
            return done if len(batch) == 1 else land(land(done, batch[: len(batch) // 2]), batch[len(batch) // 2 :])

        if land([], changes) != landed or len(landed) != CHANGES - 1:
            raise SystemExit("the baselines did not find the bad pair")
        for work, spent in (
            ("baseline: merge all, run that and the base (names no culprit)", script),
            ("baseline: a queue, one run for each change", queue),
            ("baseline: batch and bisect with full runs", halving),
        ):
            self.bench.row(work, sum(spent) / self.bare, "×", detail=f"{sum(spent):.0f} s; {len(spent)} full runs")
