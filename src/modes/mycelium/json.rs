//! JSON that a person wrote, read and written without losing any of it.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use crate::error::{Error, Result};
use crate::render::output::to_json;
use crate::text::pattern;

/// Starts a string that stands in for a number such as `1.10`, which would not be written back as it was.
const KEPT_NUMBER: &str = "\u{F8FF}number ";

static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"("(?:[^"\\]|\\.)*")(\s*:)?|-?[0-9][0-9.eE+-]*"#));
static STAND_IN: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!("\"{KEPT_NUMBER}([0-9.eE+-]+)\"")));

pub fn parse(text: &str) -> Result<Value> {
    let invalid = |error: serde_json::Error| Error::new(error.to_string());
    serde_json::from_str::<serde::de::IgnoredAny>(text).map_err(invalid)?;
    let mut keys: HashMap<String, isize> = HashMap::new();
    let protected = TOKEN.replace_all(text, |token: &Captures<'_>| {
        if token.get(2).is_some() {
            *keys
                .entry(serde_json::from_str(&token[1]).unwrap_or_default())
                .or_default() += 1;
        }
        let is_stable = token.get(1).is_some()
            || token[0]
                .parse::<serde_json::Number>()
                .is_ok_and(|number| number.to_string() == token[0]);
        if is_stable {
            token[0].to_owned()
        } else {
            format!("\"{KEPT_NUMBER}{}\"", &token[0])
        }
    });
    let value = serde_json::from_str(&protected).map_err(invalid)?;
    tick_off(&value, &mut keys);
    match keys.into_iter().filter(|(_, unseen)| *unseen > 0).min() {
        Some((key, _)) => Err(Error::new(format!(
            "the key \"{key}\" appears twice, and one of its values would be lost"
        ))),
        None => Ok(value),
    }
}

fn tick_off(value: &Value, keys: &mut HashMap<String, isize>) {
    value
        .as_array()
        .into_iter()
        .flatten()
        .for_each(|item| tick_off(item, keys));
    for (key, item) in value.as_object().into_iter().flatten() {
        *keys.entry(key.clone()).or_default() -= 1;
        tick_off(item, keys);
    }
}

pub fn render(value: &impl serde::Serialize) -> Result<String> {
    Ok(STAND_IN.replace_all(&to_json(value)?, "$1").into_owned())
}

/// A number, also one that was put in quotes.
pub fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| {
        value
            .as_str()?
            .trim_start_matches(KEPT_NUMBER)
            .trim()
            .parse()
            .ok()
    })
}

/// A value as a person wrote it, a string without its quotes.
pub fn plain(value: &Value) -> String {
    STAND_IN
        .replace_all(&crate::text::yaml::plain(value), "$1")
        .replace(KEPT_NUMBER, "")
}
