//! A document for a terminal. Colour is always written; the console drops it for a pipe or a file.

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

use super::document::{Block, Document};
use super::line::{self, Line, Span, Tone};
use super::wrap::wrap;
use crate::sys::console::{self, Size};
use crate::sys::logging;
use crate::text::{escape, without_colour};

const PLAIN: Style = Style::new();
const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();

/// What a pipe or a log is taken to be read on.
const USUAL_SIZE: Size = Size {
    rows: 24,
    columns: 80,
};
/// The rows that the next step and the prompt take, below a recap.
const ROWS_AFTER: usize = 5;
/// Text that has less room than this is left for the terminal to break.
const NARROWEST_TEXT: usize = 20;

/// Where and how a document is shown.
#[derive(Debug, Clone, Copy, Default)]
pub struct View {
    /// `None` for a pipe or a file, in which lines stay whole so that they can be searched.
    pub size: Option<Size>,
    pub is_verbose: bool,
}

/// For this process's stdout.
pub fn render(document: &Document) -> String {
    let view = View {
        size: console::size(),
        is_verbose: logging::is_verbose(),
    };
    render_in(document, view)
}

/// Without colour, for a message.
pub fn plain(document: &Document) -> String {
    without_colour(&render_in(document, View::default()))
}

pub fn render_in(document: &Document, view: View) -> String {
    let mut page = Page {
        view,
        lines: Vec::new(),
    };
    page.write_blocks(&document.blocks);

    // A heading brings a blank line before it, which is not wanted at the very top.
    let mut out = String::new();
    for line in page.lines.iter().skip_while(|line| line.is_empty()) {
        out.push_str(line);
        out.push('\n');
    }
    out
}

struct Page {
    view: View,
    lines: Vec<String>,
}

impl Page {
    fn write_blocks(&mut self, blocks: &[Block]) {
        for block in blocks {
            self.write_block(block);
        }
    }

    fn write_block(&mut self, block: &Block) {
        match block {
            Block::Title(title) => self.lines.push(paint(BOLD, title)),
            Block::Headline(tone, line) => self.write_headline(*tone, line),
            Block::Heading(line) => self.write_heading(line),
            Block::Paragraph(line) => self.write_after("  ", line, PLAIN),
            Block::List(lines) => {
                for line in lines {
                    self.write_after("  - ", line, PLAIN);
                }
            }
            Block::Fields(fields) => self.write_fields(fields),
            Block::Table { header, rows } => self.write_table(header, rows),
            Block::Quote(text) => self.write_quote(text, |_| PLAIN),
            Block::Diff(text) => self.write_quote(text, style_in_diff),
            Block::Snippet(text) => {
                self.lines.push(String::new());
                self.lines.push(escape::terminal(text));
            }
            Block::Abridged { full, .. } if self.view.is_verbose => self.write_blocks(full),
            Block::Abridged { short, .. } => self.write_blocks(short),
            Block::Recap(blocks) => {
                if self.has_scrolled() {
                    self.lines.push(String::new());
                    self.write_blocks(blocks);
                }
            }
            Block::NextStep(line) => {
                self.lines.push(String::new());
                self.write_after(&format!("{} ", paint(BOLD, "Next:")), line, PLAIN);
            }
            Block::Folded(title, blocks) => {
                self.write_heading(title);
                self.write_blocks(blocks);
            }
            Block::Chart { title, values } => {
                let line = format!("  {}  {}", paint(DIM, title), sparkline(values));
                self.lines.push(line);
            }
            Block::Graph(_) => {}
        }
    }

    /// Whether the first line will be off the screen at the end.
    fn has_scrolled(&self) -> bool {
        let size = self.view.size.unwrap_or(USUAL_SIZE);
        let rows_of = |line: &String| {
            let width = without_colour(line).width();
            width.div_ceil(size.columns.max(1)).max(1)
        };

        let rows: usize = self.lines.iter().map(rows_of).sum();
        rows + ROWS_AFTER > size.rows
    }

    /// The rows after the first are indented as far as `prefix` reaches.
    fn write_after(&mut self, prefix: &str, line: &Line, style: Style) {
        let indent = without_colour(prefix).width();
        let room = self
            .view
            .size
            .map(|size| size.columns.saturating_sub(indent));
        let rows = match room {
            Some(room) if room >= NARROWEST_TEXT => wrap(line, room),
            _ => vec![line.clone()],
        };

        let mut start = prefix.to_owned();
        for row in rows {
            let whole = start + &inline(&row, style);
            self.lines.push(whole.trim_end().to_owned());
            start = " ".repeat(indent);
        }
    }

