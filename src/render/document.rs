//! The model of a report that all modes share.

use super::line::{Line, Tone, prose, text};

/// What a report says, apart from how it looks. All text in it is plain and untrusted.
#[derive(Debug, Clone, Default)]
pub struct Document {
    pub blocks: Vec<Block>,
}

impl Document {
    pub fn push(&mut self, block: Block) {
        self.blocks.push(block);
    }

    /// Adds a heading with its content. An empty list or table is left out with its heading.
    pub fn section(&mut self, title: &str, content: Block) {
        let is_empty = match &content {
            Block::List(lines) => lines.is_empty(),
            Block::Table { rows, .. } => rows.is_empty(),
            _ => false,
        };
        if is_empty {
            return;
        }

        self.push(Block::Heading(text(title)));
        self.push(content);
    }

    pub fn notes(&mut self, notes: &[String]) {
        let lines = notes.iter().map(|note| prose(note)).collect();
        self.section("Notes", Block::List(lines));
    }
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
    /// Lines of a patch, each of which starts with its sign.
    Diff(String),
    /// A terminal shows `short`, unless the user has asked for more. Markdown shows `full`.
    Abridged {
        short: Vec<Block>,
        full: Vec<Block>,
    },
    /// Says the main points again. Only a terminal shows it, and only if they have scrolled away.
    Recap(Vec<Block>),
    /// What to do now. It comes last.
    NextStep(Line),
    /// Of minor interest: folded away in markdown.
    Folded(Line, Vec<Block>),
    /// How a number changed from step to step.
    Chart {
        title: &'static str,
        values: Vec<f64>,
    },
    /// Labelled links between names, drawn in markdown only.
    Graph(Vec<Edge>),
}

/// One link of a graph.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Edge {
    pub from: String,
    pub to: String,
    pub label: &'static str,
    pub is_dotted: bool,
}

/// The first `most` lines, and a last one that counts the rest.
pub fn capped_list(lines: impl IntoIterator<Item = Line>, most: usize) -> Block {
    let mut lines = lines.into_iter();
    let mut shown: Vec<Line> = lines.by_ref().take(most).collect();

    let left_out = lines.count();
    if left_out > 0 {
        shown.push(text(format!("and {left_out} more")));
    }
    Block::List(shown)
}
