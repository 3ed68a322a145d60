//! Reads the keys and values of one section.
//!
//! People write these blocks as they would type in a shell, and an unquoted glob or a colon in a
//! command is enough to make one invalid YAML. Such a block is read line by line instead.

use pulldown_cmark::Tag;
use serde_json::Value;

use super::fields::Fields;
use super::model::SyntaxError;
use crate::text::{outline, shorten, yaml};

/// The lines that hold a section's fields.
struct Source<'a> {
    lines: Vec<&'a str>,
    /// The number that the first of them has in the file.
    first_line: usize,
}

struct Entry {
    line: usize,
    key: String,
    value: Value,
}

/// `first_line` is the number of the line on which `section` starts.
pub fn parse_fields(section: &str, first_line: usize, errors: &mut Vec<SyntaxError>) -> Fields {
    let source = Source::of(section, first_line);
    let entries = match source.read_as_yaml() {
        Some(entries) => entries,
        None => {
            log::debug!(
                "research: the block at line {} is no usable YAML mapping; reading it line by line",
                source.first_line
            );
            source.read_line_by_line(errors)
        }
    };

    let mut fields = Fields::default();
    for entry in entries {
        let key = entry.key.to_lowercase();
        if fields.value(&key).is_some() {
            errors.push((entry.line, format!("`{}` appears twice", entry.key)));
        }
        fields.set_from_line(&key, entry.value, entry.line);
    }
    fields
}

impl<'a> Source<'a> {
    /// The section's first code block, or all of the section if it has none.
    fn of(section: &'a str, first_line: usize) -> Self {
        let code_blocks = outline::ranges(section, |tag| matches!(tag, Tag::CodeBlock(_)));
        let range = code_blocks.first().cloned().unwrap_or(0..section.len());
        let lines_before = section[..range.start].matches('\n').count();

        // The fences are blanked and not removed, so that the other lines keep their numbers.
        let mut lines: Vec<&str> = section[range].lines().collect();
        blank_if_fence(lines.first_mut());
        blank_if_fence(lines.last_mut());

        Self {
            lines,
            first_line: first_line + lines_before,
        }
    }

    fn read_as_yaml(&self) -> Option<Vec<Entry>> {
        let Ok(Value::Object(mapping)) = yaml::parse(&self.lines.join("\n")) else {
            return None;
        };

        // YAML reads `command: {script}` as a mapping and `command: [ -f x ]` as a list.
        if let Some(Value::Object(_) | Value::Array(_)) = yaml::field(&mapping, "command") {
            return None;
        }

        let mut entries = Vec::new();
        for (key, mut value) in mapping {
            let (line, written) = self.find_key(&key).unwrap_or((self.first_line, ""));
            if key.eq_ignore_ascii_case("command") && was_cut_by_yaml(written, &value) {
                value = written.into();
            }
            entries.push(Entry { line, key, value });
        }
        Some(entries)
    }

    /// The number of the line that sets a key, and the text after its colon.
    fn find_key(&self, key: &str) -> Option<(usize, &'a str)> {
        let prefix = format!("{key}:");
        for (index, text) in self.lines.iter().enumerate() {
            if let Some(written) = text.trim().strip_prefix(&prefix) {
                return Some((self.first_line + index, written.trim()));
            }
        }
        None
    }

    fn read_line_by_line(&self, errors: &mut Vec<SyntaxError>) -> Vec<Entry> {
        let mut entries: Vec<Entry> = Vec::new();
        for (index, text) in self.lines.iter().enumerate() {
            let line = self.first_line + index;
            let text = text.trim();
            if text.is_empty() || text.starts_with('#') {
                continue;
            }

            if let Some(item) = text.strip_prefix("- ")
                && let Some(previous) = entries.last_mut()
                && let Value::Array(items) = &mut previous.value
            {
                items.push(parse_value(item.trim()));
            } else if let Some(entry) = parse_entry(text, line) {
                entries.push(entry);
            } else {
                let shown = shorten(text, 60);
                let reason = format!("`{shown}` is neither `key: value` nor an item of a list");
                errors.push((line, reason));
            }
        }
        entries
    }
}

fn blank_if_fence(line: Option<&mut &str>) {
    let Some(line) = line else {
        return;
    };

    let text = line.trim_start();
    if text.starts_with("```") || text.starts_with("~~~") {
        *line = "";
    }
}

/// YAML takes a leading `!` for a tag, and ` #` for a comment even inside the shell's quotes.
fn was_cut_by_yaml(written: &str, parsed: &Value) -> bool {
    let lost_start = written.starts_with('!');
    let lost_end = written.contains(" #") && written.starts_with(&yaml::plain(parsed));
    lost_start || lost_end
}

/// Reads `key: value`. A key with nothing after it starts a list.
fn parse_entry(text: &str, line: usize) -> Option<Entry> {
    if text.starts_with("- ") {
        return None;
    }

    let (key, written) = text.split_once(':')?;
    let key = key.trim();
    let is_word = key.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
    if key.is_empty() || !is_word {
        return None;
    }

    let value = if written.is_empty() {
        Value::Array(Vec::new())
    } else {
        parse_value(written.trim())
    };
    Some(Entry {
        line,
        key: key.to_owned(),
        value,
    })
}

fn parse_value(text: &str) -> Value {
    if text.starts_with(['"', '\''])
        && let Ok(string @ Value::String(_)) = yaml::parse(text)
    {
        return string;
    }

    if let Some(list) = parse_inline_list(text) {
        return list;
    }

    // A comment is dropped after a single word. A longer value is a command, in which only the
    // shell can tell whether `#` starts a comment.
    if let Some((before_comment, _)) = text.split_once(" #") {
        let word = before_comment.trim();
        if !word.contains(' ') {
            return word.into();
        }
    }

    text.into()
}

/// Reads `[a, b]`. The shell's tests, `[ -f x ]` and `[[ -f x ]]`, are not lists.
fn parse_inline_list(text: &str) -> Option<Value> {
    if !text.starts_with('[') || text.starts_with("[ ") {
        return None;
    }
    if let Ok(list @ Value::Array(_)) = yaml::parse(text) {
        return Some(list);
    }
    if text.starts_with("[[") {
        return None;
    }

    let inside = text.strip_prefix('[')?.strip_suffix(']')?;
    let mut items = Vec::new();
    for item in split_outside_braces(inside) {
        items.push(Value::from(item.trim().trim_matches(['"', '\''])));
    }
    Some(Value::Array(items))
}

/// Splits at commas, except those in a glob such as `*.{py,pyi}`.
fn split_outside_braces(text: &str) -> Vec<&str> {
    let mut items = Vec::new();
    let mut start = 0;
    let mut depth = 0;
    for (offset, character) in text.char_indices() {
        match character {
            '{' => depth += 1,
            '}' => depth -= 1,
            ',' if depth == 0 => {
                items.push(&text[start..offset]);
                start = offset + 1;
            }
            _ => {}
        }
    }

    items.push(&text[start..]);
    items
}
