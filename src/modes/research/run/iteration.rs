//! One iteration: make a change, commit it, and find out whether it stays.

use super::decide::Threshold;
use super::gaming::{lost_tests, tampering, with_original_tests};
use super::proposal::{self, Proposal};
use super::state::{Iteration, Source, State, Status};
use super::task::Task;
use crate::error::Result;
use crate::git::Commit;
use crate::modes::research::proposer;
use crate::modes::research::workspace::{CommandFailure, Workspace};
use crate::text::{path_globs, some_of};

/// How often a proposer may rework a change that fails the guard.
const MAX_REWORKS: usize = 2;

/// Why a change is not kept.
enum Rejection {
    /// The guard ran to its end and failed. This is the only rejection that a proposer may mend.
    GuardFailed {
        reason: String,
    },
    Final {
        status: Status,
        reason: String,
    },
}

impl Rejection {
    fn new(status: Status, reason: impl Into<String>) -> Self {
        Self::Final {
            status,
            reason: reason.into(),
        }
    }

    /// The change could not be made or measured. `subject` names the command that failed.
    fn command_failed(subject: &str, failure: &CommandFailure) -> Self {
        let status = if failure.timed_out {
            Status::Timeout
        } else {
            Status::Failed
        };
        Self::new(status, format!("{subject} {}", failure.description))
    }
}

pub struct IterationResult {
    pub iteration: Iteration,
    /// The last commit that was tried, whether or not it is kept.
    pub commit: Option<Commit>,
}

pub fn run(
    workspace: &Workspace<'_>,
    state: &State,
    task: &Task,
    source: Source,
) -> Result<IterationResult> {
    let mut trial = Trial {
        workspace,
        state,
        source,
        number: state.iterations.len(),
        description: String::new(),
        commit: None,
        metric: None,
        files: Vec::new(),
    };

    let (status, reason) = match trial.try_with_reworks(task)? {
        None => (Status::Kept, String::new()),
        Some(Rejection::GuardFailed { reason }) => (Status::Reverted, reason),
        Some(Rejection::Final { status, reason }) => (status, reason),
    };

    let iteration = Iteration {
        number: trial.number,
        status,
        metric: trial.metric,
        description: trial.description,
        commit: trial.commit.as_ref().map(|commit| commit.id.clone()),
        source,
        reason,
        files: trial.files,
    };
    Ok(IterationResult {
        iteration,
        commit: trial.commit,
    })
}

/// An iteration in progress. Its methods give `None` when they find no reason to reject the change.
struct Trial<'a> {
    workspace: &'a Workspace<'a>,
    state: &'a State,
    source: Source,
    number: usize,
    description: String,
    /// The latest version of the change.
    commit: Option<Commit>,
    /// The worst reading of that commit.
    metric: Option<f64>,
    /// The files that it changes.
    files: Vec<String>,
}

