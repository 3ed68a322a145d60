//! What the user asked `preflight research` to do.

use std::path::PathBuf;

use super::brief::Role;
use super::compute::{Compute, Hardware};
use super::program::{Direction, Program};

/// The name of the program at the project's root, unless the user gives another.
pub const DEFAULT_PROGRAM: &str = "program.md";

pub struct Request {
    pub action: Action,
    pub options: Options,
}

pub enum Action {
    /// Writes a program for a goal.
    Plan { goal: String, out: Option<PathBuf> },
    /// Checks a program, and tries its commands.
    Judge { file: Option<PathBuf> },
    /// Carries a program out.
    Run { file: Option<PathBuf> },
    /// Plans, judges and runs.
    Sweep { goal: String, out: Option<PathBuf> },
    /// Goes on with the latest unfinished run. The options are not used.
    Resume,
}

pub struct Options {
    pub overrides: Overrides,
    /// The judge does not run the commands.
    pub skip_validation: bool,
    pub proposer: Option<String>,
    pub hypothesis_file: Option<PathBuf>,
    /// Ask the proposer for hypotheses as a researcher.
    pub researcher: bool,
    /// Ask the proposer for hypotheses as an architect.
    pub architect: bool,
    /// Ask three proposers for hypotheses, and try the smallest first.
    pub team: bool,
    /// Put what each iteration taught into later briefs.
    pub journal: bool,
    /// Give a second proposer a turn after each iteration.
    pub codex: bool,
    /// Seconds for the metric and for the guard.
    pub timeout: Option<u64>,
    /// Seconds for a proposer or a hypothesis.
    pub proposer_timeout: Option<u64>,
}

impl Options {
    /// The roles in which the proposer is asked before the plan is written.
    pub(super) fn roles(&self) -> Vec<Role> {
        let mut roles = Vec::new();
        if self.researcher {
            roles.push(Role::Researcher);
        }
        if self.architect {
            roles.push(Role::Architect);
        }
        roles
    }

    pub(super) fn asks_for_hypotheses(&self) -> bool {
        self.researcher || self.architect || self.team
    }
}

/// Values that replace those of the program.
pub struct Overrides {
    pub metric_command: Option<String>,
    pub direction: Option<Direction>,
    pub guard_command: Option<String>,
    pub compute: Option<Compute>,
    pub hardware: Option<Hardware>,
}

impl Overrides {
    pub(super) fn apply_to(&self, program: &mut Program) {
        if let Some(command) = &self.metric_command {
            program.metric.set("command", command.as_str());
        }
        if let Some(direction) = self.direction {
            program.metric.set("direction", direction.name());
        }
        if let Some(command) = &self.guard_command {
            program.guard.set("command", command.as_str());
        }
        if let Some(compute) = self.compute {
            program.config.set("compute", compute.name());
        }
        if let Some(hardware) = self.hardware {
            program.config.set("colab_hw", hardware.name());
        }
    }
}
