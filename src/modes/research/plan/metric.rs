//! Chooses a metric for a goal, and writes the command that measures it.

use super::goal::{Goal, LOSS, QUALITY, SPEED};
use super::project::Project;
use crate::modes::research::program::Direction;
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

pub struct Metric {
    pub command: String,
    pub direction: Option<Direction>,
    /// Only some metrics have a natural one, such as no errors at all.
    pub target: Option<u32>,
}

/// The first kind of metric that the goal mentions decides. The result is `None` if it mentions
/// none, or if the project lacks what that kind needs.
pub fn choose(goal: &Goal, project: &Project, guard: Option<&str>) -> Option<Metric> {
    if goal.mentions(&["coverage"]) {
        return coverage(project);
    }

    if goal.mentions(&["test", "suite"]) && goal.mentions(SPEED) {
        return Some(duration_of(guard?));
    }

    if project.has_python()
        && let Some(command) = error_count_command(goal, project)
    {
        return Some(Metric {
            command: project.in_directory(&command),
            direction: Some(Direction::Lower),
            target: Some(0),
        });
    }

    if goal.mentions(QUALITY) || goal.mentions(LOSS) || goal.mentions(&["eval", "neural"]) {
        let evaluation = project.script_command(&["eval", "score"]);
        return Some(Metric {
            command: evaluation.or_else(|| project.script_command(&["bench"]))?,
            direction: goal.direction(),
            target: None,
        });
    }

    if goal.mentions(SPEED) || goal.mentions(&["bench", "throughput", "optimi"]) {
        return Some(Metric {
            command: project.script_command(&["bench", "perf"])?,
            direction: Some(goal.direction().unwrap_or(Direction::Lower)),
            target: None,
        });
    }

    None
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
        target: Some(100),
    })
}

fn duration_of(command: &str) -> Metric {
    Metric {
        command: format!("python -c '{STOPWATCH}' {}", escape::shell(command)),
        direction: Some(Direction::Lower),
        target: None,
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
        return Some(format!(
            "ruff check --exit-zero --output-format=json . | python -c '{COUNT_JSON_ITEMS}'"
        ));
    }

    None
}
