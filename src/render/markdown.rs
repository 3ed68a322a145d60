//! A document as GitHub-flavoured markdown.

use super::document::{Block, Document};
use super::line::{Line, Span, Tone};
use super::mermaid;
use crate::text::{self, escape};

/// GitHub drops the whole of a step summary that is over 1 MiB.
pub const SUMMARY_LIMIT: usize = 1_000_000;
/// Room for the sentence that says how much was cut.
const CUT_NOTICE_BYTES: usize = 120;

/// At most `limit` bytes. Lines that do not fit are counted, and no construct is cut in two.
pub fn render(document: &Document, limit: usize) -> String {
    // Headings are one level below the title or the headline.
    let heading_marks = match document.blocks.first() {
        Some(Block::Title(_)) => "##",
        _ => "###",
    };

    let mut out = String::new();
    let mut lines_left_out = 0;
    for block in unabridged(&document.blocks) {
        let pieces = pieces(block, heading_marks);
        if pieces.is_empty() {
            continue;
        }

        for piece in pieces {
            let fits = out.len() + piece.len() + CUT_NOTICE_BYTES <= limit;
            if fits && lines_left_out == 0 {
                out += &piece;
                out.push('\n');
            } else {
                lines_left_out += piece.lines().count();
            }
        }

        if !out.ends_with("\n\n") {
            out.push('\n');
        }
    }

    if lines_left_out > 0 {
        let lines = text::count(lines_left_out, "line");
        out += &format!("*Cut to fit: {lines} left out. The JSON report has everything.*\n");
    }
    out
}

fn unabridged(blocks: &[Block]) -> Vec<&Block> {
    let mut all = Vec::new();
    for block in blocks {
        match block {
            Block::Abridged { full, .. } => all.extend(unabridged(full)),
            other => all.push(other),
        }
    }
    all
}

/// The markdown of a block, in pieces between which the document may be cut.
fn pieces(block: &Block, heading_marks: &str) -> Vec<String> {
    match block {
        Block::Title(title) => vec![format!("# {}", escape::markdown(title))],
        Block::Headline(tone, line) => vec![format!("## {} {}", emoji(*tone), inline(line))],
        Block::Heading(line) => vec![format!("{heading_marks} {}", inline(line))],
        Block::Paragraph(line) => vec![inline(line).trim_start().to_owned()],
        Block::List(lines) => lines
            .iter()
            .map(|line| format!("- {}", inline(line).trim_start()))
            .collect(),
        Block::Fields(fields) => fields
            .iter()
            .map(|(label, line)| format!("- **{label}:** {}", inline(line)))
            .collect(),
        Block::Table { header, rows } => table(header, rows),
        Block::Quote(text) | Block::Snippet(text) => vec![escape::markdown_block("text", text)],
        Block::NextStep(line) => vec![format!("**Next:** {}", inline(line))],
        Block::Diff(lines) => vec![escape::markdown_block("diff", lines)],
        Block::Abridged { .. } | Block::Recap(_) => Vec::new(),
        Block::Folded(title, blocks) => vec![folded(title, blocks, heading_marks)],
        Block::Chart { values, .. } if values.len() < 2 => Vec::new(),
        Block::Chart { title, values } => vec![mermaid::chart(title, values)],
        Block::Graph(edges) if edges.is_empty() => Vec::new(),
        Block::Graph(edges) => vec![mermaid::graph(edges)],
    }
}

fn emoji(tone: Tone) -> &'static str {
    match tone {
        Tone::Good => "✅",
        Tone::Caution => "⚠️",
        Tone::Bad => "❌",
    }
}

fn folded(title: &Line, blocks: &[Block], heading_marks: &str) -> String {
    // The summary is HTML, where markdown's escapes do not work.
    let summary = escape::one_line(&title.plain())
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;");

    let mut paragraphs = Vec::new();
    for block in unabridged(blocks) {
        paragraphs.push(pieces(block, heading_marks).join("\n"));
    }

    let body = paragraphs.join("\n\n");
    format!("<details><summary>{summary}</summary>\n\n{body}\n\n</details>")
}

/// The head of a table as one piece, and then each of its rows.
pub fn table(header: &[&str], rows: &[Vec<Line>]) -> Vec<String> {
    let titles = header.join(" | ");
    let rule = "---|".repeat(header.len());

    let mut pieces = vec![format!("| {titles} |\n|{rule}")];
    for row in rows {
        let cells: Vec<String> = row.iter().map(cell).collect();
        pieces.push(format!("| {} |", cells.join(" | ")));
    }
    pieces
}

fn cell(line: &Line) -> String {
    line.0.iter().map(span_in_cell).collect()
}

/// A pipe ends a cell even inside code, so it is escaped there too.
fn span_in_cell(span: &Span) -> String {
    match span {
        // Code in a cell has no way to show a backslash before a pipe.
        Span::Code(code) if code.contains("\\|") => escape::markdown(code),
        Span::Code(code) => escape::markdown_code(code).replace('|', "\\|"),
        other => span_in_text(other),
    }
}

fn inline(line: &Line) -> String {
    line.0.iter().map(span_in_text).collect()
}

fn span_in_text(span: &Span) -> String {
    match span {
        Span::Text(text) => escape::markdown(text),
        Span::Code(code) => escape::markdown_code(code),
        Span::Toned(_, text) => format!("**{}**", escape::markdown(text.trim())),
    }
}
