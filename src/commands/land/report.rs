//! The report of `preflight land`: that of the wave, and what was done with its batch.

use serde::Serialize;

use crate::error::Error;
use crate::gate::report::SCHEMA_VERSION;
use crate::gate::wave_report::{ChangeStatus, WaveReport};
use crate::git::{self, CommitId};
use crate::render::output::Presentable;
use crate::render::{Block, Case, Document, Tone, code, prose, text};
use crate::text::{count, some_of};

const CHANGES_NAMED: usize = 6;

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct LandReport {
    #[serde(flatten)]
    wave: WaveReport,
    landed: Vec<String>,
    /// The new tip.
    pub commit: Option<CommitId>,
    /// Words for the branch that receives the changes.
    #[serde(skip)]
    destination: String,
}

impl LandReport {
    pub fn before_landing(wave: WaveReport, destination: String) -> Self {
        Self {
            wave,
            landed: Vec::new(),
            commit: None,
            destination,
        }
    }

    pub fn record_landing(&mut self, commit: CommitId) {
        self.landed = self.wave.landable.clone();
        self.commit = Some(commit);
    }

    /// Unlike in a wave, a change that was skipped counts too: the user asked for it to land.
    pub fn leaves_any_out(&self) -> bool {
        !self.left_out().is_empty()
    }

    fn left_out(&self) -> Vec<&str> {
        let is_in = |status| matches!(status, ChangeStatus::Landable | ChangeStatus::AlreadyMerged);

        let entries = self.wave.changes.iter();
        entries
            .filter(|entry| !is_in(entry.status))
            .map(|entry| entry.change.name.as_str())
            .collect()
    }

    fn headline(&self) -> Block {
        let landable = self.wave.landable.len();
        // What the base had already was not there to be landed.
        let all = count(landable + self.left_out().len(), "change");
        let place = &self.destination;

        let words = if self.commit.is_some() {
            format!("Landed {landable} of {all} on {place}")
        } else if landable > 0 {
            format!("Would land {landable} of {all} on {place}")
        } else if self.leaves_any_out() {
            format!("Nothing can land on {place}")
        } else {
            format!("Nothing to land: `{}` has it all", self.wave.base.name)
        };

        let tone = if !self.leaves_any_out() {
            Tone::Good
        } else if landable > 0 {
            Tone::Caution
        } else {
            Tone::Bad
        };
        Block::Headline(tone, prose(&words))
    }

    /// What landed and what did not, without the details of the wave.
    pub fn outcome_blocks(&self) -> Vec<Block> {
        vec![self.headline(), self.outcome_fields()]
    }

    fn outcome_fields(&self) -> Block {
        let mut fields = Vec::new();

        let batch = text(some_of(&self.wave.landable, CHANGES_NAMED));
        match &self.commit {
            Some(commit) => {
                let place = prose(&format!(", on {}", self.destination));
                fields.push(("landed", batch));
                fields.push(("new tip", code(git::short(commit)).then(place)));
            }
            None if self.wave.landable.is_empty() => fields.push(("landed", text("nothing"))),
            None => fields.push(("would land", batch)),
        }

        if self.leaves_any_out() {
            fields.push(("held back", text(some_of(&self.left_out(), CHANGES_NAMED))));
        }
        fields.extend(self.wave.first_failure().map(|line| ("first", line)));
        Block::Fields(fields)
    }
}

impl Presentable for LandReport {
    /// The wave's details can fill more than a screen, and then the outcome comes last too.
    fn document(&self) -> Document {
        let mut document = Document::default();
        document.blocks.extend(self.outcome_blocks());
        document.blocks.extend(self.wave.details());

        document.push(Block::Recap(self.outcome_blocks()));
        document
    }

    fn cases(&self) -> Vec<Case> {
        self.wave.cases()
    }
}

/// The JSON of a `land` that ended with an error.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct NothingLanded {
    schema_version: u32,
    error: String,
    next_step: Option<String>,
    landed: Vec<String>,
    commit: Option<CommitId>,
}

impl NothingLanded {
    pub fn because(error: &Error) -> Self {
        Self {
            schema_version: SCHEMA_VERSION,
            error: error.to_string(),
            next_step: error.next_step().map(str::to_owned),
            landed: Vec::new(),
            commit: None,
        }
    }
}
