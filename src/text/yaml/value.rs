//! Reads parts of a parsed document.

use serde_json::{Map, Value};

/// A value as a person would write it: a string without its quotes, and nothing for null.
pub fn plain(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// The value of a key in any letter case; the exact spelling wins.
pub fn field<'a>(map: &'a Map<String, Value>, key: &str) -> Option<&'a Value> {
    if let Some(value) = map.get(key) {
        return Some(value);
    }

    let (_, value) = map
        .iter()
        .find(|(name, _)| name.trim().eq_ignore_ascii_case(key))?;
    Some(value)
}
