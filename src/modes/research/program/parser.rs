//! Splits the markdown of a program into its sections.

use super::fields_parser::parse_fields;
use super::model::Program;
use crate::text::outline::{self, Heading};

/// A second section with one of these names is an error.
const UNIQUE_SECTIONS: [&str; 4] = ["goal", "metric", "guard", "config"];

impl Program {
    /// Reads as much as it can, and lists the rest in `syntax_errors`. The lines of `text` end in `\n`.
    pub fn parse(text: &str) -> Self {
        let mut headings = outline::headings(text);
        headings.retain(|heading| starts_section(heading, text));

        let mut program = Self::default();
        let mut seen = Vec::new();
        for (index, heading) in headings.iter().enumerate() {
            let name = heading.text.trim().trim_end_matches(':').to_lowercase();
            if seen.contains(&name) && UNIQUE_SECTIONS.contains(&name.as_str()) {
                let line = outline::line_at(text, heading.line_start);
                let reason = format!("a second `## {}` section", heading.text);
                program.syntax_errors.push((line, reason));
            }

            let end = match headings.get(index + 1) {
                Some(next) => next.line_start,
                None => text.len(),
            };
            let body = &text[heading.end..end];
            let line = outline::line_at(text, heading.end);

            match name.as_str() {
                "goal" => program.goal = body.trim().to_owned(),
                "metric" => program.metric = parse_fields(body, line, &mut program.syntax_errors),
                "guard" => program.guard = parse_fields(body, line, &mut program.syntax_errors),
                "config" => program.config = parse_fields(body, line, &mut program.syntax_errors),
                "notes" => {
                    program.notes = body.to_owned();
                    program.notes_line = line;
                }
                other if other.starts_with("program") => program.title = title_in(heading),
                _ => {}
            }
            seen.push(name);
        }

        program
    }
}

fn starts_section(heading: &Heading, text: &str) -> bool {
    if heading.level > 2 {
        return false;
    }

    // Markdown makes a heading of any line with `---` under it. People who write that under a
    // sentence mean a rule, so an underlined heading counts only if it is a single word.
    let has_hash_marks = text[heading.line_start..].trim_start().starts_with('#');
    let is_one_word = !heading.text.contains([' ', ':', '.']);
    has_hash_marks || is_one_word
}

/// The part after the colon in `Program: TITLE`.
fn title_in(heading: &Heading) -> String {
    match heading.text.split_once(':') {
        Some((_, title)) => title.trim().to_owned(),
        None => String::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::Program;

    #[test]
    fn values_are_read_as_they_were_meant() {
        let program = Program::parse(
            "## Goal\nGo faster.\n---\n\
             ## Metric\n```\ncommand: echo \"a #1\"\n```\n\
             ## Guard\n```\ncommand: ! grep x y\n```\n\
             ## Config\n```\nscope_files: [**/*.{py,pyi}, m.py]\n```\n",
        );

        assert!(program.goal.starts_with("Go faster."));
        assert_eq!(program.metric.command(), "echo \"a #1\"");
        assert_eq!(program.guard.command(), "! grep x y");
        assert_eq!(program.scope(), ["**/*.{py,pyi}", "m.py"]);
    }

    #[test]
    fn a_block_that_is_not_yaml_is_read_line_by_line() {
        let program = Program::parse(
            "## Metric\n```\ncommand: echo time: 3\ndirection: lower # seconds\n```\n\
             ## Guard\n```\ncommand: {check}\nwhat is this\n```\n\
             ## Config\n```\nscope_files:\n  - *.py\n  - \"a b.py\"\n```\n",
        );

        assert_eq!(program.metric.command(), "echo time: 3");
        assert_eq!(program.metric.text("direction").unwrap(), "lower");
        assert_eq!(program.guard.command(), "{check}");
        assert_eq!(program.scope(), ["*.py", "a b.py"]);

        let reason = "`what is this` is neither `key: value` nor an item of a list";
        assert_eq!(program.syntax_errors, [(9, reason.to_owned())]);
    }
}
