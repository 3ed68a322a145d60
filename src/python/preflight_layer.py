"""Prepares the folder that a layer is installed into, and finishes the layer afterwards.

The folder is a virtual environment that holds a stub for each of the user's packages: metadata
without code. The installer therefore keeps what is good enough and replaces the rest, as it would in
the user's environment, which it never sees. Without the stubs, what is left is the layer.

The argument is `stage` or `finish`. The question is JSON on stdin, and the answer JSON on stdout.
"""

from __future__ import annotations

import csv
import hashlib
import json
import os
import shutil
import sys
import venv
from pathlib import Path, PurePosixPath
from typing import Any

from preflight_installed import (
    Package,
    answer,
    bundled_pip,
    import_folders,
    installed_packages,
    is_valid_version,
    list_folder,
    packages_in,
)

STUB_MARKER = "PREFLIGHT_STUB"
SCRIPT_GROUPS = ("console_scripts", "gui_scripts")

SCRIPT = """#!python
import sys
from importlib.metadata import EntryPoint

if __name__ == "__main__":
    sys.exit(EntryPoint({name!r}, {target!r}, "console_scripts").load()())
"""

# The user's PATH still leads to the old program, so leaving it out would not hide it.
REMOVED_SCRIPT = """#!/bin/sh
echo "${0##*/}: this tree's packages have no such program" >&2
exit 127
"""


class Layer:
    def __init__(self, question: dict[str, Any]) -> None:
        self.question = question
        self.prefix = Path(question["prefix"])
        self.site = Path(question["site"])
        self.bin = self.prefix / "bin"
        self.folders = import_folders()
        self.installed = installed_packages(self.folders)

    def stage(self) -> None:
        venv.EnvBuilder(symlinks=True).create(self.prefix)
        self.site.mkdir(parents=True, exist_ok=True)

        # pip looks for settings in the environment that it runs in.
        settings = Path(sys.prefix, "pip.conf")
        if settings.is_file():
            shutil.copyfile(settings, self.prefix / "pip.conf")

        # An installer takes the same version for the same package, even from another URL.
        for package in self.installed.values():
            if is_valid_version(package.version) and package.name not in self.question["from_urls"]:
                self.write_stub(package)

    def write_stub(self, package: Package) -> None:
        lines = ["Metadata-Version: 2.1", f"Name: {package.name}", f"Version: {package.version}"]
        for extra in package.distribution.metadata.get_all("Provides-Extra") or []:
            lines.append(f"Provides-Extra: {extra}")

        # What the project itself requires is for the tree to say.
        if package.name not in self.question["own_names"]:
            lines += [f"Requires-Dist: {requirement}" for requirement in package.requirements()]

        info = self.site / f"{package.name.replace('-', '_')}-{package.version.replace('-', '_')}.dist-info"
        info.mkdir()
        (info / "METADATA").write_text("\n".join(lines) + "\n", encoding="utf-8")
        (info / STUB_MARKER).touch()
        (info / "RECORD").write_text("".join(f"{info.name}/{name},,\n" for name in ("METADATA", STUB_MARKER, "RECORD")))

    def finish(self) -> dict[str, Any]:
        for entry in list_folder(self.site):
            if (entry / STUB_MARKER).exists():
                shutil.rmtree(entry)

        (self.prefix / "pip.conf").unlink(missing_ok=True)

        added = packages_in(self.site)
        self.remove_environment_programs(added)

        hidden = self.replaced_paths(added)
        for package in added:
            if package.name in self.installed:
                self.cover_old_scripts(self.installed[package.name])

        for name, points in self.question["entry_points"].items():
            self.replace_entry_points(self.installed[name], points)
            for folder in self.coverable_folders():
                hidden += [package.info for package in packages_in(folder) if package.name == name]

        return {
            "packages": [self.describe(package) for package in added],
            "hidden": sorted({str(path) for path in hidden}),
        }

    def describe(self, package: Package) -> dict[str, Any]:
        # Scripts and bytecode name the folder that they were built in, which differs each time.
        lines = package.read("RECORD").splitlines()
        files = sorted(
            line for line in lines if not line.startswith(("../", package.info.name)) and ".pyc," not in line
        )

        old = self.installed.get(package.name)
        return {
            "name": package.name,
            "version": package.version,
            "replaces": old.version if old else None,
            "digest": hashlib.sha256("\n".join(files).encode()).hexdigest(),
        }

    def remove_environment_programs(self, added: list[Package]) -> None:
        """Leaves the packages' own programs, and not `python` or `activate`."""
        owned = {os.path.normpath(self.site / path) for package in added for path in recorded_paths(package)}
        for program in list_folder(self.bin):
            if str(program) not in owned and not program.is_dir():
                program.unlink()

    def coverable_folders(self) -> list[Path]:
        """The folders that may hold an old version. The checkout's are redirected to the tree instead."""
        sites = [Path(site) for site in self.question["sites"]]
        standard_library = Path(os.__file__).parent
        left_alone = [standard_library, *map(Path, self.question["checkouts"])]

        return [
            folder
            for folder in self.folders
            if folder in sites or not any(folder.resolve().is_relative_to(other.resolve()) for other in left_alone)
        ]

    def replaced_paths(self, added: list[Package]) -> list[Path]:
        """The files and folders of the old versions."""
        names = {package.name for package in added}
        new_modules = {module_name(entry) for entry in list_folder(self.site) if is_module(entry)}

        hidden = []
        for folder in self.coverable_folders():
            packages = packages_in(folder)

            shared: set[PurePosixPath] = set()
            for package in packages:
                if package.name not in names:
                    for path in owned_paths(package):
                        shared.update([path, *path.parents])

            for package in packages:
                if package.name in names:
                    hidden.append(package.info)
                    for path in owned_paths(package):
                        hidden += [folder / part for part in outermost_unshared(path, shared)]

            # A copy without metadata is known by its name alone.
            for entry in list_folder(folder):
                if is_module(entry) and module_name(entry) in new_modules and PurePosixPath(entry.name) not in shared:
                    hidden.append(entry)
        return hidden

    def cover_old_scripts(self, old: Package) -> None:
        for point in old.distribution.entry_points:
            if point.group in SCRIPT_GROUPS and not (self.bin / point.name).exists():
                self.write_script(point.name, REMOVED_SCRIPT)

    def replace_entry_points(self, project: Package, points: list[dict[str, str]]) -> None:
        """Gives the layer a copy of the project's metadata, with the tree's entry points."""
        info = self.site / project.info.name
        shutil.copytree(project.info, info, copy_function=shutil.copyfile, dirs_exist_ok=True)

        groups: dict[str, str] = {}
        for point in points:
            name, group, target = point["name"], point["group"], point["target"]
            groups[group] = groups.get(group, f"[{group}]\n") + f"{name} = {target}\n"
            if group in SCRIPT_GROUPS:
                self.write_script(name, SCRIPT.format(name=name, target=target))

        (info / "entry_points.txt").write_text("\n".join(groups.values()), encoding="utf-8")
        self.cover_old_scripts(project)

    def write_script(self, name: str, text: str) -> None:
        if os.sep in name or name in ("", ".", ".."):
            sys.exit(f"{name!r} cannot be the name of a script")

        script = self.bin / name
        script.unlink(missing_ok=True)
        script.write_text(text, encoding="utf-8")
        script.chmod(0o755)


