"""Makes every Python process of a run import the project from the scratch tree.

A .pth file in the overlay environment calls `install` at start-up, so this module imports little.
"""

from __future__ import annotations

import os
import site
import sys
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec, PathFinder, SourceFileLoader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from types import ModuleType
    from typing import Any

# Filled in by a line that preflight appends: tree, sites, prefixes, aliases, modules and roots.
LAYOUT: dict[str, Any] = {}


def is_below(path: str, folder: str) -> bool:
    return (path + os.sep).startswith(folder.rstrip(os.sep) + os.sep)


def in_tree(*parts: str) -> str:
    return os.path.normpath(os.path.join(LAYOUT["tree"], *parts))


def counterpart(path: str) -> str | None:
    """The place in the scratch tree for a path in one of the user's checkouts."""
    path = os.path.realpath(path)
    if any(is_below(path, folder) for folder in [LAYOUT["tree"], *LAYOUT["prefixes"]]):
        return None
    aliases: dict[str, str] = LAYOUT["aliases"]
    for alias in sorted(aliases, key=len, reverse=True):
        if is_below(path, alias):
            return in_tree(aliases[alias], os.path.relpath(path, alias))
    return None


def is_redirected(name: str) -> bool:
    return any(name == module or name.startswith(module + ".") for module in LAYOUT["modules"])


def is_stray(name: str, file: str) -> bool:
    """Whether this is the project's source, loaded from a checkout or an installed copy."""
    if file.endswith(tuple(EXTENSION_SUFFIXES)):
        return False
    return counterpart(file) is not None or (
        is_redirected(name) and any(is_below(file, folder) for folder in LAYOUT["sites"])
    )


class Finder:
    """Answers for the project's modules before an editable install's finder can."""

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not is_redirected(name):
            return None
        own = self.top_level(name) if name in LAYOUT["modules"] else PathFinder.find_spec(name, path)
        if own is not None:
            return own
        for finder in sys.meta_path:
            find = getattr(finder, "find_spec", None)
            spec: ModuleSpec | None = find(name, path, target) if find and finder is not self else None
            if spec is not None:
                if spec.has_location and spec.origin and is_stray(name, spec.origin):
                    # The change deleted it, and it must stay deleted.
                    raise ModuleNotFoundError(f"No module named {name!r}", name=name)
                return spec
        return None

    def top_level(self, name: str) -> ModuleSpec | None:
        from importlib.util import spec_from_file_location

        # A change may move the package between the flat and the src layout.
        recorded = LAYOUT["modules"][name]
        folder = os.path.dirname(recorded)
        moved = [os.path.join(folder, "src", name), os.path.join(os.path.dirname(folder), name)]
        for place in map(in_tree, [recorded, *moved]):
            for file in (os.path.join(place, "__init__.py"), place + ".py"):
                if os.path.isfile(file):
                    return spec_from_file_location(name, file, loader=SourceFileLoader(name, file))
        return None


def install() -> None:
    if any(isinstance(finder, Finder) for finder in sys.meta_path):
        return
    first_installed = len(sys.path)
    # First, so that a .pth file which imports the project gets the right one.
    finder = Finder()
    sys.meta_path.insert(0, finder)
    for folder in LAYOUT["sites"]:
        site.addsitedir(folder)
    sys.meta_path.remove(finder)
    sys.meta_path.insert(0, finder)
    sys.path[:] = [(counterpart(entry) or entry) if os.path.isabs(entry) else entry for entry in sys.path]
    # pytest's assertion rewriter searches sys.path itself, and must not find an installed copy first.
    shadowed = [root for root in map(in_tree, LAYOUT["roots"]) if root not in sys.path]
    sys.path[first_installed:first_installed] = shadowed
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):
            for paths in getattr(module, "NAMESPACES", {}).values():
                paths[:] = [counterpart(entry) or entry for entry in paths]
