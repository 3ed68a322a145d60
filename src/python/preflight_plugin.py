"""Reports a pytest run to preflight as JSON lines, and narrows it to the tests that preflight asks for.

Each event is written as it happens, so that a crash loses nothing. PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Generator, Iterable, Sequence
from io import FileIO
from json import JSONEncoder, loads
from pathlib import Path
from typing import Any

import preflight_redirect as redirect
import pytest

MESSAGE_LIMIT = 2000
SUBTEST = "::subtest "
TREE: str = redirect.LAYOUT["tree"]
# pytest escapes what is not ASCII in an id.
TREE_SPELLINGS = {TREE, TREE.encode("unicode_escape").decode()}
LOADED_BY_PYTEST = frozenset(sys.modules)

with open(os.environ["PREFLIGHT_REQUEST"], encoding="utf-8") as request_file:
    REQUEST: dict[str, Any] = loads(request_file.read())

# Bound now, so that a test which patches json or os cannot disturb the record.
encode = JSONEncoder(ensure_ascii=False).encode


def portable(text: str) -> str:
    for spelling in TREE_SPELLINGS:
        text = text.replace(spelling, "<tree>")
    return text.encode("utf-8", "replace").decode()


def line_of(event: str, **fields: object) -> bytes:
    return (encode({event: fields}) + "\n").encode("utf-8", "replace")


def emit_once(event: str, **fields: object) -> None:
    with FileIO(REQUEST["events"], "a") as file:
        file.write(line_of(event, **fields))


def function_of(test_id: str) -> str:
    file, separator, name = test_id.partition("::")
    return file + separator + name.partition("[")[0]


def in_repository(path: Path) -> str | None:
    return os.path.relpath(path, TREE) if redirect.is_below(str(path), TREE) else None


def last_words(text: str) -> str:
    errors = [line[1:].strip() for line in text.splitlines() if line.startswith("E ")]
    return "\n".join(errors or text.strip().splitlines()[-10:])


def fault_of(report: Any, root: Path) -> dict[str, object]:
    """The message, and the line in the test's own file where it went wrong."""
    relative, line, _ = getattr(report, "location", None) or (report.nodeid.partition("::")[0], None, "")
    path = Path(os.path.normpath(root / relative))
    line = None if line is None else line + 1
    text = str(report.longrepr)
    name = re.escape(path.name)
    frames = re.findall(rf'^(?:[^\s>].*/)?{name}:(\d+):|File "[^"]*{name}", line (\d+)', text, re.M)
    if frames:
        line = int("".join(frames[-1]))
    crash = getattr(report.longrepr, "reprcrash", None)
    message = crash.message if crash is not None and report.when != "collect" else last_words(text)
    if report.when in ("setup", "teardown"):
        message = f"in {report.when}: {message}"
    return {"message": portable(message[:MESSAGE_LIMIT]), "file": in_repository(path), "line": line}


def report_stray_modules(after_collection: bool) -> None:
    """Tells preflight if any of the project's code came from outside the scratch tree."""
    # Where `src` is itself imported, what is in it has no top-level name.
    folders = [""] if "src" in sys.modules else ["", "src"]
    sources = [redirect.in_tree(REQUEST["directory"], folder) for folder in folders]
    sources = [folder for folder in sources if not os.path.exists(os.path.join(folder, "__init__.py"))]
    standard = os.path.dirname(os.__file__)
    for name, module in list(sys.modules.items()):
        # Asking a lazy module for an attribute would import it.
        file = (
            object.__getattribute__(module, "__dict__").get("__file__") if issubclass(type(module), type(sys)) else None
        )
        if not isinstance(file, str) or file.startswith(TREE + os.sep):
            continue
        is_installed = file.startswith(tuple(redirect.LAYOUT["prefixes"]))
        # Tests may later import a copy on purpose; during collection it is an accident.
        is_shadowing = (
            after_collection
            and "." not in name
            and name not in LOADED_BY_PYTEST
            and standard not in (os.path.dirname(file), os.path.dirname(os.path.dirname(file)))
            and not redirect.is_below(os.path.realpath(file), TREE)
            and any(os.path.isfile(os.path.join(folder, name, "__init__.py")) for folder in sources)
        )
        if is_shadowing or ((not is_installed or redirect.is_redirected(name)) and redirect.is_stray(name, file)):
            emit_once("stray", module=name, file=file)
            return


