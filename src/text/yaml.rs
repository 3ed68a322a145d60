//! The only use of serde_yaml, with the guards that it needs.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use crate::error::{Error, Result};

const SIZE_LIMIT: usize = 256 << 10;
const ALIAS_LIMIT: usize = 100;
const DEPTH_LIMIT: usize = 64;
/// Bytes of values that aliases may expand to.
const EXPANDED_LIMIT: usize = 4 << 20;

/// Parses one YAML document. Keys become strings, and so do numbers such as `3.10` that would not read back
/// as written. A duplicate key is an error.
pub fn parse(text: &str) -> Result<Value> {
    check_limits(text)?;
    let invalid = |error: serde_yaml::Error| {
        Error::new(
            format!("not valid YAML: {error}")
                .replace("repetition limit exceeded", "its aliases expand too far"),
        )
    };
    let mut budget = EXPANDED_LIMIT;
    serde::de::DeserializeSeed::deserialize(
        Measure(&mut budget),
        serde_yaml::Deserializer::from_str(text),
    )
    .map_err(invalid)?;
    let mut value: serde_yaml::Value = serde_yaml::from_str(text).map_err(invalid)?;
    if has_number(&value) {
        serde::de::DeserializeSeed::deserialize(
            AsWritten(&mut value),
            serde_yaml::Deserializer::from_str(text),
        )
        .map_err(invalid)?;
    }
    value.apply_merge().map_err(invalid)?;
    Ok(to_json(value))
}

fn check_limits(text: &str) -> Result<()> {
    if text.len() > SIZE_LIMIT {
        return Err(Error::new(format!(
            "the YAML is over the limit of {} KiB",
            SIZE_LIMIT >> 10
        )));
    }
    let words = || text.split(|c: char| c.is_whitespace() || "[]{},".contains(c));
    let anchors: std::collections::HashSet<_> =
        words().filter_map(|word| word.strip_prefix('&')).collect();
    if words()
        .filter_map(|word| word.strip_prefix('*'))
        .filter(|name| anchors.contains(name))
        .count()
        > ALIAS_LIMIT
    {
        return Err(Error::new(format!(
            "the YAML has over {ALIAS_LIMIT} aliases"
        )));
    }
    // The scanner takes quadratic time in the depth of brackets, before its own limit applies.
    let mut depth = 0usize;
    for c in text.chars() {
        match c {
            '[' | '{' => depth += 1,
            ']' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > DEPTH_LIMIT {
            return Err(Error::new(format!(
                "the YAML is nested over {DEPTH_LIMIT} levels deep"
            )));
        }
    }
    Ok(())
}

fn to_json(value: serde_yaml::Value) -> Value {
    use serde_yaml::Value as Yaml;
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
    map.get(key).or_else(|| {
        map.iter()
            .find(|(name, _)| name.trim().eq_ignore_ascii_case(key))
            .map(|(_, value)| value)
    })
}

fn has_number(value: &serde_yaml::Value) -> bool {
    value.is_number()
        || value
            .as_sequence()
            .is_some_and(|items| items.iter().any(has_number))
        || value
            .as_mapping()
            .is_some_and(|pairs| pairs.values().any(has_number))
}

/// Walks the source beside its parsed value, since only the source has a number's spelling.
struct AsWritten<'a>(&'a mut serde_yaml::Value);

impl<'de> serde::de::DeserializeSeed<'de> for AsWritten<'_> {
    type Value = ();

    fn deserialize<D: serde::Deserializer<'de>>(
        self,
        deserializer: D,
    ) -> std::result::Result<(), D::Error> {
        match &self.0 {
            serde_yaml::Value::Number(number) => {
                let written = String::deserialize(deserializer)?;
                if written != number.to_string() {
                    *self.0 = written.into();
                }
                Ok(())
            }
            serde_yaml::Value::Sequence(_) | serde_yaml::Value::Mapping(_) => {
                deserializer.deserialize_any(self)
            }
            _ => IgnoredAny::deserialize(deserializer).map(drop),
        }
    }
}

impl<'de> serde::de::Visitor<'de> for AsWritten<'_> {
    type Value = ();

    fn expecting(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("a list or a mapping")
    }

    fn visit_seq<A: serde::de::SeqAccess<'de>>(
        self,
        mut items: A,
    ) -> std::result::Result<(), A::Error> {
        self.0
            .as_sequence_mut()
            .into_iter()
            .flatten()
            .try_for_each(|item| items.next_element_seed(AsWritten(item)).map(drop))
    }

    fn visit_map<A: serde::de::MapAccess<'de>>(
        self,
        mut pairs: A,
    ) -> std::result::Result<(), A::Error> {
        for (_, value) in self.0.as_mapping_mut().into_iter().flatten() {
            pairs.next_entry_seed(std::marker::PhantomData::<IgnoredAny>, AsWritten(value))?;
        }
        Ok(())
    }
}

/// Walks a document without storing it, and fails once aliases have expanded past the budget.
struct Measure<'a>(&'a mut usize);

impl Measure<'_> {
    fn spend<E: serde::de::Error>(&mut self, bytes: usize) -> std::result::Result<(), E> {
        *self.0 = self.0.checked_sub(bytes + 16).ok_or_else(|| {
            E::custom(format!(
                "its aliases expand to over {} MiB",
                EXPANDED_LIMIT >> 20
            ))
        })?;
        Ok(())
    }
}

impl<'de> serde::de::DeserializeSeed<'de> for Measure<'_> {
    type Value = ();

    fn deserialize<D: serde::Deserializer<'de>>(
        self,
        deserializer: D,
    ) -> std::result::Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! measure_scalars {
    ($($method:ident($($kind:ty)?)),*) => {$(
        fn $method<E: serde::de::Error>(mut self $(, _: $kind)?) -> std::result::Result<(), E> {
            self.spend(0)
        }
    )*};
}

impl<'de> serde::de::Visitor<'de> for Measure<'_> {
    type Value = ();

    fn expecting(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("any YAML value")
    }

    measure_scalars!(
        visit_unit(),
        visit_none(),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_i128(i128),
        visit_u128(u128),
        visit_f64(f64)
    );

    fn visit_str<E: serde::de::Error>(mut self, text: &str) -> std::result::Result<(), E> {
        self.spend(text.len())
    }

    fn visit_seq<A: serde::de::SeqAccess<'de>>(
        mut self,
        mut items: A,
    ) -> std::result::Result<(), A::Error> {
        while items.next_element_seed(Measure(self.0))?.is_some() {}
        self.spend(0)
    }

    fn visit_map<A: serde::de::MapAccess<'de>>(
        mut self,
        mut pairs: A,
    ) -> std::result::Result<(), A::Error> {
        while pairs.next_key_seed(Measure(self.0))?.is_some() {
            pairs.next_value_seed(Measure(self.0))?;
        }
        self.spend(0)
    }

    fn visit_enum<A: serde::de::EnumAccess<'de>>(
        self,
        tagged: A,
    ) -> std::result::Result<(), A::Error> {
        let ((), content) = tagged.variant_seed(Measure(self.0))?;
        serde::de::VariantAccess::newtype_variant_seed(content, self)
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
