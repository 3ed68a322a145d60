//! One iteration: make a change, commit it, and find out whether it stays.

use super::change_brief;
use super::decide::Threshold;
use super::lost_tests::lost_tests;
use super::proposal::{self, Proposal};
use super::scripts::scripts_of;
use super::state::{Iteration, Source, State, Status};
use crate::error::Result;
use crate::git::Commit;
use crate::modes::research::hypothesis::Hypothesis;
use crate::modes::research::workspace::{CommandFailure, Workspace};
use crate::text::{first_line, last_lines, path_globs, shorten, some_of};

/// How often a proposer may rework a change that fails the guard.
const MAX_REWORKS: usize = 2;

const APPLY_PATCH: &str = "git apply --3way --whitespace=nowarn";

/// How the change of an iteration is to be made.
pub struct Task {
    /// The shell command that edits the tree.
    command: String,
    kind: TaskKind,
    /// What the change is meant to do. Without this, the command's last line describes it.
    description: Option<String>,
}

enum TaskKind {
    /// The command of a hypothesis, or the one that applies its patch.
    Script { stdin: String },
    /// A proposer, which reads the assignment in a brief.
    Proposer { assignment: String },
}

impl Task {
    /// The proposer is used only if the hypothesis has neither a command nor a patch.
    pub fn for_hypothesis(hypothesis: Hypothesis, proposer: &str) -> Self {
        let assignment = format!("Try this hypothesis: {}", hypothesis.description);
        let description = Some(hypothesis.description);

        if let Some(command) = hypothesis.command {
            let stdin = String::new();
            return Self {
                command,
                kind: TaskKind::Script { stdin },
                description,
            };
        }

        if let Some(patch) = hypothesis.patch {
            return Self {
                command: APPLY_PATCH.to_owned(),
                kind: TaskKind::Script { stdin: patch },
                description,
            };
        }

        Self {
            command: proposer.to_owned(),
            kind: TaskKind::Proposer { assignment },
            description,
        }
    }

    /// Leaves it to a proposer what to change.
    pub fn open_ended(proposer: &str, assignment: &str) -> Self {
        let assignment = assignment.to_owned();
        Self {
            command: proposer.to_owned(),
            kind: TaskKind::Proposer { assignment },
            description: None,
        }
    }

    /// Asks the same proposer to mend its change.
    fn rework(&self, description: &str, reason: &str) -> Self {
        let assignment = format!(
            "Your change ({description}) is in the tree, and improved the metric, but {reason}\n\n\
             Rework it so that the guard passes."
        );
        Self {
            command: self.command.clone(),
            kind: TaskKind::Proposer { assignment },
            description: Some(description.to_owned()),
        }
    }

    fn is_for_proposer(&self) -> bool {
        matches!(self.kind, TaskKind::Proposer { .. })
    }

    fn stdin(&self, state: &State) -> String {
        match &self.kind {
            TaskKind::Script { stdin } => stdin.clone(),
            TaskKind::Proposer { assignment } => change_brief::write(state, assignment),
        }
    }

    /// One line about the change. `stdout` is what the command printed.
    fn describe(&self, stdout: &str) -> String {
        let last_line = last_lines(stdout, 1);
        let description = match &self.description {
            Some(description) => description.as_str(),
            None if last_line.is_empty() => "a change by the proposer",
            None => last_line.as_str(),
        };
        shorten(first_line(description), 200)
    }
}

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
        number: state.iterations.len(),
        description: String::new(),
        commit: None,
        metric: None,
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
    number: usize,
    description: String,
    /// The latest version of the change.
    commit: Option<Commit>,
    /// The worst reading of that commit.
    metric: Option<f64>,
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

        // The cheapest checks come first.
        if let Some(rejection) = self.check_paths(&proposal)? {
            return Ok(Some(rejection));
        }
        if let Some(rejection) = self.check_metric(&proposal)? {
            return Ok(Some(rejection));
        }
        if let Some(rejection) = self.check_guard(&proposal)? {
            return Ok(Some(rejection));
        }
        self.check_tests_remain(&proposal)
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

    fn check_paths(&self, proposal: &Proposal) -> Result<Option<Rejection>> {
        let scope = path_globs(&self.state.program.scope())?;
        let mut outside = proposal.paths.clone();
        outside.retain(|path| !scope.is_match(path));
        if !outside.is_empty() {
            let reason = format!("it touches {}", some_of(&outside, 3));
            return Ok(Some(Rejection::new(Status::OutOfScope, reason)));
        }

        for script in scripts_of(&self.state.settings.commands.metric) {
            if proposal.paths.contains(&script) {
                let reason = format!("it edits the metric's script {script}");
                return Ok(Some(Rejection::new(Status::Reverted, reason)));
            }
        }
        Ok(None)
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
