//! What the checks need of one markdown file: front matter, headings and links.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::LazyLock;

use pulldown_cmark::{Event, LinkType, Parser, Tag, TagEnd};
use regex::Regex;
use serde_json::{Map, Value};

use crate::text::outline::{self, Heading, Headings};
use crate::text::{pattern, yaml};

/// A tag's name and attributes; or a comment or code, in which nothing counts.
static HTML_TAG: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?is)<!--.*?(?:-->|\z)|<(?:pre|code|script|style)\b.*?(?:</(?:pre|code|script|style)>|\z)|<(\w+)(\s[^<>]*)",
    )
});
static HTML_ATTRIBUTE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"([\w-]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s"']+))"#));

pub struct Page {
    /// The error says what is wrong with it.
    pub front_matter: Result<Map<String, Value>, String>,
    pub front_source: String,
    pub headings: Vec<Heading>,
    pub anchors: Vec<String>,
    pub links: Vec<Link>,
    pub body_size: usize,
}

#[derive(Debug, Clone)]
pub struct Link {
    /// With escapes and entities resolved.
    pub target: String,
    pub written: String,
    /// Where `written` stands in the file.
    pub place: Range<usize>,
    pub line: usize,
}

/// The YAML between the two rules, and where the body starts.
fn split_front_matter(text: &str) -> Result<(&str, usize), &'static str> {
    let mut lines = text.split_inclusive('\n').scan(0, |end, line| {
        Some((std::mem::replace(end, *end + line.len()), line))
    });
    let (at, rule) = lines
        .find(|(_, line)| !line.trim().is_empty())
        .filter(|(_, line)| line.trim_end() == "---")
        .ok_or("has no front matter")?;
    let (end, closing) = lines
        .find(|(_, line)| matches!(line.trim_end(), "---" | "..."))
        .ok_or("has front matter that is never closed")?;
    Ok((&text[at + rule.len()..end], end + closing.len()))
}

impl Page {
    pub fn parse(text: &str) -> Self {
        let text = outline::with_line_feeds(text);
        let split = split_front_matter(&text);
        let body_start = split.map_or(0, |(_, start)| start);
        let parse = |(source, _): (&str, _)| match yaml::parse(source) {
            Ok(Value::Object(fields)) => Ok(fields),
            Ok(Value::Null) => Ok(Map::new()),
            Ok(_) => Err("has front matter that is not `key: value` lines".to_owned()),
            Err(error) => Err(format!("has front matter that is {error}")),
        };
        let mut page = Self {
            front_matter: split.map_err(str::to_owned).and_then(parse),
            front_source: text[..body_start].to_owned(),
            headings: Vec::new(),
            anchors: Vec::new(),
            links: Vec::new(),
            body_size: text[body_start..].trim().len(),
        };
        page.read_body(&text[body_start..]);
        page.links.sort_by_key(|link| link.place.start);
        page.links.dedup_by_key(|link| link.place.start);
        let (mut counted, mut line) = (0, 1);
        for link in &mut page.links {
            link.place = link.place.start + body_start..link.place.end + body_start;
            line += text[counted..link.place.start].matches('\n').count();
            (counted, link.line) = (link.place.start, line);
        }
        page
    }

    pub fn field(&self, key: &str) -> Option<&Value> {
        let is_filled = |value: &&Value| {
            !yaml::plain(value).trim().is_empty()
                && value.as_array().is_none_or(|items| !items.is_empty())
        };
        yaml::field(self.front_matter.as_ref().ok()?, key).filter(is_filled)
    }

