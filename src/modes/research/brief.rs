//! What a proposer reads on stdin.

use super::program::Program;
use super::state::{Iteration, State};
use crate::render::wire_name;

const RECENT: usize = 8;

pub const RESEARCHER: &str =
    "a researcher: draw on published methods and on what is known to work for this kind of goal";
pub const ARCHITECT: &str =
    "an architect: look at the structure of this code, and at what holds the metric back";
pub const AXES: [&str; 3] = [
    "one of a team; your axis is algorithms and data structures",
    "one of a team; your axis is work that is repeated or need not be done",
    "one of a team; your axis is settings, parameters and gaps",
];

fn task(program: &Program) -> String {
    let setting = |text: Option<String>| text.unwrap_or_else(|| "none".into());
    format!(
        "# Goal\n{}\n\nMetric ({} is better; target: {}): {}\nGuard, which must keep passing: {}\nFiles that may change: {}\nStrategy: {}\n",
        program.goal,
        setting(program.metric.keyword("direction")),
        setting(program.metric.text("target")),
        setting(program.metric.text("command")),
        setting(program.guard.text("command")),
        program.scope().join(", "),
        program
            .config
            .text("agent_strategy")
            .unwrap_or_else(|| "auto".into()),
    )
}

pub fn for_hypotheses(program: &Program, role: &str) -> String {
    let example = r#"{"hypothesis": "what to change, and why it should help", "priority": 1, "confidence": 0.8, "feasible": true, "lines": 10}"#;
    format!(
        "{}\n# Your task\nYou are {role}.\nRead the project in the current folder, and edit nothing. Print up to five hypotheses as JSON Lines, one object a line, in this form, where `lines` is the size of the change:\n    Example: {example}\n",
        task(program)
    )
}

pub fn for_change(state: &State, assignment: &str) -> String {
    let outcome = |step: &Iteration| {
        format!(
            "- {}: {} ({})\n",
            wire_name(&step.status),
            step.description,
            step.metric
                .map_or_else(|| "not measured".into(), |metric| metric.to_string())
        )
    };
    let recent: String = state.iterations[state.iterations.len().saturating_sub(RECENT)..]
        .iter()
        .map(outcome)
        .collect();
    let journal = if state.settings.keeps_journal {
        format!("\n# Journal\n{}", state.journal())
    } else {
        String::new()
    };
    let notes = super::ideas::without_hypotheses(&state.program.notes);
    format!(
        "{}Baseline: {}. Best so far: {}. A gain of {} or less is noise.\n\n# Notes\n{}\n\n# Recent iterations\n{recent}{journal}\n# Your task\n{assignment}\n\
         Edit the files in the current folder, and do not commit. Remove or skip no test, and leave the metric's script alone.\n\
         As your last line, print one sentence that says what you changed.\n",
        task(&state.program),
        state.baseline,
        state.best_metric,
        state.noise,
        notes.trim(),
    )
}
