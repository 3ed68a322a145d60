//! The program: a markdown file that says what to measure, what must keep working, and what may change.

use indexmap::IndexMap;
use pulldown_cmark::Tag;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::text::{escape, outline, yaml};

pub const DEFAULT_ITERATIONS: usize = 20;
pub const NO_METRIC: &str = "<metric command>";
pub const NO_GUARD: &str = "<guard command>";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    Higher,
    Lower,
}

/// The keys of one block, in lower case, each with its value and its line in the file.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Block(pub IndexMap<String, (Value, usize)>);

impl Block {
    pub fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.0.insert(key.to_owned(), (value.into(), 0));
    }

    /// A list is joined with spaces.
    pub fn text(&self, key: &str) -> Option<String> {
        let (value, _) = self.0.get(key)?;
        let text = value.as_array().map_or_else(
            || yaml::plain(value),
            |items| items.iter().map(yaml::plain).collect::<Vec<_>>().join(" "),
        );
        Some(text.trim().to_owned()).filter(|text| !text.is_empty())
    }

    pub fn keyword(&self, key: &str) -> Option<String> {
        self.text(key).map(|word| word.to_lowercase())
    }

    pub fn line(&self, key: &str) -> Option<usize> {
        self.0
            .get(key)
            .map(|(_, line)| *line)
            .filter(|line| *line > 0)
    }

    fn render(&self) -> String {
        let scalar = |value: &Value| {
            let plain = yaml::plain(value);
            let reads_back =
                yaml::parse(&format!("key: {plain}")).is_ok_and(|parsed| parsed["key"] == *value);
            if reads_back { plain } else { value.to_string() }
        };
        let entry = |(key, (value, _)): (&String, &(Value, usize))| match value {
            Value::Array(items) => {
                format!(
                    "{key}:{}",
                    items
                        .iter()
                        .map(|item| format!("\n  - {}", scalar(item)))
                        .collect::<String>()
                )
            }
            other => format!("{key}: {}", scalar(other)),
        };
        escape::markdown_block(
            "yaml",
            &self.0.iter().map(entry).collect::<Vec<_>>().join("\n"),
        )
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Program {
    pub title: String,
    pub goal: String,
    pub metric: Block,
    pub guard: Block,
    pub config: Block,
    pub notes: String,
    /// The line on which the notes start.
    pub notes_line: usize,
    /// Lines that could not be read, with the reason.
    #[serde(skip)]
    pub faults: Vec<(usize, String)>,
}

impl Program {
    /// `text` has `\n` for its line endings.
    pub fn parse(text: &str) -> Self {
        let (mut program, mut seen) = (Self::default(), Vec::new());
        let mut headings = outline::headings(text);
        // A rule right under a line of text makes a heading of it, which was seldom meant.
        headings.retain(|heading| {
            heading.level <= 2
                && (text[heading.line_start..].trim_start().starts_with('#')
                    || !heading.text.contains([' ', ':', '.']))
        });
        for (at, heading) in headings.iter().enumerate() {
            let body = &text[heading.end
                ..headings
                    .get(at + 1)
                    .map_or(text.len(), |next| next.line_start)];
            let (name, line) = (
                heading.text.trim().trim_end_matches(':').to_lowercase(),
                outline::line_at(text, heading.end),
            );
            if seen.contains(&name)
                && ["goal", "metric", "guard", "config"].contains(&name.as_str())
            {
                program.faults.push((
                    outline::line_at(text, heading.line_start),
                    format!("a second `## {}` section", heading.text),
                ));
            }
            match name.as_str() {
                "goal" => body.trim().clone_into(&mut program.goal),
                "notes" => (program.notes, program.notes_line) = (body.to_owned(), line),
                "metric" => program.metric = read_block(body, line, &mut program.faults),
                "guard" => program.guard = read_block(body, line, &mut program.faults),
                "config" => program.config = read_block(body, line, &mut program.faults),
                _ if name.starts_with("program") => heading
                    .text
                    .split_once(':')
                    .map_or("", |(_, title)| title.trim())
                    .clone_into(&mut program.title),
                _ => {}
            }
            seen.push(name);
        }
        program
    }

    pub fn render(&self) -> String {
        let advice = "> INCOMPLETE: fill in each value in angle brackets, then run `preflight research judge`.\n\n";
        let goal = if self.goal.starts_with(|c: char| c.is_alphabetic()) {
            self.goal.clone()
        } else {
            escape::markdown(&self.goal)
        };
        format!(
            "# Program: {}\n\n{}## Goal\n\n{goal}\n\n## Metric\n\n{}\n\n## Guard\n\n{}\n\n## Config\n\n{}\n\n## Notes\n\n{}\n",
            self.title,
            if self.gaps().is_empty() { "" } else { advice },
            self.metric.render(),
            self.guard.render(),
            self.config.render(),
            self.notes.trim(),
        )
    }

    /// The flags that would supply what the plan could not find.
    pub fn gaps(&self) -> Vec<&'static str> {
        let is_open = |block: &Block| {
            block
                .text("command")
                .is_none_or(|command| super::command_line::is_placeholder(&command))
        };
        let gaps = [
            (is_open(&self.metric), "--metric-cmd"),
            (self.direction().is_none(), "--direction"),
            (is_open(&self.guard), "--guard-cmd"),
        ];
        gaps.into_iter()
            .filter(|(is_gap, _)| *is_gap)
            .map(|(_, flag)| flag)
            .collect()
    }

    pub fn direction(&self) -> Option<Direction> {
        clap::ValueEnum::from_str(&self.metric.text("direction")?, true).ok()
    }

    pub fn target(&self) -> Option<f64> {
        self.metric
            .text("target")?
            .trim_end_matches('%')
            .parse()
            .ok()
            .filter(|target: &f64| target.is_finite())
    }

    /// `None` if it is not a whole number.
    pub fn max_iterations(&self) -> Option<usize> {
        self.config
            .text("max_iterations")
            .map_or(Some(DEFAULT_ITERATIONS), |number| number.parse().ok())
    }

    pub fn scope(&self) -> Vec<String> {
        match self.config.0.get("scope_files") {
            Some((Value::Array(patterns), _)) => patterns
                .iter()
                .map(yaml::plain)
                .filter(|pattern| !pattern.trim().is_empty())
                .collect(),
            _ => self.config.text("scope_files").into_iter().collect(),
        }
    }
}

