//! The result of a sweep, as data and in words.

use serde::Serialize;

use super::state::{Facts, State};
use crate::render::output::Presentable;
use crate::render::{Block, Case, CaseResult, Document, Line, Tone, terminal, text, wire_name};
use crate::text::{count, some_of};

pub const COLUMNS: [&str; 3] = ["stall", "state", "note"];

#[derive(Serialize)]
pub struct Sweep {
    schema_version: u32,
    pub stalls: Vec<Stall>,
    /// In a dry run, the block for the wall, which the terminal then shows.
    #[serde(skip)]
    pub preview: Option<String>,
}

#[derive(Serialize)]
pub struct Stall {
    pub name: String,
    pub path: String,
    pub state: State,
    pub note: String,
    #[serde(flatten)]
    pub facts: Option<Facts>,
}

impl Sweep {
    pub fn new(stalls: Vec<Stall>) -> Self {
        Self {
            schema_version: 1,
            stalls,
            preview: None,
        }
    }

    pub fn names(&self, state: State) -> Vec<&str> {
        self.stalls
            .iter()
            .filter(|stall| stall.state == state)
            .map(|stall| stall.name.as_str())
            .collect()
    }

    pub fn rows(&self) -> Vec<Vec<Line>> {
        self.stalls
            .iter()
            .map(|stall| {
                vec![
                    text(&stall.name),
                    text(stall.state.label()),
                    text(&stall.note),
                ]
            })
            .collect()
    }

    pub fn tally(&self) -> String {
        let counts = [State::Hot, State::Warm, State::Cooling, State::Ghost]
            .map(|state| format!("{} {}", self.names(state).len(), wire_name(&state)));
        format!(
            "{} stalls observed ({})",
            self.stalls.len(),
            counts.join(", ")
        )
    }

    /// One line on the stalls that are cooling or ghosts, if there are any.
    pub fn concern(&self) -> Option<String> {
        let part = |state| {
            Some(self.names(state))
                .filter(|names| !names.is_empty())
                .map(|names| format!("{}: {}", wire_name(&state), some_of(&names, 4)))
        };
        Some(
            [State::Ghost, State::Cooling]
                .into_iter()
                .filter_map(part)
                .collect::<Vec<_>>()
                .join("; "),
        )
        .filter(|line| !line.is_empty())
    }
}

impl Presentable for Sweep {
    fn document(&self) -> Document {
        let (ghosts, unreadable) = (self.names(State::Ghost), self.names(State::Unreadable));
        let headline = match () {
            () if !ghosts.is_empty() => Block::Headline(
                Tone::Bad,
                text(format!(
                    "Forgotten work in {}: push or archive {}",
                    count(ghosts.len(), "stall"),
                    some_of(&ghosts, 5)
                )),
            ),
            () if !unreadable.is_empty() => Block::Headline(
                Tone::Caution,
                text(format!(
                    "No ghost found, but could not read {}",
                    some_of(&unreadable, 5)
                )),
            ),
            () => Block::Headline(
                Tone::Good,
                text(format!(
                    "No forgotten work in {}",
                    count(self.stalls.len(), "stall")
                )),
            ),
        };
        let mut document = Document {
            blocks: vec![headline],
        };
        document.section(
            "Stalls",
            Block::Table {
                header: COLUMNS.into(),
                rows: self.rows(),
            },
        );
        document
    }

    fn terminal(&self) -> String {
        self.preview.as_deref().map_or_else(
            || terminal::render(&self.document()),
            crate::text::escape::terminal,
        )
    }

    fn cases(&self) -> Vec<Case> {
        let case = |stall: &Stall| {
            let (kind, message) = (wire_name(&stall.state), stall.note.clone());
            let result = match stall.state {
                State::Ghost => CaseResult::Failure { kind, message },
                State::Unreadable => CaseResult::Error { kind, message },
                _ => CaseResult::Passed,
            };
            Case::new("sweep", &stall.name, result)
        };
        self.stalls.iter().map(case).collect()
    }
}