class Selector:
    """Runs wherever tests are collected, which under xdist is in each worker."""

    def __init__(self, root: Path) -> None:
        self.root = root
        wanted: list[str] | None = REQUEST["select"]
        self.wanted = None if wanted is None else list(dict.fromkeys(test.partition(SUBTEST)[0] for test in wanted))
        self.done: set[str] = set(REQUEST["done"])
        self.unloadable = {self.path_of(test) for test in REQUEST["unloadable"]}
        self.files = {self.path_of(test) for test in self.wanted or []} if REQUEST["narrow"] else None
        self.folders = {folder for file in self.files or [] for folder in file.parents}

    def path_of(self, test_id: str) -> Path:
        return Path(os.path.normpath(self.root / test_id.partition("::")[0]))

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        if collection_path in self.unloadable:
            return True
        if self.files is None or collection_path in self.files or collection_path in self.folders:
            return None
        return True if collection_path.name != "__init__.py" else None

    def chosen(self, items: Sequence[pytest.Item]) -> Iterable[pytest.Item]:
        if self.wanted is None:
            return items
        by_id: dict[str, list[pytest.Item]] = {}
        by_function: dict[str, list[pytest.Item]] = {}
        for item in items:
            by_id.setdefault(portable(item.nodeid), []).append(item)
            by_function.setdefault(function_of(item.nodeid), []).append(item)
        # An id with a random value never comes back, so all parameters of its test stand in for it.
        groups = (by_id.get(test) or by_function.pop(function_of(test), []) for test in self.wanted)
        return {id(item): item for group in groups for item in group}.values()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None, object, None]:
        yield
        if self.wanted is not None or self.done:
            items[:] = [item for item in self.chosen(items) if portable(item.nodeid) not in self.done]

    def pytest_collection_finish(self) -> None:
        report_stray_modules(after_collection=True)

    def pytest_sessionfinish(self) -> None:
        report_stray_modules(after_collection=False)


