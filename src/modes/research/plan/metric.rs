//! Chooses a metric for a goal, and writes the command that measures it.

use super::benchmark::Benchmark;
use super::project::{Project, command_for_script};
use crate::modes::research::command_line::escape_braces;
use crate::modes::research::goal::{Goal, LOSS, QUALITY, SPEED};
use crate::modes::research::program::Direction;
use crate::modes::research::timing::Unit;
use crate::text::escape;

/// Runs its argument in a shell, and prints only the seconds that it took.
const STOPWATCH: &str = "import subprocess, sys, time; start = time.perf_counter(); \
    code = subprocess.call(sys.argv[1], shell=True, stdout=sys.stderr); \
    print(round(time.perf_counter() - start, 3)); sys.exit(code)";

const COUNT_JSON_ITEMS: &str = "import json, sys; print(len(json.load(sys.stdin)))";

/// Prints nothing if mypy stopped before it had checked the files, since its count is then too low.
const COUNT_MYPY_ERRORS: &str =
    r"sed -n -e 's/^Found \([0-9]*\) .*checked.*/\1/p' -e 's/^Success.*/0/p'";

const COVERAGE_TOTAL: &str = "python -m coverage report --format=total --precision=2 \
    --fail-under=0 --omit='tests/*,*/tests/*,test_*.py,*_test.py,conftest.py,setup.py'";

/// Adds up the fastest round of each case in pytest-benchmark's report. Of the figures there, that
/// one suffers least from a busy machine.
const READ_BENCHMARK_REPORT: &str = "import json, os, sys; \
    cases = json.load(open(sys.argv[1]))[\"benchmarks\"]; os.remove(sys.argv[1]); assert cases; \
    print(round(sum(case[\"stats\"][\"min\"] for case in cases) * 1e6, 4), \"us\")";

#[derive(Clone)]
pub struct Metric {
    pub command: String,
    pub direction: Option<Direction>,
    /// Only some metrics have a natural one, such as no errors at all.
    pub target: Option<f64>,
    /// The unit of a metric that is known to be a time.
    pub unit: Option<Unit>,
}

pub enum Choice {
    Known(Metric),
    /// It takes one of the project's benchmarks to measure the goal.
    Benchmark,
    Nothing,
}

impl From<Option<Metric>> for Choice {
    fn from(metric: Option<Metric>) -> Self {
        metric.map_or(Self::Nothing, Self::Known)
    }
}

/// The first kind of metric that the goal mentions decides. There is nothing if it mentions none,
/// or if the project lacks what that kind needs.
pub fn choose(goal: &Goal, project: &Project, guard: Option<&str>) -> Choice {
    if goal.mentions(&["coverage"]) {
        return coverage(project).into();
    }

    if goal.is_about_tests() && goal.is_about_time() {
        return guard.map(duration_of).into();
    }

    if !goal.is_about_speed()
        && project.has_python()
        && let Some(command) = error_count_command(goal, project)
    {
        return Choice::Known(Metric {
            command: project.in_directory(&command),
            direction: Some(Direction::Lower),
            target: Some(0.0),
            unit: None,
        });
    }

    // "Speed up the evaluator" names an evaluation, and yet asks for a time.
    let is_about_quality =
        goal.mentions(QUALITY) || goal.mentions(LOSS) || goal.mentions(&["eval", "neural"]);
    if is_about_quality && !goal.mentions(&["fast", "speed", "quick", "latency"]) {
        let evaluation = project.script_command(&["eval", "score"]);
        let command = evaluation.or_else(|| project.script_command(&["bench"]));
        let metric = command.map(|command| Metric {
            command,
            direction: goal.direction(),
            target: None,
            unit: None,
        });
        return metric.into();
    }

    if goal.mentions(SPEED) || goal.mentions(&["bench", "throughput", "optimi"]) {
        return Choice::Benchmark;
    }
    Choice::Nothing
}

/// A benchmark is taken to print a time, unless the goal says otherwise.
pub fn of_benchmark_command(command: String, goal: &Goal) -> Metric {
    Metric {
        command,
        direction: Some(goal.direction().unwrap_or(Direction::Lower)),
        target: None,
        unit: None,
    }
}

pub fn of_benchmark(benchmark: &Benchmark, goal: &Goal, project: &Project) -> Metric {
    match benchmark {
        Benchmark::Script { path } => {
            of_benchmark_command(escape_braces(&command_for_script(path)), goal)
        }
        Benchmark::Test { .. } => {
            let pytest = project.command_for_test(&benchmark.to_string());
            let command = format!(
                "report=$(mktemp) && {pytest} --benchmark-enable --benchmark-only \
                 --benchmark-json=\"$report\" >&2 && python -c '{READ_BENCHMARK_REPORT}' \"$report\""
            );
            Metric {
                command: escape_braces(&command),
                direction: Some(Direction::Lower),
                target: None,
                unit: Some(Unit::MICROSECOND),
            }
        }
    }
}

fn coverage(project: &Project) -> Option<Metric> {
    let packages = project.packages();

    let run_tests = if project.has_pytest_cov {
        let pytest = project.pytest_command("python -m pytest")?;
        let mut sources = Vec::new();
        for package in packages {
            sources.push(format!("--cov={package}"));
        }
        let sources = escape::shell_line(&sources);
        format!("{pytest} --cov-report= --cov-fail-under=0 {sources}")
    } else {
        let sources = packages.join(",");
        let sources = escape::shell(&sources);
        project.pytest_command(&format!(
            "python -m coverage run --source={sources} -m pytest"
        ))?
    };

    Some(Metric {
        command: project.in_directory(&format!("{run_tests} >&2 && {COVERAGE_TOTAL}")),
        direction: Some(Direction::Higher),
        target: Some(100.0),
        unit: None,
    })
}

fn duration_of(command: &str) -> Metric {
    Metric {
        command: format!("python -c '{STOPWATCH}' {}", escape::shell(command)),
        direction: Some(Direction::Lower),
        target: None,
        unit: Some(Unit::SECOND),
    }
}

/// A command that counts the errors of the type checker or linter that the goal is about.
fn error_count_command(goal: &Goal, project: &Project) -> Option<String> {
    if goal.mentions(&["type", "typing", "mypy"]) {
        let packages = escape::shell_line(&project.packages());
        return Some(format!("mypy {packages} | {COUNT_MYPY_ERRORS}"));
    }

    let lints_with_flake8 = goal.mentions(&["lint"]) && project.has_file(".flake8");
    if goal.mentions(&["flake8"]) || lints_with_flake8 {
        return Some("flake8 --exit-zero --count .".to_owned());
    }

    if goal.mentions(&["lint", "ruff"]) {
        // A project may have set ruff to fix what it finds, and it would then count nothing.
        return Some(format!(
            "ruff check --no-fix --no-fix-only --exit-zero --output-format=json . \
             | python -c '{COUNT_JSON_ITEMS}'"
        ));
    }

    None
}
