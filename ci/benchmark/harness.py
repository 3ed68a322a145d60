"""Timing, throw-away repositories, and the table of figures."""

from __future__ import annotations

import os
import re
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


@dataclass
class Measured:
    seconds: float
    megabytes: float
    out: str


@dataclass
class Bench:
    binary: str
    top: Path
    missed: int = 0

    @property
    def env(self) -> dict[str, str]:
        own = ("GIT", "GH_", "PYTHON", "PYTEST", "PREFLIGHT", "VIRTUAL_ENV")
        identity = {f"GIT_{who}_{what}": "bench" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
        kept = {name: value for name, value in os.environ.items() if not name.startswith(own)}
        return {**kept, **identity, "GIT_CONFIG_GLOBAL": os.devnull, "PREFLIGHT_CACHE_DIR": str(self.top / "cache")}

    def run(self, folder: Path, *argv: str | Path, codes: Sequence[int] = (0,), stdin: str = "") -> Measured:
        """Memory is the peak of that one process, without its children."""
        pipe, peak = subprocess.PIPE, [0]
        started = time.perf_counter()
        child = subprocess.Popen(argv, cwd=folder, env=self.env, stdin=pipe, stdout=pipe, stderr=pipe, text=True)
        watcher = threading.Thread(target=watch_memory, args=(child.pid, peak), daemon=True)
        watcher.start()
        out, err = child.communicate(stdin)
        seconds = time.perf_counter() - started
        if child.returncode not in codes:
            raise SystemExit(f"{argv} exited with {child.returncode}:\n{out[-2000:]}\n{err[-2000:]}")
        return Measured(seconds, peak[0] / 1000, out)

    def preflight(self, folder: Path, *args: str, codes: Sequence[int] = (0,)) -> Measured:
        return self.run(folder, self.binary, *args, codes=codes)

    def git(self, folder: Path, *args: str | Path) -> str:
        return self.run(folder, "git", *args).out.strip()

    def empty_cache(self) -> None:
        shutil.rmtree(self.top / "cache", ignore_errors=True)

    def repository(self, name: str, files: Mapping[str, str]) -> Path:
        folder = self.top / name
        write(folder, files)
        self.git(folder, "init", "-q", "-b", "main")
        self.git(folder, "add", "-A")
        self.git(folder, "commit", "-qm", "base")
        return folder

    def published_project(self, name: str, version: str) -> tuple[Path, Path]:
        """A repository made of a source distribution, and the Python that has it installed for editing."""
        python = self.top / f"venv-{name}/bin/python"
        pip = (python, "-m", "pip", "-q")
        self.run(self.top, sys.executable, "-m", "venv", python.parents[1])
        self.run(self.top, *pip, "download", "--no-deps", "--no-binary", name, f"{name}=={version}")
        with tarfile.open(self.top / f"{name}-{version}.tar.gz") as archive:
            archive.extractall(self.top, filter="data")
        self.run(self.top / f"{name}-{version}", *pip, "install", "pytest", "-e", ".")
        return self.repository(
            f"{name}-{version}", {".gitignore": "__pycache__/\n.pytest_cache/\n*.egg-info/\n"}
        ), python

    def branches(self, folder: Path, branches: Mapping[str, Mapping[str, str]]) -> None:
        """One commit on top of main for each, made without a checkout."""
        stream = ""
        for name, files in branches.items():
            stream += (
                f"commit refs/heads/{name}\ncommitter b <b> {int(time.time())} +0000\ndata 0\nfrom refs/heads/main^0\n"
            )
            stream += "".join(
                f"M 644 inline {path}\ndata {len(text.encode())}\n{text}\n" for path, text in files.items()
            )
        self.run(folder, "git", "fast-import", "--quiet", stdin=stream)

    def row(self, work: str, value: float, unit: str, limit: float | None = None, detail: str = "") -> None:
        is_missed = limit is not None and value > limit
        self.missed += is_missed
        target = "" if limit is None else f"{limit:g} {unit}" + (" (missed)" if is_missed else "")
        print(f"| {work} | {float(f'{value:.3g}'):g} {unit} | {target} | {detail} |", flush=True)


def watch_memory(pid: int, peak: list[int]) -> None:
    while True:
        time.sleep(0.01)
        try:
            found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
        except OSError:
            return
        if not found:
            return
        peak[0] = int(found[1])


def write(folder: Path, files: Mapping[str, str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def medians(times: int, *measures: Callable[[], Measured]) -> list[Measured]:
    """Takes the measures in turn, so that a slow spell of the machine hits them all."""
    rounds = [[measure() for measure in measures] for _ in range(times)]
    return [
        Measured(statistics.median(one.seconds for one in runs), max(one.megabytes for one in runs), runs[-1].out)
        for runs in zip(*rounds)
    ]
