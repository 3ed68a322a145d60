//! The state after an action, as data and in words.

use serde::Serialize;
use serde_json::value::RawValue;

use super::season::{Pass, Tally};
use super::state::State;
use super::suspects::name_of;
use crate::error::{Error, Result};
use crate::render::output::Presentable;
use crate::render::{Block, Case, CaseResult, Document, Tone, capped_list, code, text};
use crate::text::{count, escape, shorten};

const NOTES_SHOWN: usize = 200;

#[derive(Serialize)]
#[serde(transparent)]
pub struct Status {
    json: Box<RawValue>,
    #[serde(skip)]
    state: State,
    #[serde(skip)]
    tally: Tally,
    /// What the action did. Without any, the terminal shows the status.
    #[serde(skip)]
    pub messages: Vec<String>,
}

impl Status {
    pub(super) fn new(state: State, tally: Tally, messages: Vec<String>) -> Result<Self> {
        let json = RawValue::from_string(state.to_json()?)
            .map_err(|error| Error::new(format!("cannot write JSON: {error}")))?;
        Ok(Self {
            json,
            state,
            tally,
            messages,
        })
    }

    pub fn is_fire_due(&self) -> bool {
        self.tally.is_fire_scheduled
    }

    fn season(&self) -> String {
        format!(
            "Season: {} ({})",
            self.state.season(),
            count(self.tally.sessions as usize, "session")
        )
    }

    fn counters(&self) -> String {
        format!(
            "Growth: {} | Maintenance: {} | Fire: {}",
            self.tally.growth, self.tally.maintenance, self.tally.fire
        )
    }

    fn last_runs(&self) -> [String; 3] {
        let date = |pass: Pass| {
            self.state.text(pass.key()).map_or_else(
                || "never".to_owned(),
                |time| time.split('T').next().unwrap_or(&time).to_owned(),
            )
        };
        Pass::ALL.map(|pass| format!("/{}: {}", pass.name(), date(pass)))
    }

    fn root_bank(&self) -> String {
        format!(
            "Root bank: {}",
            count(self.state.suspects().len(), "SUSPECT item")
        )
    }

    fn advice(&self) -> Vec<String> {
        let planned = self
            .tally
            .fire_due_after
            .map(|session| format!("🔥 Fire scheduled for session {session}"));
        self.tally
            .advisory(&self.state.season())
            .into_iter()
            .chain(planned)
            .collect()
    }

    fn notes(&self) -> Option<String> {
        self.state
            .text("notes")
            .map(|notes| format!("Notes: {}", shorten(&escape::one_line(&notes), NOTES_SHOWN)))
    }
}

impl Presentable for Status {
    fn terminal(&self) -> String {
        let status = || {
            let title = format!(
                "🍄 Mycelium — {}",
                self.state
                    .text("last_updated")
                    .unwrap_or_else(|| "never updated".into())
            );
            let bank = [vec![self.root_bank()], self.advice()].concat().join("\n");
            let parts = [
                title,
                format!("{}\n  {}", self.season(), self.counters()),
                format!("Last runs:\n  {}", self.last_runs().join("\n  ")),
                bank,
            ];
            parts
                .into_iter()
                .chain(self.notes())
                .collect::<Vec<_>>()
                .join("\n\n")
        };
        escape::terminal(&if self.messages.is_empty() {
            status()
        } else {
            self.messages.join("\n")
        }) + "\n"
    }

    fn document(&self) -> Document {
        let mut document = Document {
            blocks: vec![Block::Headline(
                if self.is_fire_due() {
                    Tone::Caution
                } else {
                    Tone::Good
                },
                text(self.season()),
            )],
        };
        let mut lines: indexmap::IndexSet<String> =
            self.messages.iter().cloned().chain(self.advice()).collect();
        lines.extend([self.counters()].into_iter().chain(self.notes()));
        document
            .blocks
            .extend(lines.into_iter().map(|line| Block::Paragraph(text(line))));
        document.section("Last runs", Block::List(self.last_runs().map(text).into()));
        document.section(
            &self.root_bank(),
            capped_list(
                self.state
                    .suspects()
                    .iter()
                    .map(|suspect| code(name_of(suspect))),
                100,
            ),
        );
        document
    }

    fn cases(&self) -> Vec<Case> {
        let fire = if self.is_fire_due() {
            CaseResult::Failure {
                kind: "fire".into(),
                message: self.advice().join("\n"),
            }
        } else {
            CaseResult::Passed
        };
        let suspects =
            self.state.suspects().iter().map(|suspect| {
                Case::new("mycelium.suspects", name_of(suspect), CaseResult::Passed)
            });
        [Case::new("mycelium", "fire", fire)]
            .into_iter()
            .chain(suspects)
            .collect()
    }
}
