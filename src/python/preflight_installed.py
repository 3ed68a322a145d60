"""What the running interpreter has installed, for preflight_fit.py and preflight_layer.py.

They run inside the user's interpreter, so they use the standard library of Python 3.9, and the
copy of `packaging` that comes with pytest or with pip.
"""

from __future__ import annotations

import json
import os
import re
import sys
import sysconfig
from importlib import import_module
from importlib.metadata import PathDistribution
from pathlib import Path
from typing import Any


def bundled_pip() -> Path | None:
    """The wheel from which Python installs pip into a new virtual environment."""
    standard_library = Path(sysconfig.get_path("stdlib"))
    for folder in (standard_library / "ensurepip" / "_bundled", Path("/usr/share/python-wheels")):
        for wheel in folder.glob("pip-*.whl"):
            return wheel
    return None


def import_packaging(module: str) -> Any:
    # An environment that uv made, for a project without pytest, has neither copy.
    wheel = bundled_pip()
    if wheel is not None and str(wheel) not in sys.path:
        sys.path.append(str(wheel))

    for package in ("packaging", "pip._vendor.packaging"):
        try:
            return import_module(f"{package}.{module}")
        except ImportError:
            continue
    sys.exit("neither `packaging` nor pip is installed, so requirements cannot be read")


REQUIREMENTS = import_packaging("requirements")
VERSIONS = import_packaging("version")


def parse_requirement(text: str) -> Any:
    """None if the text is no requirement."""
    try:
        return REQUIREMENTS.Requirement(text)
    except ValueError:
        return None


def is_valid_version(version: str) -> bool:
    try:
        VERSIONS.Version(version)
    except ValueError:
        return False
    return True


def normalize_name(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def list_folder(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except OSError:
        return []


class Package:
    """An installed distribution, as its `.dist-info` or `.egg-info` describes it."""

    def __init__(self, info: Path) -> None:
        self.info = info
        self.distribution = PathDistribution(info)

        metadata = self.distribution.metadata
        self.name = normalize_name(metadata["Name"])
        self.version: str = metadata["Version"] or ""

    def read(self, name: str) -> str:
        return self.distribution.read_text(name) or ""

    def requirements(self) -> list[Any]:
        parsed = [parse_requirement(text) for text in self.distribution.requires or []]
        return [requirement for requirement in parsed if requirement is not None]


def packages_in(folder: Path) -> list[Package]:
    packages = []
    for entry in list_folder(folder):
        if entry.suffix not in (".dist-info", ".egg-info"):
            continue
        try:
            packages.append(Package(entry))
        except (OSError, ValueError, LookupError, TypeError, ImportError):
            # An interrupted install leaves a folder without a name in it, which installers skip too.
            continue
    return packages


def import_folders() -> list[Path]:
    """The folders that are imported from, without the one that holds these helpers."""
    own = os.path.dirname(os.path.abspath(__file__))
    entries = [os.path.abspath(entry) for entry in sys.path]
    return [Path(entry) for entry in dict.fromkeys(entries) if entry != own and os.path.isdir(entry)]


def installed_packages(folders: list[Path]) -> dict[str, Package]:
    """By name. Of several copies the first counts, as it does for an import."""
    packages: dict[str, Package] = {}
    for folder in folders:
        for package in packages_in(folder):
            packages.setdefault(package.name, package)
    return packages


def answer(value: object) -> None:
    # A .pth file may have printed something, so the answer starts a line of its own.
    print("\n" + json.dumps(value))
