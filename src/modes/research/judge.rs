//! Judges a program before any time is spent on it.

use serde::Serialize;

use super::command_line::{expand, is_placeholder};
use super::compute::{Compute, Hardware};
use super::program::{Block, Program};
use super::site::{Runner, Site};
use crate::error::Result;
use crate::render::output::Presentable;
use crate::render::{self, Case, CaseResult, Document, Tone, code, prose, text, wire_name};
use crate::text::{first_line, path_globs};

const STRATEGIES: [&str; 5] = ["auto", "perf", "code", "ml", "arch"];
const METRIC_KEYS: [&str; 3] = ["command", "direction", "target"];
const CONFIG_KEYS: [&str; 5] = [
    "max_iterations",
    "agent_strategy",
    "scope_files",
    "compute",
    "colab_hw",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Critical,
    High,
    Medium,
    Low,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "SCREAMING-KEBAB-CASE")]
pub enum Verdict {
    Blocked,
    NeedsRevision,
    Approved,
}

#[derive(Debug, Clone, Serialize)]
pub struct Finding {
    pub id: &'static str,
    pub severity: Severity,
    pub line: Option<usize>,
    pub message: String,
}

impl Finding {
    pub fn words(&self) -> String {
        self.line.map_or_else(
            || self.message.clone(),
            |line| format!("line {line}: {}", self.message),
        )
    }
}

#[derive(Serialize)]
pub struct Ruling {
    pub verdict: Verdict,
    pub findings: Vec<Finding>,
    /// Whether the commands were run.
    pub validated: bool,
    pub metric: Option<f64>,
    pub metric_line: Option<String>,
}

#[derive(Default)]
struct Findings(Vec<Finding>);

impl Findings {
    fn require(
        &mut self,
        holds: bool,
        id: &'static str,
        severity: Severity,
        line: Option<usize>,
        message: impl Into<String>,
    ) {
        self.0.extend((!holds).then(|| Finding {
            id,
            severity,
            line,
            message: message.into(),
        }));
    }

    fn command(&mut self, id: &'static str, section: &str, block: &Block, config: &Block) {
        let (command, line) = (
            block.text("command").unwrap_or_default(),
            block.line("command"),
        );
        self.require(
            !command.is_empty(),
            id,
            Severity::Critical,
            None,
            format!("`## {section}` has no `command`"),
        );
        self.require(
            !is_placeholder(&command),
            "placeholder",
            Severity::Critical,
            line,
            format!("the {section} command is still `{command}`"),
        );
        for name in expand(&command, config).1 {
            self.require(
                false,
                "substitution",
                Severity::High,
                line,
                format!("`{{{name}}}` is not a key of Config; write `{{{{{name}}}}}` for the braces themselves"),
            );
        }
    }

    fn choice(
        &mut self,
        id: &'static str,
        severity: Severity,
        config: &Block,
        key: &str,
        known: &[impl AsRef<str>],
    ) {
        let names: Vec<&str> = known.iter().map(AsRef::as_ref).collect();
        let is_known = config
            .text(key)
            .is_none_or(|value| names.iter().any(|name| name.eq_ignore_ascii_case(&value)));
        self.require(
            is_known,
            id,
            severity,
            config.line(key),
            format!("`{key}` must be one of {}", names.join(", ")),
        );
    }
}

fn names_of<T: clap::ValueEnum + Serialize>() -> Vec<String> {
    T::value_variants().iter().map(wire_name).collect()
}

