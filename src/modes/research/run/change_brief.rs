//! The brief that asks a proposer to make a change.

use super::report::journal;
use super::state::State;
use crate::modes::research::{brief, notes};
use crate::render::wire_name;

/// How many of the latest iterations a brief lists.
const RECENT_ITERATIONS: usize = 8;

const RULES: &str = "Edit the files in the current folder, and do not commit. \
    Remove or skip no test, and leave the metric's script alone.\n\
    As your last line, print one sentence that says what you changed.\n";

pub fn write(state: &State, assignment: &str) -> String {
    let mut text = brief::opening(&state.program);
    text.push_str(&format!(
        "Baseline: {}. Best so far: {}. A gain of {} or less is noise.\n",
        state.baseline, state.best_metric, state.noise
    ));

    let notes = notes::without_list(&state.program.notes);
    text.push_str(&format!("\n# Notes\n{}\n", notes.trim()));

    text.push_str("\n# Recent iterations\n");
    let first_recent = state.iterations.len().saturating_sub(RECENT_ITERATIONS);
    for iteration in &state.iterations[first_recent..] {
        text.push_str(&format!(
            "- {}: {} ({})\n",
            wire_name(&iteration.status),
            iteration.description,
            iteration.metric_in_words()
        ));
    }

    if state.settings.keeps_journal {
        text.push_str(&format!("\n# Journal\n{}", journal(state)));
    }

    text.push_str(&format!("\n# Your task\n{assignment}\n{RULES}"));
    text
}
