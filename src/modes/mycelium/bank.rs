//! The root bank: a markdown list of things that were set aside.

use std::ops::Range;
use std::sync::LazyLock;

use pulldown_cmark::Tag;
use regex::Regex;
use serde_json::{Value, json};

use crate::text::{outline, pattern};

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

const LABELS: [&str; 5] = [
    "was connected to",
    "why suspect not dead",
    "revival conditions",
    "archived",
    "archived by",
];

static LABELLED: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?s)^[-*+][ \t]+(?:\*\*|__)(.+?):?(?:\*\*|__)[ \t]*:?(.*)"));
/// Code, bold and escapes. Any other backslash is part of a path.
static MARKUP: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"`([^`]*)`|\*\*`?([^*/`][^*`]*)`?\*\*|\\([_*#<>\[\]])"));
static INNER_BULLET: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"[\r\n][ \t]+(?:[-*+]|[0-9]+[.)])[ \t]+"));

pub struct Entry {
    pub name: String,
    /// The heading's words in the text.
    place: Range<usize>,
    /// The parts of each label's bullet, in the order of `LABELS`.
    values: [Vec<String>; 5],
}

pub fn comparable(name: &str) -> String {
    name.replace('`', "").trim().to_owned()
}

impl Entry {
    /// A heading may join several names with ` + `.
    pub fn names(&self) -> impl Iterator<Item = String> {
        self.name
            .split(" + ")
            .chain([self.name.as_str()])
            .map(comparable)
    }

    pub fn is_for(&self, name: &str) -> bool {
        self.names().any(|own| own == comparable(name))
    }

    pub fn as_suspect(&self) -> Value {
        let [connected, why, conditions, date, by] = &self.values;
        let condition = |text: &String| {
            serde_json::from_str(text.trim_matches('`'))
                .ok()
                .filter(Value::is_object)
                .unwrap_or_else(|| json!(text))
        };
        json!({
            "name": self.name,
            "connected_to": connected,
            "why_suspect": why.join("; "),
            "revival_conditions": conditions.iter().map(condition).collect::<Vec<_>>(),
            "archived_date": date.join("; "),
            "archived_by_session": by.join("; "),
        })
    }
}

pub fn entries(bank: &str) -> Vec<Entry> {
    let headings = outline::headings(bank);
    let mut bullets = outline::ranges(bank, |tag| matches!(tag, Tag::Item));
    bullets.retain(|bullet| bullet.start == 0 || bank[..bullet.start].ends_with(['\n', '\r']));
    let mut entries = Vec::new();
    for (at, heading) in headings.iter().enumerate() {
        let end = headings
            .get(at + 1)
            .map_or(bank.len(), |next| next.line_start);
        let own = &bullets[bullets.partition_point(|bullet| bullet.start < heading.end)..];
        let (mut values, mut has_label) = (<[Vec<String>; 5]>::default(), false);
        for found in own
            .iter()
            .take_while(|bullet| bullet.start < end)
            .filter_map(|bullet| LABELLED.captures(&bank[bullet.start..bullet.end.min(end)]))
        {
            let Some(label) = LABELS
                .iter()
                .position(|label| found[1].trim().eq_ignore_ascii_case(label))
            else {
                continue;
            };
            let parts = INNER_BULLET
                .split(&found[2])
                .map(|part| part.split_whitespace().collect::<Vec<_>>().join(" "));
            values[label].extend(parts.filter(|part| !part.is_empty()));
            has_label = true;
        }
        let is_struck = ["~~", "<del>", "<s>"]
            .iter()
            .any(|mark| heading.source.starts_with(mark));
        if heading.level == 2 && has_label && !is_struck && !heading.source.is_empty() {
            // From the source, in which `__init__.py` is not bold.
            entries.push(Entry {
                name: MARKUP
                    .replace_all(&heading.source, "$1$2$3")
                    .trim()
                    .to_owned(),
                place: heading.source_range.clone(),
                values,
            });
        }
    }
    entries
}

/// The bank with that name's headings struck through; `None` if it has none.
pub fn strike(bank: &str, name: &str, date: &str) -> Option<String> {
    let mut struck = bank.to_owned();
    for entry in entries(bank)
        .into_iter()
        .rev()
        .filter(|entry| entry.is_for(name))
    {
        struck.replace_range(
            entry.place.clone(),
            &format!("~~{}~~ → PROMOTED {date}", &bank[entry.place]),
        );
    }
    (struck != bank).then_some(struck)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_loses_its_markup_and_nothing_else() {
        for (heading, name) in [
            (r"old\a.py", r"old\a.py"),
            ("**`a.py`**", "a.py"),
            (r"\_\_x\_\_.py", "__x__.py"),
            (r"`a\_b` + a/**/b/**", r"a\_b + a/**/b/**"),
        ] {
            assert_eq!(
                super::entries(&format!("## {heading}\n- **Archived**: today\n"))[0].name,
                name
            );
        }
    }
}
