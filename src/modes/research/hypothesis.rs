//! Hypotheses, as JSON Lines from a file or from a proposer.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::{Error, Result};
use crate::sys::files;
use crate::text::yaml;

const SURE_ENOUGH: f64 = 0.7;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Hypothesis {
    pub hypothesis: String,
    pub priority: Option<f64>,
    pub confidence: Option<f64>,
    /// How many lines the proposer expects to change.
    pub lines: Option<f64>,
    pub command: Option<String>,
    /// The patch itself, so that a resumed run does not need its file.
    pub patch: Option<String>,
}

impl Hypothesis {
    pub fn needs_proposer(&self) -> bool {
        self.command.is_none() && self.patch.is_none()
    }

    /// `None` if it is marked as not feasible. A patch is looked for in `folder`, then in the current one.
    fn parse(line: &str, folder: &Path) -> Result<Option<Self>> {
        let value: Value = serde_json::from_str(line)
            .map_err(|error| Error::new(format!("not JSON at column {}", error.column())))?;
        let fields = value
            .as_object()
            .ok_or_else(|| Error::new("not a JSON object"))?;
        let field = |key: &str| yaml::field(fields, key).filter(|value| !value.is_null());
        let wrong = |key: &str, kind: &str| Error::new(format!("`{key}` must be {kind}"));
        let text = |key: &str| {
            field(key)
                .map(|value| {
                    value
                        .as_str()
                        .filter(|text| !text.trim().is_empty() && !text.contains('\0'))
                        .map(str::to_owned)
                        .ok_or_else(|| wrong(key, "text"))
                })
                .transpose()
        };
        let number = |key: &str| {
            field(key)
                .map(|value| {
                    yaml::plain(value)
                        .trim()
                        .parse()
                        .ok()
                        .filter(|number: &f64| number.is_finite())
                        .ok_or_else(|| wrong(key, "a number"))
                })
                .transpose()
        };
        let is_feasible = field("feasible").map_or(Ok(true), |value| {
            yaml::plain(value)
                .trim()
                .to_lowercase()
                .parse()
                .map_err(|_| wrong("feasible", "true or false"))
        })?;
        let (hypothesis, command) = (
            text("hypothesis")?.ok_or_else(|| wrong("hypothesis", "given"))?,
            text("command")?,
        );
        let read = |name: String| {
            files::require_text(
                &Some(folder.join(&name))
                    .filter(|beside| beside.exists())
                    .unwrap_or_else(|| name.into()),
            )
            .map(|text| as_git_wrote_it(&text.raw))
        };
        let patch = text("patch")?
            .filter(|_| is_feasible)
            .map(read)
            .transpose()?;
        if command.is_some() && patch.is_some() {
            return Err(Error::new("give `patch` or `command`, not both"));
        }
        Ok(is_feasible.then_some(Self {
            hypothesis,
            priority: number("priority")?,
            confidence: number("confidence")?,
            lines: number("lines")?,
            command,
            patch,
        }))
    }
}

/// Where a file's header ends in CRLF, an editor converted the patch; elsewhere a CR is content.
fn as_git_wrote_it(patch: &str) -> String {
    let was_converted = patch
        .split('\n')
        .any(|line| line.starts_with("+++ ") && line.ends_with('\r'));
    let patch = if was_converted {
        patch.replace("\r\n", "\n")
    } else {
        patch.to_owned()
    };
    if patch.ends_with('\n') {
        patch
    } else {
        patch + "\n"
    }
}

/// Every line must be a hypothesis that can be tried. `first_line` is the number of the text's first line.
pub fn parse_all(
    text: &str,
    first_line: usize,
    file: &Path,
    has_proposer: bool,
) -> Result<Vec<Hypothesis>> {
    let parse = |(number, line): (usize, &str)| {
        let parsed = Hypothesis::parse(line, file.parent().unwrap_or(file))
            .map_err(|error| error.hint("correct that line"));
        let parsed = parsed.and_then(|found| match found {
            Some(found) if found.needs_proposer() && !has_proposer => {
                Err(Error::new("it has no `patch` or `command`")
                    .hint("add one, or pass --proposer"))
            }
            found => Ok(found),
        });
        parsed
            .map_err(|error| error.within(format!("{}, line {number}", file.display())))
            .transpose()
    };
    (first_line..)
        .zip(text.lines())
        .filter(|(_, line)| !line.trim().is_empty())
        .filter_map(parse)
        .collect()
}

/// The lines of a proposer's answer that are hypotheses.
pub fn in_answer(answer: &str) -> Vec<Hypothesis> {
    let parse =
        |line: &str| Hypothesis::parse(line.trim().trim_end_matches(','), Path::new("")).ok()?;
    answer.lines().filter_map(parse).collect()
}

/// Priority 1 first, and the doubtful ones last; otherwise in the order given.
pub fn sort_by_promise(queue: &mut [Hypothesis]) {
    let key = |idea: &Hypothesis| {
        (
            idea.confidence
                .is_some_and(|confidence| confidence < SURE_ENOUGH),
            idea.priority.unwrap_or(f64::MAX),
        )
    };
    queue.sort_by(|one, other| {
        key(one)
            .partial_cmp(&key(other))
            .unwrap_or(std::cmp::Ordering::Equal)
    });
}

pub fn sort_by_size(queue: &mut [Hypothesis]) {
    let size = |idea: &Hypothesis| {
        idea.lines
            .or_else(|| Some(idea.patch.as_ref()?.lines().count() as f64))
            .unwrap_or(f64::MAX)
    };
    queue.sort_by(|one, other| size(one).total_cmp(&size(other)));
}
