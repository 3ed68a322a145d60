"""Tells preflight which file is being loaded, so that a crash or a hang in an import has a name."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import pytest
from preflight_protocol import emit, in_repository
from preflight_selection import Selector


def watch_conftests(config: pytest.Config) -> None:
    """pytest has no hook for the time before it imports a conftest.py."""
    manager: Any = config.pluginmanager
    import_conftest = manager._importconftest

    def import_and_report(path: Path, *args: object, **keywords: object) -> object:
        emit("collecting", id=os.path.relpath(path, config.rootpath), file=in_repository(path))
        try:
            return import_conftest(path, *args, **keywords)
        finally:
            emit("loaded", file=in_repository(path))

    manager._importconftest = import_and_report


class FileWatcher:
    """Runs wherever tests are collected, which under xdist is in each worker."""

    def __init__(self, selector: Selector) -> None:
        self.selector = selector

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        if isinstance(collector, pytest.File):
            emit("collecting", id=self.selector.id_of_file(collector), file=in_repository(collector.path))

    def pytest_collectreport(self, report: Any) -> None:
        """The report of a file comes after those of its classes."""
        if "::" not in report.nodeid and hasattr(report, "preflight_file"):
            _, path = report.preflight_file
            emit("loaded", file=in_repository(path))
