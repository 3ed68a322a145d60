//! The suspects in the state: adding, removing, and telling which may be revived.

use std::cmp::Ordering;
use std::collections::HashSet;

use serde_json::Value;

use super::state::State;
use super::{BANK_FILE, bank, json};
use crate::error::{Error, Result};
use crate::text::decode::Text;
use crate::text::{count, some_of, time, yaml};

fn field<'a>(value: &'a Value, key: &str) -> Option<&'a Value> {
    yaml::field(value.as_object()?, key)
}

/// A suspect is an object, or just its name.
pub fn name_of(suspect: &Value) -> String {
    json::plain(field(suspect, "name").unwrap_or(suspect))
        .trim()
        .to_owned()
}

pub fn add(state: &mut State, bank: &Text, name: Option<&str>) -> Result<Vec<String>> {
    let mut entries = bank::entries(&bank.raw);
    entries.retain(|entry| name.is_none_or(|name| entry.is_for(name)));
    if let Some(name) = name.filter(|_| entries.is_empty()) {
        return Err(
            Error::new(format!("{BANK_FILE} has no entry for `{name}`")).hint(format!(
                "add a heading `## {name}` with its labelled bullets"
            )),
        );
    }
    let (mut suspects, mut messages) = (state.suspects().to_vec(), Vec::new());
    let mut known: HashSet<String> = suspects
        .iter()
        .map(|suspect| bank::comparable(&name_of(suspect)))
        .collect();
    for entry in entries {
        if !entry.names().any(|name| known.contains(&name)) {
            suspects.push(entry.as_suspect());
            messages.push(format!(
                "SUSPECT archived: {}. {} in root bank.",
                entry.name,
                count(suspects.len(), "item")
            ));
            known.insert(bank::comparable(&entry.name));
        }
    }
    if messages.is_empty() {
        return Ok(vec![format!(
            "Nothing new to archive. {} in root bank.",
            count(suspects.len(), "item")
        )]);
    }
    state.set("suspects", suspects);
    Ok(messages)
}

pub fn remove(state: &mut State, name: &str) -> Result<()> {
    let (promoted, rest): (Vec<Value>, Vec<Value>) = state
        .suspects()
        .iter()
        .cloned()
        .partition(|suspect| name_of(suspect) == name.trim());
    if promoted.is_empty() {
        let known = if rest.is_empty() {
            "there are none".to_owned()
        } else {
            format!(
                "name one of: {}",
                some_of(&rest.iter().map(name_of).collect::<Vec<_>>(), 10)
            )
        };
        return Err(Error::new(format!("`{name}` is not among the suspects")).hint(known));
    }
    state.set("suspects", rest);
    Ok(())
}

/// `None` for a condition that only a person can judge.
fn holds(condition: &Value, state: &State) -> Option<bool> {
    let mut path = field(condition, "key")?.as_str()?.split('.');
    let top = state.get(path.next()?);
    let actual = top
        .and_then(|top| path.try_fold(top, field))
        .filter(|value| !value.is_null());
    let wanted = field(condition, "value").unwrap_or(&Value::Null);
    let order = || {
        let (actual, as_time) = (actual?, |value: &Value| time::parse(value.as_str()?));
        let by_number = json::number(actual)
            .zip(json::number(wanted))
            .and_then(|(actual, wanted)| actual.partial_cmp(&wanted));
        by_number.or_else(|| Some(as_time(actual)?.cmp(&as_time(wanted)?)))
    };
    Some(
        match field(condition, "op")?
            .as_str()?
            .trim()
            .to_lowercase()
            .as_str()
        {
            "exists" => actual.is_some() == (*wanted != Value::Bool(false)),
            "eq" => {
                order() == Some(Ordering::Equal)
                    || json::plain(actual.unwrap_or(&Value::Null))
                        .eq_ignore_ascii_case(&json::plain(wanted))
            }
            "gte" => order().is_some_and(Ordering::is_ge),
            "lte" => order().is_some_and(Ordering::is_le),
            _ => return None,
        },
    )
}

/// Lists a suspect once all of its checkable conditions hold. Those in words are shown for a person to judge.
pub fn revivals(state: &State) -> Vec<String> {
    let (mut ready, mut in_words) = (Vec::new(), Vec::new());
    for suspect in state.suspects() {
        let Some(listed) = field(suspect, "revival_conditions").filter(|listed| !listed.is_null())
        else {
            continue;
        };
        let (checkable, words): (Vec<&Value>, Vec<&Value>) = listed
            .as_array()
            .map_or(std::slice::from_ref(listed), Vec::as_slice)
            .iter()
            .partition(|condition| holds(condition, state).is_some());
        let describe = |condition: &&Value| {
            ["key", "op", "value"]
                .iter()
                .filter_map(|key| field(condition, key))
                .map(json::plain)
                .collect::<Vec<_>>()
                .join(" ")
        };
        if !checkable.is_empty()
            && checkable
                .iter()
                .all(|condition| holds(condition, state) == Some(true))
        {
            ready.push(format!(
                "  {}: {}",
                name_of(suspect),
                checkable
                    .iter()
                    .map(describe)
                    .collect::<Vec<_>>()
                    .join(", ")
            ));
        }
        in_words.extend(
            words
                .into_iter()
                .map(|condition| format!("  {}: {}", name_of(suspect), json::plain(condition))),
        );
    }
    let lead = if ready.is_empty() {
        "No suspect's checkable conditions hold."
    } else {
        "Ready for revival:"
    };
    let judgment = in_words
        .first()
        .map(|_| "For a person to judge:".to_owned());
    [lead.to_owned()]
        .into_iter()
        .chain(ready)
        .chain(judgment)
        .chain(in_words)
        .collect()
}
