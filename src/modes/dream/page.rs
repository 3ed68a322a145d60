//! Parses one markdown file into what the checks need: front matter, headings, anchors and links.

use std::collections::HashMap;
use std::sync::LazyLock;

use pulldown_cmark::{Event, Parser};
use regex::Regex;
use serde_json::{Map, Value};

use super::links::{Link, LinkCollector};
use crate::text::outline::{self, Heading, Headings};
use crate::text::{pattern, yaml};

/// What GitHub leaves out of an anchor. Combining marks stay, and so does the one that follows some
/// emoji. Of the characters that stand for numbers, `²` and `½` go.
static NOT_IN_ANCHOR: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"[^\p{Alphabetic}\p{Mark}\p{Nd}\p{Pc} -]"));

pub struct Page {
    pub front_matter: Result<Map<String, Value>, FrontMatterError>,
    /// The text before the body, with the `---` lines.
    front_matter_source: String,
    /// Those of level 1 and 2.
    pub top_headings: Vec<Heading>,
    /// The fragments that a link to this page may have, in lower case.
    pub anchors: Vec<String>,
    /// In the order of the text.
    pub links: Vec<Link>,
    pub mentions: Vec<Mention>,
    /// In bytes, without the white space around it.
    pub body_size: usize,
}

/// The path of a markdown file, written in backticks.
pub struct Mention {
    pub path: String,
    pub line: usize,
}

/// Each message follows the name of the file.
#[derive(Debug, thiserror::Error)]
pub enum FrontMatterError {
    #[error("has no front matter")]
    Missing,
    #[error("has front matter that is never closed")]
    Unclosed,
    #[error("has front matter that is not `key: value` lines")]
    NotAMapping,
    #[error("has front matter that cannot be used: {0}")]
    Invalid(crate::error::Error),
}

impl Page {
    pub fn parse(text: &str) -> Self {
        let text = outline::with_line_feeds(text);

        let mut body_start = 0;
        let front_matter = match find_front_matter(&text) {
            Ok(found) => {
                body_start = found.body_start;
                parse_front_matter(&found)
            }
            Err(error) => Err(error),
        };
        let body = &text[body_start..];

        let mut headings = Headings::default();
        let mut links = LinkCollector::new(body);
        let mut mentions = Vec::new();
        let mut line = 1;
        let mut counted_to = 0;

        let mut events = Parser::new_ext(body, outline::EXTENSIONS).into_offset_iter();
        while let Some((event, range)) = events.next() {
            if let Event::Code(code) = &event
                && is_markdown_path(code)
            {
                let offset = body_start + range.start;
                line += text[counted_to..offset].matches('\n').count();
                counted_to = offset;

                let path = code.to_string();
                mentions.push(Mention { path, line });
            }

            headings.take_in(body, &event, &range);
            links.visit(event, range, events.reference_definitions());
        }

        let mut anchors = heading_anchors(&headings.found);
        anchors.append(&mut links.html_anchors);

        let mut top_headings = headings.found;
        top_headings.retain(|heading| heading.level <= 2);

        let front_matter_source = &text[..body_start];
        Self {
            front_matter,
            front_matter_source: front_matter_source.to_owned(),
            top_headings,
            anchors,
            links: links.finish(front_matter_source),
            mentions,
            body_size: body.trim().len(),
        }
    }

    /// A field of the front matter, in any letter case. An empty one counts as missing.
    pub fn field(&self, key: &str) -> Option<&Value> {
        let fields = self.front_matter.as_ref().ok()?;
        let value = yaml::field(fields, key)?;

        let is_empty = match value {
            Value::Null => true,
            Value::String(text) => text.trim().is_empty(),
            Value::Array(items) => items.is_empty(),
            _ => false,
        };
        if is_empty { None } else { Some(value) }
    }

    pub fn text_field(&self, key: &str) -> Option<String> {
        let value = self.field(key)?;
        Some(yaml::plain(value).trim().to_owned())
    }

    /// The first line from a key onwards that holds `words`. Parsed YAML has no positions.
    pub fn line_of_field(&self, key: &str, words: &str) -> usize {
        let key = key.to_lowercase();
        let mut has_reached_key = false;

        for (index, line) in self.front_matter_source.lines().enumerate() {
            if let Some((name, _)) = line.split_once(':')
                && name.trim_end().to_lowercase() == key
            {
                has_reached_key = true;
            }
            if has_reached_key && line.contains(words) {
                return index + 1;
            }
        }

        1
    }