class Recorder:
    """Runs in the controlling process only, since xdist repeats every report there."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.file = FileIO(REQUEST["events"], "a")
        self.outcomes: dict[str, dict[str, Any]] = {}
        self.subtests: dict[str, int] = {}
        self.has_listed = False

    def emit(self, event: str, **fields: object) -> None:
        self.file.write(line_of(event, **fields))

    def list_tests(self, ids: Iterable[str], xdist: bool) -> None:
        if not self.has_listed:
            self.has_listed = True
            self.emit("collected", ids=[portable(test) for test in ids], xdist=xdist)

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        if isinstance(collector, pytest.File):
            self.emit("collecting", id=collector.nodeid, file=in_repository(collector.path))

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            # Where xdist's workers disagree about the tests, it names whichever worker came second.
            file = "" if re.fullmatch(r"gw\d+", report.nodeid) else report.nodeid.partition("::")[0]
            self.emit("collect_error", id=file, **fault_of(report, self.root))
        elif "::" not in report.nodeid:
            self.emit("loaded", id=report.nodeid)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> None:
        if not session.config.pluginmanager.has_plugin("dsession"):
            self.list_tests((item.nodeid for item in session.items), xdist=False)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: Sequence[str]) -> None:
        self.list_tests(ids, xdist=True)

    def pytest_runtest_logstart(self, nodeid: str, location: tuple[str, int | None, str]) -> None:
        self.subtests.clear()
        self.emit("start", id=portable(nodeid), line=(location[1] or 0) + 1)

    def pytest_runtest_logreport(self, report: Any) -> None:
        gateway = getattr(getattr(report, "node", None), "gateway", None)
        fresh = {
            "id": portable(report.nodeid),
            "outcome": "not_run",
            "seconds": 0.0,
            "worker": getattr(gateway, "id", ""),
        }
        if type(report).__name__.lower() == "subtestreport":
            if report.failed:
                self.emit(
                    "result",
                    **{**fresh, "outcome": "failed", "subtest": self.label(report), **fault_of(report, self.root)},
                )
            return
        result = self.outcomes.setdefault(report.nodeid, fresh)
        result["seconds"] += getattr(report, "duration", 0.0)
        # A test that fails only through its subtests passes here: each of those has an id of its own.
        only_subtests = isinstance(report.longrepr, str) and re.match(r"contains \d+ failed subtest", report.longrepr)
        if report.outcome == "rerun" or result["outcome"] == "failed":
            pass
        elif report.failed and not only_subtests:
            result.update(outcome="failed", **fault_of(report, self.root))
        elif hasattr(report, "wasxfail"):
            result["outcome"] = "expected_failure"
        elif report.skipped:
            result["outcome"] = "skipped"
        elif report.when == "call":
            result["outcome"] = "passed"
        # xdist reports a dead worker's test in an unknown phase, and never finishes it.
        if report.when not in ("setup", "call", "teardown"):
            self.pytest_runtest_logfinish(report.nodeid)

    def label(self, report: Any) -> str:
        label = portable(re.sub(r"0x[0-9a-f]{6,}", "0x", report._sub_test_description()))
        key = report.nodeid + label
        self.subtests[key] = self.subtests.get(key, 0) + 1
        return label if self.subtests[key] == 1 else f"{label} #{self.subtests[key]}"

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        result = self.outcomes.pop(nodeid, None)
        if result is not None and result["outcome"] != "not_run":
            self.emit("result", **result)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        # A failing test gives the same exit code as a missed floor, and would hide it.
        coverage = session.config.pluginmanager.get_plugin("_cov")
        total = getattr(coverage, "cov_total", None)
        options = getattr(coverage, "options", None)
        floor = getattr(options, "cov_fail_under", None)
        is_missed = total is not None and floor and round(total, getattr(options, "cov_precision", None) or 0) < floor
        self.emit("finish", shortfall=f"coverage is {total:.2f}%, under the floor of {floor}%" if is_missed else None)

    @pytest.hookimpl(trylast=True)
    def pytest_unconfigure(self) -> None:
        self.file.close()


def adjust_options(options: Any, args: list[str]) -> None:
    """Only options of plugins that are loaded may be passed, which is why the command line cannot do this."""
    if hasattr(options, "no_cov") and not REQUEST["coverage"]:
        options.no_cov = True
        args.append("--no-cov")
    if REQUEST["select"] is not None and getattr(options, "numprocesses", None):
        # One worker keeps what workers change: the order, and the ids of `--dist loadgroup`.
        args.append("-n1" if not REQUEST["narrow"] or options.dist == "loadgroup" else "-n0")


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config, args: list[str]) -> Generator[None, Any, None]:
    if not os.environ.get("PYTEST_XDIST_WORKER"):
        adjust_options(early_config.known_args_namespace, args)
    outcome = yield
    error = outcome.excinfo[1] if outcome.excinfo else None
    if type(error).__name__ == "ConftestImportFailure" and error is not None:
        path, cause = Path(error.path), error.__cause__ or error
        test_id = os.path.relpath(path, early_config.rootpath)
        emit_once(
            "collect_error",
            id=test_id,
            file=in_repository(path),
            line=None,
            message=portable(f"{type(cause).__name__}: {cause}"[:MESSAGE_LIMIT]),
        )


def drop_missing_paths(config: pytest.Config) -> list[str]:
    """A file that the user names may be new in the candidate; the base must still run the others."""
    named = [] if config.option.pyargs else [arg for arg in config.args if arg in REQUEST["user_args"]]
    missing = [arg for arg in named if not os.path.exists(arg.partition("::")[0])]
    config.args[:] = [arg for arg in config.args if arg not in missing]
    return missing


def start_ids_at_rootdir(config: pytest.Config) -> None:
    """In a repository of several projects, the ids of a request start at the top of the tree."""
    prefix = f"{in_repository(config.rootpath)}/"
    for key in ("select", "done", "unloadable"):
        if REQUEST[key] is not None:
            REQUEST[key] = [test.removeprefix(prefix) for test in REQUEST[key]]


def pytest_configure(config: pytest.Config) -> None:
    if REQUEST.pop("ids_start_at_top", False):
        start_ids_at_rootdir(config)
    missing = drop_missing_paths(config)
    config.pluginmanager.register(Selector(config.rootpath), "preflight-selector")
    if not hasattr(config, "workerinput"):
        emit_once("configured", root=in_repository(config.rootpath), missing=missing)
        config.pluginmanager.register(Recorder(config.rootpath), "preflight-recorder")
