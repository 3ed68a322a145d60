"""Gives every test an id of its own, and narrows a run to the tests that preflight asks for."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Generator, Iterable, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import preflight_redirect as redirect
import pytest
from preflight_protocol import REQUEST, in_repository, portable

SUBTEST = "::subtest "
IN_FILE = " (in "
WHOLE_FILE = "::*"


def function_of(test_id: str) -> str:
    file, separator, name = test_id.partition("::")
    return file + separator + name.partition("[")[0]


def rename(item: Any, node_id: str) -> None:
    """Only the end of an id may change, as with xdist's groups: pytest finds fixtures by its start."""
    if hasattr(item, "_nodeid"):
        item._nodeid = node_id
    else:
        item._id = item._id.parse(node_id)


def tell_apart(namesakes: Sequence[pytest.Item]) -> None:
    """Adds the file where that differs, and a number where it does not. The items are in collection order."""
    is_one_file = len({item.path for item in namesakes}) == 1
    seen: Counter[Path] = Counter()

    for item in namesakes:
        seen[item.path] += 1
        file = "" if is_one_file else f"{IN_FILE}{in_repository(item.path) or item.path})"
        number = "" if seen[item.path] == 1 else f" (#{seen[item.path]})"
        rename(item, item.nodeid + file + number)


def mentions_hypothesis(path: Path) -> bool:
    return path.is_file() and b"hypothesis" in path.read_bytes()


class Selector:
    """Runs wherever tests are collected, which under xdist is in each worker."""

    def __init__(self, config: pytest.Config) -> None:
        self.root = config.rootpath
        wanted: list[str] | None = REQUEST["select"]
        self.wanted = None if wanted is None else list(dict.fromkeys(test.partition(SUBTEST)[0] for test in wanted))
        self.done: set[str] = set(REQUEST["done"])
        self.unloadable = {Path(redirect.in_tree(file)) for file in REQUEST["unloadable"]}

        self.files = self.files_to_load(config)
        self.folders = {folder for file in self.files or [] for folder in file.parents}
        self.positions: dict[int, int] = {}
        self.first_with_id: dict[str, Path] = {}

    def files_to_load(self, config: pytest.Config) -> set[Path] | None:
        """`None` stands for all of them."""
        if not REQUEST["narrow"] or self.wanted is None:
            return None

        # The id of a test outside pytest's rootdir does not say where its file is.
        starts = (os.path.abspath(arg.partition("::")[0]) for arg in config.args)
        if not all(redirect.is_below(start, str(self.root)) for start in starts):
            return None
        # A test gets its longer id only when its namesakes are collected too.
        if any(IN_FILE in test for test in self.wanted):
            return None

        files = {Path(os.path.normpath(self.root / test.partition("::")[0])) for test in self.wanted}
        # Hypothesis takes constants from all loaded modules, so with fewer of them it tries other examples.
        if any(mentions_hypothesis(file) for file in files):
            return None
        return files

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        if collection_path in self.unloadable:
            return True
        if self.files is None or collection_path in self.files or collection_path in self.folders:
            return None
        return True if collection_path.name != "__init__.py" else None

    def id_of_file(self, collector: pytest.Collector) -> str:
        """Outside the rootdir, a file's id can be empty or another file's. Its path then stands in."""
        node_id = collector.nodeid.partition("::")[0]
        if redirect.is_below(str(collector.path), str(self.root)):
            return node_id

        is_first = self.first_with_id.setdefault(node_id, collector.path) == collector.path
        if is_first and node_id not in ("", "."):
            return node_id
        return os.path.relpath(collector.path, self.root)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, None]:
        file_id = self.id_of_file(collector)
        outcome = yield
        if outcome.excinfo is None:
            outcome.get_result().preflight_file = (file_id, str(collector.path))

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self.positions.setdefault(id(item), len(self.positions))

    def make_ids_unique(self, items: Sequence[pytest.Item]) -> None:
        by_id: dict[str, dict[int, pytest.Item]] = {}
        for item in items:
            by_id.setdefault(portable(item.nodeid), {})[id(item)] = item

        last = len(self.positions)
        for namesakes in by_id.values():
            if len(namesakes) > 1:
                tell_apart(sorted(namesakes.values(), key=lambda item: self.positions.get(id(item), last)))

    def chosen(self, items: Sequence[pytest.Item]) -> Iterable[pytest.Item]:
        if self.wanted is None:
            return items

        by_id: dict[str, list[pytest.Item]] = {}
        by_function: dict[str, list[pytest.Item]] = {}
        for item in items:
            by_id.setdefault(portable(item.nodeid), []).append(item)
            by_id.setdefault(item.nodeid.partition("::")[0] + WHOLE_FILE, []).append(item)
            by_function.setdefault(function_of(item.nodeid), []).append(item)

        # An id with a random value never comes back, so all parameters of its test stand in for it.
        groups = (by_id.get(test) or by_function.pop(function_of(test), []) for test in self.wanted)
        return {id(item): item for group in groups for item in group}.values()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> Generator[None, object, None]:
        """Comes after every plugin that sorts or shuffles, so the order that preflight asks for stands."""
        self.make_ids_unique(session.items)
        if self.wanted is not None or self.done:
            session.items[:] = [item for item in self.chosen(session.items) if portable(item.nodeid) not in self.done]
        yield

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_xdist_make_scheduler(self, config: pytest.Config, log: object) -> object:
        """The other schedulers regroup the tests, even for a single worker."""
        if self.wanted is None:
            return None
        return import_module("xdist.scheduler").LoadScheduling(config, log)
