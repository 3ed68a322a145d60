//! One model of a report, shared by every mode, and one renderer for each format.

pub mod annotations;
pub mod junit;
pub mod markdown;
pub mod output;
pub mod terminal;
pub mod workflow;

/// What a report says, apart from how it looks. All text in it is plain and untrusted.
#[derive(Debug, Clone, Default)]
pub struct Document {
    pub blocks: Vec<Block>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Good,
    Caution,
    Bad,
}

#[derive(Debug, Clone)]
pub enum Block {
    /// The name of a document that is kept as a file.
    Title(String),
    /// The result in one line.
    Headline(Tone, Line),
    Heading(Line),
    Paragraph(Line),
    List(Vec<Line>),
    /// Labelled lines.
    Fields(Vec<(&'static str, Line)>),
    Table {
        header: Vec<&'static str>,
        rows: Vec<Vec<Line>>,
    },
    /// Output of a program, shown as it is.
    Quote(String),
    /// Lines to be copied, shown without decoration.
    Snippet(String),
    /// Of minor interest: folded away in markdown.
    Folded(Line, Vec<Block>),
    /// A figure's course.
    Chart {
        title: &'static str,
        values: Vec<f64>,
    },
    /// Labelled links between names, drawn in markdown only.
    Graph(Vec<Edge>),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Edge {
    pub from: String,
    pub to: String,
    pub label: &'static str,
    pub is_dotted: bool,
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

    /// "a", "a and b", "a, b and c".
    pub fn names(self, names: &[impl AsRef<str>]) -> Self {
        names
            .iter()
            .enumerate()
            .fold(self, |line, (at, name)| match at {
                0 => line.code(name.as_ref()),
                _ => line
                    .text(if at + 1 == names.len() { " and " } else { ", " })
                    .code(name.as_ref()),
            })
    }

    pub fn then(mut self, more: Self) -> Self {
        self.0.extend(more.0);
        self
    }

    pub fn plain(&self) -> String {
        self.0
            .iter()
            .map(|(Span::Text(text) | Span::Code(text) | Span::Toned(_, text))| text.as_str())
            .collect()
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
    let add = |line: Line, (at, part): (usize, &str)| {
        if at % 2 == 1 {
            line.code(part)
        } else {
            line.text(part)
        }
    };
    if is_balanced {
        sentence.split('`').enumerate().fold(Line::default(), add)
    } else {
        text(sentence)
    }
}

/// The first `most` lines, and a last one that counts the rest.
pub fn capped_list(lines: impl IntoIterator<Item = Line>, most: usize) -> Block {
    let mut lines = lines.into_iter();
    let mut shown: Vec<Line> = lines.by_ref().take(most).collect();
    let rest = lines.count();
    shown.extend((rest > 0).then(|| text(format!("and {rest} more"))));
    Block::List(shown)
}

impl Document {
    pub fn push(&mut self, block: Block) {
        self.blocks.push(block);
    }

    /// A heading with its content, unless there is none.
    pub fn section(&mut self, title: &str, content: Block) {
        if !matches!(&content, Block::List(lines) if lines.is_empty())
            && !matches!(&content, Block::Table { rows, .. } if rows.is_empty())
        {
            self.blocks.extend([Block::Heading(text(title)), content]);
        }
    }

    pub fn notes(&mut self, notes: &[String]) {
        self.section(
            "Notes",
            Block::List(notes.iter().map(|note| prose(note)).collect()),
        );
    }
}

/// One entry of a JUnit report.
#[derive(Debug, Clone)]
pub struct Case {
    pub classname: String,
    pub name: String,
    pub file: Option<String>,
    pub millis: u32,
    pub result: CaseResult,
}

#[derive(Debug, Clone)]
pub enum CaseResult {
    Passed,
    Failure { kind: String, message: String },
    Error { kind: String, message: String },
    Skipped { kind: String, message: String },
}

impl Case {
    pub fn new(classname: &str, name: impl Into<String>, result: CaseResult) -> Self {
        Self {
            classname: classname.to_owned(),
            name: name.into(),
            file: None,
            millis: 0,
            result,
        }
    }
}

/// The name of an enum's variant, as JSON spells it.
pub fn wire_name(value: &impl serde::Serialize) -> String {
    serde_json::to_value(value)
        .map(|name| crate::text::yaml::plain(&name))
        .unwrap_or_default()
}
