//! Reads and edits the root bank, a markdown file that describes the suspects.
//!
//! An entry is a second-level heading with labelled bullets below it, as in [`TEMPLATE`].

use std::ops::Range;
use std::sync::LazyLock;

use pulldown_cmark::Tag;
use regex::Regex;
use serde_json::{Value, json};

use crate::text::outline;
use crate::text::pattern;

pub const BANK_FILE: &str = "docs/SUSPECT_ARCHIVE.md";

pub const TEMPLATE: &str = "# Suspect archive

The root bank: things that were set aside, with what would bring them back. Add an entry like this
one, then run `preflight mycelium --suspect-add`.

```markdown
## reports/weekly.py
- **Was connected to**: the Monday mail
- **Why SUSPECT not DEAD**: finance may want the mail again
- **Revival conditions**: someone asks for weekly figures
- **Archived**: 2026-01-31
- **Archived by**: the January pruning
```
";

/// Captures the words of a heading that has been struck through.
static STRUCK_WORDS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?s)^(?:~~|<del>|<s>)(.*?)(?:~~|</del>|</s>|$)"));

/// Captures the label and the rest of `- **Label**: rest`.
static LABELLED_BULLET: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?s)^[-*+][ \t]+(?:\*\*|__)(.+?):?(?:\*\*|__)[ \t]*:?(.*)"));

/// Captures the text inside code, bold or an escape. Any other backslash is part of a path.
static MARKUP: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"`([^`]*)`|\*\*`?([^*/`][^*`]*)`?\*\*|\\([_*#<>\[\]])"));

/// The start of an item in a list that is nested in a bullet.
static NESTED_BULLET: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"[\r\n][ \t]+(?:[-*+]|[0-9]+[.)])[ \t]+"));

pub struct Entry {
    pub name: String,
    /// Where the heading's words stand in the file.
    heading_span: Range<usize>,
    is_struck: bool,
    details: Details,
}

/// What the bullets of an entry say. A bullet with a nested list has several values.
#[derive(Default)]
struct Details {
    connected_to: Vec<String>,
    why_suspect: Vec<String>,
    revival_conditions: Vec<String>,
    archived: Vec<String>,
    archived_by: Vec<String>,
}

impl Details {
    fn values_for(&mut self, label: &str) -> Option<&mut Vec<String>> {
        match label.trim().to_ascii_lowercase().as_str() {
            "was connected to" => Some(&mut self.connected_to),
            "why suspect not dead" => Some(&mut self.why_suspect),
            "revival conditions" => Some(&mut self.revival_conditions),
            "archived" => Some(&mut self.archived),
            "archived by" => Some(&mut self.archived_by),
            _ => None,
        }
    }
}

/// The form in which two names are compared.
pub fn normalize_name(name: &str) -> String {
    name.replace('`', "").trim().to_owned()
}

impl Entry {
    /// The normalised names that it stands for. A heading may join several with ` + `.
    pub fn names(&self) -> Vec<String> {
        let mut names: Vec<String> = self.name.split(" + ").map(normalize_name).collect();
        names.push(normalize_name(&self.name));
        names
    }

    pub fn has_name(&self, name: &str) -> bool {
        self.names().contains(&normalize_name(name))
    }

    /// The entry as the state stores it.
    pub fn to_suspect(&self) -> Value {
        let details = &self.details;
        let conditions: Vec<Value> = details
            .revival_conditions
            .iter()
            .map(|text| parse_condition(text))
            .collect();

        json!({
            "name": self.name,
            "connected_to": details.connected_to,
            "why_suspect": details.why_suspect.join("; "),
            "revival_conditions": conditions,
            "archived_date": details.archived.join("; "),
            "archived_by_session": details.archived_by.join("; "),
        })
    }
}

/// A condition is a JSON object, perhaps in backticks, or else a sentence.
fn parse_condition(text: &str) -> Value {
    match serde_json::from_str(text.trim_matches('`')) {
        Ok(Value::Object(fields)) => Value::Object(fields),
        _ => Value::from(text),
    }
}

/// The entries that have not been struck through, in the order of the file.
pub fn entries(bank: &str) -> Vec<Entry> {
    let mut entries = all_entries(bank);
    entries.retain(|entry| !entry.is_struck);
    entries
}

