//! Marks on source lines, as workflow commands and for check runs, within GitHub's limits.

use serde_json::{Value, json};

use crate::text::{self, escape};

const COMMANDS_PER_LEVEL: usize = 10;
const PER_CHECK_RUN: usize = 50;
const MESSAGE_LIMIT: usize = 1200;
const TITLE_LIMIT: usize = 200;

#[derive(Debug, Clone)]
pub struct Annotation {
    /// Whether this is an error that blocks the change, and not just a warning.
    pub blocks: bool,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub title: String,
    pub message: String,
}

/// Workflow commands for a step's log. What blocks comes first, as errors; the rest are warnings.
pub fn commands(annotations: &[Annotation]) -> String {
    let errors = annotations.iter().filter(|annotation| annotation.blocks);
    let warnings = annotations.iter().filter(|annotation| !annotation.blocks);

    let mut lines = Vec::new();
    for error in errors.take(COMMANDS_PER_LEVEL) {
        lines.push(command("error", error));
    }
    for warning in warnings.take(COMMANDS_PER_LEVEL) {
        lines.push(command("warning", warning));
    }

    let left_out = annotations.len() - lines.len();
    if left_out > 0 {
        let failures = text::count(left_out, "more failure");
        lines.push(format!(
            "::notice title=preflight::{failures} left out here; see the step summary\n"
        ));
    }
    lines.concat()
}

fn command(level: &str, annotation: &Annotation) -> String {
    let mut properties = Vec::new();
    if let Some(file) = &annotation.file {
        properties.push(format!("file={}", escape_property(file)));
    }
    if let Some(line) = annotation.line {
        properties.push(format!("line={line}"));
    }
    let title = text::shorten(&annotation.title, TITLE_LIMIT);
    properties.push(format!("title={}", escape_property(&title)));

    let message = text::shorten(&annotation.message, MESSAGE_LIMIT);
    format!(
        "::{level} {}::{}\n",
        properties.join(","),
        escape_data(&message)
    )
}

fn escape_data(text: &str) -> String {
    escape::terminal(text)
        .replace('%', "%25")
        .replace('\r', "%0D")
        .replace('\n', "%0A")
}

fn escape_property(text: &str) -> String {
    escape_data(text).replace(':', "%3A").replace(',', "%2C")
}

/// The annotations that fit in one request, and the number that do not.
pub fn for_check_run(annotations: &[Annotation]) -> (Vec<Value>, usize) {
    let shown: Vec<Value> = annotations
        .iter()
        .filter_map(check_run_annotation)
        .take(PER_CHECK_RUN)
        .collect();

    let left_out = annotations.len() - shown.len();
    (shown, left_out)
}

/// `None` for an annotation without a file, which a check run does not accept.
fn check_run_annotation(annotation: &Annotation) -> Option<Value> {
    let path = annotation.file.as_ref()?;
    let line = annotation.line.unwrap_or(1).max(1);
    let level = if annotation.blocks {
        "failure"
    } else {
        "warning"
    };

    Some(json!({
        "path": path,
        "start_line": line,
        "end_line": line,
        "annotation_level": level,
        "title": text::shorten(&escape::one_line(&annotation.title), TITLE_LIMIT),
        "message": text::shorten(&escape::visible(&annotation.message), MESSAGE_LIMIT),
    }))
}
