//! Parses YAML into the values of serde_json, which the rest of preflight works with.

use serde_json::Value;
use serde_yaml::Value as Yaml;

use super::value::plain;
use super::{limits, numbers};
use crate::error::{Error, Result};

/// Parses one YAML document. Keys become strings, and so do numbers such as `3.10` that would not
/// read back as written. A duplicate key is an error.
pub fn parse(text: &str) -> Result<Value> {
    limits::check(text).map_err(|excess| Error::new(excess.to_string()))?;

    let mut document: Yaml = serde_yaml::from_str(text).map_err(invalid)?;
    numbers::keep_spelling(&mut document, text).map_err(invalid)?;
    document.apply_merge().map_err(invalid)?;

    Ok(to_json(document))
}

fn invalid(error: serde_yaml::Error) -> Error {
    // serde_yaml has a limit of its own on aliases, and its message for that does not name them.
    let cause = error
        .to_string()
        .replace("repetition limit exceeded", "its aliases expand too far");
    Error::new(format!("not valid YAML: {cause}"))
}

fn to_json(value: Yaml) -> Value {
    match value {
        Yaml::Null => Value::Null,
        Yaml::Bool(flag) => flag.into(),
        Yaml::Number(number) => serde_json::to_value(number).unwrap_or_default(),
        Yaml::String(text) => text.into(),
        Yaml::Sequence(items) => items.into_iter().map(to_json).collect(),
        Yaml::Mapping(pairs) => pairs
            .into_iter()
            .map(|(key, value)| (plain(&to_json(key)), to_json(value)))
            .collect(),
        Yaml::Tagged(tagged) => to_json(tagged.value),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn numbers_keep_their_spelling() {
        let parsed = super::parse("a: &a {b: [3.10, 1e3, 7, 0.5], t: !x 1}\nc: {<<: *a}").unwrap();
        assert_eq!(parsed["c"]["b"], serde_json::json!(["3.10", "1e3", 7, 0.5]));
    }
}