/// The section's first fenced block; without one, its text. `line` is that of the section's start.
fn read_block(section: &str, line: usize, faults: &mut Vec<(usize, String)>) -> Block {
    let is_fence =
        |line: &&str| line.trim_start().starts_with("```") || line.trim_start().starts_with("~~~");
    let fenced = outline::ranges(section, |tag| matches!(tag, Tag::CodeBlock(_)))
        .into_iter()
        .next()
        .unwrap_or(0..section.len());
    let first_line = line + section[..fenced.start].matches('\n').count();
    let mut lines: Vec<&str> = section[fenced].lines().collect();
    for at in [0, lines.len().saturating_sub(1)] {
        lines
            .get_mut(at)
            .filter(|line| is_fence(&&***line))
            .into_iter()
            .for_each(|fence| *fence = "");
    }
    // `command: {script}` is valid YAML, but not for a command.
    let by_yaml = yaml::parse(&lines.join("\n"))
        .ok()
        .and_then(|value| value.as_object().cloned())
        .filter(|keys| {
            yaml::field(keys, "command")
                .is_none_or(|command| !command.is_object() && !command.is_array())
        });
    let entry = |(key, value): (String, Value)| {
        let written = lines.iter().enumerate().find_map(|(at, line)| {
            Some((
                at,
                line.trim().strip_prefix(&key)?.strip_prefix(':')?.trim(),
            ))
        });
        let (at, written) = written.unwrap_or_default();
        // YAML takes a leading `!` for a tag and ` #` for a comment, even inside the shell's quotes.
        let is_cut = written.starts_with('!')
            || (written.contains(" #") && written.starts_with(&yaml::plain(&value)));
        let value = if is_cut && key.eq_ignore_ascii_case("command") {
            written.into()
        } else {
            value
        };
        (first_line + at, key, value)
    };
    let entries: Vec<_> = match by_yaml {
        Some(keys) => keys.into_iter().map(entry).collect(),
        None => read_plain_lines(&lines, first_line, faults),
    };
    let mut block = Block::default();
    for (line, key, value) in entries {
        if block.0.insert(key.to_lowercase(), (value, line)).is_some() {
            faults.push((line, format!("`{key}` appears twice")));
        }
    }
    block
}

