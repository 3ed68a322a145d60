//! Parses one markdown file into what the checks need: front matter, headings, anchors and links.

use std::collections::HashMap;

use pulldown_cmark::Parser;
use serde_json::{Map, Value};

use super::links::{Link, LinkCollector};
use crate::text::outline::{self, Heading, Headings};
use crate::text::yaml;

pub struct Page {
    pub front_matter: Result<Map<String, Value>, FrontMatterError>,
    /// The text before the body, with the `---` lines.
    pub front_matter_source: String,
    /// Those of level 1 and 2.
    pub top_headings: Vec<Heading>,
    /// The fragments that a link to this page may have, in lower case.
    pub anchors: Vec<String>,
    /// In the order of the text.
    pub links: Vec<Link>,
    /// In bytes, without the white space around it.
    pub body_size: usize,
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
    #[error("has front matter that is {0}")]
    Invalid(crate::error::Error),
}

impl Page {
    pub fn parse(text: &str) -> Self {
        let text = outline::with_line_feeds(text);

        let mut body_start = 0;
        let front_matter = match find_front_matter(&text) {
            Ok(found) => {
                body_start = found.body_start;
                parse_front_matter(found.yaml)
            }
            Err(error) => Err(error),
        };
        let body = &text[body_start..];

        let mut headings = Headings::default();
        let mut links = LinkCollector::new(body);
        let mut events = Parser::new_ext(body, outline::EXTENSIONS).into_offset_iter();
        while let Some((event, range)) = events.next() {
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

struct FrontMatter<'a> {
    /// What stands between the opening and the closing line.
    yaml: &'a str,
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
                body_start: offset + line.len(),
            });
        }
        offset += line.len();
    }

    Err(FrontMatterError::Unclosed)
}

fn parse_front_matter(source: &str) -> Result<Map<String, Value>, FrontMatterError> {
    match yaml::parse(source) {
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
    // GitHub drops an emoji, but keeps this mark that follows some of them.
    const VARIATION_SELECTOR: char = '\u{FE0F}';

    let mut slug = String::new();
    for character in heading.trim().to_lowercase().chars() {
        if character == ' ' {
            slug.push('-');
        } else if character.is_alphanumeric() || matches!(character, '-' | '_' | VARIATION_SELECTOR)
        {
            slug.push(character);
        }
    }
    slug
}
