//! Turns the findings about a program into a decision: a verdict, or a refusal to run.

use serde::Serialize;

use super::checks::check_program;
use super::finding::{Check, Finding, Severity};
use crate::error::{Error, Result};
use crate::modes::research::goal::Goal;
use crate::modes::research::program::{Direction, Program};
use crate::modes::research::settings::Commands;
use crate::modes::research::timing;
use crate::modes::research::workspace::Workspace;
use crate::sys::console;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "SCREAMING-KEBAB-CASE")]
pub enum Verdict {
    Blocked,
    NeedsRevision,
    Approved,
}

impl Verdict {
    fn of(findings: &[Finding]) -> Self {
        let most_serious = findings.iter().map(|finding| finding.severity).min();
        match most_serious {
            Some(Severity::Critical) => Self::Blocked,
            Some(Severity::High) => Self::NeedsRevision,
            Some(Severity::Medium | Severity::Low) | None => Self::Approved,
        }
    }
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Review {
    pub verdict: Verdict,
    /// The most serious comes first.
    pub findings: Vec<Finding>,
    /// Whether the commands were run.
    pub validated: bool,
    pub metric: Option<f64>,
    /// The line of output that the metric was read from.
    pub metric_line: Option<String>,
}

impl Review {
    pub fn is_approved(&self) -> bool {
        self.verdict == Verdict::Approved
    }

    /// Runs the metric and the guard on the current commit.
    fn validate(
        &mut self,
        program: &Program,
        workspace: &Workspace<'_>,
        commands: &Commands,
    ) -> Result<()> {
        match workspace.run_metric(commands, &workspace.head)? {
            Ok(reading) => {
                if reading.value == 0.0 && is_time(program, &reading.line) {
                    let message = "the metric is a time of 0, so the last number that it prints is \
                                   something else, or it measures too little work";
                    let line = program.metric.line("command");
                    self.findings
                        .push(Finding::new(Check::MetricRuns, line, message));
                }
                self.metric = Some(reading.value);
                self.metric_line = Some(reading.line);
            }
            Err(failure) => self.findings.push(Finding::new(
                Check::MetricRuns,
                program.metric.line("command"),
                format!("the metric {}", failure.description),
            )),
        }

        if let Err(failure) = workspace.run_guard(commands, &workspace.head)? {
            self.findings.push(Finding::new(
                Check::GuardPasses,
                program.guard.line("command"),
                format!("the guard {}", failure.description),
            ));
        }

        self.validated = true;
        self.verdict = Verdict::of(&self.findings);
        Ok(())
    }
}

/// Whether the goal, or the line that the metric was read from, shows it to be a time.
fn is_time(program: &Program, line: &str) -> bool {
    let goal = Goal::new(&program.goal);
    let asks_for_less_time = goal.is_about_time() && program.direction() == Some(Direction::Lower);

    asks_for_less_time || timing::unit_of_last_number(line).is_some()
}

/// Checks a program. If `commands` are given they are tried too, unless the text alone blocks it.
pub fn review(
    program: &Program,
    workspace: &Workspace<'_>,
    commands: Option<&Commands>,
) -> Result<Review> {
    let findings = check_program(program, &workspace.tracked_paths()?);
    let mut review = Review {
        verdict: Verdict::of(&findings),
        findings,
        validated: false,
        metric: None,
        metric_line: None,
    };

    if let Some(commands) = commands
        && review.verdict != Verdict::Blocked
    {
        review.validate(program, workspace, commands)?;
    }

    review.findings.sort_by_key(|finding| finding.severity);
    Ok(review)
}

/// Refuses a program that cannot be run as it is written, and warns of likely typing mistakes.
pub fn require_runnable(program: &Program, workspace: &Workspace<'_>) -> Result<()> {
    let mut obstacles = Vec::new();
    for finding in check_program(program, &workspace.tracked_paths()?) {
        if prevents_run(&finding, program) {
            obstacles.push(finding.to_string());
        } else if matches!(finding.check, Check::ScopeMatches | Check::UnknownKey) {
            console::warn(finding.to_string());
        }
    }

    if obstacles.is_empty() {
        return Ok(());
    }
    let cause = format!("the program cannot be run:\n  {}", obstacles.join("\n  "));
    Err(Error::new(cause).hint("correct it; `preflight research judge` checks it"))
}

fn prevents_run(finding: &Finding, program: &Program) -> bool {
    match finding.check {
        // The pattern may be meant for files that a change will add.
        Check::ScopeMatches => false,

        // These values may be left out, but to ignore one that is given would mislead the user.
        Check::Target => program.metric.text("target").is_some(),
        Check::MaxIterations => program.max_iterations().is_none(),
        Check::Compute => true,

        _ => finding.severity.prevents_approval(),
    }
}
