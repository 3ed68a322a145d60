//! `--revivals`: tells which suspects may be brought back.
//!
//! A condition such as `{"key": "session_count", "op": "gte", "value": 40}` is checked against the
//! state. Any other is shown for a person to judge.

use std::cmp::Ordering;

use super::json::Json;
use super::state::State;
use super::suspects::name_of;
use crate::text::time;

/// Lists the suspects whose checkable conditions all hold, and then the conditions in words.
pub fn describe(state: &State) -> Vec<String> {
    let mut ready = Vec::new();
    let mut to_judge = Vec::new();

    for suspect in state.suspects() {
        let name = name_of(suspect);
        let mut checked = Vec::new();
        let mut all_hold = true;

        for written in conditions_of(suspect) {
            if let Some(condition) = Condition::parse(written) {
                all_hold &= condition.holds(state);
                checked.push(in_words(written));
            } else {
                to_judge.push(format!("  {name}: {}", written.to_plain_text()));
            }
        }

        if all_hold && !checked.is_empty() {
            ready.push(format!("  {name}: {}", checked.join(", ")));
        }
    }

    let mut lines = Vec::new();
    if ready.is_empty() {
        lines.push("No suspect's checkable conditions hold.".to_owned());
    } else {
        lines.push("Ready for revival:".to_owned());
        lines.extend(ready);
    }

    if !to_judge.is_empty() {
        lines.push("For a person to judge:".to_owned());
        lines.extend(to_judge);
    }
    lines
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
