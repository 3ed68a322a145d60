//! Collects the links and images of a markdown text, with the exact place of each target.
//!
//! The parser gives a target only with its escapes resolved, and does not say where it stands.
//! `--repair` needs the place, so it is looked up in the source here.

use std::ops::Range;
use std::sync::LazyLock;

use pulldown_cmark::{CowStr, Event, LinkType, RefDefs, Tag, TagEnd};
use regex::Regex;

use crate::text::pattern;

/// Captures a tag's name and attributes. Comments and code match without a capture, so that the
/// tags inside them are passed over.
static HTML_TAG: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?is)<!--.*?(?:-->|\z)",
        r"|<(?:pre|code|script|style)\b.*?(?:</(?:pre|code|script|style)>|\z)",
        r"|<(\w+)(\s[^<>]*)",
    ))
});

/// Captures an attribute's name, and its value in one of three groups: in double quotes, in single
/// quotes, or bare.
static HTML_ATTRIBUTE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"([\w-]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s"']+))"#));

#[derive(Debug, Clone)]
pub struct Link {
    /// With escapes and entities resolved.
    pub target: String,
    /// The target as the source spells it.
    pub written: String,
    /// Where `written` stands in the file.
    pub place: Range<usize>,
    pub line: usize,
}

/// A link whose end the parser has not reached yet. Links nest when one holds an image.
struct OpenLink<'a> {
    link_type: LinkType,
    target: CowStr<'a>,
    /// The `label` of `[text][label]`.
    label: CowStr<'a>,
    /// Where the link's text ends, as far as it has been read.
    text_end: usize,
}

struct FoundTarget {
    target: String,
    /// Counted from the start of the body.
    place: Range<usize>,
}

pub struct LinkCollector<'a> {
    body: &'a str,
    open: Vec<OpenLink<'a>>,
    found: Vec<FoundTarget>,
    /// The `id` and `name` attributes of HTML tags, in lower case.
    pub html_anchors: Vec<String>,
}

impl<'a> LinkCollector<'a> {
    pub fn new(body: &'a str) -> Self {
        Self {
            body,
            open: Vec::new(),
            found: Vec::new(),
            html_anchors: Vec::new(),
        }
    }

    /// Takes the parser's next event.
    pub fn visit(&mut self, event: Event<'a>, range: Range<usize>, definitions: &RefDefs<'_>) {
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
                self.open.push(OpenLink {
                    link_type,
                    target: dest_url,
                    label: id,
                    text_end: range.start,
                });
                return;
            }
            Event::End(TagEnd::Link | TagEnd::Image) => self.close_link(range.end, definitions),
            Event::Start(Tag::HtmlBlock) | Event::InlineHtml(_) => self.read_html(range.clone()),
            _ => {}
        }

        if let Some(link) = self.open.last_mut() {
            link.text_end = range.end;
        }
    }

    /// The links in the order of the text. `before_body` is the part of the file that the parser
    /// did not see, which shifts every place and line.
    pub fn finish(mut self, before_body: &str) -> Vec<Link> {
        // Several links may share one reference definition.
        self.found.sort_by_key(|found| found.place.start);
        self.found.dedup_by_key(|found| found.place.start);

        let mut links = Vec::new();
        let mut line = 1 + before_body.matches('\n').count();
        let mut counted_to = 0;
        let shift = before_body.len();

        for FoundTarget { target, place } in self.found {
            line += self.body[counted_to..place.start].matches('\n').count();
            counted_to = place.start;

            links.push(Link {
                target,
                written: self.body[place.clone()].to_owned(),
                place: place.start + shift..place.end + shift,
                line,
            });
        }

        links
    }

    fn close_link(&mut self, link_end: usize, definitions: &RefDefs<'_>) {
        let Some(link) = self.open.pop() else {
            return;
        };

        let target_start = match link.link_type {
            LinkType::Autolink | LinkType::Email => None,
            LinkType::Inline => self.offset_after("](", link.text_end..link_end),
            _ => definitions
                .get(&link.label)
                .and_then(|definition| self.offset_after("]:", definition.span.clone())),
        };

        if let Some(start) = target_start {
            self.found.push(FoundTarget {
                target: link.target.to_string(),
                place: place_of_target(self.body, start),
            });
        }
    }

    fn offset_after(&self, marker: &str, within: Range<usize>) -> Option<usize> {
        let position = self.body.get(within.clone())?.find(marker)?;
        Some(within.start + position + marker.len())
    }

    fn read_html(&mut self, range: Range<usize>) {
        let html = &self.body[range.clone()];
        for tag in HTML_TAG.captures_iter(html) {
            if let Some(name) = tag.get(1)
                && let Some(attributes) = tag.get(2)
            {
                let offset = range.start + attributes.start();
                self.read_attributes(&name.as_str().to_lowercase(), attributes.as_str(), offset);
            }
        }
    }

    /// `offset` is where `attributes` starts in the body.
    fn read_attributes(&mut self, tag: &str, attributes: &str, offset: usize) {
        for attribute in HTML_ATTRIBUTE.captures_iter(attributes) {
            let name = attribute[1].to_lowercase();
            let Some(value) = attribute.get(2).or(attribute.get(3)).or(attribute.get(4)) else {
                continue;
            };

            if holds_link(tag, &name, value.as_str()) {
                self.found.push(FoundTarget {
                    target: value.as_str().to_owned(),
                    place: offset + value.start()..offset + value.end(),
                });
            } else if name == "id" || name == "name" {
                self.html_anchors.push(value.as_str().to_lowercase());
            }
        }
    }
}

fn holds_link(tag: &str, attribute: &str, value: &str) -> bool {
    match (tag, attribute) {
        ("a", "href") | ("video", "poster") => true,
        ("img" | "video" | "audio" | "source" | "iframe" | "embed", "src") => true,
        // A `srcset` may also be a list of files with their sizes, which is not one path.
        ("img" | "source", "srcset") => !value.contains([' ', ',']),
        _ => false,
    }
}

/// The place of the link target that follows the offset `after`.
fn place_of_target(body: &str, after: usize) -> Range<usize> {
    // A target on a new line may come after the `>` marks of a block quote.
    let rest = body[after..].trim_start_matches(|c: char| c.is_whitespace() || c == '>');
    let start = body.len() - rest.len();

    if let Some(bracketed) = rest.strip_prefix('<') {
        let length = bracketed.find('>').unwrap_or(0);
        return start + 1..start + 1 + length;
    }

    start..start + bare_target_length(rest)
}

/// A target without angle brackets ends at white space, or at a `)` that it did not open.
fn bare_target_length(text: &str) -> usize {
    let mut open_parentheses = 0;
    let mut is_escaped = false;

    for (offset, character) in text.char_indices() {
        if character.is_ascii_whitespace() {
            return offset;
        }

        if character == '(' && !is_escaped {
            open_parentheses += 1;
        } else if character == ')' && !is_escaped {
            if open_parentheses == 0 {
                return offset;
            }
            open_parentheses -= 1;
        }

        is_escaped = character == '\\';
    }

    text.len()
}