def find_pip(folders: list[Path]) -> str | None:
    """A script that runs pip in another environment. One that uv made has no pip, but its Python may."""
    for folder in folders:
        runner = folder / "pip" / "__pip-runner__.py"
        if runner.is_file():
            return str(runner)

    wheel = bundled_pip()
    return str(wheel / "pip") if wheel else None


def recorded_paths(package: Package) -> list[str]:
    return [row[0] for row in csv.reader(package.read("RECORD").splitlines()) if row]


def owned_paths(package: Package) -> list[PurePosixPath]:
    """What a package put into its site folder. A system's packages list only their top-level names."""
    paths = recorded_paths(package)
    if not paths:
        for name in package.read("top_level.txt").split():
            paths += [name, f"{name}.py"]

    return [PurePosixPath(path) for path in paths if not path.startswith(("..", "/")) and "__pycache__" not in path]


def outermost_unshared(path: PurePosixPath, shared: set[PurePosixPath]) -> list[PurePosixPath]:
    """The largest folder around a file that no other package has files in, or the file, or nothing."""
    for depth in range(1, len(path.parts) + 1):
        start = PurePosixPath(*path.parts[:depth])
        if start not in shared:
            return [start]
    return []


def is_module(entry: Path) -> bool:
    return entry.suffix in (".py", ".so") or (entry / "__init__.py").is_file()


def module_name(entry: Path) -> str:
    return entry.name.partition(".")[0]


def main() -> None:
    layer = Layer(json.load(sys.stdin))
    if sys.argv[1] == "stage":
        layer.stage()
        answer({"pip": find_pip(layer.folders)})
    else:
        answer(layer.finish())


if __name__ == "__main__":
    try:
        main()
    except OSError as error:
        sys.exit(str(error))
