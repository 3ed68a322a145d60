//! How each kind of value in a policy is read, and what it is called when it is wrong.
//!
//! The functions are for serde's `deserialize_with`. Its own messages would name Rust's types.

use std::fmt;
use std::marker::PhantomData;
use std::num::NonZeroU64;

use serde::de::value::{SeqAccessDeserializer, StringDeserializer};
use serde::de::{self, SeqAccess, Unexpected, Visitor};
use serde::{Deserialize, Deserializer};

/// `true`, `yes` or `on`, or their opposites, in any letter case.
pub fn flag<'de, D: Deserializer<'de>>(input: D) -> Result<bool, D::Error> {
    input.deserialize_any(FlagVisitor)
}

pub fn parse_flag(word: &str) -> Option<bool> {
    match word.to_lowercase().as_str() {
        "true" | "yes" | "on" => Some(true),
        "false" | "no" | "off" => Some(false),
        _ => None,
    }
}

struct FlagVisitor;

impl Visitor<'_> for FlagVisitor {
    type Value = bool;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("true or false")
    }

    fn visit_bool<E: de::Error>(self, flag: bool) -> Result<bool, E> {
        Ok(flag)
    }

    fn visit_str<E: de::Error>(self, word: &str) -> Result<bool, E> {
        parse_flag(word).ok_or_else(|| E::invalid_value(Unexpected::Str(word), &self))
    }
}

/// The name of one of an enum's variants, in any letter case.
pub fn keyword<'de, D: Deserializer<'de>, T: Deserialize<'de>>(input: D) -> Result<T, D::Error> {
    let word = String::deserialize(input)?;
    T::deserialize(StringDeserializer::new(word.to_lowercase()))
}

/// Text that needs no quotes even if it looks like a number or a flag, as in `args: [-n, 4]`.
pub fn text<'de, D: Deserializer<'de>>(input: D) -> Result<String, D::Error> {
    input.deserialize_any(TextVisitor)
}

pub fn optional_text<'de, D: Deserializer<'de>>(input: D) -> Result<Option<String>, D::Error> {
    text(input).map(Some)
}

/// A command, or `false` for none. In quotes, `false` is the program of that name.
pub fn command_or_off<'de, D: Deserializer<'de>>(input: D) -> Result<Option<String>, D::Error> {
    input.deserialize_any(CommandVisitor)
}

struct CommandVisitor;

impl Visitor<'_> for CommandVisitor {
    type Value = Option<String>;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a string, or false")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
        let is_off = text != "false" && parse_flag(text) == Some(false);
        Ok((!is_off).then(|| text.to_owned()))
    }

    fn visit_bool<E: de::Error>(self, flag: bool) -> Result<Self::Value, E> {
        Ok(flag.then(|| flag.to_string()))
    }
}

pub fn text_list<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(transparent)]
    struct Item(#[serde(deserialize_with = "text")] String);

    let items: Vec<Item> = list(input)?;
    Ok(items.into_iter().map(|item| item.0).collect())
}

/// A list that is not empty, or its only item without the brackets.
pub fn one_or_more_texts<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    input.deserialize_any(OneOrMoreVisitor)
}

struct OneOrMoreVisitor;

impl<'de> Visitor<'de> for OneOrMoreVisitor {
    type Value = Vec<String>;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a string, or a list of one or more")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Vec<String>, A::Error> {
        let texts = text_list(SeqAccessDeserializer::new(items))?;
        if texts.is_empty() {
            return Err(de::Error::invalid_length(0, &self));
        }
        Ok(texts)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Vec<String>, E> {
        Ok(vec![TextVisitor.visit_str(text)?])
    }

    fn visit_bool<E: de::Error>(self, flag: bool) -> Result<Vec<String>, E> {
        Ok(vec![TextVisitor.visit_bool(flag)?])
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Vec<String>, E> {
        Ok(vec![TextVisitor.visit_u64(number)?])
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Vec<String>, E> {
        Ok(vec![TextVisitor.visit_i64(number)?])
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Vec<String>, E> {
        Ok(vec![TextVisitor.visit_f64(number)?])
    }
}

pub fn optional_text_list<'de, D: Deserializer<'de>>(
    input: D,
) -> Result<Option<Vec<String>>, D::Error> {
    text_list(input).map(Some)
}

struct TextVisitor;

impl Visitor<'_> for TextVisitor {
    type Value = String;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a string")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<String, E> {
        Ok(text.to_owned())
    }

    fn visit_bool<E: de::Error>(self, flag: bool) -> Result<String, E> {
        Ok(flag.to_string())
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<String, E> {
        Ok(number.to_string())
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<String, E> {
        Ok(number.to_string())
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<String, E> {
        // JSON keeps the fraction of `3.0`, which Rust's own formatting would drop.
        Ok(serde_json::Value::from(number).to_string())
    }
}

pub fn list<'de, D: Deserializer<'de>, T: Deserialize<'de>>(input: D) -> Result<Vec<T>, D::Error> {
    input.deserialize_seq(ListVisitor(PhantomData))
}

struct ListVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for ListVisitor<T> {
    type Value = Vec<T>;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Vec<T>, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(items))
    }
}

/// A whole number, which may be 0.
pub fn count<'de, D: Deserializer<'de>>(input: D) -> Result<usize, D::Error> {
    let number = input.deserialize_u64(NumberVisitor { least: 0 })?;
    usize::try_from(number).map_err(de::Error::custom)
}

/// A whole number of seconds, which may be 0.
pub fn seconds<'de, D: Deserializer<'de>>(input: D) -> Result<Option<u64>, D::Error> {
    input.deserialize_u64(NumberVisitor { least: 0 }).map(Some)
}

/// A whole number above 0.
pub fn positive<'de, D, T>(input: D) -> Result<Option<T>, D::Error>
where
    D: Deserializer<'de>,
    T: TryFrom<NonZeroU64, Error: fmt::Display>,
{
    let number = input.deserialize_u64(NumberVisitor { least: 1 })?;
    let converted = NonZeroU64::new(number).map(T::try_from);
    converted.transpose().map_err(de::Error::custom)
}

struct NumberVisitor {
    least: u64,
}

impl Visitor<'_> for NumberVisitor {
    type Value = u64;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.least {
            0 => write!(out, "a whole number"),
            least => write!(out, "a whole number above {}", least - 1),
        }
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<u64, E> {
        if number < self.least {
            return Err(E::invalid_value(Unexpected::Unsigned(number), &self));
        }
        Ok(number)
    }
}
