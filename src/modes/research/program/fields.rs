//! The keys and values of one section of a program.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::text::{escape, yaml};

/// The keys are in lower case, and in the order in which they were written.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Fields(IndexMap<String, Field>);

#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(from = "StoredField", into = "StoredField")]
struct Field {
    value: Value,
    /// The line in the file, unless the value came from a flag or from the planner.
    line: Option<usize>,
}

/// A field as the state of a run holds it: the value and its line, with 0 for no line.
type StoredField = (Value, usize);

impl From<StoredField> for Field {
    fn from((value, line): StoredField) -> Self {
        let line = if line == 0 { None } else { Some(line) };
        Self { value, line }
    }
}

impl From<Field> for StoredField {
    fn from(field: Field) -> Self {
        (field.value, field.line.unwrap_or(0))
    }
}

impl Fields {
    pub fn set(&mut self, key: &str, value: impl Into<Value>) {
        let field = Field {
            value: value.into(),
            line: None,
        };
        self.0.insert(key.to_owned(), field);
    }

    /// Sets a value that was read from this line of the file.
    pub fn set_from_line(&mut self, key: &str, value: Value, line: usize) {
        let field = Field {
            value,
            line: Some(line),
        };
        self.0.insert(key.to_owned(), field);
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn value(&self, key: &str) -> Option<&Value> {
        Some(&self.0.get(key)?.value)
    }

    pub fn line(&self, key: &str) -> Option<usize> {
        self.0.get(key)?.line
    }

    /// The value as text, or `None` if it is missing or blank. A list is joined with spaces.
    pub fn text(&self, key: &str) -> Option<String> {
        let text = match self.value(key)? {
            Value::Array(items) => {
                let words: Vec<String> = items.iter().map(yaml::plain).collect();
                words.join(" ")
            }
            scalar => yaml::plain(scalar),
        };

        match text.trim() {
            "" => None,
            trimmed => Some(trimmed.to_owned()),
        }
    }

    pub fn lowercase_text(&self, key: &str) -> Option<String> {
        Some(self.text(key)?.to_lowercase())
    }

    /// The section's `command`, which is empty if there is none.
    pub fn command(&self) -> String {
        self.text("command").unwrap_or_default()
    }

    /// The fields as a fenced block of YAML.
    pub fn render(&self) -> String {
        let mut lines = Vec::new();
        for (key, field) in &self.0 {
            if let Value::Array(items) = &field.value {
                lines.push(format!("{key}:"));
                for item in items {
                    lines.push(format!("  - {}", render_scalar(item)));
                }
            } else {
                lines.push(format!("{key}: {}", render_scalar(&field.value)));
            }
        }

        escape::markdown_block("yaml", &lines.join("\n"))
    }
}

/// Quotes a value only if YAML would read something else without the quotes.
fn render_scalar(value: &Value) -> String {
    let unquoted = yaml::plain(value);
    match yaml::parse(&format!("key: {unquoted}")) {
        Ok(parsed) if parsed["key"] == *value => unquoted,
        _ => value.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::Fields;

    #[test]
    fn a_field_is_stored_as_its_value_and_line() {
        let stored = r#"{"command":["true",7],"target":[3,0]}"#;

        let fields: Fields = serde_json::from_str(stored).unwrap();

        assert_eq!(fields.line("command"), Some(7));
        assert_eq!(fields.line("target"), None);
        assert_eq!(serde_json::to_string(&fields).unwrap(), stored);
    }
}
