//! Writes a program for a goal, from what the project's files suggest.

use std::collections::BTreeSet;

use super::command_line;
use super::program::{DEFAULT_ITERATIONS, Direction, NO_GUARD, NO_METRIC, Program};
use crate::python::layout;
use crate::render::wire_name;
use crate::text::{self, escape};

const EVERY_MODULE: &str = "**/*.py";
const TESTS: &[&str] = &[
    "tests/**/*.py",
    "test/**/*.py",
    "testing/**/*.py",
    "**/test_*.py",
    "**/*_test.py",
];
const SPEED: &[&str] = &[
    "fast", "speed", "slow", "quick", "time", "runtime", "duration", "latency", "perf", "memory",
];
const QUALITY: &[&str] = &[
    "accura",
    "precision",
    "recall",
    "f1",
    "score",
    "auc",
    "bleu",
    "quality",
];
const LOSS: &[&str] = &["loss", "perplexity", "rmse", "mse"];
const DOWN: &[&str] = &[
    "reduc", "lower", "minimi", "decreas", "fewer", "less", "shrink", "cut", "smaller",
];
const UP: &[&str] = &["increas", "raise", "maximi", "higher", "more", "boost"];

/// The starts of words in a goal, and the files that they suggest.
const SCOPES: [(&[&str], &[&str]); 6] = [
    (&["coverage", "test"], TESTS),
    (
        &["config", "setting", "hyperparam"],
        &["**/*.yaml", "**/*.yml", "**/*.json"],
    ),
    (
        &["neural", "model", "train", "accura", "loss"],
        &[
            "**/model*.py",
            "**/models/**/*.py",
            "**/net*.py",
            "**/train*.py",
        ],
    ),
    (&["prompt"], &["**/prompts/**", "**/*.prompt.md"]),
    (&["docs", "documentation"], &["**/*.md", "**/*.rst"]),
    (
        &["lint", "type", "typing", "mypy", "ruff", "flake8", "code"],
        &[EVERY_MODULE],
    ),
];

const STOPWATCH: &str = "import subprocess, sys, time; start = time.perf_counter(); code = subprocess.call(sys.argv[1], shell=True, stdout=sys.stderr); print(round(time.perf_counter() - start, 3)); sys.exit(code)";
const COUNT_JSON: &str = "import json, sys; print(len(json.load(sys.stdin)))";

/// What the plan may know of the project.
pub struct Survey {
    /// The tracked files.
    pub paths: Vec<String>,
    pub directory: String,
    pub pytest_args: Vec<String>,
    pub disciplines: Vec<String>,
    pub has_pytest_cov: bool,
}

struct Goal(Vec<String>);

impl Goal {
    fn mentions(&self, starts: &[&str]) -> bool {
        self.0
            .iter()
            .any(|word| starts.iter().any(|start| word.starts_with(start)))
    }

    /// The first word that names a direction decides: "lower the Brier score", "more accuracy from less data".
    fn direction(&self) -> Option<Direction> {
        let of_word = |word: &String| {
            let is_among = |starts: &[&str]| starts.iter().any(|start| word.starts_with(start));
            let higher = (is_among(QUALITY) || word == "throughput").then_some(Direction::Higher);
            higher.or((is_among(DOWN) || is_among(LOSS)).then_some(Direction::Lower))
        };
        let by_speed = self.mentions(SPEED).then_some(Direction::Lower);
        self.0
            .iter()
            .find_map(of_word)
            .or(by_speed)
            .or(self.mentions(UP).then_some(Direction::Higher))
    }
}

impl Survey {
    fn has(&self, path: &str) -> bool {
        self.paths.iter().any(|tracked| tracked == path)
    }

    fn in_project(&self, command: String) -> String {
        if self.directory.is_empty() {
            command
        } else {
            format!("cd {} && {command}", escape::shell(&self.directory))
        }
    }

    fn pytest(&self, start: &str) -> Option<String> {
        self.paths
            .iter()
            .any(|path| layout::is_test_module(path))
            .then(|| {
                format!("{start} -q {}", escape::shell_line(&self.pytest_args))
                    .trim_end()
                    .to_owned()
            })
    }

