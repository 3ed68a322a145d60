//! Marks on source lines, as workflow commands and for check runs, within GitHub's limits.

use serde_json::{Value, json};

use crate::text::{self, escape};

const COMMANDS_PER_LEVEL: usize = 10;
const PER_CHECK_RUN: usize = 50;
const MESSAGE_LIMIT: usize = 1200;
const TITLE_LIMIT: usize = 200;

#[derive(Debug, Clone)]
pub struct Annotation {
    pub blocks: bool,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub title: String,
    pub message: String,
}

fn data(text: &str) -> String {
    escape::terminal(text)
        .replace('%', "%25")
        .replace('\r', "%0D")
        .replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}

/// What blocks comes first, as errors; the rest are warnings.
pub fn commands(annotations: &[Annotation]) -> String {
    let (mut out, mut shown) = (String::new(), 0);
    for (level, blocks) in [("error", true), ("warning", false)] {
        for annotation in annotations
            .iter()
            .filter(|annotation| annotation.blocks == blocks)
            .take(COMMANDS_PER_LEVEL)
        {
            let file = annotation
                .file
                .iter()
                .map(|file| format!("file={},", property(file)));
            let place: String = file
                .chain(annotation.line.map(|line| format!("line={line},")))
                .collect();
            let (title, message) = (
                text::shorten(&annotation.title, TITLE_LIMIT),
                text::shorten(&annotation.message, MESSAGE_LIMIT),
            );
            out += &format!(
                "::{level} {place}title={}::{}\n",
                property(&title),
                data(&message)
            );
            shown += 1;
        }
    }
    if annotations.len() > shown {
        out += &format!(
            "::notice title=preflight::{} left out here; see the step summary\n",
            text::count(annotations.len() - shown, "more failure")
        );
    }
    out
}

/// The annotations that fit in one request, and the number that do not.
pub fn for_check_run(annotations: &[Annotation]) -> (Vec<Value>, usize) {
    let convert = |annotation: &Annotation| {
        let line = annotation.line.unwrap_or(1).max(1);
        Some(json!({
            "path": annotation.file.as_ref()?,
            "start_line": line,
            "end_line": line,
            "annotation_level": if annotation.blocks { "failure" } else { "warning" },
            "title": text::shorten(&escape::one_line(&annotation.title), TITLE_LIMIT),
            "message": text::shorten(&escape::visible(&annotation.message), MESSAGE_LIMIT),
        }))
    };
    let converted: Vec<Value> = annotations
        .iter()
        .filter_map(convert)
        .take(PER_CHECK_RUN)
        .collect();
    let left_out = annotations.len() - converted.len();
    (converted, left_out)
}
