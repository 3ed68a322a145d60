"""sweep and dream, beside the tools that people use for the same jobs, and the cost of the research loop."""

from __future__ import annotations

import json

from harness import Bench, Measured, medians, write

LOOP = 'for d in */; do git -C "$d" status --porcelain; git -C "$d" log --branches --not --remotes --format=%ct; done'


def sweep_of(bench: Bench, number: int, is_target: bool) -> None:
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
    bench.run(root, "sh", "-c", f"sleep 1; {LOOP}")
    ours, loop, gfold = medians(
        9,
        lambda: bench.preflight(root, "sweep", "--root", ".", "--dry-run"),
        lambda: bench.run(root, "sh", "-c", LOOP),
        lambda: bench.run(root, "gfold", "--ignore-config-file"),
    )
    compare(
        bench, f"sweep of {number:,} repositories", ours, {"a shell loop": (loop, 0.5), "gfold": (gfold, 1)}, is_target
    )


def dream_of(bench: Bench, number: int, is_target: bool) -> None:
    def skill(n: int) -> str:
        links = " ".join(f"[next](../skill-{(n + step) % number}/SKILL.md#notes)" for step in range(1, 6))
        return (
            f"---\nname: skill-{n}\ndescription: A skill\n---\n\n## Notes\n\n{links}\n\n"
            + "A line of *advice*, with `code` in it.\n" * 50
        )

    repo = bench.repository(f"memory-{number}", {f".github/skills/skill-{n}/SKILL.md": skill(n) for n in range(number)})
    ours, lychee = medians(
        7,
        lambda: bench.preflight(repo, "dream", "--dry-run", "--fail-on", "warning"),
        lambda: bench.run(repo, "lychee", "--offline", "--hidden", "--no-progress", ".github"),
    )
    bench.row(f"dream on {number:,} files", ours.seconds, "s", 0.5 if is_target else None)
    compare(bench, f"dream on {number:,} files", ours, {"`lychee --offline`": (lychee, 1)}, is_target)


def compare(
    bench: Bench, work: str, ours: Measured, rivals: dict[str, tuple[Measured, float]], is_target: bool
) -> None:
    for name, (rival, limit) in rivals.items():
        detail = f"{ours.seconds:.3f} s against {rival.seconds:.3f} s"
        bench.row(f"{work}, against {name}", ours.seconds / rival.seconds, "×", limit if is_target else None, detail)
    bench.row(f"{work}, memory", ours.megabytes, "MB", 100 if is_target else None)


def sweep(bench: Bench) -> None:
    sweep_of(bench, 100, is_target=True)
    sweep_of(bench, 1_000, is_target=False)


def dream(bench: Bench) -> None:
    dream_of(bench, 3_000, is_target=True)
    dream_of(bench, 30_000, is_target=False)


def research(bench: Bench) -> None:
    """The commands cost next to nothing and every change is kept, so the time is that of the loop's longest path."""
    repo, python = bench.published_project("toolz", "1.1.0")
    module = "toolz/itertoolz.py"
    commands = ("--metric-cmd", f"wc -c < {module}", "--direction", "higher", "--guard-cmd", "true")
    bench.preflight(repo, "research", "plan", "a longer module", *commands, "--python", str(python))

    def run(iterations: int) -> Measured:
        idea = json.dumps({"hypothesis": "add a line", "command": f"echo '#' >> {module}"})
        write(bench.top, {"ideas.jsonl": f"{idea}\n" * iterations})
        measured = bench.preflight(
            repo, "research", "run", "--hypothesis", "../ideas.jsonl", "--python", str(python), "--json"
        )
        if [step["status"] for step in json.loads(measured.out)["iterations"][1:]] != ["kept"] * iterations:
            raise SystemExit(f"not every change was kept:\n{measured.out}")
        return measured

    few, many = medians(5, lambda: run(2), lambda: run(20))
    bench.row("research, own cost of an iteration on toolz", (many.seconds - few.seconds) / 18, "s", 0.3)