    fn guard(&self) -> Option<String> {
        let others = [
            ("Cargo.toml", "cargo test"),
            ("go.mod", "go test ./..."),
            ("package.json", "npm test"),
        ];
        let runners: Vec<String> = self
            .disciplines
            .iter()
            .map(|run| format!("({run})"))
            .chain(
                self.pytest("python -m pytest")
                    .map(|command| self.in_project(command)),
            )
            .collect();
        Some(runners.join(" && "))
            .filter(|command| !command.is_empty())
            .or_else(|| {
                others
                    .iter()
                    .find(|(marker, _)| self.has(marker))
                    .map(|(_, command)| (*command).to_owned())
            })
    }

    /// The project's own top-level packages, from its folder; without any, that folder.
    fn packages(&self) -> Vec<&str> {
        let prefix = if self.directory.is_empty() {
            String::new()
        } else {
            format!("{}/", self.directory)
        };
        let folders = self
            .paths
            .iter()
            .filter(|path| !layout::is_test_code(path))
            .filter_map(|path| path.strip_prefix(&prefix)?.strip_suffix("/__init__.py"));
        let is_top = |folder: &&str| {
            !folder.trim_start_matches("src/").contains('/')
                && !["docs", "examples", "benchmarks", "scripts"].contains(folder)
        };
        let packages: BTreeSet<&str> = folders.filter(is_top).collect();
        if packages.is_empty() {
            vec!["."]
        } else {
            packages.into_iter().collect()
        }
    }

    fn coverage(&self) -> Option<String> {
        let packages = self.packages();
        let measure = match self.has_pytest_cov {
            true => format!(
                "{} --cov-report= --cov-fail-under=0 {}",
                self.pytest("python -m pytest")?,
                escape::shell_line(
                    &packages
                        .iter()
                        .map(|package| format!("--cov={package}"))
                        .collect::<Vec<_>>()
                )
            ),
            false => self.pytest(&format!(
                "python -m coverage run --source={} -m pytest",
                escape::shell(&packages.join(","))
            ))?,
        };
        let total = "python -m coverage report --format=total --precision=2 --fail-under=0 --omit='tests/*,*/tests/*,test_*.py,*_test.py,conftest.py,setup.py'";
        Some(self.in_project(format!("{measure} >&2 && {total}")))
    }

    fn script(&self, starts: &[&str]) -> Option<String> {
        let is_script = |path: &&String| {
            (path.ends_with(".py") || path.ends_with(".sh"))
                && !layout::is_test_module(path)
                && starts.iter().any(|start| {
                    layout::file_name(path)
                        .trim_start_matches("run_")
                        .starts_with(start)
                })
        };
        let script = self
            .paths
            .iter()
            .filter(is_script)
            .min_by_key(|path| path.matches('/').count())?;
        Some(format!(
            "{} {}",
            if script.ends_with(".py") {
                "python"
            } else {
                "sh"
            },
            escape::shell(script)
        ))
    }

    /// The command, and the target if the metric has a natural one.
    fn metric(
        &self,
        goal: &Goal,
        guard: Option<&str>,
    ) -> Option<(String, Option<Direction>, Option<u32>)> {
        let count =
            |command: String| Some((self.in_project(command), Some(Direction::Lower), Some(0)));
        let has_python = self.paths.iter().any(|path| path.ends_with(".py"));
        match () {
            () if goal.mentions(&["coverage"]) => {
                Some((self.coverage()?, Some(Direction::Higher), Some(100)))
            }
            () if goal.mentions(&["test", "suite"]) && goal.mentions(SPEED) => Some((
                format!("python -c '{STOPWATCH}' {}", escape::shell(guard?)),
                Some(Direction::Lower),
                None,
            )),
            () if has_python && goal.mentions(&["type", "typing", "mypy"]) => count(format!(
                "mypy {} | sed -n -e 's/^Found \\([0-9]*\\) .*checked.*/\\1/p' -e 's/^Success.*/0/p'",
                escape::shell_line(&self.packages())
            )),
            () if has_python
                && (goal.mentions(&["flake8"])
                    || (goal.mentions(&["lint"]) && self.has(".flake8"))) =>
            {
                count("flake8 --exit-zero --count .".into())
            }
            () if has_python && goal.mentions(&["lint", "ruff"]) => count(format!(
                "ruff check --exit-zero --output-format=json . | python -c '{COUNT_JSON}'"
            )),
            () if goal.mentions(QUALITY)
                || goal.mentions(LOSS)
                || goal.mentions(&["eval", "neural"]) =>
            {
                Some((
                    self.script(&["eval", "score"])
                        .or_else(|| self.script(&["bench"]))?,
                    goal.direction(),
                    None,
                ))
            }
            () if goal.mentions(SPEED) || goal.mentions(&["bench", "throughput", "optimi"]) => {
                Some((
                    self.script(&["bench", "perf"])?,
                    goal.direction().or(Some(Direction::Lower)),
                    None,
                ))
            }
            () => None,
        }
    }

