"""Says how the installed packages stand to some requirements. It decides nothing.

The question is JSON on stdin, and the answer JSON on stdout. packages.rs documents both.
"""

from __future__ import annotations

import hashlib
import json
import re
import sys
import sysconfig
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from preflight_installed import (
    Package,
    answer,
    import_folders,
    installed_packages,
    is_valid_version,
    normalize_name,
    parse_requirement,
)


def applies(requirement: Any, extra: str = "") -> bool:
    if requirement.marker is None:
        return True
    try:
        return bool(requirement.marker.evaluate({"extra": extra}))
    except (ValueError, LookupError):
        # The installer will say what is wrong with the marker.
        return True


def is_importable(name: str) -> bool:
    """Whether there is a module with a package's name, outside the standard library."""
    try:
        spec = find_spec(name.replace("-", "_"))
    except Exception:
        # Installed packages add finders of their own, which can raise anything.
        return False
    if spec is None or not spec.has_location or not spec.origin:
        return False

    standard_library = Path(sysconfig.get_path("stdlib"))
    file = Path(spec.origin)
    return file.parent != standard_library and file.parent != standard_library / spec.name


def place_of(url: str) -> str:
    """A URL without its scheme, credentials and fragment, which installers do not record alike."""
    parts = urlsplit(url)
    return (parts.hostname or "") + unquote(parts.path)


def standing_of_url(url: str, package: Package) -> str:
    try:
        origin = json.loads(package.read("direct_url.json"))
        installed_from = place_of(origin["url"]).removesuffix(".git")
        wanted, _, revision = place_of(url).partition("@")
    except (ValueError, LookupError, TypeError):
        return "unknown"

    if wanted.removesuffix(".git") != installed_from:
        return "unmet"
    if "vcs_info" not in origin:
        return "met"

    commit = origin["vcs_info"].get("commit_id", "")
    requested = origin["vcs_info"].get("requested_revision") or ""
    if revision == requested or (len(revision) >= 7 and commit.startswith(revision)):
        return "met"

    # Only the remote knows which commit a tag or its default branch names.
    are_both_names = all(name not in ("", "HEAD") and not is_commit_id(name) for name in (revision, requested))
    return "unmet" if is_commit_id(revision) or are_both_names else "unknown"


def is_commit_id(revision: str) -> bool:
    return re.fullmatch(r"[0-9a-f]{7,64}", revision) is not None


def has_extras(requirement: Any, packages: dict[str, Package], seen: set[tuple[str, str]]) -> bool:
    """Whether the packages that the requirement's extras ask for are installed."""
    package = packages[normalize_name(requirement.name)]
    for extra in requirement.extras:
        if (package.name, extra) in seen:
            continue
        seen.add((package.name, extra))

        for needed in package.requirements():
            is_for_extra = applies(needed, extra) and not applies(needed)
            if is_for_extra and compare(needed, packages, seen) in ("unmet", "missing"):
                return False
    return True


def compare(requirement: Any, packages: dict[str, Package], seen: set[tuple[str, str]]) -> str:
    name = normalize_name(requirement.name)
    package = packages.get(name)
    if package is None:
        return "unknown" if is_importable(name) else "missing"

    if not has_extras(requirement, packages, seen):
        return "unmet"
    if requirement.url:
        return standing_of_url(requirement.url, package)
    if not is_valid_version(package.version):
        return "unknown"
    return "met" if requirement.specifier.contains(package.version, prereleases=True) else "unmet"


def standing_of_file(place: str, packages: dict[str, Package]) -> str:
    """The name of a wheel gives its version, but another file may have had the same one."""
    wheel = re.search(r"/([^/-]+)-([^/-]+)-[^/]+\.whl$", unquote(place))
    requirement = parse_requirement("==".join(wheel.groups())) if wheel else None
    if requirement is None:
        return "unknown"

    found = compare(requirement, packages, set())
    return "unknown" if found == "met" else found


def standing(text: str, packages: dict[str, Package]) -> str:
    requirement = parse_requirement(text)
    if requirement is None:
        # Text that is no URL or path is for the installer to refuse.
        return standing_of_file(text, packages) if "/" in text else "missing"

    if not applies(requirement):
        return "inapplicable"
    return compare(requirement, packages, set())


def entry_points(package: Package) -> list[dict[str, str]]:
    return [
        {"project": package.name, "group": point.group, "name": point.name, "target": "".join(point.value.split())}
        for point in package.distribution.entry_points
    ]


def main() -> None:
    question = json.load(sys.stdin)
    folders = [Path(folder) for folder in question["above"]] + import_folders()
    packages = installed_packages(folders)

    own_entry_points = []
    for name in question["own_names"]:
        if name in packages:
            own_entry_points += entry_points(packages[name])

    identity = [sys.version, sysconfig.get_platform(), [[str(each.info), each.version] for each in packages.values()]]
    answer(
        {
            "standings": {text: standing(text, packages) for text in question["requirements"]},
            "versions": {name: package.version for name, package in packages.items()},
            "entry_points": own_entry_points,
            "identity": hashlib.sha256(json.dumps(identity).encode()).hexdigest(),
        }
    )


if __name__ == "__main__":
    main()
