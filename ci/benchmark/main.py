"""Runs the benchmark's sections: main.py BINARY [SECTION]..."""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path

import day
import dependencies
import kills
import landing
import other_modes
import scale
from harness import Bench
from suite import Suite


def main(binary: str, wanted: list[str]) -> int:
    with tempfile.TemporaryDirectory(prefix="preflight-bench-") as top:
        bench = Bench(str(Path(binary).resolve()), Path(top))

        # Installing the project is slow, so it happens once, and only for a section that needs it.
        suite = cache(lambda: Suite(bench))
        sections: dict[str, Callable[[], None]] = {
            "gate": lambda: suite().gate(),
            "baselines": lambda: suite().baselines(),
            "day": lambda: day.measure(bench),
            "dependencies": lambda: dependencies.measure(bench),
            "scale": lambda: scale.measure(bench, str(suite().python)),
            "hooks": lambda: scale.hooks(bench, str(suite().python)),
            "landing": lambda: landing.measure(bench),
            "kills": lambda: kills.measure(bench),
            "sweep": lambda: other_modes.sweep(bench),
            "dream": lambda: other_modes.dream(bench),
            "research": lambda: other_modes.research(bench),
        }

        if set(wanted) - set(sections):
            raise SystemExit(f"the sections are: {' '.join(sections)}")

        print("| Work | Measured | At most | Detail |\n|---|---|---|---|")
        for name in wanted or sections:
            sections[name]()

        return 1 if bench.missed_targets else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]))