    /// Without the patterns that add no tracked file.
    pub fn useful_patterns(
        &self,
        patterns: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Vec<String> {
        let mut uncovered: Vec<&String> = self.paths.iter().collect();
        let mut adds_files = |pattern: &String| {
            let before = uncovered.len();
            text::path_globs(&[pattern])
                .into_iter()
                .for_each(|glob| uncovered.retain(|path| !glob.is_match(path)));
            uncovered.len() < before
        };
        let useful: Vec<String> = patterns
            .into_iter()
            .map(|pattern| pattern.as_ref().to_owned())
            .filter(&mut adds_files)
            .collect();
        if useful.is_empty() {
            Some(EVERY_MODULE.to_owned())
                .filter(adds_files)
                .into_iter()
                .collect()
        } else {
            useful
        }
    }
}

/// `guard` overrides the detected one, also in a metric that times it.
pub fn plan(goal_text: &str, survey: &Survey, guard: Option<&str>) -> Program {
    let goal = Goal(
        goal_text
            .to_lowercase()
            .split(|c: char| !c.is_alphanumeric())
            .map(str::to_owned)
            .collect(),
    );
    let guard = guard.map(str::to_owned).or_else(|| {
        survey
            .guard()
            .map(|command| command_line::literal(&command))
    });
    let (command, direction, target) = survey
        .metric(&goal, guard.as_deref())
        .unwrap_or_else(|| (NO_METRIC.to_owned(), goal.direction(), None));
    let goal_line = goal_text.split_whitespace().collect::<Vec<_>>().join(" ");
    let mut program = Program {
        title: text::shorten(&goal_line, 70),
        goal: goal_line,
        ..Program::default()
    };
    program.metric.set("command", command);
    program.metric.set(
        "direction",
        direction.map_or_else(
            || "<higher or lower>".to_owned(),
            |direction| wire_name(&direction),
        ),
    );
    target
        .into_iter()
        .for_each(|target| program.metric.set("target", target));
    program
        .guard
        .set("command", guard.as_deref().unwrap_or(NO_GUARD));
    program.config.set("max_iterations", DEFAULT_ITERATIONS);
    program.config.set("agent_strategy", "auto");
    program.config.set(
        "scope_files",
        survey.useful_patterns(
            SCOPES
                .iter()
                .filter(|(words, _)| goal.mentions(words))
                .flat_map(|(_, patterns)| *patterns),
        ),
    );
    program.config.set("compute", "local");
    program
}

/// Mends what takes no judgment, and says whether anything changed.
pub fn mend(program: &mut Program, findings: &[super::judge::Finding], survey: &Survey) -> bool {
    let (before, has) = (program.render(), |id: &str| {
        findings.iter().any(|finding| finding.id == id)
    });
    if has("C5") || has("C6") {
        let mut scope = survey.useful_patterns(program.scope());
        if scope.is_empty() {
            scope = survey.useful_patterns(["src/**", "lib/**"]);
        }
        program.config.set("scope_files", scope);
    }
    // A planned program has no keys of its own, so such braces can only be the command's, as in `awk '{print}'`.
    for block in [&mut program.metric, &mut program.guard]
        .into_iter()
        .filter(|_| has("substitution"))
    {
        let (command, _) =
            command_line::expand(&block.text("command").unwrap_or_default(), &program.config);
        block.set("command", command_line::literal(&command));
    }
    program.render() != before
}

#[cfg(test)]
mod tests {
    use super::{Direction::*, Goal};

    #[test]
    fn the_direction_follows_the_first_word_that_has_one() {
        for (goal, direction) in [
            ("lower the brier score", Some(Lower)),
            ("improve the mse score", Some(Lower)),
            ("more accuracy from less data", Some(Higher)),
            ("speed up the throughput", Some(Higher)),
            ("increase the speed", Some(Lower)),
            ("make it nice", None),
        ] {
            assert_eq!(
                Goal(goal.split(' ').map(str::to_owned).collect()).direction(),
                direction,
                "{goal}"
            );
        }
    }
}
