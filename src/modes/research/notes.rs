//! The list of hypotheses that a program keeps in its notes, as a fenced block of JSON Lines.

use std::ops::Range;
use std::path::Path;

use pulldown_cmark::{CodeBlockKind, Tag};
use serde_json::Value;

use super::hypothesis::{self, Hypothesis};
use super::program::Program;
use crate::error::Result;
use crate::text::{escape, outline};

const LANGUAGE: &str = "jsonl";

pub fn render_hypotheses(hypotheses: &[Hypothesis]) -> String {
    let mut lines = Vec::new();
    for hypothesis in hypotheses {
        if let Ok(Value::Object(mut fields)) = serde_json::to_value(hypothesis) {
            // In a list, `patch` names a file. Here it holds the patch itself, so it is left out.
            fields.retain(|key, value| !value.is_null() && key != "patch");
            lines.push(escape::json(&Value::Object(fields).to_string()));
        }
    }

    let block = escape::markdown_block(LANGUAGE, &lines.join("\n"));
    format!("Hypotheses, which `research run` tries first:\n\n{block}")
}

/// Whether the notes hold a list, even an empty one.
pub fn has_list(notes: &str) -> bool {
    find_list(notes).is_some()
}

pub fn without_list(notes: &str) -> String {
    let mut rest = notes.to_owned();
    if let Some(list) = find_list(notes) {
        rest.replace_range(list, "");
    }
    rest
}

/// The hypotheses in the notes of the program at `file`.
pub fn read_hypotheses(
    program: &Program,
    file: &Path,
    proposer: Option<&str>,
) -> Result<Vec<Hypothesis>> {
    let Some(list) = find_list(&program.notes) else {
        return Ok(Vec::new());
    };
    let first_line = program.notes_line + program.notes[..list.start].matches('\n').count();

    // The fences are blanked and not removed, so that an error names the right line.
    let mut lines = Vec::new();
    for line in program.notes[list].lines() {
        let is_fence = line.trim_start().starts_with(['`', '~']);
        lines.push(if is_fence { "" } else { line });
    }

    hypothesis::parse_all(&lines.join("\n"), first_line, file, proposer)
}

fn find_list(notes: &str) -> Option<Range<usize>> {
    outline::ranges(notes, is_list).into_iter().next()
}

fn is_list(tag: &Tag<'_>) -> bool {
    match tag {
        Tag::CodeBlock(CodeBlockKind::Fenced(language)) => {
            language.trim().eq_ignore_ascii_case(LANGUAGE)
        }
        _ => false,
    }
}
