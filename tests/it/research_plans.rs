//! How `preflight research` turns a goal into a program: which metric it picks, and how it reads it.

use crate::support::library::library;
use crate::support::{Folder, Ran};

fn plan(repo: &Folder, goal: &str) -> Ran {
    repo.preflight(&["research", "plan", goal, "--guard-cmd", "true", "--json"])
}

fn judge(repo: &Folder, args: &[&str]) -> Ran {
    repo.preflight(&[&["research", "judge", "--json"], args].concat())
}

fn with_two_benchmarks() -> Folder {
    library(&[
        ("bench/_harness.py", ""),
        ("bench/bench_fines.py", "print(1)"),
        (
            "bench/bench_loans.py",
            "import lending\nprint('short 1,500 µs\\nlong 0.25 s\\nrenewal 2ms\\n3 cases, 0 slower')",
        ),
    ])
}

#[test]
fn the_named_benchmark_is_taken_and_its_times_are_added_up() {
    let repo = with_two_benchmarks();

    plan(&repo, "speed up a loan to under 0.1 s")
        .exits(0)
        .says("benchmarks not chosen: bench/bench_fines.py");

    let program = repo.read("program.md");
    assert!(program.contains("target: 100\n"), "{program}");
    assert!(!program.contains("tests/"), "{program}");
    assert_eq!(judge(&repo, &[]).exits(0).json()["metric"], 253.5);
}

#[test]
fn a_goal_that_names_no_benchmark_gets_the_candidates() {
    let repo = with_two_benchmarks();

    let ran = plan(&repo, "faster type detection")
        .exits(1)
        .says("INCOMPLETE");

    assert_eq!(
        ran.json()["candidates"],
        serde_json::json!(["bench/bench_fines.py", "bench/bench_loans.py"])
    );
    assert!(repo.read("program.md").contains("- `bench/bench_loans.py`"));
}

#[test]
fn a_benchmark_that_fails_or_prints_a_table_is_no_metric() {
    for (script, reason) in [
        ("import rival", "No module named 'rival'"),
        ("print('ours 8.1 1.0\\ntheirs 16.2 2.0')", "theirs 16.2 2.0"),
    ] {
        let repo = library(&[("benchmark.py", script)]);
        plan(&repo, "make it faster")
            .exits(1)
            .says("INCOMPLETE")
            .says(reason);
    }
}

#[test]
fn a_rate_is_better_when_it_is_higher() {
    let repo = library(&[("bench.py", "print('1200 loans/s')")]);

    plan(&repo, "make it faster").exits(0);

    assert!(repo.read("program.md").contains("direction: higher"));
}

#[test]
fn a_time_of_zero_is_blocked_and_a_count_of_zero_is_not() {
    let zero = ["--metric-cmd", "echo 0 slower"];

    let timed = with_two_benchmarks();
    plan(&timed, "faster fines").exits(0);
    assert_eq!(judge(&timed, &zero).exits(1).verdict(), "BLOCKED");

    let counted = library(&[]);
    plan(&counted, "fewer lint errors").exits(0);
    assert_eq!(judge(&counted, &zero).exits(0).verdict(), "APPROVED");
}

#[test]
fn the_sweep_mends_what_is_mechanical_and_stops_at_the_rest() {
    let repo = library(&[("lending/cost.py", "100")]);
    let planned = [
        "research",
        "sweep",
        "lower",
        "it",
        "--proposer",
        "true",
        "--guard-cmd",
        "true",
        "--json",
        "--metric-cmd",
    ];
    repo.preflight(&[&planned[..], &["awk '{print}' lending/cost.py"]].concat())
        .exits(0)
        .says("1/3 → NEEDS-REVISION")
        .says("2/3 → APPROVED");
    assert_eq!(
        repo.preflight(&[&planned[..], &["echo none", "--out", "b.md"]].concat())
            .exits(1)
            .verdict(),
        "BLOCKED"
    );
    repo.preflight(&["research", "judge", "b.md", "--skip-validation"])
        .exits(0)
        .says("commands were not run");
}

#[test]
fn the_plan_fits_the_goal() {
    let repo = library(&[
        ("bench.py", "print(1)"),
        ("eval.py", "print(1)"),
        ("model.py", ""),
        ("settings.yaml", ""),
    ]);
    for (at, (goal, expected)) in [
        (
            "speed up the tests",
            &["perf_counter", "direction: lower", "- tests/**/*.py"][..],
        ),
        ("fix lint errors", &["ruff check", "target: 0"]),
        ("fewer type errors", &["mypy lending"]),
        ("make the config faster", &["python bench.py", "**/*.yaml"]),
        (
            "neural network accuracy",
            &["python eval.py", "direction: higher", "**/model*.py"],
        ),
        ("more coverage", &["--cov=lending ", "target: 100"]),
    ]
    .into_iter()
    .enumerate()
    {
        repo.preflight(&["research", "plan", goal, "--out", &format!("plans/{at}.md")])
            .exits(0)
            .says("✓");
        let program = repo.read(format!("plans/{at}.md"));
        assert!(
            expected.iter().all(|words| program.contains(words)) && !program.contains("json\""),
            "{program}"
        );
    }
    ["plans/0.md", "plans/5.md"].into_iter().for_each(|plan| {
        drop(
            repo.with_plugins()
                .preflight(&["research", "judge", plan])
                .exits(0)
                .says("The metric is"),
        )
    });
}
