//! One iteration: make a change, commit it, and find out whether it stays.

use super::site::{Change, Failure, Site};
use super::state::{Iteration, Source, State, Status};
use super::{brief, decide, gaming, scripts};
use crate::error::Result;
use crate::git::Commit;
use crate::text::{self, first_line, shorten, some_of};

const REWORKS: usize = 2;
const APPLY_PATCH: &str = "git apply --3way --whitespace=nowarn";

/// What is to make the change.
pub enum Maker {
    /// A shell command with its input, and what it is meant to do.
    Script {
        script: String,
        input: String,
        description: String,
    },
    Proposer {
        command: String,
        assignment: String,
        description: Option<String>,
    },
}

impl Maker {
    pub fn of(idea: super::hypothesis::Hypothesis, proposer: Option<&String>) -> Self {
        let description = idea.hypothesis;
        match (idea.command, idea.patch) {
            (Some(script), _) => Self::Script {
                script,
                input: String::new(),
                description,
            },
            (_, Some(input)) => Self::Script {
                script: APPLY_PATCH.into(),
                input,
                description,
            },
            _ => Self::Proposer {
                command: proposer.cloned().unwrap_or_default(),
                assignment: format!("Try this hypothesis: {description}"),
                description: Some(description),
            },
        }
    }
}

/// Why a change does not stay.
struct Setback {
    status: Status,
    reason: String,
    failed_guard: bool,
}

fn setback(status: Status, reason: impl Into<String>) -> Option<Setback> {
    Some(Setback {
        status,
        reason: reason.into(),
        failed_guard: false,
    })
}

fn broken(what: &str, failure: &Failure, otherwise: Status) -> Option<Setback> {
    setback(
        if failure.timed_out {
            Status::Timeout
        } else {
            otherwise
        },
        format!("{what} {}", failure.words),
    )
}

pub struct Trial<'a> {
    site: &'a Site<'a>,
    state: &'a State,
    step: Iteration,
    /// The commit under trial.
    commit: Option<Commit>,
}

/// The iteration's record, and its commit if it is kept.
pub fn conduct(
    site: &Site<'_>,
    state: &State,
    maker: &Maker,
    source: Source,
) -> Result<(Iteration, Option<Commit>)> {
    let step = Iteration {
        iteration: state.iterations.len(),
        status: Status::Kept,
        metric: None,
        description: String::new(),
        commit: None,
        source,
        reason: String::new(),
    };
    let mut trial = Trial {
        site,
        state,
        step,
        commit: None,
    };
    let mut outcome = match maker {
        Maker::Script {
            script,
            input,
            description,
        } => trial.attempt(script, input, Some(description), "the command")?,
        Maker::Proposer {
            command,
            assignment,
            description,
        } => trial.attempt(
            command,
            &brief::for_change(state, assignment),
            description.as_ref(),
            "the proposer",
        )?,
    };
    for _ in 0..REWORKS {
        let (
            Maker::Proposer { command, .. },
            Some(
                failed @ Setback {
                    failed_guard: true, ..
                },
            ),
        ) = (maker, &outcome)
        else {
            break;
        };
        let description = trial.step.description.clone();
        let assignment = format!(
            "Your change ({description}) is in the tree, and improved the metric, but {}\n\nRework it so that the guard passes.",
            failed.reason
        );
        let before = trial.commit.clone();
        let reworked = trial.attempt(
            command,
            &brief::for_change(state, &assignment),
            Some(&description),
            "the proposer",
        )?;
        // A rework that changes nothing leaves the first result standing.
        if trial.commit != before {
            outcome = reworked.map(|setback| {
                if setback.status == Status::NoOp {
                    Setback {
                        status: Status::Reverted,
                        ..setback
                    }
                } else {
                    setback
                }
            });
        }
    }
    let Trial {
        mut step, commit, ..
    } = trial;
    step.commit = commit.as_ref().map(|commit| commit.id.to_string());
    let Some(Setback { status, reason, .. }) = outcome else {
        return Ok((step, commit));
    };
    Ok((
        Iteration {
            status,
            reason,
            ..step
        },
        None,
    ))
}

impl Trial<'_> {
    /// `None` if the change stays.
    fn attempt(
        &mut self,
        script: &str,
        input: &str,
        description: Option<&String>,
        what: &str,
    ) -> Result<Option<Setback>> {
        let state = self.state;
        let edited = self.site.edit(
            self.commit.as_ref().unwrap_or(&state.best),
            script,
            input,
            state.settings.proposer_timeout,
        )?;
        let last_line = edited
            .as_ref()
            .ok()
            .map(|ended| text::last_lines(&ended.stdout, 1))
            .filter(|line| !line.is_empty());
        self.step.description = shorten(
            description
                .or(last_line.as_ref())
                .map_or("a change by the proposer", |words| first_line(words)),
            200,
        );
        if let Err(failure) = edited {
            return Ok(broken(what, &failure, Status::Failed));
        }
        let message = format!(
            "{}\n\nIteration {} of the research run {}.",
            self.step.description, self.step.iteration, state.run_id
        );
        let Some(change) = self.site.commit(&state.best, &state.litter, &message)? else {
            return Ok(setback(Status::NoOp, "nothing changed"));
        };
        if self
            .commit
            .as_ref()
            .is_some_and(|earlier| earlier.tree == change.commit.tree)
        {
            return Ok(setback(Status::NoOp, "nothing changed"));
        }
        (self.commit, self.step.metric) = (Some(change.commit.clone()), None);
        self.assess(&change)
    }

    /// The cheap objections come first.
    fn assess(&mut self, change: &Change) -> Result<Option<Setback>> {
        let (site, state, runner) = (self.site, self.state, &self.state.settings.runner);
        let scope = text::path_globs(&state.program.scope())?;
        let outside: Vec<_> = change
            .paths
            .iter()
            .filter(|path| !scope.is_match(path))
            .collect();
        if !outside.is_empty() {
            return Ok(setback(
                Status::OutOfScope,
                format!("it touches {}", some_of(&outside, 3)),
            ));
        }
        if let Some(script) = scripts::scripts_of(&runner.metric)
            .iter()
            .find(|script| change.paths.contains(script))
        {
            return Ok(setback(
                Status::Reverted,
                format!("it edits the metric's script {script}"),
            ));
        }
        // One lucky reading of a noisy metric would raise the bar for good, so a gain must show twice.
        for _ in 0..if state.noise > 0.0 { 2 } else { 1 } {
            let reading = match site.measure(runner, &change.commit)? {
                Ok((reading, _)) => reading,
                Err(failure) => return Ok(broken("the metric", &failure, Status::Failed)),
            };
            let worse = self
                .step
                .metric
                .filter(|first| state.direction.gain(*first, reading) > 0.0)
                .unwrap_or(reading);
            self.step.metric = Some(worse);
            if let Some(objection) = decide::objection(
                state.direction,
                state.best_metric,
                state.noise,
                worse,
                change.lines,
            ) {
                return Ok(setback(Status::Reverted, objection));
            }
        }
        if let Err(failure) = site.guard(runner, &change.commit)? {
            return Ok(
                broken("the guard", &failure, Status::Reverted).map(|setback| Setback {
                    failed_guard: !failure.timed_out,
                    ..setback
                }),
            );
        }
        Ok(gaming::lost_tests(site, runner, change)?
            .and_then(|reason| setback(Status::Reverted, reason)))
    }
}
