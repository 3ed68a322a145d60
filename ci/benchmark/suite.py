"""The gate on the suite of a real project, beside other ways to do its job."""

from __future__ import annotations

import json

from harness import Bench, Files, Measured, medians

PROJECT = "mistune"
VERSION = "3.4.0"
CHANGES = 32

# Each of these two changes is green alone, and together they fail.
ADDS_LOGO = {"logo.svg": "<svg/>"}
FORBIDS_LOGO = {
    "tests/test_logo.py": "from pathlib import Path\n\n\ndef test_one_logo():\n    assert not Path('logo.svg').exists()\n"
}
BAD_PAIR = {7: ADDS_LOGO, 23: FORBIDS_LOGO}

CHECK_ALONE = ("check", "green/00")
CHECK_WITH_30_SIBLINGS = (*CHECK_ALONE, "--sibling", "green/[0-2]?", "--sibling", "green/30")


def harmless(number: int) -> Files:
    return {f"tests/test_change_{number}.py": f"def test_change():\n    assert {number} >= 0\n"}


class Suite:
    """The project with two waves of changes: `green/*`, and `pair/*`, which holds one bad pair."""

    def __init__(self, bench: Bench) -> None:
        project = bench.published_project(PROJECT, VERSION)
        self.bench = bench
        self.repo = project.repo
        self.python = project.python

        bench.branches(self.repo, {f"green/{n:02}": harmless(n) for n in range(CHANGES)})
        bench.branches(self.repo, {f"pair/{n:02}": BAD_PAIR.get(n, harmless(n)) for n in range(CHANGES)})

        self.bare_seconds = self.pytest_on_clean_checkout().seconds

    def pytest(self) -> Measured:
        return self.bench.run(self.repo, self.python, "-m", "pytest", codes=(0, 1))

    def pytest_on_clean_checkout(self) -> Measured:
        self.bench.git(self.repo, "clean", "-fdxq", "-e", "*.egg-info")
        return self.pytest()

    def preflight(self, *args: str, code: int = 0) -> Measured:
        return self.bench.preflight(self.repo, *args, "--python", str(self.python), "--json", codes=(code,))

    def preflight_with_empty_cache(self, *args: str, code: int = 0) -> Measured:
        self.bench.empty_cache()
        return self.preflight(*args, code=code)

    def gate(self) -> None:
        # The target for the first check leaves little more room than the suite's own time varies by.
        bare, alone = medians(15, self.pytest_on_clean_checkout, lambda: self.preflight_with_empty_cache(*CHECK_ALONE))
        with_bytecode, with_siblings, green_wave, bad_wave = medians(
            5,
            self.pytest,
            lambda: self.preflight_with_empty_cache(*CHECK_WITH_30_SIBLINGS, "--jobs", "2"),
            lambda: self.preflight_with_empty_cache("wave", "--sibling", "green/*"),
            lambda: self.preflight_with_empty_cache("wave", "--sibling", "pair/*", code=1),
        )

        self.bare_seconds = bare.seconds
        self.bench.row("bare pytest, clean checkout", bare.seconds, "s", detail="the unit of the × rows")
        self.bench.row("bare pytest, bytecode cached", with_bytecode.seconds / self.bare_seconds, "×")

        self.ratio_row("first check, no siblings", alone, limit=1.05)
        self.ratio_row("green check, 30 siblings, `--jobs 2`", with_siblings, limit=1.4)
        self.ratio_row("wave of 32, all green", green_wave, limit=1.2)
        self.ratio_row("wave of 32, one bad pair", bad_wave, limit=3)

        self.repeated_checks()

        megabytes = max(run.megabytes for run in (alone, with_siblings, green_wave, bad_wave))
        self.bench.row("own memory in all of these", megabytes, "MB", 50)

    def ratio_row(self, work: str, measured: Measured, limit: float) -> None:
        runs = json.loads(measured.out)["runs"]
        detail = f"{measured.seconds:.2f} s; {runs['full']} full and {runs['targeted']} targeted runs"

        self.bench.row(work, measured.seconds / self.bare_seconds, "×", limit, detail)

    def repeated_checks(self) -> None:
        self.preflight_with_empty_cache(*CHECK_WITH_30_SIBLINGS)

        alone, with_siblings = medians(
            15,
            lambda: self.preflight(*CHECK_ALONE, "--offline"),
            lambda: self.preflight(*CHECK_WITH_30_SIBLINGS, "--offline"),
        )

        for work, repeat in (("no siblings", alone), ("30 siblings", with_siblings)):
            detail = f"{repeat.seconds / self.bare_seconds:.4f} ×"
            self.bench.row(f"repeat of a green check, {work}", repeat.seconds * 1000, "ms", 50, detail)

    def baselines(self) -> None:
        """Three simpler ways to do the gate's job, each on the wave with one bad pair."""
        changes = [f"pair/{n:02}" for n in range(CHANGES)]

        merge_all = Baseline(self)
        merge_all.is_green(changes)
        merge_all.is_green([])

        queue = Baseline(self)
        landed_by_queue = queue.land_one_by_one(changes)

        bisection = Baseline(self)
        landed_by_bisection = bisection.land_by_halving([], changes)

        if landed_by_bisection != landed_by_queue or len(landed_by_queue) != CHANGES - 1:
            raise SystemExit("the baselines did not find the bad pair")

        merge_all.print_row("baseline: merge all, run that and the base (names no culprit)")
        queue.print_row("baseline: a queue, one run for each change")
        bisection.print_row("baseline: batch and bisect with full runs")


class Baseline:
    """Merges and tests with plain git and pytest, and adds up what that costs."""

    def __init__(self, suite: Suite) -> None:
        self.suite = suite
        self.seconds = 0.0
        self.runs = 0

    def is_green(self, branches: list[str]) -> bool:
        bench = self.suite.bench
        repo = self.suite.repo

        bench.git(repo, "checkout", "-q", "--detach", "main")
        merge = bench.run(repo, "git", "merge", "-q", "--no-edit", *(branches or ["main"]))
        tests = self.suite.pytest_on_clean_checkout()
        bench.git(repo, "checkout", "-q", "main")

        self.seconds += merge.seconds + tests.seconds
        self.runs += 1

        # Some of the project's tests measure time, and fail on a busy machine; only the planted failure counts.
        return "FAILED tests/test_logo.py" not in tests.out

    def land_one_by_one(self, changes: list[str]) -> list[str]:
        landed: list[str] = []

        for change in changes:
            if self.is_green([*landed, change]):
                landed.append(change)
        return landed

    def land_by_halving(self, landed: list[str], batch: list[str]) -> list[str]:
        if self.is_green(landed + batch):
            return landed + batch
        if len(batch) == 1:
            return landed

        middle = len(batch) // 2
        with_first_half = self.land_by_halving(landed, batch[:middle])
        return self.land_by_halving(with_first_half, batch[middle:])

    def print_row(self, work: str) -> None:
        detail = f"{self.seconds:.0f} s; {self.runs} full runs"
        self.suite.bench.row(work, self.seconds / self.suite.bare_seconds, "×", detail=detail)
