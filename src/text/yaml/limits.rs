//! Refuses YAML that would take too much time or memory to parse.

use std::collections::HashSet;
use std::fmt;

use serde::Deserializer;
use serde::de::{self, DeserializeSeed, EnumAccess, MapAccess, SeqAccess, VariantAccess, Visitor};

pub const SIZE_LIMIT: usize = 256 << 10;
const ALIAS_LIMIT: usize = 100;
/// Just below serde_yaml's own limit, whose error cannot be told from a syntax error.
const DEPTH_LIMIT: usize = 127;
/// Bytes of values that aliases may expand to.
const EXPANDED_LIMIT: usize = 4 << 20;
/// What each value counts towards that limit, beside its text.
const BYTES_PER_VALUE: usize = 16;
/// How many more opening brackets the parser is given before the depth is checked again.
const BRACKETS_PER_STEP: usize = 2000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Excess {
    #[error("the YAML is over the limit of {} KiB", SIZE_LIMIT >> 10)]
    Size,
    #[error("the YAML has over {ALIAS_LIMIT} aliases")]
    Aliases,
    #[error("the YAML is nested over {DEPTH_LIMIT} levels deep")]
    Depth,
    #[error("the YAML's aliases expand to over {} MiB", EXPANDED_LIMIT >> 20)]
    Expansion,
}

/// Syntax errors are left for the parse that follows.
pub fn check(source: &str) -> Result<(), Excess> {
    if source.len() > SIZE_LIMIT {
        return Err(Excess::Size);
    }
    if count_aliases(source) > ALIAS_LIMIT {
        return Err(Excess::Aliases);
    }

    // serde_yaml scans all of its input before it checks the depth, in time that is quadratic in
    // the depth of brackets. A text with very many brackets is therefore measured in growing
    // prefixes, so that deep nesting is found early. The parser knows which brackets are in strings.
    let brackets = source.match_indices(['[', '{']);
    for (offset, _) in brackets.step_by(BRACKETS_PER_STEP).skip(1) {
        measure(&source[..offset])?;
    }

    measure(source)
}

/// Counts each `*name` for which there is an `&name`. Other words with a star are usually globs.
fn count_aliases(source: &str) -> usize {
    let words = source.split(|c: char| c.is_whitespace() || "[]{},".contains(c));
    let anchors: HashSet<&str> = words
        .clone()
        .filter_map(|word| word.strip_prefix('&'))
        .collect();

    words
        .filter_map(|word| word.strip_prefix('*'))
        .filter(|name| anchors.contains(name))
        .count()
}

/// Walks the text without storing any of it, up to its first fault.
fn measure(source: &str) -> Result<(), Excess> {
    let mut meter = Meter::default();

    for document in serde_yaml::Deserializer::from_str(source) {
        if document.deserialize_any(&mut meter).is_err() {
            break;
        }
    }

    match meter.excess {
        Some(excess) => Err(excess),
        None => Ok(()),
    }
}

#[derive(Default)]
struct Meter {
    depth: usize,
    expanded_bytes: usize,
    /// Kept here, because an error that passes through serde becomes text.
    excess: Option<Excess>,
}

impl Meter {
    fn fail<E: de::Error>(&mut self, excess: Excess) -> Result<(), E> {
        self.excess = Some(excess);
        Err(E::custom(excess))
    }

    fn count_value<E: de::Error>(&mut self, text_bytes: usize) -> Result<(), E> {
        self.expanded_bytes += BYTES_PER_VALUE + text_bytes;
        if self.expanded_bytes > EXPANDED_LIMIT {
            return self.fail(Excess::Expansion);
        }
        Ok(())
    }

    fn enter_collection<E: de::Error>(&mut self) -> Result<(), E> {
        self.depth += 1;
        if self.depth > DEPTH_LIMIT {
            return self.fail(Excess::Depth);
        }
        self.count_value(0)
    }
}

impl<'de> DeserializeSeed<'de> for &mut Meter {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, source: D) -> Result<(), D::Error> {
        source.deserialize_any(self)
    }
}

/// Writes the visitor's methods for the values that have no text.
macro_rules! count_scalars {
    ($($method:ident($($kind:ty)?)),*) => {$(
        fn $method<E: de::Error>(self $(, _: $kind)?) -> Result<(), E> {
            self.count_value(0)
        }
    )*};
}

impl<'de> Visitor<'de> for &mut Meter {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("any YAML value")
    }

    count_scalars!(
        visit_unit(),
        visit_none(),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_i128(i128),
        visit_u128(u128),
        visit_f64(f64)
    );

    fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
        self.count_value(text.len())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        self.enter_collection()?;
        while items.next_element_seed(&mut *self)?.is_some() {}

        self.depth -= 1;
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut pairs: A) -> Result<(), A::Error> {
        self.enter_collection()?;
        while pairs.next_key_seed(&mut *self)?.is_some() {
            pairs.next_value_seed(&mut *self)?;
        }

        self.depth -= 1;
        Ok(())
    }

    /// serde_yaml presents a tagged value, such as `!name value`, as an enum.
    fn visit_enum<A: EnumAccess<'de>>(self, tagged: A) -> Result<(), A::Error> {
        let ((), content) = tagged.variant_seed(&mut *self)?;
        content.newtype_variant_seed(self)
    }
}

#[cfg(test)]
mod tests {
    use super::{Excess, check};

    #[test]
    fn brackets_in_strings_and_comments_are_not_nesting() {
        let brackets = "[".repeat(5000);
        assert_eq!(
            check(&format!("run: grep '{brackets}'\n# {brackets}")),
            Ok(())
        );
    }

    #[test]
    fn deep_nesting_is_refused_however_it_is_written() {
        for level in ["[", "{a: ", "[']', ", "- "] {
            assert_eq!(check(&level.repeat(20_000)), Err(Excess::Depth), "{level}");
        }
        assert_eq!(check("&itself [*itself]"), Err(Excess::Depth));
    }

    #[test]
    fn aliases_may_not_multiply_a_long_text() {
        let source = format!("a: &a {}\nb: [{}]", "x".repeat(100_000), "*a, ".repeat(50));
        assert_eq!(check(&source), Err(Excess::Expansion));
    }
}
