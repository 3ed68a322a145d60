"""What preflight asks of a pytest run, and how the answers get back to it.

Each event is written as a line of JSON when it happens, so that a crash loses nothing.
"""

from __future__ import annotations

import os
from io import FileIO
from json import JSONEncoder, loads
from typing import Any

import preflight_redirect as redirect

TREE: str = redirect.LAYOUT["tree"]
# pytest escapes what is not ASCII in an id.
TREE_SPELLINGS = {TREE, TREE.encode("unicode_escape").decode()}

# Its keys are described at `Request` in runner/pytest/session.rs.
with open(os.environ["PREFLIGHT_REQUEST"], encoding="utf-8") as request_file:
    REQUEST: dict[str, Any] = loads(request_file.read())

# Bound now, so that a test which patches json or os cannot disturb the record.
encode = JSONEncoder(ensure_ascii=False).encode
getpid = os.getpid
ORIGINAL_PROCESS = getpid()


def portable(text: str) -> str:
    """The text as it would be in any scratch tree."""
    for spelling in TREE_SPELLINGS:
        text = text.replace(spelling, "<tree>")
    return text.encode("utf-8", "replace").decode()


def in_repository(path: os.PathLike[str] | str) -> str | None:
    return os.path.relpath(path, TREE) if redirect.is_below(str(path), TREE) else None


def open_events() -> FileIO:
    return FileIO(REQUEST["events"], "a")


def write(events: FileIO, event: str, **fields: object) -> None:
    # A child that a test forks can return into pytest, and run the rest of the suite a second time.
    if getpid() == ORIGINAL_PROCESS:
        events.write((encode({event: fields}) + "\n").encode("utf-8", "replace"))


def emit(event: str, **fields: object) -> None:
    with open_events() as events:
        write(events, event, **fields)
