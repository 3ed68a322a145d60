"""What every section of the benchmark uses: timed commands, throw-away repositories, and the table of figures."""

from __future__ import annotations

import os
import re
import resource
import shutil
import statistics
import subprocess
import sys
import tarfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

# The content of each file, by its path.
Files = Mapping[str, str]

# The caller's variables with these prefixes could change what git, pytest or preflight does.
WITHHELD_PREFIXES = ("GIT", "GH_", "PYTHON", "PYTEST", "PREFLIGHT", "VIRTUAL_ENV")


@dataclass
class Measured:
    seconds: float
    # The processor time of the command and of the processes that it waited for.
    cpu_seconds: float
    megabytes: float
    out: str
    err: str


@dataclass
class PythonProject:
    repo: Path
    python: Path


class MemoryWatcher(threading.Thread):
    """Follows the peak memory of one process, without its children, until that process ends."""

    def __init__(self, pid: int) -> None:
        super().__init__(daemon=True)
        self.status_file = Path(f"/proc/{pid}/status")
        self.peak_kilobytes = 0

    def run(self) -> None:
        while True:
            time.sleep(0.01)
            try:
                status = self.status_file.read_text()
            except OSError:
                return

            found = re.search(r"VmHWM:\s*(\d+)", status)
            if not found:
                return
            self.peak_kilobytes = int(found[1])


@dataclass
class Bench:
    binary: str
    top: Path
    missed_targets: int = 0

    def environment(self) -> dict[str, str]:
        env = {name: value for name, value in os.environ.items() if not name.startswith(WITHHELD_PREFIXES)}

        for name in ("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"):
            env[name] = "bench"
        env["GIT_CONFIG_GLOBAL"] = os.devnull
        env["PREFLIGHT_CACHE_DIR"] = str(self.top / "cache")
        return env

    def run(
        self,
        folder: Path,
        *argv: str | Path,
        codes: Sequence[int] = (0,),
        stdin: str = "",
        variables: dict[str, str] | None = None,
    ) -> Measured:
        """Ends the benchmark if the exit code is not among `codes`."""
        env = self.environment() | (variables or {})
        pipe = subprocess.PIPE

        cpu_before = cpu_of_children()
        started = time.perf_counter()
        child = subprocess.Popen(argv, cwd=folder, env=env, stdin=pipe, stdout=pipe, stderr=pipe, text=True)
        watcher = MemoryWatcher(child.pid)
        watcher.start()
        out, err = child.communicate(stdin)
        seconds = time.perf_counter() - started
        cpu_seconds = cpu_of_children() - cpu_before

        if child.returncode not in codes:
            raise SystemExit(f"{argv} exited with {child.returncode}:\n{out[-2000:]}\n{err[-2000:]}")
        return Measured(seconds, cpu_seconds, watcher.peak_kilobytes / 1000, out, err)

    def preflight(self, folder: Path, *args: str, codes: Sequence[int] = (0,)) -> Measured:
        return self.run(folder, self.binary, *args, codes=codes)

    def git(self, folder: Path, *args: str | Path) -> str:
        return self.run(folder, "git", *args).out.strip()

    def empty_cache(self) -> None:
        shutil.rmtree(self.top / "cache", ignore_errors=True)

    def cache_megabytes(self) -> float:
        """The room that the cache takes on disk."""
        blocks = sum(path.lstat().st_blocks for path in (self.top / "cache").rglob("*"))
        return blocks * 512 / 1e6

    def repository(self, name: str, files: Files) -> Path:
        folder = self.top / name
        write(folder, files)

        self.git(folder, "init", "-q", "-b", "main")
        self.git(folder, "add", "-A")
        self.git(folder, "commit", "-qm", "base")
        return folder

    def venv(self, name: str, *packages: str) -> Path:
        """The Python of a new virtual environment that has these packages."""
        python = self.top / name / "bin/python"
        self.run(self.top, sys.executable, "-m", "venv", self.top / name)
        self.run(self.top, python, "-m", "pip", "install", "-q", *packages)
        return python

    def published_project(self, name: str, version: str) -> PythonProject:
        """A repository made of a source distribution, and a Python that has it installed for editing."""
        python = self.venv(f"venv-{name}", "pytest")
        pip = (python, "-m", "pip", "-q")

        release = f"{name}-{version}"
        self.run(self.top, *pip, "download", "--no-deps", "--no-binary", name, f"{name}=={version}")
        with tarfile.open(self.top / f"{release}.tar.gz") as archive:
            archive.extractall(self.top, filter="data")

        self.run(self.top / release, *pip, "install", "-e", ".")
        repo = self.repository(release, {".gitignore": "__pycache__/\n.pytest_cache/\n*.egg-info/\n"})
        return PythonProject(repo, python)

    def branches(self, folder: Path, branches: Mapping[str, Files]) -> None:
        """Makes each branch as one commit on top of main, without a checkout."""
        stream = ""
        for name, files in branches.items():
            stream += f"commit refs/heads/{name}\n"
            stream += f"committer b <b> {int(time.time())} +0000\n"
            stream += "data 0\n"
            stream += "from refs/heads/main^0\n"
            for path, text in files.items():
                stream += f"M 644 inline {path}\ndata {len(text.encode())}\n{text}\n"

        self.run(folder, "git", "fast-import", "--quiet", stdin=stream)

    def row(self, work: str, value: float, unit: str, limit: float | None = None, detail: str = "") -> None:
        """Prints one figure. A figure without a limit has no target."""
        target = ""
        if limit is not None:
            target = f"{limit:g} {unit}"
            if value > limit:
                target += " (missed)"
                self.missed_targets += 1

        rounded = float(f"{value:.3g}")
        print(f"| {work} | {rounded:g} {unit} | {target} | {detail} |", flush=True)


def cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def write(folder: Path, files: Files) -> None:
    folder.mkdir(parents=True, exist_ok=True)

    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def medians(rounds: int, *measures: Callable[[], Measured]) -> list[Measured]:
    """For each measure, its median times, its highest memory and its last output.

    The measures take turns, so that a slow spell of the machine hits them all.
    """
    samples: list[list[Measured]] = [[] for _ in measures]
    for _ in range(rounds):
        for measure, own_samples in zip(measures, samples):
            own_samples.append(measure())

    summaries = []
    for own_samples in samples:
        seconds = statistics.median(sample.seconds for sample in own_samples)
        cpu_seconds = statistics.median(sample.cpu_seconds for sample in own_samples)
        megabytes = max(sample.megabytes for sample in own_samples)
        last = own_samples[-1]
        summaries.append(Measured(seconds, cpu_seconds, megabytes, last.out, last.err))
    return summaries