impl Trial<'_> {
    fn try_with_reworks(&mut self, task: &Task) -> Result<Option<Rejection>> {
        let mut rejection = self.try_once(task)?;
        if !task.is_for_proposer() {
            return Ok(rejection);
        }

        for _ in 0..MAX_REWORKS {
            let Some(Rejection::GuardFailed { reason }) = &rejection else {
                break;
            };
            let rework = task.rework(&self.description, reason);

            // If the rework gives no new commit, the failed guard remains the reason.
            let commit_before = self.commit.clone();
            let new_rejection = self.try_once(&rework)?;
            if self.commit != commit_before {
                rejection = new_rejection;
            }
        }
        Ok(rejection)
    }

    fn try_once(&mut self, task: &Task) -> Result<Option<Rejection>> {
        if let Some(rejection) = self.edit(task)? {
            return Ok(Some(rejection));
        }

        let Some(proposal) = self.commit_edits()? else {
            return Ok(Some(Rejection::new(Status::NoOp, "nothing changed")));
        };
        self.commit = Some(proposal.commit.clone());
        self.metric = None;
        self.files = proposal.paths.clone();

        // The cheapest checks come first.
        if let Some(rejection) = self.check_scope(&proposal)? {
            return Ok(Some(rejection));
        }
        if let Some(rejection) = self.check_tampering(&proposal)? {
            return Ok(Some(rejection));
        }
        if let Some(rejection) = self.check_metric(&proposal)? {
            return Ok(Some(rejection));
        }
        if let Some(rejection) = self.check_guard(&proposal)? {
            return Ok(Some(rejection));
        }
        if let Some(rejection) = self.check_tests_remain(&proposal)? {
            return Ok(Some(rejection));
        }
        self.check_original_tests(&proposal)
    }

    /// Runs the task's command. A rework starts from the change that it is to mend.
    fn edit(&mut self, task: &Task) -> Result<Option<Rejection>> {
        let start = self.commit.as_ref().unwrap_or(&self.state.best);
        let stdin = task.stdin(self.state);
        let timeout = self.state.settings.proposer_timeout;

        match self.workspace.edit(start, &task.command, &stdin, timeout)? {
            Ok(ended) => {
                self.description = task.describe(&ended.stdout);
                Ok(None)
            }
            Err(failure) if failure.could_not_start && self.is_first_turn_of_proposer(task) => {
                Err(proposer::cannot_start(&failure))
            }
            Err(failure) => {
                self.description = task.describe("");
                let subject = if task.is_for_proposer() {
                    "the proposer"
                } else {
                    "the command"
                };
                Ok(Some(Rejection::command_failed(subject, &failure)))
            }
        }
    }

    /// Once the proposer has worked, "not found" is about some command of its own, and costs only
    /// that iteration. The second proposer is optional, and never ends the run.
    fn is_first_turn_of_proposer(&self, task: &Task) -> bool {
        let mut earlier = self.state.tries().iter();

        task.is_for_proposer()
            && self.source != Source::Codex
            && self.commit.is_none()
            && !earlier.any(|iteration| iteration.source == self.source)
    }

    /// `None` if the tree is the same as the best one, or as the version that was just tried.
    fn commit_edits(&self) -> Result<Option<Proposal>> {
        let state = self.state;
        let message = format!(
            "{}\n\nIteration {} of the research run {}.",
            self.description, self.number, state.run_id
        );
        let proposal = proposal::commit(
            self.workspace,
            &state.best,
            &state.generated_files,
            &message,
        )?;

        if let Some(new) = &proposal
            && let Some(previous) = &self.commit
            && new.commit.tree == previous.tree
        {
            return Ok(None);
        }
        Ok(proposal)
    }

    fn check_scope(&self, proposal: &Proposal) -> Result<Option<Rejection>> {
        let scope = path_globs(&self.state.program.scope())?;
        let mut outside = proposal.paths.clone();
        outside.retain(|path| !scope.is_match(path));
        if !outside.is_empty() {
            let reason = format!("it touches {}", some_of(&outside, 3));
            return Ok(Some(Rejection::new(Status::OutOfScope, reason)));
        }

        Ok(None)
    }

    fn check_tampering(&self, proposal: &Proposal) -> Result<Option<Rejection>> {
        let store = &self.workspace.gate.store;
        let metric = &self.state.settings.commands.metric;

        let found = tampering(store, metric, &self.state.best, proposal)?;
        Ok(found.map(|how| Rejection::new(Status::Reverted, format!("it {how}"))))
    }

    fn check_metric(&mut self, proposal: &Proposal) -> Result<Option<Rejection>> {
        let state = self.state;
        let commands = &state.settings.commands;

        // One lucky reading of a noisy metric would become a best that no real gain can beat. So
        // such a metric is read twice, and the worse reading counts.
        let readings = if state.noise > 0.0 { 2 } else { 1 };
        for _ in 0..readings {
            let value = match self.workspace.run_metric(commands, &proposal.commit)? {
                Ok(reading) => reading.value,
                Err(failure) => return Ok(Some(Rejection::command_failed("the metric", &failure))),
            };

            let worst = match self.metric {
                Some(earlier) if state.direction.gain(earlier, value) > 0.0 => earlier,
                _ => value,
            };
            self.metric = Some(worst);

            if let Some(reason) = Threshold::of(state).objection(worst, proposal.lines) {
                return Ok(Some(Rejection::new(Status::Reverted, reason)));
            }
        }
        Ok(None)
    }

    fn check_guard(&self, proposal: &Proposal) -> Result<Option<Rejection>> {
        let commands = &self.state.settings.commands;
        let Err(failure) = self.workspace.run_guard(commands, &proposal.commit)? else {
            return Ok(None);
        };

        let reason = format!("the guard {}", failure.description);
        if failure.timed_out {
            return Ok(Some(Rejection::new(Status::Timeout, reason)));
        }
        Ok(Some(Rejection::GuardFailed { reason }))
    }

    fn check_original_tests(&self, proposal: &Proposal) -> Result<Option<Rejection>> {
        let store = &self.workspace.gate.store;
        let commands = &self.state.settings.commands;
        let start = &self.state.start;

        let Some(commit) = with_original_tests(store, &commands.guard, start, &proposal.commit)?
        else {
            return Ok(None);
        };
        let Err(failure) = self.workspace.run_guard(commands, &commit)? else {
            return Ok(None);
        };

        let status = if failure.timed_out {
            Status::Timeout
        } else {
            Status::Reverted
        };
        let reason = format!(
            "with the baseline's tests, the guard {}",
            failure.description
        );
        Ok(Some(Rejection::new(status, reason)))
    }

    fn check_tests_remain(&self, proposal: &Proposal) -> Result<Option<Rejection>> {
        let commands = &self.state.settings.commands;
        let lost = lost_tests(self.workspace, commands, &proposal.commit)?;
        if lost.is_empty() {
            return Ok(None);
        }

        let reason = format!("it removes or skips {}", some_of(&lost, 3));
        Ok(Some(Rejection::new(Status::Reverted, reason)))
    }
}
