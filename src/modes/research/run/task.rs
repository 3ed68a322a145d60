//! How the change of an iteration is made: by a command, by a patch or by a proposer.

use super::change_brief;
use super::state::State;
use crate::modes::research::hypothesis::Hypothesis;
use crate::text::{first_line, last_lines, shorten};

const APPLY_PATCH: &str = "git apply --3way --whitespace=nowarn";

pub struct Task {
    /// The shell command that edits the tree.
    pub command: String,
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
    pub fn rework(&self, description: &str, reason: &str) -> Self {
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

    pub fn is_for_proposer(&self) -> bool {
        matches!(self.kind, TaskKind::Proposer { .. })
    }

    pub fn stdin(&self, state: &State) -> String {
        match &self.kind {
            TaskKind::Script { stdin } => stdin.clone(),
            TaskKind::Proposer { assignment } => change_brief::write(state, assignment),
        }
    }

    /// One line about the change. `stdout` is what the command printed.
    pub fn describe(&self, stdout: &str) -> String {
        let last_line = last_lines(stdout, 1);
        let description = match &self.description {
            Some(description) => description.as_str(),
            None if last_line.is_empty() => "a change by the proposer",
            None => last_line.as_str(),
        };
        shorten(first_line(description), 200)
    }
}