    fn write_headline(&mut self, tone: Tone, line: &Line) {
        let mark = match tone {
            Tone::Good => "✓",
            Tone::Caution => "!",
            Tone::Bad => "✗",
        };

        let style = style_of(tone).bold();
        self.write_after(&format!("{} ", paint(style, mark)), line, style);
    }

    fn write_heading(&mut self, line: &Line) {
        self.lines.push(String::new());
        self.write_after("", line, BOLD);
    }

    fn write_quote(&mut self, text: &str, style_of_line: fn(&str) -> Style) {
        for line in escape::terminal(text).lines() {
            let style = style_of_line(line);
            let margin = paint(DIM, "│");
            self.lines
                .push(format!("    {margin} {style}{line}{style:#}"));
        }
    }

    fn write_fields(&mut self, fields: &[(&str, Line)]) {
        let label_width = fields
            .iter()
            .map(|(label, _)| label.len())
            .max()
            .unwrap_or(0);

        for (label, line) in fields {
            let label = paint(DIM, &format!("{label:label_width$}"));
            self.write_after(&format!("  {label}  "), line, PLAIN);
        }
    }

    fn write_table(&mut self, header: &[&str], rows: &[Vec<Line>]) {
        let header: Vec<Line> = header.iter().map(|title| line::text(*title)).collect();

        let mut column_widths: Vec<usize> = header.iter().map(width).collect();
        for row in rows {
            for (column_width, cell) in column_widths.iter_mut().zip(row) {
                *column_width = width(cell).max(*column_width);
            }
        }

        self.write_row(&header, &column_widths, DIM);
        for row in rows {
            self.write_row(row, &column_widths, PLAIN);
        }
    }

    /// Only the last cell can take several rows.
    fn write_row(&mut self, cells: &[Line], column_widths: &[usize], style: Style) {
        let Some((last, others)) = cells.split_last() else {
            return;
        };

        let mut prefix = "  ".to_owned();
        for (cell, column_width) in others.iter().zip(column_widths) {
            let padding = " ".repeat(column_width - width(cell));
            prefix += &format!("{}{padding}  ", inline(cell, style));
        }
        self.write_after(&prefix, last, style);
    }
}

fn style_in_diff(line: &str) -> Style {
    match line.chars().next() {
        Some('+') => style_of(Tone::Good),
        Some('-') => style_of(Tone::Bad),
        _ => PLAIN,
    }
}

/// One bar for each value, from the lowest bar for the least to the highest for the greatest.
fn sparkline(values: &[f64]) -> String {
    const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    const HIGHEST: usize = BARS.len() - 1;

    let least = values.iter().copied().fold(f64::MAX, f64::min);
    let greatest = values.iter().copied().fold(f64::MIN, f64::max);

    let mut bars = String::new();
    for value in values {
        // If all values are equal, the share is NaN, which the cast turns into 0.
        let share = (value - least) / (greatest - least);
        let height = (share * HIGHEST as f64).round() as usize;
        bars.push(BARS[height.min(HIGHEST)]);
    }
    bars
}

/// A line in the `base` style, to which its spans add their colours.
fn inline(line: &Line, base: Style) -> String {
    let mut out = String::new();
    for span in &line.0 {
        out += &match span {
            Span::Text(text) => paint(base, text),
            Span::Code(code) => paint(code_style(base), code),
            Span::Toned(tone, text) => paint(style_of(*tone).effects(base.get_effects()), text),
        };
    }
    out
}

/// Code is cyan, unless its line has a colour already.
fn code_style(base: Style) -> Style {
    if base.get_fg_color().is_some() {
        return base;
    }
    base.fg_color(Some(AnsiColor::Cyan.into()))
}

fn style_of(tone: Tone) -> Style {
    match tone {
        Tone::Good => AnsiColor::Green.on_default(),
        Tone::Caution => AnsiColor::Yellow.on_default(),
        Tone::Bad => AnsiColor::Red.on_default(),
    }
}

fn paint(style: Style, text: &str) -> String {
    format!("{style}{}{style:#}", safe_line(text))
}

/// The number of columns that a line takes up.
fn width(line: &Line) -> usize {
    safe_line(&line.plain()).width()
}

fn safe_line(text: &str) -> String {
    escape::terminal(&escape::one_line(text))
}