/// For a block that is not valid YAML, which an unquoted glob or a colon in a command is enough for.
fn read_plain_lines(
    lines: &[&str],
    first_line: usize,
    faults: &mut Vec<(usize, String)>,
) -> Vec<(usize, String, Value)> {
    let value_of = |text: &str| match yaml::parse(text) {
        Ok(value) if text.starts_with(['"', '\'']) && value.is_string() => value,
        Ok(value) if text.starts_with('[') && !text.starts_with("[ ") && value.is_array() => value,
        _ if text.starts_with('[')
            && text.ends_with(']')
            && !text.starts_with("[ ")
            && !text.starts_with("[[") =>
        {
            let mut depth = 0;
            let ends_item = |c: char| {
                depth += i32::from(c == '{') - i32::from(c == '}');
                c == ',' && depth == 0
            };
            text[1..text.len() - 1]
                .split(ends_item)
                .map(|item| item.trim().trim_matches(['"', '\'']))
                .collect()
        }
        // A comment ends a single word; in a command, the shell knows best.
        _ => text
            .split_once(" #")
            .map(|(word, _)| word.trim())
            .filter(|word| !word.contains(' '))
            .unwrap_or(text)
            .into(),
    };
    let is_key =
        |key: &str| !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
    let mut entries: Vec<(usize, String, Value)> = Vec::new();
    for (line, text) in (first_line..)
        .zip(lines.iter().map(|line| line.trim()))
        .filter(|(_, text)| !text.is_empty() && !text.starts_with('#'))
    {
        match (
            text.strip_prefix("- "),
            text.split_once(':'),
            entries.last_mut(),
        ) {
            (Some(item), _, Some((.., Value::Array(items)))) => items.push(value_of(item.trim())),
            (None, Some((key, "")), _) if is_key(key.trim()) => {
                entries.push((line, key.trim().to_owned(), Value::Array(Vec::new())))
            }
            (None, Some((key, value)), _) if is_key(key.trim()) => {
                entries.push((line, key.trim().to_owned(), value_of(value.trim())))
            }
            _ => faults.push((
                line,
                format!(
                    "`{}` is neither `key: value` nor an item of a list",
                    crate::text::shorten(text, 60)
                ),
            )),
        }
    }
    entries
}

#[cfg(test)]
mod tests {
    use super::Program;

    #[test]
    fn values_are_read_as_they_were_meant() {
        let program = Program::parse(
            "## Goal\nGo faster.\n---\n## Metric\n```\ncommand: echo \"a #1\"\n```\n## Guard\n```\ncommand: ! grep x y\n```\n\
             ## Config\n```\nscope_files: [**/*.{py,pyi}, m.py]\n```\n",
        );
        assert!(program.goal.starts_with("Go faster."));
        assert_eq!(
            [&program.metric, &program.guard].map(|block| block.text("command").unwrap()),
            ["echo \"a #1\"", "! grep x y"]
        );
        assert_eq!(program.scope(), ["**/*.{py,pyi}", "m.py"]);
    }
}
