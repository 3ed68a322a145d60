//! Hypotheses: ideas for a change, given as JSON Lines in a file or by a proposer.

use std::cmp::Ordering;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::error::{Error, Result};
use crate::sys::files;
use crate::text::yaml;

/// A hypothesis with less confidence than this is tried last.
const MIN_CONFIDENCE: f64 = 0.7;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Hypothesis {
    /// The idea, in words.
    #[serde(rename = "hypothesis")]
    pub description: String,
    pub priority: Option<f64>,
    pub confidence: Option<f64>,
    /// How many lines the proposer expects to change.
    pub lines: Option<f64>,
    pub command: Option<String>,
    /// The patch itself, so that a resumed run does not need its file.
    pub patch: Option<String>,
}

impl Hypothesis {
    /// `None` if it is marked as not feasible. `folder` is where its patch is looked for first.
    fn parse(line: &str, folder: &Path) -> Result<Option<Self>> {
        let object = JsonObject::parse(line)?;
        let is_feasible = object.boolean("feasible")?.unwrap_or(true);
        let Some(description) = object.text("hypothesis")? else {
            return Err(must_be("hypothesis", "given"));
        };
        let command = object.text("command")?;

        let patch = match object.text("patch")? {
            Some(name) if is_feasible => Some(read_patch(&name, folder)?),
            _ => None,
        };
        if command.is_some() && patch.is_some() {
            return Err(Error::new("give `patch` or `command`, not both"));
        }

        let hypothesis = Self {
            description,
            priority: object.number("priority")?,
            confidence: object.number("confidence")?,
            lines: object.number("lines")?,
            command,
            patch,
        };
        Ok(is_feasible.then_some(hypothesis))
    }

    fn needs_proposer(&self) -> bool {
        self.command.is_none() && self.patch.is_none()
    }

    fn is_doubtful(&self) -> bool {
        self.confidence
            .is_some_and(|confidence| confidence < MIN_CONFIDENCE)
    }

    /// In lines. A change of unknown size counts as the largest.
    fn size(&self) -> f64 {
        if let Some(lines) = self.lines {
            return lines;
        }
        match &self.patch {
            Some(patch) => patch.lines().count() as f64,
            None => f64::MAX,
        }
    }
}

/// One line of JSON. People and models write these, so keys may be in any letter case, numbers and
/// booleans may be quoted, and `null` is the same as leaving the key out.
struct JsonObject(Map<String, Value>);

impl JsonObject {
    fn parse(line: &str) -> Result<Self> {
        match serde_json::from_str(line) {
            Ok(Value::Object(fields)) => Ok(Self(fields)),
            Ok(_) => Err(Error::new("not a JSON object")),
            Err(error) => Err(Error::new(format!("not JSON at column {}", error.column()))),
        }
    }

    fn get(&self, key: &str) -> Option<&Value> {
        yaml::field(&self.0, key).filter(|value| !value.is_null())
    }

    fn text(&self, key: &str) -> Result<Option<String>> {
        match self.get(key) {
            None => Ok(None),
            Some(Value::String(text)) if !text.trim().is_empty() && !text.contains('\0') => {
                Ok(Some(text.clone()))
            }
            Some(_) => Err(must_be(key, "text")),
        }
    }

    fn number(&self, key: &str) -> Result<Option<f64>> {
        let Some(value) = self.get(key) else {
            return Ok(None);
        };
        match yaml::plain(value).trim().parse::<f64>() {
            Ok(number) if number.is_finite() => Ok(Some(number)),
            _ => Err(must_be(key, "a number")),
        }
    }

    fn boolean(&self, key: &str) -> Result<Option<bool>> {
        let Some(value) = self.get(key) else {
            return Ok(None);
        };
        match yaml::plain(value).trim().to_lowercase().as_str() {
            "true" => Ok(Some(true)),
            "false" => Ok(Some(false)),
            _ => Err(must_be(key, "true or false")),
        }
    }
}

fn must_be(key: &str, expected: &str) -> Error {
    Error::new(format!("`{key}` must be {expected}"))
}

/// Reads a patch from `folder`, or else from the current folder, in a form that git can apply.
fn read_patch(name: &str, folder: &Path) -> Result<String> {
    let mut path = folder.join(name);
    if !path.exists() {
        log::debug!("research: there is no {}; trying {name}", path.display());
        path = PathBuf::from(name);
    }
    let mut patch = files::require_text(&path)?.raw;

    // Git never ends a `+++` header in CRLF, so one that does shows that an editor converted the
    // whole patch. In any other patch, a CR belongs to the patched file and must stay.
    let was_converted = patch
        .split('\n')
        .any(|line| line.starts_with("+++ ") && line.ends_with('\r'));
    if was_converted {
        patch = patch.replace("\r\n", "\n");
    }

    if !patch.ends_with('\n') {
        patch.push('\n');
    }
    Ok(patch)
}

/// Reads a list in which every line must be a hypothesis that can be tried. `text` starts at line
/// `first_line` of `file`.
pub fn parse_all(
    text: &str,
    first_line: usize,
    file: &Path,
    proposer: Option<&str>,
) -> Result<Vec<Hypothesis>> {
    let folder = file.parent().unwrap_or(file);

    let mut hypotheses = Vec::new();
    for (index, line) in text.lines().enumerate() {
        if line.trim().is_empty() {
            continue;
        }

        let location = format!("{}, line {}", file.display(), first_line + index);
        let hypothesis = match Hypothesis::parse(line, folder) {
            Ok(Some(hypothesis)) => hypothesis,
            Ok(None) => continue,
            Err(error) => return Err(error.hint("correct that line").within(location)),
        };

        if hypothesis.needs_proposer() && proposer.is_none() {
            return Err(Error::new("it has no `patch` or `command`")
                .hint("add one, or pass --proposer")
                .within(location));
        }
        hypotheses.push(hypothesis);
    }
    Ok(hypotheses)
}

/// The hypotheses in a proposer's answer. Its other lines are prose, and are passed over.
pub fn in_answer(answer: &str) -> Vec<Hypothesis> {
    let mut hypotheses = Vec::new();
    for line in answer.lines() {
        // A proposer that prints a JSON array ends each object with a comma.
        let object = line.trim().trim_end_matches(',');
        if let Ok(Some(hypothesis)) = Hypothesis::parse(object, Path::new("")) {
            hypotheses.push(hypothesis);
        }
    }
    hypotheses
}

/// Puts priority 1 first and the doubtful ones last. Equals stay in the order given.
pub fn sort_by_priority(queue: &mut [Hypothesis]) {
    let rank = |hypothesis: &Hypothesis| {
        let priority = hypothesis.priority.unwrap_or(f64::MAX);
        (hypothesis.is_doubtful(), priority)
    };
    queue.sort_by(|a, b| rank(a).partial_cmp(&rank(b)).unwrap_or(Ordering::Equal));
}

/// Puts the smallest change first.
pub fn sort_by_size(queue: &mut [Hypothesis]) {
    queue.sort_by(|a, b| a.size().total_cmp(&b.size()));
}
