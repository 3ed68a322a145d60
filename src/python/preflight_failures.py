"""Describes a failure: its message for people, and the cause and text by which preflight compares it."""

from __future__ import annotations

import linecache
import os
import re
import sys
from collections.abc import Generator
from pathlib import Path
from traceback import walk_tb
from typing import Any, NamedTuple

import preflight_redirect as redirect
import pytest
from preflight_protocol import REQUEST, TREE, in_repository, portable

MESSAGE_LIMIT = 2000
TRACEBACK_LIMIT = 3000
SOURCE_LINE_LIMIT = 200
LONGEST_CHAIN = 5

PHASES = {"collect": "import", "setup": "setup", "call": "call", "teardown": "teardown"}
COMPREHENSIONS = ("<listcomp>", "<setcomp>", "<dictcomp>", "<genexpr>")
MACHINERY = ("_pytest", "pluggy", "importlib", "_frozen_importlib", "_frozen_importlib_external")
INSTALLED = os.sep + "site-packages" + os.sep


class Frame(NamedTuple):
    path: str
    line: int
    function: str
    module: str
    is_hidden: bool = False

    def project_file(self) -> str | None:
        """Its path in the repository. A virtual environment in the tree is no part of the project."""
        if not redirect.is_below(self.path, TREE) or INSTALLED in self.path[len(TREE) :]:
            return None
        return os.path.normpath(self.path[len(TREE) :].lstrip(os.sep))

    def short_form(self) -> str:
        place = self.project_file() or self.path.rpartition(INSTALLED)[2]
        source = linecache.getline(self.path, self.line).strip()[:SOURCE_LINE_LIMIT]
        return f"{place}:{self.line}: in {self.function}\n" + (f"    {source}\n" if source else "")


class Raised(NamedTuple):
    """An exception that is no group, with the frames that it passed through, outermost first."""

    error: BaseException
    frames: list[Frame]

    def project_frames(self) -> list[Frame]:
        return [frame for frame in self.frames if frame.project_file() and frame.function not in COMPREHENSIONS]

    def is_time_out(self) -> bool:
        return any(frame.module == "pytest_timeout" for frame in self.frames[-2:])

    def is_out_of_room(self) -> bool:
        return isinstance(self.error, (RecursionError, MemoryError))

    def strikes_anywhere(self) -> bool:
        """Whether it is chance that decides which function it is raised in."""
        return self.is_time_out() or self.is_out_of_room() or isinstance(self.error, KeyboardInterrupt)

    def is_from_import(self) -> bool:
        return not self.strikes_anywhere() and any(frame.function == "<module>" for frame in self.project_frames())

    def exception(self) -> str:
        return "Timeout" if self.is_time_out() else type(self.error).__name__

    def function(self) -> str:
        frames = self.project_frames()
        if not frames or self.strikes_anywhere():
            return ""

        # A missing module or name is raised in whichever file asks for it, but the fault is not that file's.
        if isinstance(self.error, ImportError) and self.error.name and frames[-1].function == "<module>":
            return f"{self.error.name}:<module>"
        return f"{os.path.basename(frames[-1].path)}:{frames[-1].function}"

    def text(self, with_notes: bool) -> str:
        if self.is_out_of_room():
            return self.exception()

        lines = [words_of(self.error)]
        if with_notes:
            lines.extend(str(note) for note in getattr(self.error, "__notes__", []))

        cause = self.error.__cause__
        for _ in range(LONGEST_CHAIN):
            if cause is None:
                break
            lines.append(f"caused by {words_of(cause)}")
            cause = cause.__cause__
        return "\n".join(lines)


def words_of(error: BaseException) -> str:
    name = type(error).__name__
    if isinstance(error, SyntaxError):
        return f"{name}: {error.msg}\n{(error.text or '').strip()}".strip()
    if isinstance(error, pytest.FixtureLookupError):
        return f"{name}: {error.msg or f'fixture {error.argname!r} not found'}"

    try:
        return f"{name}: {error}"
    except Exception:
        # The project's own `__str__` is broken.
        return name


def is_a(error: BaseException, *class_names: str) -> bool:
    """Goes by name, for classes that are private or that only some versions have."""
    return any(kind.__name__ in class_names for kind in type(error).__mro__)


def frames_of(error: BaseException) -> list[Frame]:
    frames = []
    for frame, line in walk_tb(error.__traceback__):
        module = str(frame.f_globals.get("__name__"))
        is_hidden = module.partition(".")[0] in MACHINERY or frame.f_locals.get("__tracebackhide__") is True
        frames.append(Frame(frame.f_code.co_filename, line or 0, frame.f_code.co_name, module, is_hidden))

    # A module that does not compile never gets a frame, and yet it is where the fault lies.
    if isinstance(error, SyntaxError) and redirect.is_below(str(error.filename), TREE):
        frames.append(Frame(str(error.filename), error.lineno or 0, "<module>", ""))
    return frames


def unpack(error: Any, outer_frames: list[Frame]) -> list[Raised]:
    """The exceptions that really happened, out of the groups and wrappers that carry them."""
    frames = outer_frames + frames_of(error)

    if is_a(error, "BaseExceptionGroup"):
        inner = error.exceptions
    elif is_a(error, "MultipleDoctestFailures"):
        inner = error.failures
    elif is_a(error, "UnexpectedException") and hasattr(error, "exc_info"):
        inner = [error.exc_info[1]]
    elif is_a(error, "CollectError", "ConftestImportFailure") and error.__cause__ is not None:
        inner = [error.__cause__]
    else:
        return [Raised(error, frames)]

    return [raised for member in inner for raised in unpack(member, frames)]


