//! A document as GitHub-flavoured markdown.

use super::{Block, Document, Edge, Line, Span, Tone};
use crate::text::{self, escape};

/// GitHub drops a step summary of over 1 MiB whole.
pub const SUMMARY_LIMIT: usize = 1_000_000;
/// Room for the sentence that says how much was cut.
const CUT_NOTICE: usize = 120;
/// Mermaid refuses to draw more than 500.
const MOST_EDGES: usize = 200;

fn inline(line: &Line) -> String {
    let span = |span: &Span| match span {
        Span::Text(text) => escape::markdown(text),
        Span::Code(text) => escape::markdown_code(text),
        Span::Toned(_, text) => format!("**{}**", escape::markdown(text.trim())),
    };
    line.0.iter().map(span).collect()
}

/// A pipe ends a cell even inside code.
fn cell(line: &Line) -> String {
    let span = |span: &Span| match span {
        Span::Code(text) if text.contains("\\|") => escape::markdown(text),
        Span::Code(text) => escape::markdown_code(text).replace('|', "\\|"),
        other => inline(&Line(vec![other.clone()])),
    };
    line.0.iter().map(span).collect()
}

pub fn table(header: &[&str], rows: &[Vec<Line>]) -> Vec<String> {
    let head = format!(
        "| {} |\n|{}",
        header.join(" | "),
        "---|".repeat(header.len())
    );
    [head]
        .into_iter()
        .chain(rows.iter().map(|row| {
            format!(
                "| {} |",
                row.iter().map(cell).collect::<Vec<_>>().join(" | ")
            )
        }))
        .collect()
}

fn graph(edges: &[Edge]) -> String {
    let mut names: Vec<&str> = Vec::new();
    let mut links = String::new();
    for edge in edges.iter().take(MOST_EDGES) {
        let [from, to] = [&edge.from, &edge.to].map(|name| {
            names
                .iter()
                .position(|known| known == name)
                .unwrap_or_else(|| {
                    names.push(name);
                    names.len() - 1
                })
        });
        links += &format!(
            "  n{from} {}|{}| n{to}\n",
            if edge.is_dotted { "-.-" } else { "===" },
            edge.label
        );
    }
    // Mermaid reads `#35;` as the character 35; anything else could be its syntax.
    let safe = |c: char| {
        if c.is_alphanumeric() || " /-.".contains(c) {
            c.to_string()
        } else {
            format!("#{};", u32::from(c))
        }
    };
    let nodes: String = names
        .iter()
        .enumerate()
        .map(|(at, name)| {
            format!(
                "  n{at}[\"{}\"]\n",
                name.chars().map(safe).collect::<String>()
            )
        })
        .collect();
    let cut = if edges.len() > MOST_EDGES {
        format!(
            "\n\nThe graph leaves out {}.",
            text::count(edges.len() - MOST_EDGES, "link")
        )
    } else {
        String::new()
    };
    escape::markdown_block("mermaid", &format!("graph LR\n{nodes}{links}")) + &cut
}

/// The lines of a block. The document may be cut between any two of them.
fn pieces(block: &Block, heading: &str) -> Vec<String> {
    match block {
        Block::Headline(tone, line) => {
            let mark = match tone {
                Tone::Good => "✅",
                Tone::Caution => "⚠️",
                Tone::Bad => "❌",
            };
            vec![format!("## {mark} {}", inline(line))]
        }
        Block::Title(title) => vec![format!("# {}", escape::markdown(title))],
        Block::Heading(line) => vec![format!("{heading} {}", inline(line))],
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
        Block::Folded(title, blocks) => {
            let title = escape::one_line(&title.plain())
                .replace('&', "&amp;")
                .replace('<', "&lt;")
                .replace('>', "&gt;");
            let body: Vec<String> = blocks
                .iter()
                .map(|block| pieces(block, heading).join("\n"))
                .collect();
            vec![format!(
                "<details><summary>{title}</summary>\n\n{}\n\n</details>",
                body.join("\n\n")
            )]
        }
        Block::Chart { values, .. } if values.len() < 2 => Vec::new(),
        Block::Chart { title, values } => {
            let steps: Vec<_> = (0..values.len()).map(|step| step.to_string()).collect();
            let line: Vec<_> = values.iter().map(f64::to_string).collect();
            vec![escape::markdown_block(
                "mermaid",
                &format!(
                    "xychart-beta\n  title \"{title}\"\n  x-axis [{}]\n  line [{}]",
                    steps.join(", "),
                    line.join(", ")
                ),
            )]
        }
        Block::Graph(edges) if edges.is_empty() => Vec::new(),
        Block::Graph(edges) => vec![graph(edges)],
    }
}

/// At most `limit` bytes. What does not fit is counted, and never cut in the middle of a construct.
pub fn render(document: &Document, limit: usize) -> String {
    let (mut out, mut left_out) = (String::new(), 0);
    let heading = if matches!(document.blocks.first(), Some(Block::Title(_))) {
        "##"
    } else {
        "###"
    };
    for block in document
        .blocks
        .iter()
        .map(|block| pieces(block, heading))
        .filter(|pieces| !pieces.is_empty())
    {
        for piece in block {
            if left_out > 0 || out.len() + piece.len() + CUT_NOTICE > limit {
                left_out += piece.lines().count();
            } else {
                out += &piece;
                out.push('\n');
            }
        }
        if !out.ends_with("\n\n") {
            out.push('\n');
        }
    }
    if left_out > 0 {
        out += &format!(
            "*Cut to fit: {} left out. The JSON report has everything.*\n",
            text::count(left_out, "line")
        );
    }
    out
}
