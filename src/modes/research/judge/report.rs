//! Presents the judge's review.

use super::finding::Finding;
use super::review::Review;
use crate::render::output::Presentable;
use crate::render::{Block, Case, CaseResult, Document, Line, Tone, prose, text, wire_name};
use crate::text::{first_line, shorten};

const JUNIT_CLASS: &str = "research.judge";

impl Presentable for Review {
    fn document(&self) -> Document {
        let tone = if self.is_approved() {
            Tone::Good
        } else {
            Tone::Bad
        };

        let mut document = Document::default();
        document.push(Block::Headline(tone, text(wire_name(&self.verdict))));
        document.push(Block::Paragraph(describe_reading(self)));

        let table = Block::Table {
            header: vec!["severity", "check", "finding"],
            rows: self.findings.iter().map(table_row).collect(),
        };
        document.section("Findings", table);

        for finding in &self.findings {
            if let Some((_, output)) = finding.message.split_once('\n') {
                let title = format!("Output of the {}", wire_name(&finding.check));
                document.section(&title, Block::Quote(output.to_owned()));
            }
        }
        document
    }

    fn cases(&self) -> Vec<Case> {
        let mut cases: Vec<Case> = self.findings.iter().map(junit_case).collect();
        if self.is_approved() {
            cases.push(Case::new(JUNIT_CLASS, "program", CaseResult::Passed));
        }
        cases
    }
}

fn describe_reading(review: &Review) -> Line {
    if let Some(metric) = review.metric
        && let Some(line) = &review.metric_line
    {
        text(format!("The metric is {metric}, from the line ")).code(shorten(line, 120))
    } else if review.validated {
        text("The metric gave no number.")
    } else {
        text("Validation was skipped: the commands were not run.")
    }
}

fn table_row(finding: &Finding) -> Vec<Line> {
    vec![
        text(wire_name(&finding.severity)),
        text(wire_name(&finding.check)),
        prose(first_line(&finding.to_string())),
    ]
}

fn junit_case(finding: &Finding) -> Case {
    let kind = wire_name(&finding.severity);
    let message = finding.to_string();
    let result = if finding.severity.prevents_approval() {
        CaseResult::Failure { kind, message }
    } else {
        CaseResult::Skipped { kind, message }
    };

    Case::new(JUNIT_CLASS, wire_name(&finding.check), result)
}
