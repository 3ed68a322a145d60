//! `--revivals`: lists the suspects, and tells which may be brought back.
//!
//! A condition such as `{"key": "session_count", "op": "gte", "value": 40}` is checked against the
//! state. Any other is shown for a person to judge.

use std::cmp::Ordering;
use std::sync::LazyLock;

use regex::Regex;

use super::bank::{self, Entry};
use super::json::Json;
use super::state::State;
use super::suspects::name_of;
use crate::sys::DAY;
use crate::text::{count, pattern, time};

/// People write more than the date, as in "2026-01-31 (the spring clean)".
static DATE: LazyLock<Regex> = LazyLock::new(|| pattern(r"[0-9]{4}-[0-9]{2}-[0-9]{2}"));

/// What is known about one suspect.
struct Profile {
    name: String,
    archived_at: Option<i64>,
    conditions: Vec<Json>,
}

impl Profile {
    /// The root bank supplies what the state leaves out.
    fn of(suspect: &Json, entries: &[Entry]) -> Self {
        let name = name_of(suspect);
        let in_bank = match entries.iter().find(|entry| entry.has_name(&name)) {
            Some(entry) => Json::from(entry.to_suspect()),
            None => Json::Null,
        };

        let mut conditions = conditions_of(suspect);
        if conditions.is_empty() {
            conditions = conditions_of(&in_bank);
        }

        Self {
            name,
            archived_at: archived_at(suspect).or_else(|| archived_at(&in_bank)),
            conditions: conditions.to_vec(),
        }
    }

    /// Whether it has conditions that can be checked, and all of those hold.
    fn is_ready(&self, state: &State) -> bool {
        let checkable: Vec<Condition<'_>> = self
            .conditions
            .iter()
            .filter_map(Condition::parse)
            .collect();
        !checkable.is_empty() && checkable.iter().all(|condition| condition.holds(state))
    }

    /// A line for the suspect, and one for each condition.
    fn describe(&self, state: &State, now: i64) -> String {
        let age = match self.archived_at {
            Some(time) => {
                let days = usize::try_from((now - time) / DAY).unwrap_or(0);
                format!("archived {} ago", count(days, "day"))
            }
            None => "age unknown".to_owned(),
        };
        let mut lines = vec![format!("  {} ({age})", self.name)];

        for written in &self.conditions {
            lines.push(match Condition::parse(written) {
                Some(condition) if condition.holds(state) => {
                    format!("    holds: {}", in_words(written))
                }
                Some(_) => format!("    does not hold: {}", in_words(written)),
                None => format!("    for you to judge: {}", written.to_plain_text()),
            });
        }
        if self.conditions.is_empty() {
            lines.push("    no revival conditions are written down".to_owned());
        }

        lines.join("\n")
    }
}

/// Lists every suspect, starting with those that are ready.
pub fn describe(state: &State, bank_text: &str, now: i64) -> Vec<String> {
    if state.suspects().is_empty() {
        return vec!["There are no suspects.".to_owned()];
    }

    // The heading `a.py + b.py` is struck through when one of the two goes, and the other still
    // needs its conditions.
    let entries = bank::all_entries(bank_text);
    let (ready, waiting): (Vec<Profile>, Vec<Profile>) = state
        .suspects()
        .iter()
        .map(|suspect| Profile::of(suspect, &entries))
        .partition(|profile| profile.is_ready(state));

    let mut paragraphs = Vec::new();
    for (title, profiles) in [("Ready for revival:", ready), ("Waiting:", waiting)] {
        if !profiles.is_empty() {
            paragraphs.push(title.to_owned());
            paragraphs.extend(profiles.iter().map(|profile| profile.describe(state, now)));
        }
    }
    paragraphs
}

fn archived_at(suspect: &Json) -> Option<i64> {
    let written = suspect.field("archived_date")?.as_str()?;
    time::parse(DATE.find(written)?.as_str())
}

/// A single condition need not be in a list.
fn conditions_of(suspect: &Json) -> &[Json] {
    match suspect.field("revival_conditions") {
        None | Some(Json::Null) => &[],
        Some(Json::Array(conditions)) => conditions,
        Some(condition) => std::slice::from_ref(condition),
    }
}

/// A checkable condition as in `session_count gte 40`.
fn in_words(condition: &Json) -> String {
    let mut words = Vec::new();
    for key in ["key", "op", "value"] {
        if let Some(value) = condition.field(key) {
            words.push(value.to_plain_text());
        }
    }
    words.join(" ")
}

enum Operator {
    Exists,
    Equal,
    AtLeast,
    AtMost,
}

struct Condition<'a> {
    /// A field of the state. Dots lead into objects.
    key: &'a str,
    operator: Operator,
    wanted: &'a Json,
}

impl<'a> Condition<'a> {
    /// `None` for a condition that only a person can judge.
    fn parse(written: &'a Json) -> Option<Self> {
        let key = written.field("key")?.as_str()?;
        let wanted = written.field("value").unwrap_or(&Json::Null);

        let operator_name = written.field("op")?.as_str()?.trim().to_lowercase();
        let operator = match operator_name.as_str() {
            "exists" => Operator::Exists,
            "eq" => Operator::Equal,
            "gte" => Operator::AtLeast,
            "lte" => Operator::AtMost,
            _ => return None,
        };

        Some(Self {
            key,
            operator,
            wanted,
        })
    }

    fn holds(&self, state: &State) -> bool {
        let actual = look_up(state, self.key).unwrap_or(&Json::Null);
        let order = compare(actual, self.wanted);

        match self.operator {
            // With `"value": false`, the condition asks that the field is missing.
            Operator::Exists if *self.wanted == Json::Bool(false) => actual.is_null(),
            Operator::Exists => !actual.is_null(),
            Operator::Equal => order == Some(Ordering::Equal) || is_same_text(actual, self.wanted),
            Operator::AtLeast => order.is_some_and(Ordering::is_ge),
            Operator::AtMost => order.is_some_and(Ordering::is_le),
        }
    }
}

fn look_up<'a>(state: &'a State, dotted_key: &str) -> Option<&'a Json> {
    let mut parts = dotted_key.split('.');
    let mut value = state.get(parts.next()?)?;
    for part in parts {
        value = value.field(part)?;
    }
    Some(value)
}

/// Two numbers have an order, and so have two times. Nothing else has.
fn compare(actual: &Json, wanted: &Json) -> Option<Ordering> {
    if let Some(actual) = actual.as_number()
        && let Some(wanted) = wanted.as_number()
    {
        return actual.partial_cmp(&wanted);
    }

    let actual = time::parse(actual.as_str()?)?;
    let wanted = time::parse(wanted.as_str()?)?;
    Some(actual.cmp(&wanted))
}

fn is_same_text(one: &Json, other: &Json) -> bool {
    one.to_plain_text()
        .eq_ignore_ascii_case(&other.to_plain_text())
}
