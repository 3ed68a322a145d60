//! Lenient access to TOML. A value that is missing, or of another type, counts as empty.

use toml::{Table, Value};

pub fn parse(text: &str) -> Option<Value> {
    text.parse::<Table>().ok().map(Value::Table)
}

/// The value at a dotted path of keys.
pub fn at<'a>(value: &'a Value, keys: &str) -> Option<&'a Value> {
    keys.split('.').try_fold(value, |value, key| value.get(key))
}

pub fn text_at<'a>(value: &'a Value, keys: &str) -> Option<&'a str> {
    at(value, keys)?.as_str()
}

pub fn entries_at<'a>(value: &'a Value, keys: &str) -> Vec<(&'a String, &'a Value)> {
    at(value, keys).map(entries).unwrap_or_default()
}

pub fn entries(value: &Value) -> Vec<(&String, &Value)> {
    value.as_table().into_iter().flatten().collect()
}

pub fn items_at<'a>(value: &'a Value, keys: &str) -> &'a [Value] {
    at(value, keys).map(items).unwrap_or_default()
}

/// A value that is no array counts as an array of one.
pub fn items(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        single => std::slice::from_ref(single),
    }
}

pub fn texts(values: &[Value]) -> Vec<&str> {
    values.iter().filter_map(Value::as_str).collect()
}

/// The URL of a git repository as installers take it. `table` may name a revision and a folder.
pub fn git_url(url: &str, revision: Option<&str>, table: &Value) -> String {
    let mut address = format!("git+{}", url.trim_start_matches("git+"));

    let named = ["rev", "tag", "branch"]
        .iter()
        .find_map(|key| text_at(table, key));
    if let Some(revision) = revision.or(named) {
        address += &format!("@{revision}");
    }
    if let Some(folder) = text_at(table, "subdirectory") {
        address += &format!("#subdirectory={folder}");
    }
    address
}
