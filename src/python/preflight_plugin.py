"""The pytest plugin that preflight loads into every run. It puts the other `preflight_` modules to work.

PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import os
import sys
from collections.abc import Generator
from typing import Any

import preflight_options as options
import preflight_redirect as redirect
import pytest
from preflight_failures import Diagnoser, failure_of_conftest, is_a
from preflight_loading import FileWatcher, watch_conftests
from preflight_protocol import REQUEST, TREE, emit, in_repository
from preflight_recorder import Recorder, SubtestLabeller
from preflight_selection import Selector
from preflight_snapshots import UnusedSnapshotJudge

LOADED_BY_PYTEST = frozenset(sys.modules)
MANY_FAILURES = 100

options.hide_own_options()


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
            emit("stray", module=name, file=file)
            return


def pytest_collection_finish() -> None:
    report_stray_modules(after_collection=True)


def pytest_sessionfinish(session: pytest.Session) -> None:
    report_stray_modules(after_collection=False)
    forget_quiet_phases(session.config)


def forget_quiet_phases(config: pytest.Config) -> None:
    """pytest searches all passed set-ups and teardowns for each failure that it prints, which takes quadratic time.

    Those without output, and too short for `--durations` to list, would not be shown anyway.
    """
    statistics = getattr(config.pluginmanager.get_plugin("terminalreporter"), "stats", {})
    if len(statistics.get("failed", [])) > MANY_FAILURES and "" in statistics:
        statistics[""] = [report for report in statistics[""] if report.sections or report.duration >= 0.005]


class FailureCounter:
    """Reads pytest's count of failures when the last test has ended, before any plugin adds to it."""

    def __init__(self) -> None:
        self.count = 0

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, Any, None]:
        yield
        self.count = session.testsfailed


class ExitCodeClearer:
    """Takes the failed tests out of the exit code, where they would hide a plugin that fails the session.

    preflight has a record of each of them, so any exit code but 0 then has a second cause.
    """

    def __init__(self, failures: FailureCounter) -> None:
        self.failures = failures

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, Any, None]:
        outcome = yield
        if outcome.excinfo is None and self.failures.count and session.testscollected:
            session.testsfailed = max(session.testsfailed - self.failures.count, 0)
            emit("exit_code_cleared")


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config, args: list[str]) -> Generator[None, Any, None]:
    if not REQUEST["coverage"] and not os.environ.get("PYTEST_XDIST_WORKER"):
        options.turn_coverage_off(early_config.known_args_namespace, args)
    watch_conftests(early_config)

    outcome = yield
    error = outcome.excinfo[1] if outcome.excinfo else None
    if error is not None and is_a(error, "ConftestImportFailure"):
        emit("collect_error", id=os.path.relpath(error.path, early_config.rootpath), **failure_of_conftest(error))


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, Any, None]:
    """The options have been parsed, and no plugin has been configured yet."""
    options.forget_other_runs(config)
    config.pluginmanager.register(options.Seeder(config), "preflight-seeder")
    if REQUEST["select"] is not None and not hasattr(config, "workerinput"):
        options.use_one_process(config.option)
    yield


def drop_missing_paths(config: pytest.Config) -> list[str]:
    """A file that the user names may be new in the candidate; the base must still run the others."""
    named = [] if config.option.pyargs else [arg for arg in config.args if arg in REQUEST["user_args"]]
    missing = [arg for arg in named if not os.path.exists(arg.partition("::")[0])]
    config.args[:] = [arg for arg in config.args if arg not in missing]
    return missing


def start_ids_at_rootdir(config: pytest.Config) -> None:
    """In a repository of several projects, the ids of a request start at the top of the tree."""
    prefix = f"{in_repository(config.rootpath)}/"
    for key in ("select", "done"):
        if REQUEST[key] is not None:
            REQUEST[key] = [test.removeprefix(prefix) for test in REQUEST[key]]


def pytest_configure(config: pytest.Config) -> None:
    register = config.pluginmanager.register

    if REQUEST.pop("ids_start_at_top", False):
        start_ids_at_rootdir(config)
    missing = drop_missing_paths(config)
    selector = Selector(config)
    register(selector, "preflight-selector")
    register(FileWatcher(selector), "preflight-file-watcher")
    register(Diagnoser(), "preflight-diagnoser")
    register(SubtestLabeller(), "preflight-subtest-labeller")
    if hasattr(config, "workerinput"):
        return

    emit("configured", root=in_repository(config.rootpath), missing=missing)
    register(Recorder(config.rootpath), "preflight-recorder")
    register(UnusedSnapshotJudge(config.rootpath), "preflight-unused-snapshot-judge")

    if REQUEST["select"] is None:
        failures = FailureCounter()
        register(failures, "preflight-failure-counter")
        register(ExitCodeClearer(failures), "preflight-exit-code-clearer")