def is_counterexample(error: BaseException, members: list[Raised]) -> bool:
    """Hypothesis raises errors of its own for a missed deadline, a health check and a test that it finds flaky."""

    def is_from_hypothesis(error: BaseException) -> bool:
        return type(error).__module__.startswith("hypothesis.")

    return not is_from_hypothesis(error) and any(
        any(frame.module == "hypothesis.core" for frame in raised.frames)
        and not is_from_hypothesis(raised.error)
        and not raised.is_time_out()
        for raised in members
    )


def short_traceback(raised: Raised, limit: int) -> str:
    """Like `--tb=short`, whatever style the project has chosen. The outer frames are the first to be cut."""
    words = portable(raised.text(with_notes=True))[: limit // 2]
    shown = "".join(f"E   {line}\n" for line in words.splitlines())[: limit // 2].rstrip()

    start = next((index for index, frame in enumerate(raised.frames) if frame.project_file()), 0)
    for frame in reversed(raised.frames[start:]):
        if frame.is_hidden:
            continue
        entry = frame.short_form()
        if len(entry) + len(shown) > limit:
            return "...\n" + shown
        shown = entry + shown
    return shown


def comparable(text: str) -> str:
    """Each scratch tree has a Python environment and a folder for its runs beside it."""
    return portable(text).replace(sys.prefix, "<python>").replace(REQUEST["run_folder"], "<run>")


def diagnose(error: BaseException, when: str) -> dict[str, Any]:
    """All that the exception says about a failure. A group has the causes of all its members."""
    members = unpack(error, [])
    found_by_search = is_counterexample(error, members)
    is_import = all(raised.is_from_import() for raised in members)

    cause = {
        "phase": "import" if is_import else PHASES[when],
        "exception": ", ".join(sorted({raised.exception() for raised in members})),
        "function": portable(", ".join(sorted({raised.function() for raised in members} - {""}))),
    }
    # The notes of Hypothesis tell how its search went, which says nothing about the bug.
    texts = sorted(raised.text(with_notes=not found_by_search) for raised in members)
    files = [frame.project_file() for raised in members for frame in reversed(raised.frames)]
    shown = members[:3]

    return {
        "cause": cause,
        "text": comparable("\n".join(texts)),
        "is_counterexample": found_by_search,
        "traceback": portable("\n\n".join(short_traceback(raised, TRACEBACK_LIMIT // len(shown)) for raised in shown)),
        "files": [portable(file) for file in dict.fromkeys(files) if file],
    }


def attach_diagnosis(report: Any, call: Any) -> None:
    if not report.failed or call is None or call.excinfo is None:
        return

    error = call.excinfo.value
    try:
        diagnosis = diagnose(error, report.when)
    except Exception:
        # The test's patches are still in force, and can break any function of the standard library.
        cause = {"phase": PHASES.get(report.when, "call"), "exception": type(error).__name__, "function": ""}
        report.preflight_diagnosis = {"cause": cause}
        return

    # Doctests and the items of plugins word their failures themselves, and their exceptions say little.
    has_own_wording = report.when == "call" and not hasattr(report.longrepr, "reprcrash")
    if has_own_wording and diagnosis["cause"]["phase"] != "import":
        without_line_numbers = re.sub(r"(?m)^\d{3,} ", "", str(report.longrepr))
        diagnosis["text"] = comparable(without_line_numbers)
    report.preflight_diagnosis = diagnosis


class Diagnoser:
    """Runs where the exceptions are, which under xdist is in each worker. Reports carry its findings along."""

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
        outcome = yield
        if outcome.excinfo is None:
            attach_diagnosis(outcome.get_result(), call)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_make_collect_report(self) -> Generator[None, Any, None]:
        outcome = yield
        if outcome.excinfo is None:
            report = outcome.get_result()
            attach_diagnosis(report, getattr(report, "call", None))


def last_words(text: str) -> str:
    errors = [line[1:].strip() for line in text.splitlines() if line.startswith("E ")]
    return "\n".join(errors or text.strip().splitlines()[-10:])


def failure_of(report: Any, path: Path) -> dict[str, object]:
    """The fields of a failure's event. `path` is the test's own file, in which the line is looked for."""
    text = str(report.longrepr)

    line = (getattr(report, "location", None) or (None, None))[1]
    line = None if line is None else line + 1
    name = re.escape(path.name)
    frames = re.findall(rf'^(?:[^\s>].*/)?{name}:(\d+):|File "[^"]*{name}", line (\d+)', text, re.M)
    if frames:
        line = int("".join(frames[-1]))

    crash = getattr(report.longrepr, "reprcrash", None)
    message = crash.message if crash is not None and report.when != "collect" else last_words(text)
    if report.when in ("setup", "teardown"):
        message = f"in {report.when}: {message}"

    # Some failures have no exception, such as a strict xfail that passes, or the death of an xdist worker.
    phase = PHASES.get(report.when, "crash")
    return {
        "message": portable(message)[:MESSAGE_LIMIT],
        "file": in_repository(path),
        "line": line,
        "cause": {"phase": phase, "exception": "", "function": ""},
        "text": "the worker crashed" if phase == "crash" else comparable(text),
        **getattr(report, "preflight_diagnosis", {}),
    }


def failure_of_conftest(error: Any) -> dict[str, object]:
    """The same for a conftest.py that pytest loads before it has a session to make reports in."""
    cause = error.__cause__ or error
    return {
        "message": portable(f"{type(cause).__name__}: {cause}")[:MESSAGE_LIMIT],
        "file": in_repository(error.path),
        **diagnose(error, "collect"),
    }
