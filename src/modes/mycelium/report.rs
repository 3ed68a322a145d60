//! Presents the state after an action: as JSON, in words, and for JUnit.

use indexmap::IndexSet;
use serde::Serialize;

use super::season::{Pass, Season, Tally};
use super::state::State;
use super::suspects::name_of;
use crate::render::output::Presentable;
use crate::render::{Block, Case, CaseResult, Document, Tone, capped_list, code, text};
use crate::text::{count, escape, shorten};

const NOTE_CHARACTERS_SHOWN: usize = 200;
const SUSPECTS_SHOWN: usize = 100;

/// Its JSON is the state itself.
#[derive(Serialize)]
#[serde(transparent)]
pub struct Report {
    state: State,
    #[serde(skip)]
    tally: Tally,
    /// What the action did. If there are none, the terminal shows the status.
    #[serde(skip)]
    pub messages: Vec<String>,
}

impl Report {
    pub fn new(state: State, tally: Tally, messages: Vec<String>) -> Self {
        Self {
            state,
            tally,
            messages,
        }
    }

    pub fn is_fire_due(&self) -> bool {
        self.tally.is_fire_due
    }

    fn status_lines(&self) -> Vec<String> {
        let updated = self.state.last_updated_text();
        let updated = updated.as_deref().unwrap_or("never updated");
        let mut lines = vec![format!("🍄 Mycelium — {updated}")];

        lines.push(String::new());
        lines.push(self.season_line());
        lines.push(format!("  {}", self.counters_line()));

        lines.push(String::new());
        lines.push("Last runs:".to_owned());
        for pass in Pass::ALL {
            lines.push(format!("  {}", self.last_run_line(pass)));
        }

        lines.push(String::new());
        lines.push(self.root_bank_line());
        lines.extend(self.advice_lines());

        if let Some(notes) = self.notes_line() {
            lines.push(String::new());
            lines.push(notes);
        }

        lines
    }

    fn season_line(&self) -> String {
        let sessions = count(self.tally.sessions as usize, "session");
        format!("Season: {} ({sessions})", self.state.season_name())
    }

    fn counters_line(&self) -> String {
        format!(
            "Growth: {} | Maintenance: {} | Fire: {}",
            self.tally.growth, self.tally.maintenance, self.tally.fire
        )
    }

    fn last_run_line(&self, pass: Pass) -> String {
        let Some(time) = self.state.last_run(pass) else {
            return format!("/{}: never", pass.name());
        };

        let date = time.split('T').next().unwrap_or_default();
        format!("/{}: {date}", pass.name())
    }

    fn root_bank_line(&self) -> String {
        let suspects = count(self.state.suspects().len(), "SUSPECT item");
        format!("Root bank: {suspects}")
    }

    fn advice_lines(&self) -> Vec<String> {
        let mut lines = Vec::new();

        let stated_season = Season::from_name(&self.state.season_name());
        if let Some(advice) = self.tally.advice(stated_season) {
            lines.push(advice);
        }
        lines.extend(self.tally.planned_fire());

        lines
    }

    fn notes_line(&self) -> Option<String> {
        let notes = escape::one_line(&self.state.notes()?);
        Some(format!("Notes: {}", shorten(&notes, NOTE_CHARACTERS_SHOWN)))
    }
}

impl Presentable for Report {
    fn terminal(&self) -> String {
        let shown = if self.messages.is_empty() {
            self.status_lines().join("\n")
        } else {
            self.messages.join("\n")
        };
        escape::terminal(&shown) + "\n"
    }

    fn document(&self) -> Document {
        let tone = if self.is_fire_due() {
            Tone::Caution
        } else {
            Tone::Good
        };
        let mut document = Document::default();
        document.push(Block::Headline(tone, text(self.season_line())));

        // The messages may hold the advice already, and a set shows it once.
        let mut paragraphs: IndexSet<String> = self.messages.iter().cloned().collect();
        paragraphs.extend(self.advice_lines());
        paragraphs.insert(self.counters_line());
        if let Some(notes) = self.notes_line() {
            paragraphs.insert(notes);
        }
        for paragraph in paragraphs {
            document.push(Block::Paragraph(text(paragraph)));
        }

        let last_runs = Pass::ALL.map(|pass| text(self.last_run_line(pass)));
        document.section("Last runs", Block::List(last_runs.into()));

        let suspects = self.state.suspects();
        let names = suspects.iter().map(|suspect| code(name_of(suspect)));
        document.section(&self.root_bank_line(), capped_list(names, SUSPECTS_SHOWN));

        document
    }

    fn cases(&self) -> Vec<Case> {
        let fire_result = if self.is_fire_due() {
            CaseResult::Failure {
                kind: "fire".into(),
                message: self.advice_lines().join("\n"),
            }
        } else {
            CaseResult::Passed
        };

        let mut cases = vec![Case::new("mycelium", "fire", fire_result)];
        for suspect in self.state.suspects() {
            let name = name_of(suspect);
            cases.push(Case::new("mycelium.suspects", name, CaseResult::Passed));
        }
        cases
    }
}
