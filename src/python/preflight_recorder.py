"""Reports what pytest collects and how each test ends."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pytest
from preflight_failures import failure_of
from preflight_protocol import open_events, portable, write


def worker_of(report: Any) -> str:
    gateway = getattr(getattr(report, "node", None), "gateway", None)
    return str(getattr(gateway, "id", ""))


def is_subtest(report: Any) -> bool:
    return type(report).__name__.lower() == "subtestreport"


def fails_only_by_subtests(report: Any) -> bool:
    return isinstance(report.longrepr, str) and re.match(r"contains \d+ failed subtest", report.longrepr) is not None


def label_of_subtest(report: Any) -> str:
    # The first name is pytest 9's, and the second is that of pytest-subtests.
    describe = getattr(report, "_sub_test_description", None) or report.sub_test_description
    return portable(re.sub(r"0x[0-9a-f]{6,}", "0x", describe()))


class SubtestLabeller:
    """Runs where the tests do. On its way from an xdist worker, pytest 9 spells a subtest's values anew."""

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: Any) -> None:
        if is_subtest(report) and report.failed and not hasattr(report, "preflight_label"):
            report.preflight_label = label_of_subtest(report)


def skip_reason(report: Any) -> str:
    # pytest gives the file, the line and the reason. A plugin may give anything.
    if not isinstance(report.longrepr, (tuple, list)) or not report.longrepr:
        return ""
    return portable(str(report.longrepr[-1]).removeprefix("Skipped").removeprefix(": "))


def coverage_shortfall(config: pytest.Config) -> str | None:
    coverage = config.pluginmanager.get_plugin("_cov")
    total = getattr(coverage, "cov_total", None)
    options = getattr(coverage, "options", None)
    floor = getattr(options, "cov_fail_under", None)

    if total is None or not floor or round(total, getattr(options, "cov_precision", None) or 0) >= floor:
        return None
    return f"coverage is {total:.2f}%, under the floor of {floor}%"


class Recorder:
    """Runs in the controlling process only, since xdist repeats every report there."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.events = open_events()
        self.has_listed = False
        self.broken_files: set[str] = set()
        # For each test that is running: its result so far, and how often each label of a subtest has failed.
        self.results: dict[str, dict[str, Any]] = {}
        self.labels: dict[str, Counter[str]] = {}

    def emit(self, event: str, **fields: object) -> None:
        write(self.events, event, **fields)

    def list_tests(self, ids: Iterable[str], xdist: bool) -> None:
        if not self.has_listed:
            self.has_listed = True
            self.emit("collected", ids=[portable(test) for test in ids], xdist=xdist)

    def pytest_collectreport(self, report: Any) -> None:
        if report.skipped:
            self.emit("file_skipped", id=portable(report.nodeid), reason=skip_reason(report))
        if not report.failed:
            return

        # Where xdist's workers disagree about the tests, xdist makes up a report that is about no file.
        file_id, path = getattr(report, "preflight_file", ("", self.root))

        # Each class of a file can fail to be collected by itself.
        _, _, within_file = report.nodeid.partition("::")
        part = within_file if within_file and file_id in self.broken_files else None
        self.broken_files.add(file_id)
        self.emit("collect_error", id=file_id, part=part, **failure_of(report, Path(path)))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> None:
        if not session.config.pluginmanager.has_plugin("dsession"):
            self.list_tests((item.nodeid for item in session.items), xdist=False)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: Sequence[str]) -> None:
        self.list_tests(ids, xdist=True)

    def pytest_runtest_logstart(self, nodeid: str, location: tuple[str, int | None, str]) -> None:
        self.labels.pop(nodeid, None)
        self.emit("start", id=portable(nodeid), line=(location[1] or 0) + 1)

    def new_result(self, report: Any) -> dict[str, Any]:
        return {"id": portable(report.nodeid), "outcome": "not_run", "seconds": 0.0, "worker": worker_of(report)}

    def failure(self, report: Any) -> dict[str, object]:
        path = Path(os.path.normpath(self.root / report.location[0]))
        return {"outcome": "failed", **failure_of(report, path)}

    def record_part(self, report: Any, label: str) -> None:
        """Gives a failure an id of its own, so that no other failure of the test can hide it."""
        labels = self.labels.setdefault(report.nodeid, Counter())
        labels[label] += 1
        if labels[label] > 1:
            label = f"{label} #{labels[label]}"

        self.emit("result", **{**self.new_result(report), **self.failure(report), "subtest": label})

    def pytest_runtest_logreport(self, report: Any) -> None:
        if is_subtest(report):
            if report.failed:
                self.record_part(report, report.preflight_label)
            return

        result = self.results.setdefault(report.nodeid, self.new_result(report))
        result["seconds"] += getattr(report, "duration", 0.0)
        if report.when == "setup" and result["worker"]:
            self.emit("assigned", id=result["id"], worker=result["worker"])

        # xdist reports a dead worker's test in an unknown phase, and never finishes it.
        has_crashed = report.when not in ("setup", "call", "teardown")

        if report.outcome == "rerun":
            pass
        elif result["outcome"] == "failed":
            if report.failed and (report.when == "teardown" or has_crashed):
                self.record_part(report, "(teardown)")
        elif report.failed and not fails_only_by_subtests(report):
            result.update(self.failure(report))
        elif hasattr(report, "wasxfail"):
            result["outcome"] = "expected_failure"
        elif report.skipped:
            result.update(outcome="skipped", skip_reason=skip_reason(report))
        elif report.when == "call":
            result["outcome"] = "passed"

        if has_crashed:
            self.pytest_runtest_logfinish(report.nodeid)

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        result = self.results.pop(nodeid, None)
        if result is not None and result["outcome"] != "not_run":
            self.emit("result", **result)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self.emit("finish", shortfall=coverage_shortfall(session.config))

    @pytest.hookimpl(trylast=True)
    def pytest_unconfigure(self) -> None:
        self.events.close()
