"""sweep and dream, beside the tools that people use for the same jobs, and the cost of the research loop."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path

from harness import Bench, Measured, medians, write

SHELL_LOOP = (
    'for d in */; do git -C "$d" status --porcelain; git -C "$d" log --branches --not --remotes --format=%ct; done'
)


@dataclass
class Alternative:
    name: str
    measured: Measured
    # The most that preflight may take, as a multiple of this tool's time.
    limit: float


def compare(bench: Bench, work: str, ours: Measured, alternatives: list[Alternative], has_targets: bool) -> None:
    for other in alternatives:
        ratio = ours.seconds / other.measured.seconds
        detail = f"{ours.seconds:.3f} s against {other.measured.seconds:.3f} s"
        bench.row(f"{work}, against {other.name}", ratio, "×", other.limit if has_targets else None, detail)

    bench.row(f"{work}, memory", ours.megabytes, "MB", 100 if has_targets else None)


def make_bonfire(bench: Bench, number: int) -> Path:
    """A quarter of the stalls are dirty, and a quarter have an unpushed commit."""
    origin = bench.repository(f"origin-{number}", {f"src/{n % 10}/{n}.txt": f"{n}\n" for n in range(100)})
    root = bench.top / f"bonfire-{number}"

    for n in range(number):
        stall = root / f"stall-{n}"
        bench.git(bench.top, "clone", "-q", origin, stall)
        if n % 4 < 2:
            write(stall, {"src/0/0.txt": "edited\n"})
        if n % 4 == 0:
            bench.git(stall, "commit", "-qam", "unpushed")

    # Git distrusts an index that is as new as its files. A later `git status` refreshes it, as daily use would.
    bench.run(root, "sh", "-c", f"sleep 1; {SHELL_LOOP}")
    return root


def sweep_of(bench: Bench, number: int, has_targets: bool) -> None:
    root = make_bonfire(bench, number)

    ours, loop, gfold = medians(
        9,
        lambda: bench.preflight(root, "sweep", "--root", ".", "--dry-run"),
        lambda: bench.run(root, "sh", "-c", SHELL_LOOP),
        lambda: bench.run(root, "gfold", "--ignore-config-file"),
    )

    # Sweep may be slower than gfold, because gix's status starts threads for each repository.
    alternatives = [Alternative("a shell loop", loop, limit=0.5), Alternative("gfold", gfold, limit=2)]
    compare(bench, f"sweep of {number:,} repositories", ours, alternatives, has_targets)


def sweep(bench: Bench) -> None:
    sweep_of(bench, 100, has_targets=True)
    sweep_of(bench, 1_000, has_targets=False)


def skill(index: int, number: int) -> str:
    """One of `number` skills, which links to the next five."""
    header = f"---\nname: skill-{index}\ndescription: A skill\n---\n"
    links = " ".join(f"[next](../skill-{(index + step) % number}/SKILL.md#notes)" for step in range(1, 6))
    body = "A line of *advice*, with `code` in it.\n" * 50

    return f"{header}\n## Notes\n\n{links}\n\n{body}"


def dream_of(bench: Bench, number: int, has_targets: bool) -> None:
    skills = {f".github/skills/skill-{n}/SKILL.md": skill(n, number) for n in range(number)}
    repo = bench.repository(f"memory-{number}", skills)

    ours, lychee = medians(
        7,
        lambda: bench.preflight(repo, "dream", "--dry-run", "--fail-on", "warning"),
        lambda: bench.run(repo, "lychee", "--offline", "--hidden", "--no-progress", ".github"),
    )

    work = f"dream on {number:,} files"
    bench.row(work, ours.seconds, "s", 0.5 if has_targets else None)
    compare(bench, work, ours, [Alternative("`lychee --offline`", lychee, limit=1)], has_targets)


def dream(bench: Bench) -> None:
    dream_of(bench, 3_000, has_targets=True)
    dream_of(bench, 30_000, has_targets=False)


def research(bench: Bench) -> None:
    """The commands cost next to nothing and every change is kept, so the time is that of the loop's longest path."""
    project = bench.published_project("toolz", "1.1.0")
    module = "toolz/itertoolz.py"
    python = ("--python", str(project.python))

    commands = ("--metric-cmd", f"wc -c < {module}", "--direction", "higher", "--guard-cmd", "true")
    bench.preflight(project.repo, "research", "plan", "a longer module", *commands, *python)

    def run(iterations: int) -> Measured:
        idea = json.dumps({"hypothesis": "add a line", "command": f"echo '#' >> {module}"})
        write(bench.top, {"ideas.jsonl": f"{idea}\n" * iterations})
        measured = bench.preflight(project.repo, "research", "run", "--hypothesis", "../ideas.jsonl", *python, "--json")

        after_baseline = json.loads(measured.out)["iterations"][1:]
        if [step["status"] for step in after_baseline] != ["kept"] * iterations:
            raise SystemExit(f"not every change was kept:\n{measured.out}")
        return measured

    # The difference between a short and a long run leaves out the cost of starting.
    short, long = medians(5, lambda: run(2), lambda: run(20))
    bench.row("research, own cost of an iteration on toolz", (long.seconds - short.seconds) / (20 - 2), "s", 0.3)
