"""Describes a Python environment, and where it imports the project from, as JSON on stdout.

It runs inside the user's interpreter, so it uses the standard library of Python 3.9 only.
"""

from __future__ import annotations

import sys

if sys.path and sys.path[0] == "":
    del sys.path[0]

import hashlib
import json
import os
import re
import site
import sysconfig
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.util import find_spec
from typing import Any
from urllib.parse import unquote, urlsplit

SOURCE_FOLDERS = ("src", "", "lib", "python")


def read(*parts: str) -> str:
    try:
        with open(os.path.join(*parts), encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def listing(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def is_below(path: str, folder: str) -> bool:
    return (path + os.sep).startswith(folder.rstrip(os.sep) + os.sep)


def is_package(folder: str) -> bool:
    return os.path.isfile(os.path.join(folder, "__init__.py"))


def is_copy(installed: str, source: str) -> bool:
    """Whether this is some version of the package, and not a library that happens to share its name."""
    theirs, ours = ({name for name in listing(folder) if name[0] not in "_."} for folder in (installed, source))
    return is_package(source) and (2 * len(theirs & ours) >= len(ours) if ours else not theirs)


def canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).lower()


class Distribution:
    def __init__(self, site_folder: str, entry: str) -> None:
        self.site = site_folder
        self.folder = os.path.join(site_folder, entry)
        stem = entry.rsplit(".", 1)[0]
        self.name = canonical(stem.partition("-")[0])
        self.version = stem.partition("-")[2]
        self.record = read(self.folder, "RECORD")
        self.source: str | None = None
        self.is_editable = False
        try:
            origin = json.loads(read(self.folder, "direct_url.json"))
            if "dir_info" in origin:
                self.source = os.path.realpath(unquote(urlsplit(origin["url"]).path))
                self.is_editable = bool(origin["dir_info"].get("editable"))
        except (ValueError, LookupError, TypeError, AttributeError):
            pass

    def files(self) -> list[str]:
        return [line.rsplit(",", 2)[0] for line in self.record.splitlines()]

    def import_names(self) -> set[str]:
        """Its outermost packages and modules; those in a namespace package have dotted names."""
        names = set(read(self.folder, "top_level.txt").split())
        files = set(self.files())
        for file in files:
            parts = file[: -len(".py")].split("/")
            if file.endswith(".py") and all(part.isidentifier() for part in parts):
                depths = (n for n in range(1, len(parts)) if "/".join([*parts[:n], "__init__.py"]) in files)
                names.add(".".join(parts[: next(depths, len(parts))]))
        return names

    def scripts(self) -> list[str]:
        sections = re.findall(
            r"^\[(?:console|gui)_scripts\]\n((?:[^\[\n].*\n?)*)", read(self.folder, "entry_points.txt"), re.M
        )
        return [line.partition("=")[0].strip() for section in sections for line in section.splitlines()]


class Project:
    """Works out which imports must be turned towards a scratch tree. Its paths are relative to the tree."""

    def __init__(self, checkouts: list[str], directory: str, sites: list[str]) -> None:
        self.home = checkouts[0]
        self.directory = directory
        self.foreign = [*sites, os.path.realpath(sysconfig.get_path("stdlib"))]
        self.aliases = {os.path.realpath(checkout): "" for checkout in checkouts}
        self.modules: dict[str, str] = {}
        self.roots: list[str] = []
        self.built: dict[str, str] = {}

    def relative(self, path: str) -> str | None:
        path = os.path.realpath(path)
        if any(is_below(path, folder) for folder in self.foreign):
            return None
        for alias in sorted(self.aliases, key=len, reverse=True):
            if is_below(path, alias):
                return os.path.normpath(os.path.join(self.aliases[alias], os.path.relpath(path, alias)))
        return None

    def declared_names(self, folder: str) -> set[str]:
        text = "\n".join(read(self.home, folder, name) for name in ("pyproject.toml", "setup.cfg", "setup.py"))
        tables = re.findall(
            r"^\[(?:project|tool\.poetry|metadata)\]\s*\n(?:(?!\[).*\n)*?name\s*=\s*[\"']?([\w.-]+)", text, re.M
        )
        calls = re.findall(r"setup\(\s*name\s*=\s*[\"']([\w.-]+)", text)
        return {canonical(name) for name in tables + calls}

    def source_folders(self, folder: str) -> list[str]:
        folders = (os.path.normpath(os.path.join(folder, name)) for name in SOURCE_FOLDERS)
        return [
            name
            for name in folders
            if name == os.path.normpath(folder) or not is_package(os.path.join(self.home, name))
        ]

    def names_in(self, folder: str) -> set[str]:
        entries = (
            entry for source in self.source_folders(folder) for entry in listing(os.path.join(self.home, source))
        )
        return {name for name in (re.sub(r"\.py$", "", entry) for entry in entries) if name.isidentifier()}

    def source_of(self, name: str, folder: str) -> str | None:
        for source in self.source_folders(folder):
            path = os.path.normpath(os.path.join(source, *name.split(".")))
            if is_package(os.path.join(self.home, path)) or os.path.isfile(os.path.join(self.home, path + ".py")):
                return path
        return None

    def add_root(self, root: str) -> None:
        if os.path.normpath(root) not in self.roots:
            self.roots.append(os.path.normpath(root))

    def add_module(self, name: str, path: str) -> None:
        self.modules[name] = path
        suffix = name.replace(".", os.sep)
        if (os.sep + path).endswith(os.sep + suffix):
            self.add_root(path[: -len(suffix)])

    def adopt(self, name: str, folder: str, is_own: bool) -> None:
        """Redirects `name` if this environment would import it from anywhere but the scratch tree."""
        installed = locate(name)
        if installed is None or name in self.modules:
            return
        in_checkout = self.relative(installed)
        if in_checkout is not None and (is_package(installed) or os.path.isfile(installed + ".py")):
            self.add_module(name, in_checkout)
            return
        source = self.source_of(name, folder)
        is_standard = os.path.dirname(os.path.realpath(installed)) == self.foreign[-1]
        if source and not is_standard and (is_own or is_copy(installed, os.path.join(self.home, source))):
            self.add_module(name, source)
            self.note_built_files(installed, source)

    def note_built_files(self, installed: str, source: str) -> None:
        """An ordinary install has build products that the checkout may lack."""
        for folder, _, names in os.walk(installed):
            for name in names:
                if name == "_version.py" or name.endswith((".mo", *EXTENSION_SUFFIXES)):
                    path = os.path.join(folder, name)
                    self.built[os.path.join(source, os.path.relpath(path, installed))] = path

    def discover(self, distributions: list[Distribution]) -> list[str]:
        """Gives the folders of editable installs that are not this project."""
        declared = {name: folder for folder in ("", self.directory) for name in self.declared_names(folder)}
        others = []
        for distribution in distributions:
            folder = self.relative(distribution.source) if distribution.source else None
            if folder is None and distribution.name in declared:
                folder = declared[distribution.name]
                if distribution.source and distribution.is_editable:
                    self.aliases[distribution.source] = folder
            if folder is not None:
                own = distribution.import_names()
                for name in sorted(own | self.names_in(folder)):
                    self.adopt(name, folder, is_own=name in own)
            elif distribution.source and distribution.is_editable:
                others.append(distribution.source)
        for name in sorted(self.names_in(self.directory)):
            self.adopt(name, self.directory, is_own=False)
        for module_name, module in list(sys.modules.items()):
            if module_name.startswith("__editable__"):
                for name, path in getattr(module, "MAPPING", {}).items():
                    inside = self.relative(path)
                    if inside is not None:
                        self.add_module(name, inside)
        for entry in sys.path:
            inside = self.relative(entry) if os.path.isdir(entry) else None
            if inside is not None:
                self.add_root(inside)
            elif os.path.isdir(entry) and not any(is_below(os.path.realpath(entry), folder) for folder in self.foreign):
                others.append(entry)
        return others

    def note_egg_links(self, sites: list[str]) -> None:
        """`setup.py develop` keeps the metadata beside the source."""
        links = (read(folder, entry) for folder in sites for entry in listing(folder) if entry.endswith(".egg-link"))
        for target in (link.split("\n")[0] for link in links):
            inside = self.relative(target)
            for info in (entry for entry in listing(target) if entry.endswith(".egg-info")):
                for name in listing(os.path.join(target, info)) if inside is not None else []:
                    self.built[os.path.normpath(os.path.join(inside or "", info, name))] = os.path.join(
                        target, info, name
                    )


def locate(name: str) -> str | None:
    """Where `name` would be imported from, without its `.py`, and without running any of its code."""
    top, *rest = name.split(".")
    try:
        spec = find_spec(top)
    except Exception:
        return None
    if spec is None:
        return None
    if spec.has_location and spec.origin and not rest:
        stem = os.path.splitext(spec.origin)[0]
        return os.path.dirname(stem) if os.path.basename(stem) == "__init__" else stem
    paths = (os.path.join(folder, *rest) for folder in spec.submodule_search_locations or [])
    return next((path for path in paths if os.path.isdir(path) or os.path.isfile(path + ".py")), None)


def describe(checkouts: list[str], directory: str) -> dict[str, Any]:
    known = [*site.getsitepackages(), site.getusersitepackages()]
    sites = [
        entry
        for entry in sys.path
        if os.path.isdir(entry) and (entry in known or entry.endswith(("site-packages", "dist-packages")))
    ]
    entries = [(folder, entry) for folder in sites for entry in listing(folder) if entry != "__pycache__"]
    distributions = [
        Distribution(folder, entry) for folder, entry in entries if entry.endswith((".dist-info", ".egg-info"))
    ]
    project = Project(checkouts, directory, [os.path.realpath(folder) for folder in sites])
    external = project.discover(distributions)
    project.note_egg_links(sites)
    path_files = [read(folder, entry) for folder, entry in entries if entry.endswith(".pth")]
    contents = json.dumps([sys.version, entries, path_files, [distribution.record for distribution in distributions]])
    executable = os.path.realpath(sys.executable)
    home = re.search(r"^home\s*=\s*(.+)$", read(sys.prefix, "pyvenv.cfg"), re.M)
    family = "pypy" if sys.implementation.name == "pypy" else "python"
    threading = "t" if "t" in getattr(sys, "abiflags", "") else ""
    pytest = next((distribution.version for distribution in distributions if distribution.name == "pytest"), "")
    return {
        "executable": executable,
        "home": home[1].strip() if home else os.path.dirname(executable),
        "version": list(sys.version_info[:3]),
        "library": f"{family}{sys.version_info[0]}.{sys.version_info[1]}{threading}",
        "prefix": sys.prefix,
        "bin": os.path.dirname(sys.executable),
        "scripts": sorted({script for distribution in distributions for script in distribution.scripts()}),
        "sites": sites,
        "pytest": pytest if locate("pytest") else None,
        "digest": hashlib.sha256(contents.encode()).hexdigest(),
        "aliases": project.aliases,
        "modules": project.modules,
        "roots": project.roots,
        "built": project.built,
        "external": sorted(set(external)),
    }


if __name__ == "__main__":
    # A .pth file may have printed something, so the answer gets a line of its own.
    print("\n" + json.dumps(describe(sys.argv[2:], sys.argv[1])))
