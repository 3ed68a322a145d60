//! The checks that need only the text of a program and the names of the tracked files.

use super::finding::{Check, Finding};
use crate::modes::research::command_line::expand;
use crate::modes::research::compute::{Compute, Hardware};
use crate::modes::research::program::{Fields, Program, is_placeholder};
use crate::text::path_globs;

const STRATEGIES: &[&str] = &["auto", "perf", "code", "ml", "arch"];

const METRIC_KEYS: &[&str] = &["command", "direction", "target"];
const GUARD_KEYS: &[&str] = &["command"];
const CONFIG_KEYS: &[&str] = &[
    "max_iterations",
    "agent_strategy",
    "scope_files",
    "compute",
    "colab_hw",
];

pub fn check_program(program: &Program, tracked_paths: &[String]) -> Vec<Finding> {
    let mut checker = Checker {
        program,
        findings: Vec::new(),
    };

    checker.syntax();
    checker.goal();
    checker.command(Check::MetricCommand, "Metric", &program.metric);
    checker.direction();
    checker.command(Check::GuardCommand, "Guard", &program.guard);
    checker.scope(tracked_paths);
    checker.target();
    checker.max_iterations();
    checker.choice(Check::Strategy, "agent_strategy", STRATEGIES);
    checker.choice(Check::Compute, "compute", &Compute::ALL.map(Compute::name));
    checker.choice(
        Check::Hardware,
        "colab_hw",
        &Hardware::ALL.map(Hardware::name),
    );
    checker.notes();
    checker.keys(&program.metric, METRIC_KEYS);
    checker.keys(&program.guard, GUARD_KEYS);
    checker.keys(&program.config, CONFIG_KEYS);

    checker.findings
}

struct Checker<'a> {
    program: &'a Program,
    findings: Vec<Finding>,
}

impl Checker<'_> {
    fn report(&mut self, check: Check, line: Option<usize>, message: impl Into<String>) {
        self.findings.push(Finding::new(check, line, message));
    }

    fn syntax(&mut self) {
        for (line, reason) in &self.program.syntax_errors {
            self.report(Check::Syntax, Some(*line), reason);
        }
    }

    fn goal(&mut self) {
        if self.program.goal.is_empty() {
            self.report(Check::Goal, None, "`## Goal` is missing or empty");
        }
    }

    fn command(&mut self, check: Check, section: &str, fields: &Fields) {
        let command = fields.command();
        let line = fields.line("command");

        if command.is_empty() {
            self.report(check, None, format!("`## {section}` has no `command`"));
        }

        if is_placeholder(&command) {
            let message = format!("the {section} command is still `{command}`");
            self.report(Check::Placeholder, line, message);
        }

        for name in expand(&command, &self.program.config).unknown_names {
            let message = format!(
                "`{{{name}}}` is not a key of Config; \
                 write `{{{{{name}}}}}` for the braces themselves"
            );
            self.report(Check::Substitution, line, message);
        }
    }

    fn direction(&mut self) {
        if self.program.direction().is_none() {
            let line = self.program.metric.line("direction");
            let message = "`direction` must be `higher` or `lower`";
            self.report(Check::Direction, line, message);
        }
    }

    fn scope(&mut self, tracked_paths: &[String]) {
        let patterns = self.program.scope();
        if patterns.is_empty() {
            let message = "`scope_files` is missing, so nothing may change";
            self.report(Check::Scope, None, message);
        }

        let line = self.program.config.line("scope_files");
        for pattern in patterns {
            let has_match = match path_globs(&[&pattern]) {
                Ok(glob) => tracked_paths.iter().any(|path| glob.is_match(path)),
                Err(_) => false,
            };
            if !has_match {
                let message = format!("`{pattern}` matches no tracked file");
                self.report(Check::ScopeMatches, line, message);
            }
        }
    }

    fn target(&mut self) {
        if self.program.target().is_none() {
            let line = self.program.metric.line("target");
            let message =
                "there is no `target` that is a number, so the run ends only when its tries do";
            self.report(Check::Target, line, message);
        }
    }

    fn max_iterations(&mut self) {
        if !matches!(self.program.max_iterations(), Some(1..=50)) {
            let line = self.program.config.line("max_iterations");
            let message = "`max_iterations` should be a number from 1 to 50";
            self.report(Check::MaxIterations, line, message);
        }
    }

    /// Checks an optional key of Config that takes one of a few names.
    fn choice(&mut self, check: Check, key: &str, names: &[&str]) {
        let Some(value) = self.program.config.text(key) else {
            return;
        };

        if !names.iter().any(|name| name.eq_ignore_ascii_case(&value)) {
            let line = self.program.config.line(key);
            let message = format!("`{key}` must be one of {}", names.join(", "));
            self.report(check, line, message);
        }
    }

    fn notes(&mut self) {
        if self.program.notes.trim().is_empty() {
            self.report(Check::Notes, None, "`## Notes` is missing or empty");
        }
    }

    /// A key of the user's own is fine if a command uses it as `{key}`.
    fn keys(&mut self, fields: &Fields, known: &[&str]) {
        let mut commands = self.program.metric.command().to_lowercase();
        commands.push_str(&self.program.guard.command().to_lowercase());

        for key in fields.keys() {
            let is_substituted = commands.contains(&format!("{{{key}}}"));
            if !known.contains(&key) && !is_substituted {
                let message = format!("the key `{key}` is not known");
                self.report(Check::UnknownKey, fields.line(key), message);
            }
        }
    }
}