    /// A field that is a list, or one text with commas.
    pub fn list_field(&self, key: &str) -> Vec<String> {
        let items = match self.field(key) {
            Some(Value::Array(items)) => items.iter().filter_map(Value::as_str).collect(),
            // The commas in a pattern such as `*.{js,ts}` separate no items.
            Some(Value::String(text)) if text.contains('{') => vec![text.as_str()],
            Some(Value::String(text)) => text.split(',').collect(),
            _ => Vec::new(),
        };

        items
            .into_iter()
            .map(|item| item.trim().to_owned())
            .filter(|item| !item.is_empty())
            .collect()
    }
}

/// A bare name such as `plan.md` says too little about where the file was, unless its ending marks
/// it as a memory file.
fn is_markdown_path(code: &str) -> bool {
    let Some(stem) = code.strip_suffix(".md") else {
        return false;
    };
    stem.contains(['/', '.']) && !stem.contains(char::is_whitespace)
}

struct FrontMatter<'a> {
    /// What stands between the opening and the closing line.
    yaml: &'a str,
    lines_before_yaml: usize,
    body_start: usize,
}

fn find_front_matter(text: &str) -> Result<FrontMatter<'_>, FrontMatterError> {
    let mut lines = text.split_inclusive('\n');
    let mut offset = 0;

    // Only blank lines may come before the opening line.
    loop {
        let line = lines.next().ok_or(FrontMatterError::Missing)?;
        offset += line.len();

        if line.trim_end() == "---" {
            break;
        }
        if !line.trim().is_empty() {
            return Err(FrontMatterError::Missing);
        }
    }

    let yaml_start = offset;
    for line in lines {
        if matches!(line.trim_end(), "---" | "...") {
            return Ok(FrontMatter {
                yaml: &text[yaml_start..offset],
                lines_before_yaml: text[..yaml_start].lines().count(),
                body_start: offset + line.len(),
            });
        }
        offset += line.len();
    }

    Err(FrontMatterError::Unclosed)
}

fn parse_front_matter(found: &FrontMatter<'_>) -> Result<Map<String, Value>, FrontMatterError> {
    // With these blank lines, the line that an error names is that of the file.
    let source = "\n".repeat(found.lines_before_yaml) + found.yaml;

    match yaml::parse(&source) {
        Ok(Value::Object(fields)) => Ok(fields),
        Ok(Value::Null) => Ok(Map::new()),
        Ok(_) => Err(FrontMatterError::NotAMapping),
        Err(error) => Err(FrontMatterError::Invalid(error)),
    }
}

fn heading_anchors(headings: &[Heading]) -> Vec<String> {
    let mut anchors = Vec::new();
    let mut times_used: HashMap<String, usize> = HashMap::new();

    for heading in headings {
        if let Some(name) = explicit_anchor(&heading.text) {
            anchors.push(name.to_lowercase());
        }

        // GitHub numbers the headings that repeat: `setup`, `setup-1`, `setup-2`.
        let slug = slug(&heading.text);
        let earlier_uses = times_used.entry(slug.clone()).or_default();
        if *earlier_uses == 0 {
            anchors.push(slug);
        } else {
            anchors.push(format!("{slug}-{earlier_uses}"));
        }
        *earlier_uses += 1;
    }

    anchors
}

/// Many renderers let `## Title {#name}` choose its anchor.
fn explicit_anchor(heading: &str) -> Option<&str> {
    let (_, name) = heading.trim_end().strip_suffix('}')?.rsplit_once("{#")?;
    Some(name)
}

/// The anchor that GitHub gives a heading.
fn slug(heading: &str) -> String {
    let heading = heading.trim().to_lowercase();
    NOT_IN_ANCHOR.replace_all(&heading, "").replace(' ', "-")
}

#[cfg(test)]
mod tests {
    use super::slug;

    #[test]
    fn an_anchor_keeps_marks_and_drops_symbols() {
        for (heading, anchor) in [
            ("Tea & `milk_jug`!", "tea--milk_jug"),
            ("Cafe\u{301} नमस्ते", "cafe\u{301}-नमस्ते"),
            ("2\u{FE0F}\u{20E3} Pour", "2\u{FE0F}\u{20E3}-pour"),
            ("m² or ½ cup", "m-or--cup"),
        ] {
            assert_eq!(slug(heading), anchor);
        }
    }
}