/// The entries, with those that have been struck through at the end.
pub fn all_entries(bank: &str) -> Vec<Entry> {
    let headings = outline::headings(bank);
    let bullets = top_level_bullets(bank);

    let mut entries = Vec::new();
    for (index, heading) in headings.iter().enumerate() {
        if heading.level != 2 || heading.source.is_empty() {
            continue;
        }

        let section_end = match headings.get(index + 1) {
            Some(next) => next.line_start,
            None => bank.len(),
        };
        let own_bullets = bullets_within(bank, &bullets, heading.end..section_end);
        let Some(details) = read_details(&own_bullets) else {
            continue;
        };

        // The name comes from the source, because rendering would make `__init__.py` bold.
        let struck = STRUCK_WORDS.captures(&heading.source);
        let words = match &struck {
            Some(found) => &found[1],
            None => heading.source.as_str(),
        };
        let name = MARKUP.replace_all(words, "$1$2$3");

        entries.push(Entry {
            name: name.trim().to_owned(),
            heading_span: heading.source_range.clone(),
            is_struck: struck.is_some(),
            details,
        });
    }

    entries.sort_by_key(|entry| entry.is_struck);
    entries
}

/// The places of the list items that start in the first column.
fn top_level_bullets(bank: &str) -> Vec<Range<usize>> {
    let mut bullets = outline::ranges(bank, |tag| matches!(tag, Tag::Item));
    bullets.retain(|bullet| bullet.start == 0 || bank[..bullet.start].ends_with(['\n', '\r']));
    bullets
}

/// The text of each bullet that starts in a section, up to the end of the section.
fn bullets_within<'a>(
    bank: &'a str,
    bullets: &[Range<usize>],
    section: Range<usize>,
) -> Vec<&'a str> {
    let first = bullets.partition_point(|bullet| bullet.start < section.start);

    let mut texts = Vec::new();
    for bullet in &bullets[first..] {
        if bullet.start >= section.end {
            break;
        }
        texts.push(&bank[bullet.start..bullet.end.min(section.end)]);
    }
    texts
}

/// `None` if no bullet has a known label. Such a section is ordinary text, and not an entry.
fn read_details(bullets: &[&str]) -> Option<Details> {
    let mut details = Details::default();
    let mut has_known_label = false;

    for bullet in bullets {
        let Some(found) = LABELLED_BULLET.captures(bullet) else {
            continue;
        };
        let (_, [label, rest]) = found.extract();
        let Some(values) = details.values_for(label) else {
            continue;
        };

        has_known_label = true;
        for part in NESTED_BULLET.split(rest) {
            let words: Vec<&str> = part.split_whitespace().collect();
            if !words.is_empty() {
                values.push(words.join(" "));
            }
        }
    }

    if has_known_label { Some(details) } else { None }
}

/// How a thing stops being a suspect.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    /// It is in use again.
    Promoted,
    /// It is given up for good.
    Retired,
}

impl Fate {
    pub fn name(self) -> &'static str {
        match self {
            Self::Promoted => "promoted",
            Self::Retired => "retired",
        }
    }
}

/// The bank with the headings of that name struck through, or `None` if it has no such heading.
pub fn strike(bank: &str, name: &str, fate: Fate, date: &str) -> Option<String> {
    let mut closed = entries(bank);
    closed.retain(|entry| entry.has_name(name));
    if closed.is_empty() {
        return None;
    }

    // Working from the end keeps the spans of the earlier headings valid.
    let mut struck = bank.to_owned();
    for entry in closed.into_iter().rev() {
        let words = &bank[entry.heading_span.clone()];
        let replacement = format!("~~{words}~~ → {} {date}", fate.name().to_uppercase());
        struck.replace_range(entry.heading_span, &replacement);
    }
    Some(struck)
}

#[cfg(test)]
mod tests {
    use super::entries;

    #[test]
    fn a_name_loses_its_markup_and_nothing_else() {
        for (heading, name) in [
            (r"old\a.py", r"old\a.py"),
            ("**`a.py`**", "a.py"),
            (r"\_\_x\_\_.py", "__x__.py"),
            (r"`a\_b` + a/**/b/**", r"a\_b + a/**/b/**"),
        ] {
            let bank = format!("## {heading}\n- **Archived**: today\n");
            assert_eq!(entries(&bank)[0].name, name);
        }
    }
}
