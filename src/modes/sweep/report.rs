//! The result of a sweep, as data and in words.

use serde::Serialize;

use super::facts::Facts;
use super::state::State;
use crate::render::output::Presentable;
use crate::render::{Block, Case, CaseResult, Document, Line, Tone, terminal, text, wire_name};
use crate::text::{count, escape, some_of};

pub const COLUMNS: [&str; 3] = ["stall", "state", "note"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    ByName,
    WorstFirst,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Sweep {
    schema_version: u32,
    stalls: Vec<Stall>,
    /// In a dry run, the entry for the wall, which the terminal shows in place of the report.
    #[serde(skip)]
    pub(super) preview: Option<String>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Stall {
    pub name: String,
    pub path: String,
    pub state: State,
    pub note: String,
    #[serde(flatten)]
    pub facts: Option<Facts>,
}

impl Sweep {
    pub(super) fn new(stalls: Vec<Stall>) -> Self {
        Self {
            schema_version: 1,
            stalls,
            preview: None,
        }
    }

    pub(super) fn has(&self, state: State) -> bool {
        self.stalls.iter().any(|stall| stall.state == state)
    }

    fn names_in(&self, state: State) -> Vec<&str> {
        self.stalls
            .iter()
            .filter(|stall| stall.state == state)
            .map(|stall| stall.name.as_str())
            .collect()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.stalls.is_empty()
    }

    /// One row of [`COLUMNS`] for each stall.
    pub(super) fn rows(&self, order: Order) -> Vec<Vec<Line>> {
        let mut stalls: Vec<&Stall> = self.stalls.iter().collect();
        if order == Order::WorstFirst {
            stalls.sort_by_key(|stall| stall.state);
        }
        stalls.into_iter().map(Stall::row).collect()
    }

    /// How many stalls there are, and how many of them are in each of the active states.
    pub(super) fn tally(&self) -> String {
        let mut counts = Vec::new();
        for state in [State::Hot, State::Warm, State::Cooling, State::Ghost] {
            let number = self.names_in(state).len();
            counts.push(format!("{number} {}", wire_name(&state)));
        }

        let total = self.stalls.len();
        format!("{total} stalls observed ({})", counts.join(", "))
    }

    /// One line on the stalls that are ghosts or cooling, if there are any.
    pub fn concern(&self) -> Option<String> {
        let mut parts = Vec::new();
        for state in [State::Ghost, State::Cooling] {
            let names = self.names_in(state);
            if !names.is_empty() {
                parts.push(format!("{}: {}", wire_name(&state), some_of(&names, 4)));
            }
        }

        if parts.is_empty() {
            return None;
        }
        Some(parts.join("; "))
    }

    fn headline(&self) -> Block {
        if self.is_empty() {
            return Block::Headline(
                Tone::Caution,
                text("No stall found, so nothing was checked"),
            );
        }

        let ghosts = self.names_in(State::Ghost);
        if !ghosts.is_empty() {
            let stalls = count(ghosts.len(), "stall");
            let names = some_of(&ghosts, 5);
            let line = format!("Forgotten work in {stalls}: push or archive {names}");
            return Block::Headline(Tone::Bad, text(line));
        }

        let unreadable = self.names_in(State::Unreadable);
        if !unreadable.is_empty() {
            let names = some_of(&unreadable, 5);
            let line = format!("No ghost found, but could not read {names}");
            return Block::Headline(Tone::Caution, text(line));
        }

        let stalls = count(self.stalls.len(), "stall");
        Block::Headline(Tone::Good, text(format!("No forgotten work in {stalls}")))
    }
}

impl Stall {
    fn row(&self) -> Vec<Line> {
        vec![text(&self.name), text(self.state.label()), text(&self.note)]
    }

    fn junit_case(&self) -> Case {
        let kind = wire_name(&self.state);
        let message = self.note.clone();

        let result = match self.state {
            State::Ghost => CaseResult::Failure { kind, message },
            State::Unreadable => CaseResult::Error { kind, message },
            _ => CaseResult::Passed,
        };
        Case::new("sweep", &self.name, result)
    }
}

impl Presentable for Sweep {
    fn document(&self) -> Document {
        let table = Block::Table {
            header: COLUMNS.into(),
            rows: self.rows(Order::WorstFirst),
        };

        let mut document = Document::default();
        document.push(self.headline());
        document.section("Stalls", table);
        document
    }

    fn terminal(&self) -> String {
        match &self.preview {
            Some(entry) => escape::terminal(entry),
            None => terminal::render(&self.document()),
        }
    }

    fn cases(&self) -> Vec<Case> {
        self.stalls.iter().map(Stall::junit_case).collect()
    }
}
