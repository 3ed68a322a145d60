//! The structure of a markdown text, from a CommonMark parser, with places in the source.

use std::borrow::Cow;
use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

pub const EXTENSIONS: Options = Options::ENABLE_TABLES
    .union(Options::ENABLE_FOOTNOTES)
    .union(Options::ENABLE_STRIKETHROUGH)
    .union(Options::ENABLE_TASKLISTS);

#[derive(Debug, Clone)]
pub struct Heading {
    pub level: usize,
    /// As a reader sees it.
    pub text: String,
    /// As written, without the marks that make it a heading.
    pub source: String,
    pub source_range: Range<usize>,
    pub line_start: usize,
    pub end: usize,
}

/// The parser takes a lone `\r` for text. Replacing it keeps every offset.
pub fn with_line_feeds(text: &str) -> Cow<'_, str> {
    if text.contains('\r') && !text.contains('\n') {
        text.replace('\r', "\n").into()
    } else {
        text.into()
    }
}

/// The number of the line that holds an offset, from 1.
pub fn line_at(text: &str, offset: usize) -> usize {
    1 + with_line_feeds(text).as_bytes()[..offset]
        .iter()
        .filter(|byte| **byte == b'\n')
        .count()
}

/// Collects the headings from a stream of events.
#[derive(Default)]
pub struct Headings {
    pub found: Vec<Heading>,
    is_open: bool,
}

impl Headings {
    pub fn take_in(&mut self, text: &str, event: &Event<'_>, range: &Range<usize>) {
        if let Event::Start(Tag::Heading { level, .. }) = event {
            let line_start = text[..range.start].rfind('\n').map_or(0, |at| at + 1);
            self.found.push(Heading {
                level: *level as usize,
                text: String::new(),
                source: String::new(),
                source_range: range.end..range.end,
                line_start,
                end: range.end,
            });
            self.is_open = true;
        } else if let Some(heading) = self.found.last_mut().filter(|_| self.is_open) {
            if let Event::Text(words) | Event::Code(words) = event {
                heading.text.push_str(words);
            }
            if matches!(event, Event::End(TagEnd::Heading(_))) {
                text[heading.source_range.clone()].clone_into(&mut heading.source);
                self.is_open = false;
            } else {
                let is_first = heading.source_range.is_empty();
                heading.source_range = if is_first {
                    range.clone()
                } else {
                    heading.source_range.start..range.end.max(heading.source_range.end)
                };
            }
        }
    }
}

/// Those in code and comments are none.
pub fn headings(text: &str) -> Vec<Heading> {
    let (text, mut headings) = (with_line_feeds(text), Headings::default());
    Parser::new_ext(&text, EXTENSIONS)
        .into_offset_iter()
        .for_each(|(event, range)| headings.take_in(&text, &event, &range));
    headings.found
}

/// The places of all elements of one kind.
pub fn ranges(text: &str, is_wanted: impl Fn(&Tag<'_>) -> bool) -> Vec<Range<usize>> {
    let text = with_line_feeds(text);
    Parser::new_ext(&text, EXTENSIONS)
        .into_offset_iter()
        .filter(|(event, _)| matches!(event, Event::Start(tag) if is_wanted(tag)))
        .map(|(_, range)| range)
        .collect()
}
