//! Restores numbers whose spelling parsing would change, such as the version `3.10`.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_yaml::Value;

/// Turns each number that would not read back as it was written into a string.
pub fn keep_spelling(document: &mut Value, source: &str) -> serde_yaml::Result<()> {
    if !has_number(document) {
        return Ok(());
    }
    AsWritten(document).deserialize(serde_yaml::Deserializer::from_str(source))
}

fn has_number(value: &Value) -> bool {
    if let Some(items) = value.as_sequence() {
        return items.iter().any(has_number);
    }
    if let Some(mapping) = value.as_mapping() {
        return mapping.values().any(has_number);
    }
    value.is_number()
}

/// Walks the source beside its parsed value, since only the source has a number's spelling.
struct AsWritten<'a>(&'a mut Value);

impl<'de> DeserializeSeed<'de> for AsWritten<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, source: D) -> Result<(), D::Error> {
        match &self.0 {
            Value::Number(number) => {
                let written = String::deserialize(source)?;
                if written != number.to_string() {
                    *self.0 = written.into();
                }
            }
            Value::Sequence(_) | Value::Mapping(_) => source.deserialize_any(self)?,
            _ => {
                IgnoredAny::deserialize(source)?;
            }
        }
        Ok(())
    }
}

impl<'de> Visitor<'de> for AsWritten<'_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a list or a mapping")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut source: A) -> Result<(), A::Error> {
        if let Some(items) = self.0.as_sequence_mut() {
            for item in items {
                source.next_element_seed(AsWritten(item))?;
            }
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut source: A) -> Result<(), A::Error> {
        if let Some(mapping) = self.0.as_mapping_mut() {
            for value in mapping.values_mut() {
                source.next_entry_seed(PhantomData::<IgnoredAny>, AsWritten(value))?;
            }
        }
        Ok(())
    }
}
