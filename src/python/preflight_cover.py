"""Puts a layer of packages above the user's, and hides the versions that it replaces.

Coming first on `sys.path` is not enough. A module or an entry point that the new version has
dropped would still be found in the old one.

preflight appends a call of `install` to this file, and a .pth file imports it in every process.
"""

from __future__ import annotations

import os
import site
import sys
from importlib import machinery

# Type checkers understand this name, and defining it here saves importing `typing`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import ModuleType
    from typing import Any

HIDDEN: set[str] = set()

LOADERS = (
    (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
    (machinery.SourceFileLoader, machinery.SOURCE_SUFFIXES),
    (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
)


def is_hidden(path: str) -> bool:
    return os.path.abspath(path) in HIDDEN


class CoveredFolder(machinery.FileFinder):
    """Finds the modules of a folder, apart from the hidden ones."""

    def find_spec(self, fullname: str, target: ModuleType | None = None) -> machinery.ModuleSpec | None:
        spec = super().find_spec(fullname, target)
        if spec is None:
            return None

        places = spec.submodule_search_locations or [spec.origin or ""]
        return None if any(is_hidden(place) for place in places) else spec


def hide_modules() -> None:
    folders = {os.path.dirname(path) for path in HIDDEN}

    def finder_for(folder: str) -> CoveredFolder:
        if os.path.abspath(folder) not in folders:
            raise ImportError("nothing is hidden in this folder")
        return CoveredFolder(folder, *LOADERS)

    sys.path_hooks.insert(0, finder_for)
    sys.path_importer_cache.clear()


def hide_metadata() -> None:
    finder: Any = machinery.PathFinder
    find_all = finder.find_distributions

    def find_visible(*args: Any, **kwargs: Any) -> Iterator[Any]:
        return (found for found in find_all(*args, **kwargs) if not is_hidden(str(getattr(found, "_path", ""))))

    finder.find_distributions = staticmethod(find_visible)


def hide_path_files() -> None:
    module: Any = site
    read_path_file = module.addpackage

    def read_if_visible(folder: str, name: str, known_paths: set[str] | None) -> Any:
        if is_hidden(os.path.join(folder, name)):
            return known_paths
        return read_path_file(folder, name, known_paths)

    module.addpackage = read_if_visible


def install(layer: str, hidden: list[str]) -> None:
    HIDDEN.update(hidden)
    hide_modules()
    hide_metadata()
    hide_path_files()

    # A backport such as `argparse` must not hide the standard library, so the layer goes behind
    # that. An old version on PYTHONPATH comes earlier, but is hidden.
    site.addsitedir(layer)