/// Everything that can be told without running a command. `paths` are the tracked files.
pub fn read(program: &Program, paths: &[String]) -> Vec<Finding> {
    let (
        mut found,
        Program {
            metric,
            guard,
            config,
            ..
        },
    ) = (Findings::default(), program);
    program.faults.iter().for_each(|(line, fault)| {
        found.require(false, "syntax", Severity::Critical, Some(*line), fault)
    });
    found.require(
        !program.goal.is_empty(),
        "C1",
        Severity::Critical,
        None,
        "`## Goal` is missing or empty",
    );
    found.command("C2", "Metric", metric, config);
    found.require(
        program.direction().is_some(),
        "C3",
        Severity::Critical,
        metric.line("direction"),
        "`direction` must be `higher` or `lower`",
    );
    found.command("C4", "Guard", guard, config);
    found.require(
        !program.scope().is_empty(),
        "C5",
        Severity::High,
        None,
        "`scope_files` is missing, so nothing may change",
    );
    for pattern in program.scope() {
        let matches =
            path_globs(&[&pattern]).is_ok_and(|glob| paths.iter().any(|path| glob.is_match(path)));
        found.require(
            matches,
            "C6",
            Severity::High,
            config.line("scope_files"),
            format!("`{pattern}` matches no tracked file"),
        );
    }
    found.require(
        program.target().is_some(),
        "C7",
        Severity::Medium,
        metric.line("target"),
        "there is no `target` that is a number, so the run ends only when its tries do",
    );
    let is_sensible = program
        .max_iterations()
        .is_some_and(|number| (1..=50).contains(&number));
    found.require(
        is_sensible,
        "C8",
        Severity::Medium,
        config.line("max_iterations"),
        "`max_iterations` should be a number from 1 to 50",
    );
    found.choice(
        "C9",
        Severity::Medium,
        config,
        "agent_strategy",
        &STRATEGIES,
    );
    found.choice(
        "C10",
        Severity::Low,
        config,
        "compute",
        &names_of::<Compute>(),
    );
    found.choice(
        "C11",
        Severity::Low,
        config,
        "colab_hw",
        &names_of::<Hardware>(),
    );
    found.require(
        !program.notes.trim().is_empty(),
        "C12",
        Severity::Low,
        None,
        "`## Notes` is missing or empty",
    );
    let commands = [metric, guard]
        .map(|block| block.keyword("command").unwrap_or_default())
        .concat();
    for (block, known) in [
        (metric, &METRIC_KEYS[..]),
        (guard, &METRIC_KEYS[..1]),
        (config, &CONFIG_KEYS[..]),
    ] {
        for key in block.0.keys() {
            found.require(
                known.contains(&key.as_str()) || commands.contains(&format!("{{{key}}}")),
                "unknown-key",
                Severity::Low,
                block.line(key),
                format!("the key `{key}` is not known"),
            );
        }
    }
    found.0
}

/// With `runner`, also runs both commands on the current commit.
pub fn judge(program: &Program, site: &Site<'_>, runner: Option<&Runner>) -> Result<Ruling> {
    let mut found = Findings(read(program, &site.paths()?));
    let runner = runner.filter(|_| {
        found
            .0
            .iter()
            .all(|finding| finding.severity != Severity::Critical)
    });
    let mut reading = None;
    if let Some(runner) = runner {
        match site.measure(runner, &site.head)? {
            Ok(measured) => reading = Some(measured),
            Err(failure) => found.require(
                false,
                "metric",
                Severity::Critical,
                program.metric.line("command"),
                format!("the metric {}", failure.words),
            ),
        }
        if let Err(failure) = site.guard(runner, &site.head)? {
            found.require(
                false,
                "guard",
                Severity::Critical,
                program.guard.line("command"),
                format!("the guard {}", failure.words),
            );
        }
    }
    found.0.sort_by_key(|finding| finding.severity);
    let verdict = match found.0.first().map(|finding| finding.severity) {
        Some(Severity::Critical) => Verdict::Blocked,
        Some(Severity::High) => Verdict::NeedsRevision,
        _ => Verdict::Approved,
    };
    let (metric, metric_line) = reading.unzip();
    Ok(Ruling {
        verdict,
        findings: found.0,
        validated: runner.is_some(),
        metric,
        metric_line,
    })
}

impl Presentable for Ruling {
    fn document(&self) -> Document {
        let tone = if self.verdict == Verdict::Approved {
            Tone::Good
        } else {
            Tone::Bad
        };
        let reading = match (self.metric, &self.metric_line) {
            (Some(number), Some(line)) => text(format!("The metric is {number}, from the line "))
                .then(code(crate::text::shorten(line, 120))),
            _ if self.validated => text("The metric gave no number."),
            _ => text("Validation was skipped: the commands were not run."),
        };
        let mut document = Document {
            blocks: vec![
                render::Block::Headline(tone, text(wire_name(&self.verdict))),
                render::Block::Paragraph(reading),
            ],
        };
        let row = |finding: &Finding| {
            vec![
                text(wire_name(&finding.severity)),
                text(finding.id),
                prose(first_line(&finding.words())),
            ]
        };
        document.section(
            "Findings",
            render::Block::Table {
                header: vec!["severity", "check", "finding"],
                rows: self.findings.iter().map(row).collect(),
            },
        );
        for (finding, output) in self
            .findings
            .iter()
            .filter_map(|finding| Some((finding, finding.message.split_once('\n')?.1)))
        {
            document.section(
                &format!("Output of the {}", finding.id),
                render::Block::Quote(output.to_owned()),
            );
        }
        document
    }

    fn cases(&self) -> Vec<Case> {
        let case = |finding: &Finding| {
            let (kind, message) = (wire_name(&finding.severity), finding.words());
            Case::new(
                "research.judge",
                finding.id,
                if finding.severity <= Severity::High {
                    CaseResult::Failure { kind, message }
                } else {
                    CaseResult::Skipped { kind, message }
                },
            )
        };
        self.findings
            .iter()
            .map(case)
            .chain(
                (self.verdict == Verdict::Approved)
                    .then(|| Case::new("research.judge", "program", CaseResult::Passed)),
            )
            .collect()
    }
}
