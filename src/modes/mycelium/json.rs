//! JSON that a person wrote, read and written without losing any of its data.
//!
//! `serde_json::Value` would turn `1.10` into `1.1`, round a long id, and keep only the last value
//! of a repeated key. [`Json`] is built from a lossless syntax tree instead. Only the layout and
//! the escapes in strings are normalised when it is written.

use indexmap::IndexMap;
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstContainerNode, CstLeafNode, CstNode, CstObject, CstRootNode};
use serde::de::IgnoredAny;
use serde::{Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::error::{Error, Result};

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Json {
    Null,
    Bool(bool),
    /// As it was written.
    Number(#[serde(serialize_with = "write_verbatim")] String),
    String(String),
    Array(Vec<Json>),
    Object(Object),
}

/// The fields of an object, in their order. A key is found in any letter case.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[serde(transparent)]
pub struct Object(IndexMap<String, Json>);

impl Object {
    pub fn get(&self, key: &str) -> Option<&Json> {
        self.0.get(self.spelling_of(key)?)
    }

    /// A key that exists keeps its place and its spelling.
    pub fn set(&mut self, key: &str, value: Json) {
        let spelling = self.spelling_of(key).unwrap_or(key).to_owned();
        self.0.insert(spelling, value);
    }

    /// How the object spells a key. An exact match wins.
    fn spelling_of(&self, key: &str) -> Option<&str> {
        if let Some((exact, _)) = self.0.get_key_value(key) {
            return Some(exact);
        }

        let similar = self
            .0
            .keys()
            .find(|name| name.trim().eq_ignore_ascii_case(key))?;
        Some(similar)
    }
}

impl Json {
    /// `None` if the key is missing, or this is no object.
    pub fn field(&self, key: &str) -> Option<&Self> {
        match self {
            Self::Object(object) => object.get(key),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        *self == Self::Null
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::String(text) => Some(text),
            _ => None,
        }
    }

    /// A number counts also if it was put in quotes.
    pub fn as_number(&self) -> Option<f64> {
        match self {
            Self::Number(text) | Self::String(text) => text.trim().parse().ok(),
            _ => None,
        }
    }

    /// The value for a message: a string without its quotes, and nothing for null.
    pub fn to_plain_text(&self) -> String {
        match self {
            Self::Null => String::new(),
            Self::String(text) => text.clone(),
            other => serde_json::to_string(other).unwrap_or_default(),
        }
    }
}

impl From<Value> for Json {
    fn from(value: Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(flag) => Self::Bool(flag),
            Value::Number(number) => Self::Number(number.to_string()),
            Value::String(text) => Self::String(text),
            Value::Array(items) => Self::Array(items.into_iter().map(Self::from).collect()),
            Value::Object(fields) => {
                let fields = fields.into_iter().map(|(key, value)| (key, value.into()));
                Self::Object(Object(fields.collect()))
            }
        }
    }
}

pub fn parse(text: &str) -> Result<Json> {
    // The syntax tree also accepts comments and other extensions, which saving would drop.
    // serde_json holds the text to the standard.
    serde_json::from_str::<IgnoredAny>(text).map_err(syntax_error)?;

    let tree = CstRootNode::parse(text, &ParseOptions::default()).map_err(syntax_error)?;
    read_value(tree.value())
}

fn read_value(node: Option<CstNode>) -> Result<Json> {
    match node {
        Some(CstNode::Leaf(CstLeafNode::NullKeyword(_))) => Ok(Json::Null),
        Some(CstNode::Leaf(CstLeafNode::BooleanLit(flag))) => Ok(Json::Bool(flag.value())),
        Some(CstNode::Leaf(CstLeafNode::NumberLit(number))) => Ok(Json::Number(number.to_string())),
        Some(CstNode::Leaf(CstLeafNode::StringLit(string))) => {
            let text = string.decoded_value().map_err(syntax_error)?;
            Ok(Json::String(text))
        }
        Some(CstNode::Container(CstContainerNode::Array(array))) => {
            let mut items = Vec::new();
            for element in array.elements() {
                items.push(read_value(Some(element))?);
            }
            Ok(Json::Array(items))
        }
        Some(CstNode::Container(CstContainerNode::Object(object))) => read_object(&object),
        _ => Err(Error::new("a value is missing")),
    }
}

fn read_object(object: &CstObject) -> Result<Json> {
    let mut fields = IndexMap::new();

    for property in object.properties() {
        let Some(key) = property.decoded_name() else {
            return Err(Error::new("a key is not a valid string"));
        };
        if fields.contains_key(&key) {
            return Err(Error::new(format!(
                "the key \"{key}\" appears twice, and one of its values would be lost"
            )));
        }

        fields.insert(key, read_value(property.value())?);
    }

    Ok(Json::Object(Object(fields)))
}

fn syntax_error(error: impl ToString) -> Error {
    Error::new(error.to_string())
}

fn write_verbatim<S: Serializer>(
    number: &str,
    serializer: S,
) -> std::result::Result<S::Ok, S::Error> {
    let raw: &RawValue = serde_json::from_str(number).map_err(serde::ser::Error::custom)?;
    raw.serialize(serializer)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::render::output::to_json;

    #[test]
    fn no_string_is_mistaken_for_a_number() {
        let source = "[\n  \"\u{F8FF}number 1.10\",\n  \"1.10\",\n  1.10,\n  -0,\n  1E+400\n]\n";
        assert_eq!(to_json(&parse(source).unwrap()).unwrap(), source);
    }

    #[test]
    fn a_key_may_repeat_only_in_another_object() {
        assert!(parse(r#"{"a": {"a": 1}, "b": [{"a": 2}]}"#).is_ok());

        let error = parse(r#"{"b": [{"a": 1, "\u0061": 2}]}"#).unwrap_err();
        assert!(error.to_string().contains("\"a\" appears twice"), "{error}");
    }

    #[test]
    fn what_saving_would_drop_or_change_is_refused() {
        for source in [
            "{} // a comment",
            "[1,]",
            "{a: 1}",
            "[0x10]",
            r#"["\ud800"]"#,
        ] {
            assert!(parse(source).is_err(), "{source}");
        }
    }
}
