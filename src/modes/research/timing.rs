//! Recognises times and rates in a goal, and in what a benchmark prints.

use std::sync::LazyLock;

use regex::Regex;

use crate::text::pattern;

/// The length of a unit of time, in seconds.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Unit(f64);

impl Unit {
    pub const MICROSECOND: Self = Self(1e-6);
    pub const MILLISECOND: Self = Self(1e-3);
    pub const SECOND: Self = Self(1.0);

    pub fn named(name: &str) -> Option<Self> {
        match name {
            "ns" | "nsec" | "nanoseconds" => Some(Self(1e-9)),
            "us" | "µs" | "μs" | "usec" | "microseconds" => Some(Self::MICROSECOND),
            "ms" | "msec" | "milliseconds" => Some(Self::MILLISECOND),
            "s" | "sec" | "secs" | "second" | "seconds" => Some(Self::SECOND),
            "minute" | "minutes" => Some(Self(60.0)),
            _ => None,
        }
    }

    pub fn convert(self, value: f64, wanted: Self) -> f64 {
        // Rounding to twelve digits keeps 0.3 s from becoming 299.99999999999994 ms.
        let converted = value * self.0 / wanted.0;
        format!("{converted:.11e}").parse().unwrap_or(converted)
    }
}

/// A number and the word after it.
static QUANTITY: LazyLock<Regex> = LazyLock::new(|| pattern(r"[0-9] ?(\p{L}+)"));

/// A line that ends with something per second.
static RATE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"[0-9] ?\p{L}*(?:/s|/sec|/second| per second)\b[^0-9]*$"));

/// The unit of each time in the text.
pub fn units_in(text: &str) -> Vec<Unit> {
    QUANTITY
        .captures_iter(text)
        .filter_map(|quantity| Unit::named(&quantity[1]))
        .collect()
}

/// The unit of the line's last number, if that is a time.
pub fn unit_of_last_number(line: &str) -> Option<Unit> {
    let last_digit = line.rfind(|c: char| c.is_ascii_digit())?;
    units_in(&line[last_digit..]).first().copied()
}

pub fn ends_with_rate(line: &str) -> bool {
    RATE.is_match(line)
}
