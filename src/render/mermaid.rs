//! Graphs and charts as Mermaid diagrams, which GitHub draws inside markdown.

use indexmap::IndexSet;

use super::document::Edge;
use crate::text::{self, escape};

/// Mermaid refuses to draw more than 500.
const MOST_EDGES: usize = 200;

pub fn graph(edges: &[Edge]) -> String {
    let mut names = IndexSet::new();
    let mut links = String::new();
    for edge in edges.iter().take(MOST_EDGES) {
        let (from, _) = names.insert_full(&edge.from);
        let (to, _) = names.insert_full(&edge.to);
        let stroke = if edge.is_dotted { "-.-" } else { "===" };
        links += &format!("  n{from} {stroke}|{}| n{to}\n", edge.label);
    }

    let mut nodes = String::new();
    for (index, name) in names.iter().enumerate() {
        nodes += &format!("  n{index}[\"{}\"]\n", escape_label(name));
    }

    let mut diagram = escape::markdown_block("mermaid", &format!("graph LR\n{nodes}{links}"));
    if edges.len() > MOST_EDGES {
        let left_out = text::count(edges.len() - MOST_EDGES, "link");
        diagram += &format!("\n\nThe graph leaves out {left_out}.");
    }
    diagram
}

/// Most punctuation could be Mermaid's syntax, so it is written by number: `#35;` is `#`.
fn escape_label(name: &str) -> String {
    let mut label = String::new();
    for c in name.chars() {
        if c.is_alphanumeric() || " /-.".contains(c) {
            label.push(c);
        } else {
            label += &format!("#{};", u32::from(c));
        }
    }
    label
}

pub fn chart(title: &str, values: &[f64]) -> String {
    let steps: Vec<String> = (0..values.len()).map(|step| step.to_string()).collect();
    let points: Vec<String> = values.iter().map(f64::to_string).collect();

    let source = format!(
        "xychart-beta\n  title \"{title}\"\n  x-axis [{}]\n  line [{}]",
        steps.join(", "),
        points.join(", ")
    );
    escape::markdown_block("mermaid", &source)
}
