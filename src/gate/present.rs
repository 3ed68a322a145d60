//! Puts the gate's report into words: the verdict, who must act, and the evidence.

use indexmap::IndexMap;

use super::report::{Failure, Named, Observation, Report, SiblingStatus, junit_cases};
use crate::blame::finding::{Class, Verdict};
use crate::blame::run::Seen;
use crate::git;
use crate::lab::RunCounts;
use crate::lab::suite::Kept;
use crate::render::output::{Outcome, Presentable};
use crate::render::{
    Block, Case, CaseResult, Document, Line, Tone, capped_list, code, text, toned, wire_name,
};
use crate::text::{count, first_line, shorten};

const GROUPS_SHOWN: usize = 20;
const TESTS_SHOWN_IN_FULL: usize = 3;
const TESTS_LISTED: usize = 20;
const MESSAGE_LINES: usize = 8;

pub fn verdict_words(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::MergeConflict => "does not merge",
        Verdict::PytestCollectionError => class_words(Class::PytestCollectionError),
        Verdict::PureWarriorBug => class_words(Class::PureWarriorBug),
        Verdict::CrossWaveInteraction => class_words(Class::CrossWaveInteraction),
        Verdict::PreExistingDebt => "only failures that the base has too",
        Verdict::Green => "this change breaks nothing",
    }
}

pub fn class_words(class: Class) -> &'static str {
    match class {
        Class::PytestCollectionError => "tests cannot be loaded",
        Class::PureWarriorBug => "this change's own bug",
        Class::CrossWaveInteraction => "fails only together with another change",
        Class::SiblingBug => "siblings fail without this change",
        Class::Flaky => "passes when run again",
        Class::PreExistingDebt => "fails on the base too",
    }
}

impl Report {
    /// Who must do what, in one sentence.
    pub fn call_to_action(&self) -> Line {
        let (name, base) = (&self.candidate.name, &self.base.name);
        let having = |wanted: &[SiblingStatus]| {
            self.siblings
                .iter()
                .filter(|sibling| wanted.contains(&sibling.status))
                .map(|sibling| &sibling.change.name)
                .collect::<Vec<_>>()
        };
        let blocking = || self.failures.iter().filter(|failure| failure.blocks);
        let partners = self.partners();
        let unmergeable = having(&[
            SiblingStatus::ConflictsWithBase,
            SiblingStatus::ConflictsWithCandidate,
        ]);
        match self.verdict {
            Verdict::MergeConflict if !unmergeable.is_empty() => {
                text("In strict mode every sibling must merge. Resolve the conflicts of ")
                    .names(&unmergeable)
                    .text(".")
            }
            Verdict::MergeConflict => text("The author of ")
                .code(name)
                .text(" must merge or rebase on ")
                .code(base)
                .text(" and resolve the conflicts."),
            Verdict::CrossWaveInteraction
                if blocking().all(|failure| failure.class == Class::SiblingBug) =>
            {
                text("In strict mode a sibling's failure blocks. Fix ")
                    .names(&partners)
                    .text(" first.")
            }
            Verdict::CrossWaveInteraction => code(name)
                .text(" passes alone and fails with ")
                .names(&partners)
                .text(". Their authors must agree on a fix before they all land."),
            Verdict::PureWarriorBug if blocking().all(|failure| failure.class == Class::Flaky) => {
                text("In strict mode a flaky test blocks. Make it steady, then check again.")
            }
            Verdict::PytestCollectionError
                if blocking().all(|failure| {
                    failure
                        .evidence
                        .iter()
                        .all(|seen| seen.result == Seen::NotRun)
                }) =>
            {
                text("No test runs on ")
                    .code(base)
                    .text(" either, so the fault is in the set-up or the base. Start with ")
                    .code("preflight doctor")
                    .text(".")
            }
            Verdict::PytestCollectionError | Verdict::PureWarriorBug => text("The author of ")
                .code(name)
                .text(" must fix this: merged into ")
                .code(base)
                .text(", it fails without any sibling."),
            Verdict::PreExistingDebt | Verdict::Green => {
                let tested = having(&[SiblingStatus::Tested]).len();
                let company = if tested == 0 {
                    String::new()
                } else {
                    format!(", alone and with {}", count(tested, "sibling"))
                };
                text("Nobody needs to act: ")
                    .then(if name == base {
                        text("this commit")
                    } else {
                        code(name)
                    })
                    .text(" adds no failure to ")
                    .code(base)
                    .text(format!("{company}."))
            }
        }
    }
}

