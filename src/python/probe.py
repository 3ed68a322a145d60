"""Describes a Python environment, and where it imports the project from, as JSON on stdout.

Its arguments are the project's folder in the repository, a JSON object with the project names
that each folder declares, and the repository's checkouts. environment.rs documents the answer.

It runs inside the user's interpreter, so it uses the standard library of Python 3.9 only.
"""

from __future__ import annotations

import sys

# The current folder is the user's project, whose modules could hide the ones imported below.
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

# Where a project may keep its packages, in the order of preference.
SOURCE_FOLDERS = ("src", "", "lib", "python")

# How many folders deep a module is looked for if it is in none of those.
SEARCH_DEPTH = 4


def read_text(*parts: str) -> str:
    """The text of a file, which is empty if the file cannot be read."""
    try:
        with open(os.path.join(*parts), encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def list_folder(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def find_entries(folders: list[str], *suffixes: str) -> list[str]:
    """The paths directly inside `folders` that end with one of `suffixes`."""
    paths = []
    for folder in folders:
        for name in list_folder(folder):
            if name.endswith(suffixes):
                paths.append(os.path.join(folder, name))
    return paths


def is_below(path: str, folder: str) -> bool:
    return (path + os.sep).startswith(folder.rstrip(os.sep) + os.sep)


def is_package(folder: str) -> bool:
    return os.path.isfile(os.path.join(folder, "__init__.py"))


def is_package_or_module(path: str) -> bool:
    return is_package(path) or os.path.isfile(path + ".py")


def public_entries(folder: str) -> set[str]:
    return {name for name in list_folder(folder) if not name.startswith(("_", "."))}


def is_copy(installed: str, source: str) -> bool:
    """Whether `installed` is some version of the package, and not a library that shares its name."""
    if not is_package(source):
        return False

    installed_entries = public_entries(installed)
    source_entries = public_entries(source)
    if not source_entries:
        return not installed_entries

    # Versions of one package differ, but have at least half of their files in common.
    return 2 * len(installed_entries & source_entries) >= len(source_entries)


def normalize_name(name: str) -> str:
    """A distribution's name as installers spell it in the name of its metadata folder."""
    return re.sub(r"[-_.]+", "_", name).lower()


def locate(name: str) -> str | None:
    """Where `name` would be imported from, without its `.py`. None of its code is run."""
    top_level, *submodules = name.split(".")
    try:
        # Asking for a dotted name would import its parents.
        spec = find_spec(top_level)
    except Exception:
        # Installed packages add finders of their own, which can raise anything.
        return None
    if spec is None:
        return None

    if spec.has_location and spec.origin and not submodules:
        path = os.path.splitext(spec.origin)[0]
        if os.path.basename(path) == "__init__":
            return os.path.dirname(path)
        return path

    for folder in spec.submodule_search_locations or []:
        path = os.path.join(folder, *submodules)
        if os.path.isdir(path) or os.path.isfile(path + ".py"):
            return path
    return None


class Distribution:
    """An installed package, as its `.dist-info` or `.egg-info` folder describes it."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.record = read_text(folder, "RECORD")

        stem = os.path.splitext(os.path.basename(folder))[0]
        name, _, self.version = stem.partition("-")
        self.name = normalize_name(name)

        # The folder that it was installed from, if it came from one.
        self.source: str | None = None
        self.is_editable = False
        try:
            origin = json.loads(read_text(folder, "direct_url.json"))
            if "dir_info" in origin:
                self.source = os.path.realpath(unquote(urlsplit(origin["url"]).path))
                self.is_editable = bool(origin["dir_info"].get("editable"))
        except (ValueError, LookupError, TypeError, AttributeError):
            # A package from an index has no such file.
            pass

    def files(self) -> set[str]:
        """What it installed, relative to its site folder."""
        # A line of RECORD is a path, a hash and a size.
        return {line.rsplit(",", 2)[0] for line in self.record.splitlines()}

    def import_names(self) -> set[str]:
        """Its outermost packages and modules. Those in a namespace package have dotted names."""
        names = set(read_text(self.folder, "top_level.txt").split())

        files = self.files()
        for file in files:
            if not file.endswith(".py"):
                continue
            parts = file[: -len(".py")].split("/")
            if all(part.isidentifier() for part in parts):
                names.add(outermost_package(parts, files))

        return names

    def scripts(self) -> list[str]:
        """The names of the programs that it installs.

        Python's own reader takes entry_points.txt line by line, and accepts what configparser refuses.
        """
        names = []
        section = ""
        for line in read_text(self.folder, "entry_points.txt").splitlines():
            if line.startswith("["):
                section = line.strip()
            elif section in ("[console_scripts]", "[gui_scripts]") and "=" in line:
                names.append(line.partition("=")[0].strip())
        return names


def outermost_package(module: list[str], files: set[str]) -> str:
    """The name of the outermost regular package around a module, or else the module's own."""
    for depth in range(1, len(module)):
        package = module[:depth]
        if "/".join([*package, "__init__.py"]) in files:
            return ".".join(package)
    return ".".join(module)


class Project:
    """Works out which imports must be redirected to a scratch tree.

    Its relative paths start at the top of the repository.
    """

    def __init__(self, checkouts: list[str], directory: str, sites: list[str]) -> None:
        self.checkout = checkouts[0]
        self.directory = directory
        self.sites = sites
        self.standard_library = os.path.realpath(sysconfig.get_path("stdlib"))
        self.library_folders = [self.standard_library, *map(os.path.realpath, sites)]

        # The findings, under the names that they have in the answer.
        self.aliases = {os.path.realpath(checkout): "" for checkout in checkouts}
        self.modules: dict[str, str] = {}
        self.roots: list[str] = []
        self.built: dict[str, str] = {}
        self.generated: dict[str, str] = {}
        self.install_plans: list[str] = []
        self.external: set[str] = set()

    def discover(self, distributions: list[Distribution], declared_names: dict[str, list[str]]) -> None:
        """Looks at each of the ways in which a project can be installed."""
        folders_by_name = {}
        for folder in sorted(declared_names, key=lambda folder: folder == self.directory):
            for name in declared_names[folder] + self.names_in_setup_py(folder):
                folders_by_name[normalize_name(name)] = folder

        for distribution in distributions:
            self.examine_distribution(distribution, folders_by_name)

        # Some installs leave no metadata that leads back to the project.
        for name in sorted(self.module_names_in(self.directory)):
            self.redirect_if_installed(name, self.directory, is_known_to_be_ours=False)

        self.examine_editable_finders()
        self.examine_meson_builds()
        self.examine_sys_path()
        self.examine_egg_links()

    def names_in_setup_py(self, folder: str) -> list[str]:
        """The script must not be run, so only a literal name in the first argument is found."""
        script = read_text(self.checkout, folder, "setup.py")
        return re.findall(r"setup\(\s*name\s*=\s*[\"']([\w.-]+)", script)

    def examine_distribution(self, distribution: Distribution, folders_by_name: dict[str, str]) -> None:
        source = distribution.source
        folder = self.path_in_repository(source) if source else None

        # It has the project's name, but came from an index or from another clone.
        if folder is None and distribution.name in folders_by_name:
            folder = folders_by_name[distribution.name]
            if source and distribution.is_editable:
                self.aliases[source] = folder

        if folder is None:
            if source and distribution.is_editable:
                self.external.add(source)
            return

        installed_names = distribution.import_names()
        if distribution.is_editable:
            # Such an install also has modules of its own that lead to the source.
            installed_names = {name for name in installed_names if not is_editable_helper(name)}

        for name in sorted(installed_names | self.module_names_in(folder)):
            self.redirect_if_installed(name, folder, is_known_to_be_ours=name in installed_names)

        # scikit-build-core puts what it has built into the site folder.
        if distribution.is_editable:
            site_folder = os.path.dirname(distribution.folder)
            for file in sorted(distribution.files()):
                self.add_editable_product(file, os.path.join(site_folder, file))

    def examine_meson_builds(self) -> None:
        """An editable install by meson-python imports some files from its build folder."""
        for finder in sys.meta_path:
            if type(finder).__name__ != "MesonpyMetaFinder":
                continue
            build_folder = str(getattr(finder, "_build_path", ""))
            plan = os.path.join(build_folder, "meson-info", "intro-install_plan.json")
            self.install_plans.append(plan)

            for section in json.loads(read_text(plan) or "{}").values():
                for file, details in section.items():
                    anchor, _, destination = details["destination"].partition("/")
                    if anchor in ("{py_purelib}", "{py_platlib}") and is_below(file, build_folder):
                        self.add_editable_product(destination, file)

    def add_editable_product(self, import_path: str, file: str) -> None:
        """Records a file that a build made, if `import_path` puts it into one of the project's packages."""
        for name, source in self.modules.items():
            package = name.replace(".", "/") + "/"
            if not import_path.startswith(package) or file.endswith(".pyc") or not os.path.isfile(file):
                continue

            path = os.path.join(source, import_path[len(package) :])
            if file.endswith((".py", *EXTENSION_SUFFIXES)):
                self.generated[path] = file
            else:
                self.built[path] = file

    def examine_editable_finders(self) -> None:
        """An editable install by setuptools may map names to paths in a module of its own."""
        for module_name, module in list(sys.modules.items()):
            if not module_name.startswith("__editable__"):
                continue
            for name, target in getattr(module, "MAPPING", {}).items():
                path = self.path_in_repository(target)
                if path is not None:
                    self.add_module(name, path)

    def examine_sys_path(self) -> None:
        """PYTHONPATH and `.pth` files put source folders on sys.path."""
        for entry in sys.path:
            if not os.path.isdir(entry):
                continue

            path = self.path_in_repository(entry)
            if path is not None:
                self.add_root(path)
            elif not self.is_in_library(entry):
                self.external.add(entry)

    def examine_egg_links(self) -> None:
        """`setup.py develop` keeps the metadata beside the source, so a scratch tree needs a copy."""
        for link in find_entries(self.sites, ".egg-link"):
            source = read_text(link).split("\n")[0]
            folder = self.path_in_repository(source)
            if folder is None:
                continue

            for egg_info in find_entries([source], ".egg-info"):
                for name in list_folder(egg_info):
                    path = os.path.normpath(os.path.join(folder, os.path.basename(egg_info), name))
                    self.built[path] = os.path.join(egg_info, name)

    def redirect_if_installed(self, name: str, folder: str, *, is_known_to_be_ours: bool) -> None:
        """Redirects `name` if it would be imported from a checkout or from an installed copy."""
        installed = locate(name)
        if installed is None or name in self.modules:
            return

        path = self.path_in_repository(installed)
        if path is not None and is_package_or_module(installed):
            self.add_module(name, path)
            return

        source = self.source_of(name, folder)
        if source is None and is_known_to_be_ours and is_package_or_module(installed):
            source = self.search_for_source(name, installed, folder) or self.likely_source(name, folder)

        is_standard = os.path.dirname(os.path.realpath(installed)) == self.standard_library
        if source is None or is_standard:
            return

        if is_known_to_be_ours or is_copy(installed, os.path.join(self.checkout, source)):
            self.add_module(name, source)
            self.add_built_files(installed, source)

    def add_module(self, name: str, path: str) -> None:
        self.modules[name] = path

        # A package can be installed under another name than its folder's. Then it has no root.
        name_as_path = name.replace(".", os.sep)
        if path == name_as_path or path.endswith(os.sep + name_as_path):
            self.add_root(path[: -len(name_as_path)])

    def add_root(self, root: str) -> None:
        root = os.path.normpath(root)
        if root not in self.roots:
            self.roots.append(root)

    def add_built_files(self, installed: str, source: str) -> None:
        """An ordinary install has build products that the checkout may lack."""
        candidates = {source + ".py": installed + ".py"}
        for folder, _, names in os.walk(installed):
            for name in names:
                file = os.path.join(folder, name)
                candidates[os.path.join(source, os.path.relpath(file, installed))] = file

        for path, file in candidates.items():
            is_lacking = not os.path.exists(os.path.join(self.checkout, path))
            is_always_built = file.endswith((os.sep + "_version.py", ".mo", *EXTENSION_SUFFIXES))
            if (is_lacking or is_always_built) and os.path.isfile(file) and not file.endswith(".pyc"):
                self.built[path] = file

    def is_in_library(self, path: str) -> bool:
        path = os.path.realpath(path)
        return any(is_below(path, folder) for folder in self.library_folders)

    def path_in_repository(self, path: str) -> str | None:
        """The relative path for a path in any copy of the project."""
        # The environment itself may lie inside a checkout.
        if self.is_in_library(path):
            return None

        # So may a worktree, which is why the longest match wins.
        path = os.path.realpath(path)
        for alias in sorted(self.aliases, key=len, reverse=True):
            if is_below(path, alias):
                return os.path.normpath(os.path.join(self.aliases[alias], os.path.relpath(path, alias)))
        return None

    def source_folders(self, folder: str) -> list[str]:
        """The folders that may hold the top-level modules of the project in `folder`."""
        folders = []
        for name in SOURCE_FOLDERS:
            path = os.path.normpath(os.path.join(folder, name))
            # A `src` or `lib` that has an `__init__.py` is a package itself.
            if name == "" or not is_package(os.path.join(self.checkout, path)):
                folders.append(path)
        return folders

    def module_names_in(self, folder: str) -> set[str]:
        """Every name that could be a top-level module of the project in `folder`."""
        names = set()
        for source_folder in self.source_folders(folder):
            for entry in list_folder(os.path.join(self.checkout, source_folder)):
                name = re.sub(r"\.py$", "", entry)
                if name.isidentifier():
                    names.add(name)
        return names

    def source_of(self, name: str, folder: str) -> str | None:
        """Where the project in `folder` has the module `name`, without its `.py`."""
        for source_folder in self.source_folders(folder):
            path = os.path.normpath(os.path.join(source_folder, *name.split(".")))
            if is_package_or_module(os.path.join(self.checkout, path)):
                return path
        return None

    def search_for_source(self, name: str, installed: str, folder: str) -> str | None:
        """A build's settings can take a module from any folder, and give a package another name."""
        level = [os.path.join(self.checkout, folder)]
        renamed = None

        for _ in range(SEARCH_DEPTH):
            for parent in level:
                path = os.path.join(parent, *name.split("."))
                if is_package_or_module(path) and not is_package(parent):
                    return os.path.relpath(path, self.checkout)
                if renamed is None and public_entries(parent) and is_copy(installed, parent):
                    renamed = os.path.relpath(parent, self.checkout)
            level = [child for parent in level for child in source_subfolders(parent)]
        return renamed

    def likely_source(self, name: str, folder: str) -> str:
        """Where a module would be that the checkout lacks, because it is deleted or generated."""
        has_src = os.path.isdir(os.path.join(self.checkout, folder, "src"))
        root = self.source_folders(folder)[0] if has_src else folder
        return os.path.normpath(os.path.join(root, *name.split(".")))


def source_subfolders(folder: str) -> list[str]:
    """The folders in `folder`, apart from those that hold installed or built copies."""
    subfolders = []
    for name in sorted(public_entries(folder) - {"build", "dist", "node_modules", "target"}):
        path = os.path.join(folder, name)
        if os.path.isdir(path) and not os.path.exists(os.path.join(path, "pyvenv.cfg")):
            subfolders.append(path)
    return subfolders


def is_editable_helper(name: str) -> bool:
    return name.startswith("_") and "editable" in name


def site_folders() -> list[str]:
    known = [*site.getsitepackages(), site.getusersitepackages()]

    folders = []
    for entry in sys.path:
        is_site = entry in known or entry.endswith(("site-packages", "dist-packages"))
        if is_site and os.path.isdir(entry):
            folders.append(entry)
    return folders


def digest_of_installed(sites: list[str], distributions: list[Distribution]) -> str:
    entries = []
    for folder in sites:
        entries += [(folder, name) for name in list_folder(folder) if name != "__pycache__"]

    path_files = [read_text(file) for file in find_entries(sites, ".pth")]
    records = [distribution.record for distribution in distributions]

    contents = json.dumps([sys.version, entries, path_files, records])
    return hashlib.sha256(contents.encode()).hexdigest()


def base_interpreter_folder() -> str:
    """pyvenv.cfg has no sections, so it is not INI. The `site` module reads it line by line too."""
    for line in read_text(sys.prefix, "pyvenv.cfg").splitlines():
        key, _, value = line.partition("=")
        if key.strip() == "home" and value.strip():
            return value.strip()
    return os.path.dirname(os.path.realpath(sys.executable))


def library_folder_name() -> str:
    implementation = "pypy" if sys.implementation.name == "pypy" else "python"
    free_threading = "t" if "t" in getattr(sys, "abiflags", "") else ""
    return f"{implementation}{sys.version_info[0]}.{sys.version_info[1]}{free_threading}"


def pytest_version(distributions: list[Distribution]) -> str | None:
    if not locate("pytest"):
        return None

    for distribution in distributions:
        if distribution.name == "pytest":
            return distribution.version
    return ""


def describe(checkouts: list[str], directory: str, declared_names: dict[str, list[str]]) -> dict[str, Any]:
    sites = site_folders()
    distributions = [Distribution(folder) for folder in find_entries(sites, ".dist-info", ".egg-info")]

    project = Project(checkouts, directory, sites)
    project.discover(distributions, declared_names)

    scripts: set[str] = set()
    for distribution in distributions:
        scripts.update(distribution.scripts())

    return {
        "executable": os.path.realpath(sys.executable),
        "home": base_interpreter_folder(),
        "version": list(sys.version_info[:3]),
        "library": library_folder_name(),
        "prefix": sys.prefix,
        "bin": os.path.dirname(sys.executable),
        "scripts": sorted(scripts),
        "sites": sites,
        "pytest": pytest_version(distributions),
        "digest": digest_of_installed(sites, distributions),
        "aliases": project.aliases,
        "modules": project.modules,
        "roots": project.roots,
        "built": project.built,
        "generated": project.generated,
        "install_plans": project.install_plans,
        "external": sorted(project.external),
    }


def main() -> None:
    directory, declared_names, *checkouts = sys.argv[1:]
    answer = describe(checkouts, directory, json.loads(declared_names))

    # A .pth file may have printed something, so the answer starts a line of its own.
    print("\n" + json.dumps(answer))


if __name__ == "__main__":
    main()
