//! Runs a benchmark once, to learn how its result can be read.
//!
//! The metric is the last number that a command prints. But many benchmarks end with a count of
//! cases or with a table, and that number says nothing about speed.

use std::sync::LazyLock;

use regex::Regex;

use super::metric::Metric;
use crate::error::Result;
use crate::modes::research::command_line::{escape_braces, expand, last_number};
use crate::modes::research::goal::Goal;
use crate::modes::research::program::{Direction, Fields};
use crate::modes::research::settings::Commands;
use crate::modes::research::timing::{self, Unit};
use crate::modes::research::workspace::Workspace;
use crate::sys::console::{Progress, WithoutTerminal};
use crate::text::{first_line, last_lines, pattern, shorten, without_colour};

/// Prints the sum of the times on stdin in milliseconds, and fails if there are none.
const ADD_UP_TIMES: &str = r#"import re, sys; ms = dict(n=1e-6, u=1e-3, m=1, s=1e3); times = re.findall(r"(\d*\.?\d+(?:e[-+]?\d+)?) ?(?:([numµμ])s(?:ec)?|s(?:ec(?:ond)?s?)?)\b", re.sub(r"(?<=\d),(?=\d\d\d)", "", sys.stdin.read())); assert times; print(round(sum(float(n) * ms.get(unit or "s", 1e-3) for n, unit in times), 6), "ms")"#;

/// A number that is not part of a word, as that in `p95` is.
static SEPARATE_NUMBER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\b[0-9][0-9.,]*(?:[eE][+-]?[0-9]+)?"));

static SUMMARY: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)\b(?:total|overall|mean|median|average|best)\b"));

/// How the result stands in a benchmark's output.
#[derive(Debug, PartialEq)]
enum Shape {
    /// The last number is the result. It is a time if it has a unit.
    LastNumber(Option<Unit>),
    /// The last number is so much per second.
    Rate,
    SeveralTimes,
    Unclear,
}

/// The metric that reads this benchmark, or else why there is none.
pub type Probed = std::result::Result<Metric, String>;

pub fn probe(
    workspace: &Workspace<'_>,
    commands: &Commands,
    goal: &Goal,
    mut metric: Metric,
) -> Result<Probed> {
    let _progress = Progress::start("trying the benchmark", WithoutTerminal::Announce);

    let script = expand(&metric.command, &Fields::default()).command;
    let stdout = match workspace.run_on_backend(commands, &script, &workspace.head)? {
        Ok(ended) => without_colour(&ended.stdout).to_string(),
        Err(failure) => return Ok(Err(summary_of(&failure.description))),
    };

    let wants_time = !goal.mentions(&["memory"]);
    match shape_of(&stdout) {
        Shape::LastNumber(None) => {}
        Shape::LastNumber(unit) if wants_time => {
            metric.unit = unit;
            metric.direction = Some(Direction::Lower);
        }
        Shape::Rate if wants_time => metric.direction = Some(Direction::Higher),
        Shape::SeveralTimes if wants_time => {
            // The output is held back until the end, so that a benchmark which fails gives no sum.
            metric.command = escape_braces(&format!(
                "out=$({script}) && printf '%s\\n' \"$out\" | python -c '{ADD_UP_TIMES}'"
            ));
            metric.unit = Some(Unit::MILLISECOND);
            metric.direction = Some(Direction::Lower);
        }
        _ => return Ok(Err(describe_unclear(&stdout))),
    }
    Ok(Ok(metric))
}

fn shape_of(stdout: &str) -> Shape {
    let Some(reading) = last_number(stdout) else {
        return Shape::Unclear;
    };
    if timing::ends_with_rate(&reading.line) {
        return Shape::Rate;
    }

    let times = timing::units_in(stdout).len();
    if let Some(unit) = timing::unit_of_last_number(&reading.line) {
        let is_summary =
            SUMMARY.is_match(&reading.line) && timing::units_in(&reading.line).len() == 1;
        if times == 1 || is_summary {
            return Shape::LastNumber(Some(unit));
        }
    }

    // A number on a line by itself was printed to be read.
    let is_alone = reading.line.parse::<f64>().is_ok();
    if times > 0 && !is_alone {
        return Shape::SeveralTimes;
    }

    if SEPARATE_NUMBER.find_iter(&reading.line).count() == 1 && reading.value != 0.0 {
        return Shape::LastNumber(None);
    }
    Shape::Unclear
}

/// What happened, and the last line of the output, which is where Python names an exception.
fn summary_of(description: &str) -> String {
    let Some((what_happened, output)) = description.split_once('\n') else {
        return description.to_owned();
    };

    let last_line = last_lines(output, 1);
    format!("{what_happened} ({})", shorten(first_line(&last_line), 120))
}

fn describe_unclear(stdout: &str) -> String {
    match last_number(stdout) {
        Some(reading) => format!(
            "prints no result that can be read for this goal (its last number is in \"{}\")",
            shorten(&reading.line, 120)
        ),
        None => "prints no number".to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_number_is_trusted_only_where_it_is_the_result() {
        let milliseconds = Some(Unit::MILLISECOND);

        for (stdout, shape) in [
            ("100", Shape::LastNumber(None)),
            ("warm-up took 3 s\n0.25", Shape::LastNumber(None)),
            ("run 1 done\np95 latency: 1.5e-3", Shape::LastNumber(None)),
            ("1000 rows in 12.5ms", Shape::LastNumber(milliseconds)),
            (
                "a 1 ms\nb 2 ms\ntotal 3 ms",
                Shape::LastNumber(milliseconds),
            ),
            ("took 2 s\n1,200 rows/s", Shape::Rate),
            ("a 1 ms\nb 2 µs", Shape::SeveralTimes),
            ("a: 12.5 ms\n2 cases, 0 slower", Shape::SeveralTimes),
            (
                "name  time, μs  ratio\nours  8.1  1.0\ntheirs  16.2  2.0",
                Shape::Unclear,
            ),
            ("regressions: 0", Shape::Unclear),
            ("done", Shape::Unclear),
        ] {
            assert_eq!(shape_of(stdout), shape, "{stdout}");
        }
    }
}
