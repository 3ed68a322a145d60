//! One line of a report, made of plain text, code and coloured words.

/// Whether words bring good or bad news.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Good,
    Caution,
    Bad,
}

#[derive(Debug, Clone)]
pub enum Span {
    Text(String),
    /// A name, a path or a command.
    Code(String),
    Toned(Tone, String),
}

#[derive(Debug, Clone, Default)]
pub struct Line(pub Vec<Span>);

impl Line {
    pub fn text(mut self, text: impl Into<String>) -> Self {
        self.0.push(Span::Text(text.into()));
        self
    }

    pub fn code(mut self, text: impl Into<String>) -> Self {
        self.0.push(Span::Code(text.into()));
        self
    }

    pub fn toned(mut self, tone: Tone, text: impl Into<String>) -> Self {
        self.0.push(Span::Toned(tone, text.into()));
        self
    }

    /// Adds "a", "a and b" or "a, b and c", with each name as code.
    pub fn names(mut self, names: &[impl AsRef<str>]) -> Self {
        for (index, name) in names.iter().enumerate() {
            if index > 0 {
                let is_last = index + 1 == names.len();
                self = self.text(if is_last { " and " } else { ", " });
            }
            self = self.code(name.as_ref());
        }
        self
    }

    /// Adds the spans of another line.
    pub fn then(mut self, more: Self) -> Self {
        self.0.extend(more.0);
        self
    }

    /// The words without any styling.
    pub fn plain(&self) -> String {
        self.0.iter().map(Span::words).collect()
    }
}

impl Span {
    fn words(&self) -> &str {
        match self {
            Self::Text(words) | Self::Code(words) | Self::Toned(_, words) => words,
        }
    }
}

pub fn text(text: impl Into<String>) -> Line {
    Line::default().text(text)
}

pub fn code(text: impl Into<String>) -> Line {
    Line::default().code(text)
}

pub fn toned(tone: Tone, text: impl Into<String>) -> Line {
    Line::default().toned(tone, text)
}

/// Text of preflight's own, in which `backticks` mark code.
pub fn prose(sentence: &str) -> Line {
    let is_balanced = sentence.matches('`').count().is_multiple_of(2);
    if !is_balanced {
        return text(sentence);
    }

    let mut line = Line::default();
    let mut is_code = false;
    for part in sentence.split('`') {
        line = if is_code {
            line.code(part)
        } else {
            line.text(part)
        };
        is_code = !is_code;
    }
    line
}

/// The name of an enum's variant, as JSON spells it.
pub fn wire_name(value: &impl serde::Serialize) -> String {
    let json = serde_json::to_value(value).unwrap_or_default();
    crate::text::yaml::plain(&json)
}
