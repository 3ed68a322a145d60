//! Checks that the files in `dream.versions` all state the same version.

use std::fmt::Display;

use jsonc_parser::{CollectOptions, ParseOptions, ast};
use regex::RegexBuilder;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};
use toml::de::{DeTable, DeValue};

use super::issue::{Check, Issue};
use super::reading;
use super::workspace::Workspace;
use crate::error::{Error, Result};
use crate::policy::{self, VersionSource};
use crate::text::yaml;

/// Where a key is looked up, in order. In a `pyproject.toml` or a `Cargo.toml`, a plain `version`
/// can only mean that of the project.
const KEY_PREFIXES: [&str; 4] = ["", "project.", "package.", "tool.poetry."];

struct StatedVersion<'a> {
    file: &'a str,
    version: String,
}

pub fn check(workspace: &Workspace) -> Result<Vec<Issue>> {
    let mut stated = Vec::new();
    let mut issues = Vec::new();

    for source in &workspace.policy.versions {
        let file = &source.file;
        let content = match reading::read_text(&workspace.root, file) {
            Ok(text) => text.normalized(),
            Err(unreadable) => {
                issues.push(*unreadable);
                continue;
            }
        };

        if let Some(version) = version_in(source, &content)? {
            let version = version.trim().trim_start_matches(['v', 'V']).to_owned();
            stated.push(StatedVersion { file, version });
        } else {
            let message = "has no version where `dream.versions` looks for one";
            issues.push(Issue::new(Check::VersionDrift, file, message));
        }
    }

    issues.extend(disagreement(&stated));
    Ok(issues)
}

/// One issue, for the first file whose version differs from that of the first.
fn disagreement(stated: &[StatedVersion<'_>]) -> Option<Issue> {
    let first = stated.first()?;
    let differing = stated.iter().find(|other| other.version != first.version)?;

    let all: Vec<String> = stated
        .iter()
        .map(|one| format!("{} in `{}`", one.version, one.file))
        .collect();
    let message = format!("the versions differ: {}", all.join(", "));
    Some(Issue::new(Check::VersionDrift, differing.file, message))
}

/// An error means that the entry in the policy is wrong.
fn version_in(source: &VersionSource, content: &str) -> Result<Option<String>> {
    match (&source.key, &source.pattern) {
        (Some(key), None) => Ok(version_at_key(&source.file, content, key)),
        (None, Some(pattern)) => {
            version_by_pattern(content, pattern).map_err(|error| bad_entry(source, error))
        }
        _ => Err(bad_entry(source, "give either `key` or `pattern`")),
    }
}

fn bad_entry(source: &VersionSource, cause: impl Display) -> Error {
    let message = format!(
        "{}: dream.versions, for {}: {cause}",
        policy::FILE,
        source.file
    );
    Error::new(message).hint("correct the entry")
}

/// The first group of the first match, or the whole match if there is no group.
fn version_by_pattern(
    content: &str,
    pattern: &str,
) -> std::result::Result<Option<String>, regex::Error> {
    let regex = RegexBuilder::new(pattern).multi_line(true).build()?;
    let Some(found) = regex.captures(content) else {
        return Ok(None);
    };

    let version = match found.get(1) {
        Some(group) => group.as_str(),
        None => &found[0],
    };
    Ok(Some(version.to_owned()))
}

fn version_at_key(file: &str, content: &str, key: &str) -> Option<String> {
    let data = match parse_data(file, content) {
        Ok(data) => data,
        Err(error) => {
            log::debug!("no version is read from {file}: {error}");
            return None;
        }
    };

    let value = KEY_PREFIXES
        .iter()
        .find_map(|prefix| look_up(&data, &format!("{prefix}{key}")))?;
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

fn look_up<'a>(data: &'a Value, dotted_key: &str) -> Option<&'a Value> {
    let mut value = data;
    for part in dotted_key.split('.') {
        value = yaml::field(value.as_object()?, part)?;
    }
    Some(value)
}

/// Parses TOML, JSON or YAML. Numbers keep their spelling, since version 1.10 is not version 1.1.
fn parse_data(file: &str, content: &str) -> Result<Value> {
    if file.ends_with(".toml") {
        let table = DeTable::parse(content).map_err(|error| Error::new(error.to_string()))?;
        return Ok(from_toml(table.get_ref()));
    }

    let is_json = serde_json::from_str::<IgnoredAny>(content).is_ok();
    if is_json {
        let parsed = jsonc_parser::parse_to_ast(
            content,
            &CollectOptions::default(),
            &ParseOptions::default(),
        )
        .map_err(|error| Error::new(error.to_string()))?;
        return Ok(parsed.value.map(from_json).unwrap_or_default());
    }

    yaml::parse(content)
}

/// Keeps tables and strings, and turns numbers into strings. Nothing else can hold a version.
fn from_toml(table: &DeTable<'_>) -> Value {
    let mut fields = Map::new();
    for (key, value) in table {
        let value = match value.get_ref() {
            DeValue::Table(inner) => from_toml(inner),
            DeValue::String(text) => Value::from(text.as_ref()),
            DeValue::Integer(number) => Value::from(number.to_string()),
            DeValue::Float(number) => Value::from(number.as_str()),
            _ => Value::Null,
        };
        fields.insert(key.get_ref().to_string(), value);
    }
    Value::Object(fields)
}

/// Does for JSON what [`from_toml`] does.
fn from_json(value: ast::Value<'_>) -> Value {
    match value {
        ast::Value::Object(object) => {
            let mut fields = Map::new();
            for property in object.properties {
                fields.insert(property.name.into_string(), from_json(property.value));
            }
            Value::Object(fields)
        }
        ast::Value::StringLit(text) => Value::from(text.value),
        ast::Value::NumberLit(number) => Value::from(number.value),
        _ => Value::Null,
    }
}

#[cfg(test)]
mod tests {
    use super::version_at_key;

    #[test]
    fn a_version_that_is_a_number_is_read_from_its_own_key() {
        for (file, content) in [
            (
                "a.json",
                r#"{"api-version": 1.1, "old": {"version": 3}, "version": 1.10}"#,
            ),
            ("b.json", r#"{"old": {"version": 1.1}, "version": 1.10}"#),
            ("a.yml", "api-version: 2\nversion: 1.10"),
            ("a.toml", "# version = 1.1\n[project]\nversion = 1.10"),
        ] {
            let version = version_at_key(file, content, "version");
            assert_eq!(version.as_deref(), Some("1.10"), "{file}");
        }
    }
}
