//! Reads what a stall says about itself in `construct.yaml`.

use std::path::Path;

use serde_json::{Map, Value};

use super::state::State;
use crate::error::{Error, Result};
use crate::sys::files;
use crate::text::decode::Text;
use crate::text::yaml;

pub enum Declaration {
    Nothing,
    /// This state holds, whatever is observed.
    Lifecycle {
        state: State,
        reason: Option<String>,
    },
    /// The file cannot be used, for this reason.
    Invalid(String),
}

pub fn read(file: &Path) -> Declaration {
    match try_read(file) {
        Ok(declaration) => declaration,
        Err(error) => Declaration::Invalid(error.to_string()),
    }
}

fn try_read(file: &Path) -> Result<Declaration> {
    let bytes = files::read(file, files::TEXT_LIMIT)?.unwrap_or_default();
    let document = yaml::parse(&Text::decode(&bytes)?.normalized())?;

    if document.is_null() {
        return Ok(Declaration::Nothing);
    }
    let Some(fields) = document.as_object() else {
        return Err(Error::new("expected `key: value` lines"));
    };
    let Some(lifecycle) = text_of(fields, "lifecycle") else {
        return Ok(Declaration::Nothing);
    };

    let state = match lifecycle.to_lowercase().as_str() {
        "archived" => State::Archived,
        "crystallized" => State::Crystallized,
        "absorbing" => State::Absorbing,
        _ => return Err(Error::new(format!("unknown lifecycle \"{lifecycle}\""))),
    };

    Ok(Declaration::Lifecycle {
        state,
        reason: text_of(fields, "reason"),
    })
}

/// `None` for a field that is missing or blank.
fn text_of(fields: &Map<String, Value>, key: &str) -> Option<String> {
    let value = yaml::plain(yaml::field(fields, key)?);

    match value.trim() {
        "" => None,
        text => Some(text.to_owned()),
    }
}
