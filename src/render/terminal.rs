//! A document for a terminal. Colour is always written; the console drops it for a pipe or a file.

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

use super::document::{Block, Document};
use super::line::{self, Line, Span, Tone};
use crate::text::escape;

const PLAIN: Style = Style::new();
const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();

pub fn render(document: &Document) -> String {
    let mut lines = Vec::new();
    for block in &document.blocks {
        write_block(block, &mut lines);
    }

    // A heading brings a blank line before it, which is not wanted at the very top.
    let mut out = String::new();
    for line in lines.iter().skip_while(|line| line.is_empty()) {
        out.push_str(line);
        out.push('\n');
    }
    out
}

fn write_block(block: &Block, out: &mut Vec<String>) {
    match block {
        Block::Title(title) => out.push(paint(BOLD, title)),
        Block::Headline(tone, line) => out.push(headline(*tone, line)),
        Block::Heading(line) => write_heading(line, out),
        Block::Paragraph(line) => out.push(format!("  {}", inline(line, PLAIN))),
        Block::List(lines) => {
            for line in lines {
                out.push(format!("  - {}", inline(line, PLAIN)));
            }
        }
        Block::Fields(fields) => write_fields(fields, out),
        Block::Table { header, rows } => write_table(header, rows, out),
        Block::Quote(text) => {
            for line in escape::terminal(text).lines() {
                out.push(format!("    {} {line}", paint(DIM, "│")));
            }
        }
        Block::Snippet(text) => {
            out.push(String::new());
            out.push(escape::terminal(text));
        }
        Block::Folded(title, blocks) => {
            write_heading(title, out);
            for block in blocks {
                write_block(block, out);
            }
        }
        Block::Chart { title, values } => {
            out.push(format!("  {}  {}", paint(DIM, title), sparkline(values)));
        }
        Block::Graph(_) => {}
    }
}

fn headline(tone: Tone, line: &Line) -> String {
    let mark = match tone {
        Tone::Good => "✓",
        Tone::Caution => "!",
        Tone::Bad => "✗",
    };

    let style = style_of(tone).bold();
    format!("{} {}", paint(style, mark), inline(line, style))
}

fn write_heading(line: &Line, out: &mut Vec<String>) {
    out.push(String::new());
    out.push(inline(line, BOLD));
}

fn write_fields(fields: &[(&str, Line)], out: &mut Vec<String>) {
    let label_width = fields
        .iter()
        .map(|(label, _)| label.len())
        .max()
        .unwrap_or(0);

    for (label, line) in fields {
        let label = paint(DIM, &format!("{label:label_width$}"));
        out.push(format!("  {label}  {}", inline(line, PLAIN)));
    }
}

fn write_table(header: &[&str], rows: &[Vec<Line>], out: &mut Vec<String>) {
    let header: Vec<Line> = header.iter().map(|title| line::text(*title)).collect();

    let mut column_widths: Vec<usize> = header.iter().map(width).collect();
    for row in rows {
        for (column_width, cell) in column_widths.iter_mut().zip(row) {
            *column_width = width(cell).max(*column_width);
        }
    }

    out.push(table_row(&header, &column_widths, DIM));
    for row in rows {
        out.push(table_row(row, &column_widths, PLAIN));
    }
}

fn table_row(cells: &[Line], column_widths: &[usize], style: Style) -> String {
    let mut row = String::new();
    for (cell, column_width) in cells.iter().zip(column_widths) {
        let padding = " ".repeat(column_width - width(cell));
        row += &format!("  {}{padding}", inline(cell, style));
    }
    row.trim_end().to_owned()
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
