//! Pure text handling: decoding what people saved, escaping, and small phrases.

pub mod decode;
pub mod escape;
pub mod outline;
pub mod time;
pub mod yaml;

use std::sync::LazyLock;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::error::{Error, Result};

/// "1 test", "2 tests".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first few items, and how many more there are.
pub fn some_of(items: &[impl AsRef<str>], most: usize) -> String {
    let shown = items
        .iter()
        .take(most)
        .map(AsRef::as_ref)
        .collect::<Vec<_>>()
        .join(", ");
    if items.len() > most {
        format!("{shown} and {} more", items.len() - most)
    } else {
        shown
    }
}

/// At most `limit` characters, ending in an ellipsis if some were cut.
pub fn shorten(text: &str, limit: usize) -> String {
    if text.chars().nth(limit).is_none() {
        return text.to_owned();
    }
    text.chars()
        .take(limit.saturating_sub(1))
        .chain(['…'])
        .collect()
}

pub fn first_line(text: &str) -> &str {
    text.lines()
        .map(str::trim)
        .find(|line| !line.is_empty())
        .unwrap_or_default()
}

/// Drops the terminal codes for colour and cursor movement, which some programs print even to a
/// pipe. Other control characters stay, to be spelled out when the text is shown.
pub fn without_colour(text: &str) -> String {
    static COLOUR: LazyLock<regex::Regex> =
        LazyLock::new(|| pattern(r"\x1b\[[0-9;:?]*[A-Za-z]|\x1b\(B"));
    COLOUR.replace_all(text, "").into_owned()
}

pub fn last_lines(text: &str, most: usize) -> String {
    let text = without_colour(text);
    let mut lines: Vec<_> = text
        .lines()
        .rev()
        .filter(|line| !line.trim().is_empty())
        .take(most)
        .map(|line| shorten(line, 300))
        .collect();
    lines.reverse();
    lines.join("\n")
}

pub fn digest_bytes(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))[..32].to_owned()
}

/// A cache key. Going through JSON keeps `["ab", "c"]` apart from `["a", "bc"]`.
pub fn digest(value: &impl Serialize) -> String {
    // Only a path that is not UTF-8 fails to serialise; a random key then makes the cache miss.
    digest_bytes(
        &serde_json::to_vec(value).unwrap_or_else(|_| fastrand::u128(..).to_le_bytes().to_vec()),
    )
}

/// A regular expression that is part of the program.
pub fn pattern(expression: &str) -> regex::Regex {
    regex::Regex::new(expression).expect("a built-in pattern is valid")
}

/// Path patterns: `*` stays within a folder, `**` crosses folders, and a folder means all below it.
pub fn path_globs(patterns: &[impl AsRef<str>]) -> Result<GlobSet> {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        let pattern = pattern
            .as_ref()
            .trim()
            .trim_start_matches("./")
            .trim_end_matches('/');
        let pattern = if matches!(pattern, "" | ".") {
            "**"
        } else {
            pattern
        };
        for form in [pattern.to_owned(), format!("{pattern}/**")] {
            set.add(
                GlobBuilder::new(&form)
                    .literal_separator(true)
                    .build()
                    .map_err(bad_glob)?,
            );
        }
    }
    set.build().map_err(bad_glob)
}

/// A pattern for branch names, in which `*` also matches `/`.
pub fn name_glob(pattern: &str) -> Result<globset::GlobMatcher> {
    Ok(globset::Glob::new(pattern)
        .map_err(bad_glob)?
        .compile_matcher())
}

fn bad_glob(error: globset::Error) -> Error {
    Error::new(error.to_string()).hint("correct the pattern")
}
