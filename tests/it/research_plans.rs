//! How `preflight research` picks a benchmark for a goal, and reads it.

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
