//! The structure of a markdown text, from a CommonMark parser, with places in the source.

use std::borrow::Cow;
use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

/// What GitHub adds to CommonMark.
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
    /// The offset at which the heading's line starts.
    pub line_start: usize,
    /// The offset just after the heading.
    pub end: usize,
}

/// The parser does not take a lone `\r` for a line ending. Replacing it changes no offset.
pub fn with_line_feeds(text: &str) -> Cow<'_, str> {
    if text.contains('\r') && !text.contains('\n') {
        text.replace('\r', "\n").into()
    } else {
        text.into()
    }
}

/// The number of the line that holds an offset, from 1.
pub fn line_at(text: &str, offset: usize) -> usize {
    let text = with_line_feeds(text);
    let before = &text.as_bytes()[..offset];
    1 + before.iter().filter(|byte| **byte == b'\n').count()
}

/// Collects the headings from a stream of events.
#[derive(Default)]
pub struct Headings {
    pub found: Vec<Heading>,
    is_inside_heading: bool,
}

impl Headings {
    /// Takes the next event of `text`, with its place in the source.
    pub fn take_in(&mut self, text: &str, event: &Event<'_>, range: &Range<usize>) {
        if let Event::Start(Tag::Heading { level, .. }) = event {
            self.found
                .push(Heading::starting(*level as usize, text, range));
            self.is_inside_heading = true;
            return;
        }

        if !self.is_inside_heading {
            return;
        }
        let Some(heading) = self.found.last_mut() else {
            return;
        };

        if let Event::End(TagEnd::Heading(_)) = event {
            heading.source = text[heading.source_range.clone()].to_owned();
            self.is_inside_heading = false;
        } else {
            heading.add_content(event, range);
        }
    }
}

impl Heading {
    /// A heading whose content is still to come.
    fn starting(level: usize, text: &str, range: &Range<usize>) -> Self {
        let previous_line_end = text[..range.start].rfind('\n');

        Self {
            level,
            text: String::new(),
            source: String::new(),
            source_range: range.end..range.end,
            line_start: previous_line_end.map_or(0, |offset| offset + 1),
            end: range.end,
        }
    }

    fn add_content(&mut self, event: &Event<'_>, range: &Range<usize>) {
        if let Event::Text(words) | Event::Code(words) = event {
            self.text.push_str(words);
        }

        if self.source_range.is_empty() {
            self.source_range = range.clone();
        } else {
            self.source_range.end = self.source_range.end.max(range.end);
        }
    }
}

/// The headings of a text. A line in a code block or a comment is not a heading.
pub fn headings(text: &str) -> Vec<Heading> {
    let text = with_line_feeds(text);

    let mut headings = Headings::default();
    for (event, range) in Parser::new_ext(&text, EXTENSIONS).into_offset_iter() {
        headings.take_in(&text, &event, &range);
    }
    headings.found
}

/// The places of all elements of one kind.
pub fn ranges(text: &str, is_wanted: impl Fn(&Tag<'_>) -> bool) -> Vec<Range<usize>> {
    let text = with_line_feeds(text);

    let mut ranges = Vec::new();
    for (event, range) in Parser::new_ext(&text, EXTENSIONS).into_offset_iter() {
        if let Event::Start(tag) = event
            && is_wanted(&tag)
        {
            ranges.push(range);
        }
    }
    ranges
}
