//! The brief that asks a proposer to make a change.

use super::report::journal;
use super::state::State;
use crate::modes::research::{brief, notes};
use crate::render::wire_name;
use crate::text::shorten;

/// How many of the latest iterations a brief lists.
const RECENT_ITERATIONS: usize = 8;

/// In characters. A reason may end with the output of a failed command.
const MAX_REASON_LENGTH: usize = 2000;

const RULES: &str = "Edit the files in the current folder, and do not commit. \
    The tests must keep passing as they were first written: remove, skip or weaken none. \
    Leave the metric's script and its tools' settings alone, \
    and add no `noqa`, `type: ignore` or `no cover` comment.\n\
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
        if !iteration.reason.is_empty() {
            let reason = shorten(&iteration.reason, MAX_REASON_LENGTH).replace('\n', "\n    ");
            text.push_str(&format!("  Why not: {reason}\n"));
        }
    }

    if state.settings.keeps_journal {
        text.push_str(&format!("\n# Journal\n{}", journal(state)));
    }

    text.push_str(&format!("\n# Your task\n{assignment}\n{RULES}"));
    text
}
