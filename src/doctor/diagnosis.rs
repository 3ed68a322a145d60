//! The doctor's report, and how it is shown.

use serde::Serialize;

use crate::error::{Error, Result};
use crate::render::output::Presentable;
use crate::render::{Block, Case, CaseResult, Document, Tone, prose, text, toned};
use crate::text::count;

#[derive(Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Diagnosis {
    items: Vec<Item>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Item {
    topic: &'static str,
    ok: bool,
    /// What was found, or what is wrong.
    detail: String,
    fix: Option<String>,
}

impl Diagnosis {
    pub(super) fn record(&mut self, topic: &'static str, finding: Result<String>) {
        match finding {
            Ok(detail) => self.record_ok(topic, detail),
            Err(error) => self.record_problem(topic, &error),
        }
    }

    pub(super) fn record_ok(&mut self, topic: &'static str, detail: String) {
        self.items.push(Item {
            topic,
            ok: true,
            detail,
            fix: None,
        });
    }

    pub(super) fn record_problem(&mut self, topic: &'static str, error: &Error) {
        self.items.push(Item {
            topic,
            ok: false,
            detail: error.to_string(),
            fix: error.next_step().map(str::to_owned),
        });
    }

    pub fn problems(&self) -> usize {
        self.items.iter().filter(|item| !item.ok).count()
    }

    fn headline(&self) -> Block {
        let problems = self.problems();
        if problems == 0 {
            return Block::Headline(Tone::Good, text("The gate is ready to run"));
        }

        let headline = format!("{} to mend", count(problems, "problem"));
        Block::Headline(Tone::Bad, text(headline))
    }
}

impl Presentable for Diagnosis {
    fn document(&self) -> Document {
        let mut fields = Vec::new();
        for item in &self.items {
            let mut detail = prose(&item.detail);
            if !item.ok {
                detail = toned(Tone::Bad, "problem:").text(" ").then(detail);
            }
            fields.push((item.topic, detail));

            if let Some(fix) = &item.fix {
                fields.push(("  fix", prose(fix)));
            }
        }

        Document {
            blocks: vec![self.headline(), Block::Fields(fields)],
        }
    }

    fn cases(&self) -> Vec<Case> {
        let mut cases = Vec::new();
        for item in &self.items {
            let result = if item.ok {
                CaseResult::Passed
            } else {
                CaseResult::Failure {
                    kind: "problem".into(),
                    message: item.detail.clone(),
                }
            };
            cases.push(Case::new("doctor", item.topic, result));
        }
        cases
    }
}
