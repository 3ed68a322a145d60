"""Keeps syrupy from failing the session over snapshots that a failed test did not reach.

syrupy calls those unused, just like the snapshots of a test that was removed. Only the latter are a fault of their own.
"""

from __future__ import annotations

import re
from collections.abc import Generator
from pathlib import Path
from typing import Any, NamedTuple

import pytest


class Failure(NamedTuple):
    file: Path
    # As syrupy spells it, without parameters. It is empty if the whole file did not load.
    name: str

    def owns(self, location: Path, snapshot: str) -> bool:
        # A test file has either one file of snapshots or a folder of them, which is named after it.
        if self.file.parent not in location.parents or self.file.stem not in (location.stem, location.parent.name):
            return False

        # What follows the test's name is its parameters, or the number or label of one of its snapshots.
        return not self.name or snapshot == self.name or snapshot.startswith((f"{self.name}[", f"{self.name}."))


class UnusedSnapshotJudge:
    """Runs in the controlling process only, which under xdist gets the reports of all workers."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.failures: set[Failure] = set()

    def pytest_runtest_logreport(self, report: Any) -> None:
        self.note(report)

    def pytest_collectreport(self, report: Any) -> None:
        self.note(report)

    def note(self, report: Any) -> None:
        if report.failed:
            file, _, within_file = report.nodeid.partition("::")
            # xdist may add `@group` to an id.
            name = re.split(r"[\[@]", within_file)[0].replace("::", ".")
            self.failures.add(Failure(self.root / file, name))

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None, Any, None]:
        syrupy = getattr(session.config, "_syrupy", None)
        takes_over = bool(self.failures) and syrupy is not None and fails_on_unused(session.config.option)

        if takes_over:
            session.config.option.warn_unused_snapshots = True
        yield
        if takes_over and self.has_orphan(syrupy) and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def has_orphan(self, syrupy: Any) -> bool:
        try:
            unused = [(Path(file.location), snapshot.name) for file in syrupy.report.unused for snapshot in file]
        except (AttributeError, TypeError):
            # The report is not part of syrupy's public interface. If it cannot be read, it excuses nothing.
            return True

        return not all(any(failure.owns(location, name) for failure in self.failures) for location, name in unused)


def fails_on_unused(option: object) -> bool:
    waivers = ("warn_unused_snapshots", "disable_unused_snapshots", "update_snapshots")
    return not any(getattr(option, waiver, False) for waiver in waivers)
