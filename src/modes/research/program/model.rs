//! What a program holds, and how it is written as markdown.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::fields::Fields;
use crate::text::{escape, pattern, yaml};

pub const DEFAULT_ITERATIONS: usize = 20;

const INCOMPLETE_NOTICE: &str =
    "> INCOMPLETE: fill in each value in angle brackets, then run `preflight research judge`.\n\n";

/// Words in angle brackets, but not a redirection such as `sort <in >out` or a quoted tag.
static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^<[^<>]*>$|(?:^|\s)<[A-Za-z](?:[\w -]*\w)?>(?:\s|$)"));

/// Which way the metric is better.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    Higher,
    Lower,
}

impl Direction {
    pub const ALL: [Self; 2] = [Self::Higher, Self::Lower];

    pub fn name(self) -> &'static str {
        match self {
            Self::Higher => "higher",
            Self::Lower => "lower",
        }
    }

    /// How much better `new` is than `old`. It is negative if `new` is worse.
    pub fn gain(self, old: f64, new: f64) -> f64 {
        match self {
            Self::Higher => new - old,
            Self::Lower => old - new,
        }
    }
}

/// The number of a line that could not be read, and the reason.
pub type SyntaxError = (usize, String);

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Program {
    pub title: String,
    pub goal: String,
    pub metric: Fields,
    pub guard: Fields,
    pub config: Fields,
    pub notes: String,
    /// The line on which the notes start.
    pub notes_line: usize,
    #[serde(skip)]
    pub syntax_errors: Vec<SyntaxError>,
}

impl Program {
    pub fn render(&self) -> String {
        let notice = if self.missing_flags().is_empty() {
            ""
        } else {
            INCOMPLETE_NOTICE
        };

        // A goal that starts with `#` or a fence would change the structure of the file.
        let goal = if self.goal.starts_with(char::is_alphabetic) {
            self.goal.clone()
        } else {
            escape::markdown(&self.goal)
        };

        format!(
            "# Program: {title}\n\n{notice}\
             ## Goal\n\n{goal}\n\n\
             ## Metric\n\n{metric}\n\n\
             ## Guard\n\n{guard}\n\n\
             ## Config\n\n{config}\n\n\
             ## Notes\n\n{notes}\n",
            title = self.title,
            metric = self.metric.render(),
            guard = self.guard.render(),
            config = self.config.render(),
            notes = self.notes.trim(),
        )
    }

    /// The flags that would supply what the planner could not find.
    pub fn missing_flags(&self) -> Vec<&'static str> {
        let mut flags = Vec::new();
        if lacks_command(&self.metric) {
            flags.push("--metric-cmd");
        }
        if self.direction().is_none() {
            flags.push("--direction");
        }
        if lacks_command(&self.guard) {
            flags.push("--guard-cmd");
        }
        flags
    }

    pub fn direction(&self) -> Option<Direction> {
        let name = self.metric.text("direction")?;
        Direction::ALL
            .into_iter()
            .find(|direction| direction.name().eq_ignore_ascii_case(&name))
    }

    /// `None` if there is no target, or if it is not a number.
    pub fn target(&self) -> Option<f64> {
        let written = self.metric.text("target")?;
        let target: f64 = written.trim_end_matches('%').parse().ok()?;
        target.is_finite().then_some(target)
    }

    /// `None` if it is not a whole number.
    pub fn max_iterations(&self) -> Option<usize> {
        match self.config.text("max_iterations") {
            Some(written) => written.parse().ok(),
            None => Some(DEFAULT_ITERATIONS),
        }
    }

    /// The patterns of the files that may change.
    pub fn scope(&self) -> Vec<String> {
        if let Some(Value::Array(patterns)) = self.config.value("scope_files") {
            return patterns
                .iter()
                .map(yaml::plain)
                .filter(|pattern| !pattern.trim().is_empty())
                .collect();
        }

        match self.config.text("scope_files") {
            Some(pattern) => vec![pattern],
            None => Vec::new(),
        }
    }
}

/// Whether a command still has a part in angle brackets for the user to fill in.
pub fn is_placeholder(command: &str) -> bool {
    PLACEHOLDER.is_match(command)
}

fn lacks_command(section: &Fields) -> bool {
    let command = section.command();
    command.is_empty() || is_placeholder(&command)
}

#[cfg(test)]
mod tests {
    use super::is_placeholder;

    #[test]
    fn a_redirection_or_a_tag_is_no_placeholder() {
        assert!(is_placeholder("<metric command>"));
        assert!(is_placeholder("run <script>"));
        assert!(!is_placeholder("sort <in >out"));
        assert!(!is_placeholder("grep '<td>' a"));
    }
}
