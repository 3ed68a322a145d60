"""Makes every Python process of a run import the project from the scratch tree.

A .pth file in the overlay environment calls `install` at start-up. Every process pays for what
this module imports, so it imports little.
"""

from __future__ import annotations

import os
import site
import sys
from importlib.machinery import (
    EXTENSION_SUFFIXES,
    ExtensionFileLoader,
    FileFinder,
    ModuleSpec,
    PathFinder,
    SourceFileLoader,
)

# Type checkers understand this name, and defining it here saves importing `typing`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from types import ModuleType
    from typing import Any

    from _typeshed.importlib import PathEntryFinderProtocol

# preflight appends a line to this file that fills in these keys:
#   tree      the scratch tree
#   sites     the site-packages folders of the user's environment
#   prefixes  folders that belong to Python, even if they lie inside a checkout
#   aliases   copies of the project, each with the folder of the tree that it stands for
#   modules   the project's importable names, each with its path in the tree
#   roots     the folders of the tree that those are imported from
#   generated the modules that an editable install built, which are imported from where they are
#   checkout  the user's checkout
LAYOUT: dict[str, Any] = {}


def is_below(path: str, folder: str) -> bool:
    return (path + os.sep).startswith(folder.rstrip(os.sep) + os.sep)


def in_tree(*parts: str) -> str:
    return os.path.normpath(os.path.join(LAYOUT["tree"], *parts))


def counterpart(path: str) -> str | None:
    """The place in the scratch tree for a path in one of the user's checkouts."""
    path = os.path.realpath(path)
    for folder in [LAYOUT["tree"], *LAYOUT["prefixes"]]:
        if is_below(path, folder):
            return None

    # One checkout may lie inside another, so the longest match wins.
    aliases: dict[str, str] = LAYOUT["aliases"]
    for alias in sorted(aliases, key=len, reverse=True):
        if is_below(path, alias):
            return in_tree(aliases[alias], os.path.relpath(path, alias))
    return None


def is_redirected(name: str) -> bool:
    """Whether `name` is one of the project's modules, or lies inside one."""
    return any(name == module or name.startswith(module + ".") for module in LAYOUT["modules"])


def is_stray(name: str, file: str) -> bool:
    """Whether `file` is the project's source, but in a checkout or an installed copy."""
    # What a build makes is not in git, so it has to come from wherever it was built.
    if file.endswith(tuple(EXTENSION_SUFFIXES)) or file in LAYOUT["generated"]:
        return False
    if counterpart(file) is not None:
        return True

    is_installed = any(is_below(file, folder) for folder in LAYOUT["sites"])
    return is_installed and is_redirected(name)


def source_spec(name: str, file: str) -> ModuleSpec | None:
    from importlib.util import spec_from_file_location

    return spec_from_file_location(name, file, loader=SourceFileLoader(name, file))


class Finder:
    """Finds the project's modules in the tree, before an editable install's finder is asked."""

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not is_redirected(name):
            return None

        spec = self.find_in_tree(name, path) or self.ask_other_finders(name, path, target)
        if spec is None or not spec.has_location or not spec.origin:
            return spec
        if is_below(spec.origin, LAYOUT["tree"]) or not is_stray(name, spec.origin):
            return spec

        # A build may put a file from any folder into a package.
        file = counterpart(spec.origin)
        if file is not None and os.path.isfile(file):
            return source_spec(name, file)

        # Only another copy of the project has the module, so the change has deleted it.
        raise ModuleNotFoundError(f"No module named {name!r}", name=name)

    def find_in_tree(self, name: str, path: Sequence[str] | None) -> ModuleSpec | None:
        if name not in LAYOUT["modules"]:
            # This is a submodule, and `path` is its package's, which is in the tree already.
            return PathFinder.find_spec(name, path)

        # A change may move the package between the flat layout and the src layout.
        recorded = LAYOUT["modules"][name]
        folder = os.path.dirname(recorded)
        moved_into_src = os.path.join(folder, "src", name)
        moved_out_of_src = os.path.join(os.path.dirname(folder), name)

        for place in (recorded, moved_into_src, moved_out_of_src):
            for file in (in_tree(place, "__init__.py"), in_tree(place) + ".py"):
                if os.path.isfile(file):
                    return source_spec(name, file)
        return None

    def ask_other_finders(self, name: str, path: Sequence[str] | None, target: ModuleType | None) -> ModuleSpec | None:
        for finder in sys.meta_path:
            if finder is self or not getattr(finder, "find_spec", None):
                continue

            spec = finder.find_spec(name, path, target)
            if spec is not None:
                return spec
        return None


class NeighbourFinder:
    """Searches a folder above the tree, and then the one that is as far above the checkout."""

    def __init__(self, folders: list[str]) -> None:
        self.finders = [find_folder(folder) for folder in folders]

    def find_spec(self, name: str, target: ModuleType | None = None) -> ModuleSpec | None:
        for finder in self.finders:
            spec = finder.find_spec(name, target)
            if spec is not None:
                return spec
        return None


def find_folder(folder: str) -> FileFinder:
    return FileFinder(folder, (ExtensionFileLoader, EXTENSION_SUFFIXES), (SourceFileLoader, [".py"]))


def find_neighbour(entry: str) -> PathEntryFinderProtocol:
    """A path hook that makes an entry such as `../common` lead where it does from the checkout."""
    tree = LAYOUT["tree"]
    folder = os.path.abspath(entry)
    is_above_tree = folder != tree and is_below(tree, folder)

    if is_above_tree or not (is_below(folder, tree) or os.path.exists(folder)):
        neighbour = os.path.normpath(os.path.join(LAYOUT["checkout"], os.path.relpath(folder, tree)))
        if os.path.isdir(neighbour):
            return NeighbourFinder([folder, neighbour]) if is_above_tree else find_folder(neighbour)

    # This passes the entry on to the next hook.
    raise ImportError(entry)


def redirect_sys_path(first_site_index: int) -> None:
    for index, entry in enumerate(sys.path):
        if os.path.isabs(entry):
            sys.path[index] = counterpart(entry) or entry

    # pytest's assertion rewriter searches sys.path itself, and must not find an installed copy first.
    roots = [in_tree(root) for root in LAYOUT["roots"]]
    missing_roots = [root for root in roots if root not in sys.path]
    sys.path[first_site_index:first_site_index] = missing_roots


def redirect_editable_namespaces() -> None:
    """An editable install by setuptools lists the folders of namespace packages in a module of its own."""
    for name, module in list(sys.modules.items()):
        if not name.startswith("__editable__"):
            continue
        for folders in getattr(module, "NAMESPACES", {}).values():
            folders[:] = [counterpart(folder) or folder for folder in folders]


def install() -> None:
    # Python may read a virtual environment's .pth files twice.
    if any(isinstance(finder, Finder) for finder in sys.meta_path):
        return

    # The finder is in place before the user's packages are added, because their .pth files may
    # import the project.
    finder = Finder()
    sys.meta_path.insert(0, finder)

    first_site_index = len(sys.path)
    for folder in LAYOUT["sites"]:
        site.addsitedir(folder)

    # Those files may also have put finders of their own in front of it.
    sys.meta_path.remove(finder)
    sys.meta_path.insert(0, finder)

    redirect_sys_path(first_site_index)
    redirect_editable_namespaces()

    # Python has already noted which entries of PYTHONPATH lead nowhere.
    sys.path_hooks.insert(0, find_neighbour)
    for entry in sys.path:
        if not os.path.exists(entry):
            sys.path_importer_cache.pop(entry, None)