impl Presentable for Report {
    fn outcome(&self) -> Option<Outcome> {
        Some(Outcome {
            verdict: wire_name(&self.verdict),
            blocked: self.blocked,
        })
    }

    fn document(&self) -> Document {
        let (tone, word) = if self.blocked {
            (Tone::Bad, "Blocked: ")
        } else {
            (Tone::Good, "Passed: ")
        };
        let headline = text(word)
            .code(wire_name(&self.verdict))
            .text(format!(" ({})", verdict_words(self.verdict)));
        let mut document = Document {
            blocks: vec![
                Block::Headline(tone, headline),
                Block::Paragraph(self.call_to_action()),
            ],
        };
        document.section(
            "Conflicting paths",
            capped_list(self.conflicts.iter().map(code), TESTS_LISTED),
        );
        add_blocking_failures(&mut document, &self.failures, &self.base.name);
        let row = |sibling: &super::report::Sibling| {
            let status = wire_name(&sibling.status);
            let culprit = self.failures.iter().any(|failure| {
                failure.class == Class::CrossWaveInteraction
                    && failure.culprits.contains(&sibling.change.name)
            });
            let detail = if sibling.detail.is_empty() && culprit {
                "interacts with this change"
            } else {
                &sibling.detail
            };
            vec![
                titled(&sibling.change),
                if sibling.status == SiblingStatus::Tested {
                    text(status)
                } else {
                    toned(Tone::Caution, status)
                },
                text(detail),
            ]
        };
        document.section(
            "Siblings",
            Block::Table {
                header: vec!["sibling", "status", "detail"],
                rows: self.siblings.iter().map(row).collect(),
            },
        );
        if !self.silenced.is_empty() {
            document.section(
                "Silenced: these run on the base, and no longer count",
                capped_list(self.silenced.iter().map(code), TESTS_LISTED),
            );
        }
        add_excused_failures(&mut document, &self.failures);
        document.notes(&self.notes);
        add_footer(&mut document, &self.base, self.runs, self.kept.as_ref());
        document
    }

    fn cases(&self) -> Vec<Case> {
        let conflict = || CaseResult::Failure {
            kind: wire_name(&self.verdict),
            message: format!("conflicts in {}", self.conflicts.join(", ")),
        };
        let merge = (self.verdict == Verdict::MergeConflict)
            .then(|| Case::new("preflight", "merge", conflict()));
        merge
            .into_iter()
            .chain(junit_cases(&self.cases, &self.failures))
            .collect()
    }
}

pub fn titled(change: &Named) -> Line {
    change.title.iter().fold(code(&change.name), |line, title| {
        line.text(format!(" {}", shorten(title, 50)))
    })
}

fn evidence(observations: &[Observation], base: &str) -> Line {
    let mut line = Line::default();
    for (at, Observation { changes, result }) in observations.iter().enumerate() {
        line = line.text(if at == 0 { "" } else { " · " });
        line = match &changes[..] {
            [] => line.code(base),
            [only] if observations.len() > 2 => line.code(only).text(" alone"),
            [only] => line.text("with ").code(only),
            _ if at + 1 == observations.len() => line.text("together"),
            _ => line.names(changes),
        };
        line = match result {
            Seen::Passed => line.text(": ").toned(Tone::Good, "pass"),
            Seen::Failed => line.text(": ").toned(Tone::Bad, "fail"),
            Seen::Skipped => line.text(": skipped"),
            Seen::Absent => line.text(": no such test"),
            Seen::NotRun => line.text(": never ran"),
        };
    }
    line
}

fn place(failure: &Failure) -> String {
    match (&failure.file, failure.line) {
        (Some(file), Some(line)) if failure.id.starts_with(file) => format!(" (line {line})"),
        (Some(file), Some(line)) => format!(" ({file}:{line})"),
        _ => String::new(),
    }
}

fn brief(failure: &Failure) -> Line {
    code(shorten(&failure.id, 200))
        .text(format!(": {}", shorten(first_line(&failure.message), 100)))
}

