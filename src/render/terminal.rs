//! A document for a terminal. Colour is always written; the console drops it where it does not belong.

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

use super::{Block, Document, Line, Span, Tone};
use crate::text::escape;

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();

fn style_of(tone: Tone) -> Style {
    match tone {
        Tone::Good => AnsiColor::Green.on_default(),
        Tone::Caution => AnsiColor::Yellow.on_default(),
        Tone::Bad => AnsiColor::Red.on_default(),
    }
}

fn paint(style: Style, text: &str) -> String {
    format!(
        "{style}{}{style:#}",
        escape::terminal(&escape::one_line(text))
    )
}

fn inline(line: &Line, base: Style) -> String {
    let span = |span: &Span| match span {
        Span::Text(text) => paint(base, text),
        Span::Code(text) => paint(
            base.fg_color(base.get_fg_color().or(Some(AnsiColor::Cyan.into()))),
            text,
        ),
        Span::Toned(tone, text) => paint(style_of(*tone).effects(base.get_effects()), text),
    };
    line.0.iter().map(span).collect()
}

fn width(line: &Line) -> usize {
    escape::terminal(&escape::one_line(&line.plain())).width()
}

fn table(header: &[&str], rows: &[Vec<Line>], out: &mut Vec<String>) {
    let header: Vec<Line> = header.iter().map(|title| super::text(*title)).collect();
    let widths: Vec<usize> = (0..header.len())
        .map(|at| {
            rows.iter()
                .chain([&header])
                .filter_map(|row| row.get(at))
                .map(width)
                .max()
                .unwrap_or(0)
        })
        .collect();
    for (row, style) in [(&header, DIM)]
        .into_iter()
        .chain(rows.iter().map(|row| (row, Style::new())))
    {
        let cells = row.iter().zip(&widths).map(|(cell, widest)| {
            format!(
                "  {}{}",
                inline(cell, style),
                " ".repeat(widest - width(cell))
            )
        });
        out.push(cells.collect::<String>().trim_end().to_owned());
    }
}

fn sparkline(values: &[f64]) -> String {
    const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let (low, high) = values
        .iter()
        .fold((f64::MAX, f64::MIN), |(low, high), value| {
            (low.min(*value), high.max(*value))
        });
    values
        .iter()
        .map(|value| BARS[(((value - low) / (high - low) * 7.0).round() as usize).min(7)])
        .collect()
}

fn write(block: &Block, out: &mut Vec<String>) {
    match block {
        Block::Headline(tone, line) => {
            let mark = match tone {
                Tone::Good => "✓",
                Tone::Caution => "!",
                Tone::Bad => "✗",
            };
            out.push(format!(
                "{} {}",
                paint(style_of(*tone).bold(), mark),
                inline(line, style_of(*tone).bold())
            ));
        }
        Block::Title(title) => out.push(paint(BOLD, title)),
        Block::Heading(line) => out.extend([String::new(), inline(line, BOLD)]),
        Block::Paragraph(line) => out.push(format!("  {}", inline(line, Style::new()))),
        Block::List(lines) => out.extend(
            lines
                .iter()
                .map(|line| format!("  - {}", inline(line, Style::new()))),
        ),
        Block::Fields(fields) => {
            let widest = fields
                .iter()
                .map(|(label, _)| label.len())
                .max()
                .unwrap_or(0);
            out.extend(fields.iter().map(|(label, line)| {
                format!(
                    "  {}  {}",
                    paint(DIM, &format!("{label:widest$}")),
                    inline(line, Style::new())
                )
            }));
        }
        Block::Table { header, rows } => table(header, rows, out),
        Block::Quote(text) => out.extend(
            escape::terminal(text)
                .lines()
                .map(|line| format!("    {} {line}", paint(DIM, "│"))),
        ),
        Block::Snippet(text) => out.extend([String::new(), escape::terminal(text)]),
        Block::Folded(title, blocks) => {
            write(&Block::Heading(title.clone()), out);
            blocks.iter().for_each(|block| write(block, out));
        }
        Block::Chart { title, values } => {
            out.push(format!("  {}  {}", paint(DIM, title), sparkline(values)))
        }
        Block::Graph(_) => {}
    }
}

pub fn render(document: &Document) -> String {
    let mut lines = Vec::new();
    document
        .blocks
        .iter()
        .for_each(|block| write(block, &mut lines));
    lines
        .iter()
        .skip_while(|line| line.is_empty())
        .flat_map(|line| [line, "\n"])
        .collect()
}
