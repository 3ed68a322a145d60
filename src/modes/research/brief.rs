//! The brief that asks a proposer for hypotheses, and the opening that every brief shares.

use super::program::Program;

const EXAMPLE: &str = r#"{"hypothesis": "what to change, and why it should help", "priority": 1, "confidence": 0.8, "feasible": true, "lines": 10}"#;

/// The point of view from which a proposer is asked for hypotheses.
#[derive(Debug, Clone, Copy)]
pub enum Role {
    Researcher,
    Architect,
    TeamMember { axis: &'static str },
}

impl Role {
    pub const TEAM: [Self; 3] = [
        Self::TeamMember {
            axis: "algorithms and data structures",
        },
        Self::TeamMember {
            axis: "work that is repeated or need not be done",
        },
        Self::TeamMember {
            axis: "settings, parameters and gaps",
        },
    ];

    pub fn name(self) -> String {
        match self {
            Self::Researcher => "a researcher".to_owned(),
            Self::Architect => "an architect".to_owned(),
            Self::TeamMember { axis } => format!("one of a team; your axis is {axis}"),
        }
    }

    /// What follows "You are" in the brief.
    fn description(self) -> String {
        let advice = match self {
            Self::Researcher => {
                "draw on published methods and on what is known to work for this kind of goal"
            }
            Self::Architect => {
                "look at the structure of this code, and at what holds the metric back"
            }
            Self::TeamMember { .. } => return self.name(),
        };
        format!("{}: {advice}", self.name())
    }
}

/// The goal, and the rules that the program sets.
pub fn opening(program: &Program) -> String {
    let strategy = program.config.text("agent_strategy");
    format!(
        "# Goal\n{goal}\n\n\
         Metric ({direction} is better; target: {target}): {metric}\n\
         Guard, which must keep passing: {guard}\n\
         Files that may change: {scope}\n\
         Strategy: {strategy}\n",
        goal = program.goal,
        direction = or_none(program.metric.lowercase_text("direction")),
        target = or_none(program.metric.text("target")),
        metric = or_none(program.metric.text("command")),
        guard = or_none(program.guard.text("command")),
        scope = program.scope().join(", "),
        strategy = strategy.as_deref().unwrap_or("auto"),
    )
}

pub fn for_hypotheses(program: &Program, role: Role) -> String {
    format!(
        "{opening}\n# Your task\nYou are {role}.\n\
         Read the project in the current folder, and edit nothing. \
         Print up to five hypotheses as JSON Lines, one object a line, in this form, \
         where `lines` is the size of the change:\n    Example: {EXAMPLE}\n",
        opening = opening(program),
        role = role.description(),
    )
}

fn or_none(value: Option<String>) -> String {
    value.unwrap_or_else(|| "none".to_owned())
}
