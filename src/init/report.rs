//! What `init` proposed or did, as data and in words.

use serde::Serialize;

use crate::render::output::Presentable;
use crate::render::{Block, Case, CaseResult, Document, Line, Tone, code, prose, text, wire_name};

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct InitReport {
    pub schema_version: u32,
    pub parts: Vec<Part>,
    pub notes: Vec<String>,
}

/// The workflow, the policy or the hooks.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Part {
    pub name: &'static str,
    pub path: String,
    pub state: PartState,
    /// The text that is proposed for the file, or the lines to add by hand.
    pub content: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum PartState {
    /// `--write` would add it.
    Proposed,
    Written,
    /// It is there already, and is left as it is.
    Exists,
    NotNeeded,
    /// A hook manager owns the place, so the user has to add it.
    ByHand,
}

impl Part {
    fn describe(&self) -> Line {
        let path = code(&self.path);

        match self.state {
            PartState::Proposed => text("to be added in ").then(path),
            PartState::Written => text("added in ").then(path),
            PartState::Exists => text("already in ").then(path).text(", and left as it is"),
            PartState::NotNeeded => text("not needed: the defaults serve"),
            PartState::ByHand => text("to be added by hand, with the lines above"),
        }
    }
}

impl InitReport {
    fn has(&self, state: PartState) -> bool {
        self.parts.iter().any(|part| part.state == state)
    }

    /// The headline, and the next step.
    fn conclusion(&self) -> (&'static str, &'static str) {
        if self.has(PartState::Proposed) {
            return (
                "Nothing was written yet",
                "Next: `preflight init --write` adds all this.",
            );
        }
        if self.has(PartState::Written) {
            return (
                "preflight is set up",
                "Next: commit the new files and run `preflight doctor`. Once the workflow has run, \
                 make the status `preflight` a required check on GitHub.",
            );
        }
        (
            "There is nothing to write",
            "Next: `preflight doctor` shows what a check would use.",
        )
    }
}

impl Presentable for InitReport {
    /// The files come first, since they are long and the summary should stay on the screen.
    fn document(&self) -> Document {
        let mut document = Document::default();

        for part in &self.parts {
            let is_to_be_read = matches!(part.state, PartState::Proposed | PartState::ByHand);
            if is_to_be_read && let Some(content) = &part.content {
                document.push(Block::Heading(code(&part.path)));
                document.push(Block::Snippet(content.clone()));
            }
        }
        document.notes(&self.notes);

        let (headline, next_step) = self.conclusion();
        let fields = self.parts.iter().map(|part| (part.name, part.describe()));
        document.push(Block::Headline(Tone::Good, text(headline)));
        document.push(Block::Fields(fields.collect()));
        document.push(Block::Paragraph(prose(next_step)));
        document
    }

    fn cases(&self) -> Vec<Case> {
        let mut cases = Vec::new();

        for part in &self.parts {
            let result = match part.state {
                PartState::Written | PartState::Exists | PartState::NotNeeded => CaseResult::Passed,
                PartState::Proposed | PartState::ByHand => CaseResult::Skipped {
                    kind: wire_name(&part.state),
                    message: part.path.clone(),
                },
            };
            cases.push(Case::new("init", part.name, result));
        }
        cases
    }
}
