//! Asks the proposer for hypotheses, and keeps them in the program's notes.

use std::ops::Range;
use std::path::Path;

use pulldown_cmark::{CodeBlockKind, Tag};

use super::brief;
pub use super::brief::{ARCHITECT, AXES, RESEARCHER};
use super::hypothesis::{self, Hypothesis};
use super::program::Program;
use super::site::{Site, run_on};
use crate::error::{Error, Result};
use crate::sys::console;
use crate::text::{count, escape, first_line, outline};

const LANGUAGE: &str = "jsonl";

/// Asks in all the roles at once, each in a tree of its own.
pub fn ask(
    site: &Site<'_>,
    program: &Program,
    roles: &[&str],
    proposer: &str,
    timeout: u64,
) -> Result<Vec<Hypothesis>> {
    let (preparer, head, log) = (&site.preparer, &site.head, &site.log);
    let ask_as = |role: &str| {
        let answer = run_on(preparer, &preparer.slot()?, head, timeout, log, |stage| {
            stage
                .shell(proposer)
                .input(brief::for_hypotheses(program, role))
        })?;
        let ideas = answer
            .as_ref()
            .map(|ended| hypothesis::in_answer(&ended.stdout))
            .unwrap_or_default();
        let outcome = answer.map_or_else(
            |failure| format!("the proposer {}", first_line(&failure.words)),
            |_| count(ideas.len(), "idea"),
        );
        console::say(format!(
            "research: as {}: {outcome}",
            role.split(':').next().unwrap_or(role)
        ));
        Ok(ideas)
    };
    let answers = std::thread::scope(|scope| {
        let threads: Vec<_> = roles
            .iter()
            .map(|role| scope.spawn(|| ask_as(role)))
            .collect();
        threads
            .into_iter()
            .map(|thread| {
                thread
                    .join()
                    .unwrap_or_else(|_| Err(Error::new("a proposer's thread crashed")))
            })
            .collect::<Result<Vec<_>>>()
    });
    let mut ideas: Vec<Hypothesis> = Vec::new();
    for idea in answers?.concat() {
        if ideas
            .iter()
            .all(|known| known.hypothesis != idea.hypothesis)
        {
            ideas.push(idea);
        }
    }
    Ok(ideas)
}

pub fn as_notes(ideas: &[Hypothesis]) -> String {
    let line = |idea: &Hypothesis| {
        let mut fields = serde_json::to_value(idea).ok()?;
        fields
            .as_object_mut()?
            .retain(|key, value| !value.is_null() && key != "patch");
        Some(escape::json(&fields.to_string()))
    };
    format!(
        "Hypotheses, which `research run` tries first:\n\n{}",
        escape::markdown_block(
            LANGUAGE,
            &ideas.iter().filter_map(line).collect::<Vec<_>>().join("\n")
        )
    )
}

fn block_in(notes: &str) -> Option<Range<usize>> {
    outline::ranges(notes, |tag| matches!(tag, Tag::CodeBlock(CodeBlockKind::Fenced(language)) if language.trim().eq_ignore_ascii_case(LANGUAGE))).into_iter().next()
}

pub fn without_hypotheses(notes: &str) -> String {
    block_in(notes).map_or_else(
        || notes.to_owned(),
        |block| [&notes[..block.start], &notes[block.end..]].concat(),
    )
}

/// `None` if the notes hold no list of hypotheses.
pub fn in_notes(
    program: &Program,
    file: &Path,
    has_proposer: bool,
) -> Result<Option<Vec<Hypothesis>>> {
    let read = |block: Range<usize>| {
        let first_line = program.notes_line + program.notes[..block.start].matches('\n').count();
        let lines: Vec<&str> = program.notes[block]
            .lines()
            .map(|line| {
                if line.trim_start().starts_with(['`', '~']) {
                    ""
                } else {
                    line
                }
            })
            .collect();
        hypothesis::parse_all(&lines.join("\n"), first_line, file, has_proposer)
    };
    block_in(&program.notes).map(read).transpose()
}
