//! Adds suspects to the state, and removes them.

use std::collections::HashSet;

use super::bank::{self, BANK_FILE, Entry};
use super::json::Json;
use super::state::State;
use crate::error::{Error, Result};
use crate::text::{count, some_of};

const NAMES_IN_HINT: usize = 10;

/// A suspect is an object with a `name`, or just the name.
pub fn name_of(suspect: &Json) -> String {
    let name = suspect.field("name").unwrap_or(suspect);
    name.to_plain_text().trim().to_owned()
}

/// Copies the root bank's new entries to the state, or only those of one name. Returns the lines
/// that tell the user what was done.
pub fn add(state: &mut State, bank_text: &str, only: Option<&str>) -> Result<Vec<String>> {
    let entries = match only {
        Some(name) => entries_named(bank_text, name)?,
        None => bank::entries(bank_text),
    };

    let mut suspects = state.suspects().to_vec();
    let mut known_names: HashSet<String> = suspects
        .iter()
        .map(|suspect| bank::normalize_name(&name_of(suspect)))
        .collect();

    let mut messages = Vec::new();
    for entry in entries {
        if entry.names().iter().any(|name| known_names.contains(name)) {
            continue;
        }

        known_names.insert(bank::normalize_name(&entry.name));
        suspects.push(Json::from(entry.to_suspect()));

        let total = count(suspects.len(), "item");
        messages.push(format!(
            "SUSPECT archived: {}. {total} in root bank.",
            entry.name
        ));
    }

    if messages.is_empty() {
        let total = count(suspects.len(), "item");
        return Ok(vec![format!(
            "Nothing new to archive. {total} in root bank."
        )]);
    }

    state.set_suspects(suspects);
    Ok(messages)
}

fn entries_named(bank_text: &str, name: &str) -> Result<Vec<Entry>> {
    let mut entries = bank::entries(bank_text);
    entries.retain(|entry| entry.has_name(name));

    if entries.is_empty() {
        let cause = format!("{BANK_FILE} has no entry for `{name}`");
        let next_step = format!("add a heading `## {name}` with its labelled bullets");
        return Err(Error::new(cause).hint(next_step));
    }
    Ok(entries)
}

pub fn remove(state: &mut State, name: &str) -> Result<()> {
    let mut remaining = state.suspects().to_vec();
    remaining.retain(|suspect| name_of(suspect) != name.trim());

    if remaining.len() == state.suspects().len() {
        return Err(unknown_suspect(name, state.suspects()));
    }

    state.set_suspects(remaining);
    Ok(())
}

fn unknown_suspect(name: &str, suspects: &[Json]) -> Error {
    let error = Error::new(format!("`{name}` is not among the suspects"));
    if suspects.is_empty() {
        return error.hint("there are none");
    }

    let names: Vec<String> = suspects.iter().map(name_of).collect();
    error.hint(format!("name one of: {}", some_of(&names, NAMES_IN_HINT)))
}