fn excerpt(message: &str) -> String {
    let lines: Vec<_> = message
        .lines()
        .filter(|line| !line.trim().is_empty())
        .collect();
    let rest = (lines.len() > MESSAGE_LINES).then(|| {
        format!(
            "… {} in the log",
            count(lines.len() - MESSAGE_LINES, "more line")
        )
    });
    lines
        .iter()
        .take(MESSAGE_LINES)
        .map(|line| shorten(line, 200))
        .chain(rest)
        .collect::<Vec<_>>()
        .join("\n")
}

/// Failures with the same culprits and the same evidence are shown as one group.
pub fn add_blocking_failures(document: &mut Document, failures: &[Failure], base: &str) {
    let mut groups: IndexMap<_, Vec<&Failure>> = IndexMap::new();
    for failure in failures.iter().filter(|failure| failure.blocks) {
        groups
            .entry((
                failure.class,
                &failure.culprits,
                evidence(&failure.evidence, base).plain(),
            ))
            .or_default()
            .push(failure);
    }
    for group in groups.values().take(GROUPS_SHOWN) {
        let first = group[0];
        let culprits = if first.culprits.is_empty() {
            Line::default()
        } else {
            text(" of ").names(&first.culprits)
        };
        document.push(Block::Heading(
            code(wire_name(&first.class))
                .then(culprits)
                .text(format!(": {}", count(group.len(), "failure"))),
        ));
        for failure in group.iter().take(TESTS_SHOWN_IN_FULL) {
            document.push(Block::Paragraph(
                code(shorten(&failure.id, 300)).text(place(failure)),
            ));
            document.push(Block::Quote(excerpt(&failure.message)));
        }
        if group.len() > TESTS_SHOWN_IN_FULL {
            document.push(capped_list(
                group[TESTS_SHOWN_IN_FULL..]
                    .iter()
                    .map(|failure| brief(failure)),
                TESTS_LISTED,
            ));
        }
        let fields = [
            ("evidence", Some(evidence(&first.evidence, base))),
            ("log", first.log.as_ref().map(code)),
            ("reproduce", first.reproduce.as_ref().map(code)),
        ];
        document.push(Block::Fields(
            fields
                .into_iter()
                .filter_map(|(label, line)| Some((label, line?)))
                .collect(),
        ));
    }
    let rest: usize = groups.values().skip(GROUPS_SHOWN).map(Vec::len).sum();
    if rest > 0 {
        document.push(Block::Paragraph(text(format!(
            "{} left out; the JSON report has them all.",
            count(rest, "more failure")
        ))));
    }
}

pub fn add_excused_failures(document: &mut Document, failures: &[Failure]) {
    for class in [
        Class::CrossWaveInteraction,
        Class::SiblingBug,
        Class::Flaky,
        Class::PreExistingDebt,
    ] {
        let excused: Vec<_> = failures
            .iter()
            .filter(|failure| !failure.blocks && failure.class == class)
            .collect();
        let line = |failure: &&Failure| {
            if failure.culprits.is_empty() {
                brief(failure)
            } else {
                Line::default()
                    .names(&failure.culprits)
                    .text(": ")
                    .then(brief(failure))
            }
        };
        if !excused.is_empty() {
            let title = format!(
                "Not blocking: {} ({}), {}",
                wire_name(&class),
                class_words(class),
                count(excused.len(), "failure")
            );
            document.push(Block::Folded(
                text(title),
                vec![capped_list(excused.iter().map(line), TESTS_LISTED)],
            ));
        }
    }
}

pub fn add_footer(document: &mut Document, base: &Named, runs: RunCounts, kept: Option<&Kept>) {
    let mut fields = vec![
        (
            "base",
            code(&base.name).text(" at ").code(git::short(&base.commit)),
        ),
        (
            "runs",
            text(format!(
                "{} full, {} targeted, {} from the cache",
                runs.full, runs.targeted, runs.cached
            )),
        ),
    ];
    fields.extend(kept.into_iter().flat_map(|kept| {
        [
            ("kept tree", code(&kept.path)),
            ("run it", code(&kept.command)),
        ]
    }));
    document.section("Checked", Block::Fields(fields));
}