    fn read_body(&mut self, body: &str) {
        let (mut headings, mut events) = (
            Headings::default(),
            Parser::new_ext(body, outline::EXTENSIONS).into_offset_iter(),
        );
        // For each open link: its kind, target and label, and where its text ends so far.
        let mut open = Vec::new();
        while let Some((event, range)) = events.next() {
            headings.take_in(body, &event, &range);
            match event {
                Event::Start(
                    Tag::Link {
                        link_type,
                        dest_url,
                        id,
                        ..
                    }
                    | Tag::Image {
                        link_type,
                        dest_url,
                        id,
                        ..
                    },
                ) => {
                    open.push((link_type, dest_url, id, range.start));
                    continue;
                }
                Event::End(TagEnd::Link | TagEnd::Image) => {
                    let Some((kind, target, label, text_end)) = open.pop() else {
                        continue;
                    };
                    let after = match kind {
                        LinkType::Inline => body
                            .get(text_end..range.end)
                            .and_then(|rest| rest.find("]("))
                            .map(|at| text_end + at + 2),
                        LinkType::Autolink | LinkType::Email => None,
                        _ => events
                            .reference_definitions()
                            .get(&label)
                            .and_then(|found| {
                                Some(found.span.start + body[found.span.clone()].find("]:")? + 2)
                            }),
                    };
                    if let Some(place) = after.map(|start| destination(body, start)) {
                        self.links.push(Link {
                            target: target.to_string(),
                            written: body[place.clone()].to_owned(),
                            place,
                            line: 0,
                        });
                    }
                }
                Event::Start(Tag::HtmlBlock) | Event::InlineHtml(_) => {
                    self.read_html(body, range.clone())
                }
                _ => {}
            }
            if let Some((.., text_end)) = open.last_mut() {
                *text_end = range.end;
            }
        }
        // `## Title {#name}` names its anchor in many renderers.
        let named = headings
            .found
            .iter()
            .filter_map(|heading| heading.text.trim_end().strip_suffix('}')?.rsplit_once("{#"));
        self.anchors
            .extend(named.map(|(_, name)| name.to_lowercase()));
        let mut uses: HashMap<String, usize> = HashMap::new();
        for slug in headings.found.iter().map(|heading| slug(&heading.text)) {
            let earlier = *uses
                .entry(slug.clone())
                .and_modify(|count| *count += 1)
                .or_default();
            self.anchors.push(if earlier == 0 {
                slug
            } else {
                format!("{slug}-{earlier}")
            });
        }
        headings.found.retain(|heading| heading.level <= 2);
        self.headings = headings.found;
    }

    fn read_html(&mut self, body: &str, range: Range<usize>) {
        for tag in HTML_TAG.captures_iter(&body[range.clone()]) {
            let (Some(name), Some(attributes)) = (tag.get(1), tag.get(2)) else {
                continue;
            };
            for found in HTML_ATTRIBUTE.captures_iter(attributes.as_str()) {
                let Some(value) = found.iter().skip(2).flatten().next() else {
                    continue;
                };
                let (start, written) = (
                    range.start + attributes.start() + value.start(),
                    value.as_str().to_owned(),
                );
                match (
                    name.as_str().to_lowercase().as_str(),
                    found[1].to_lowercase().as_str(),
                ) {
                    ("a", "href") | ("img", "src") => {
                        self.links.push(Link {
                            target: written.clone(),
                            place: start..start + written.len(),
                            written,
                            line: 0,
                        });
                    }
                    (_, "id" | "name") => self.anchors.push(written.to_lowercase()),
                    _ => {}
                }
            }
        }
    }
}

/// The place of the destination that follows `start`. The parser only gives it with its backslashes resolved.
fn destination(body: &str, start: usize) -> Range<usize> {
    // On a new line, it may follow the marks of a block quote.
    let start = body.len()
        - body[start..]
            .trim_start_matches(|c: char| c.is_whitespace() || c == '>')
            .len();
    if let Some(inner) = body[start..].strip_prefix('<') {
        return start + 1..start + 1 + inner.find('>').unwrap_or(0);
    }
    let (mut depth, mut is_escaped) = (0, false);
    let ends = |c: char| {
        if !std::mem::replace(&mut is_escaped, c == '\\') {
            depth += i32::from(c == '(') - i32::from(c == ')');
        }
        c.is_ascii_whitespace() || depth < 0
    };
    start
        ..body[start..]
            .find(ends)
            .map_or(body.len(), |length| start + length)
}

/// The anchor that GitHub gives a heading.
fn slug(heading: &str) -> String {
    heading
        .trim()
        .to_lowercase()
        .chars()
        .filter(|c| c.is_alphanumeric() || " -_\u{FE0F}".contains(*c))
        .map(|c| if c == ' ' { '-' } else { c })
        .collect()
}
