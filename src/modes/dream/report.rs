//! A dream's findings. Other programs read the snapshot, so its fields are only ever added to.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use serde::Serialize;

use super::file_checks::is_workflow_skill;
use super::inventory::{Kind, Memory};
use super::queue::{HEALTHY_DAYS, HEALTHY_SIZE, Queue};
use crate::render::output::Presentable;
use crate::render::{
    Block, Case, CaseResult, Document, Line, Tone, capped_list, code, prose, text, toned, wire_name,
};
use crate::text::{count, time};

const ISSUES_SHOWN: usize = 200;
const INFO_SHOWN: usize = 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Critical,
    Warning,
    #[value(skip)]
    Info,
}

/// In order of priority.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Check {
    #[serde(rename = "incomplete-trifecta")]
    Trifecta,
    Unreadable,
    FrontMatter,
    BrokenReference,
    Brand,
    VersionDrift,
    ReviewQueue,
    Backslash,
    Generated,
    Fragment,
    SameScope,
    SkillName,
    EmptySkill,
}

impl Check {
    fn advice(self) -> &'static str {
        match self {
            Self::Trifecta => "Give each workflow skill an instruction or a prompt of its name",
            Self::Unreadable => "Mend what cannot be read",
            Self::FrontMatter => "Complete the front matter",
            Self::BrokenReference => "Correct or remove the references that lead nowhere",
            Self::Brand => "Replace the forbidden strings",
            Self::VersionDrift => "Bring the versions in line",
            Self::ReviewQueue => "Mend the bad lines of the review queue",
            Self::Backslash => "Write links with forward slashes",
            Self::Generated => "Check that something creates the git-ignored files that are linked",
            Self::Fragment => "Point links to headings that exist",
            Self::SameScope => "Merge or narrow the skills that apply to the same files",
            Self::SkillName => "Name each skill as its folder",
            Self::EmptySkill => "Write or remove the empty skills",
        }
    }
}

#[derive(Debug, Clone, Serialize)]
pub struct Issue {
    pub severity: Severity,
    #[serde(rename = "type")]
    pub check: Check,
    pub file: String,
    pub line: Option<usize>,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    /// What `--repair` would put in place of the target.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
    #[serde(skip)]
    pub place: Option<Range<usize>>,
}

impl Issue {
    pub fn new(check: Check, file: &str, line: Option<usize>, message: impl Into<String>) -> Self {
        let severity = match check {
            Check::Trifecta => Severity::Critical,
            _ if check < Check::Backslash => Severity::Warning,
            _ => Severity::Info,
        };
        Self {
            severity,
            check,
            file: file.to_owned(),
            line,
            message: message.into(),
            target: None,
            fix: None,
            place: None,
        }
    }

    fn place(&self) -> Line {
        code(
            self.line
                .map_or_else(|| self.file.clone(), |line| format!("{}:{line}", self.file)),
        )
    }

    fn words(&self) -> Line {
        self.fix.iter().fold(prose(&self.message), |line, fix| {
            line.text("; fix: ").code(fix)
        })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Health {
    Healthy,
    Good,
    NeedsAttention,
}

#[derive(Serialize)]
pub struct Inventory {
    skills: usize,
    instructions: usize,
    prompts: usize,
    agents: usize,
    total: usize,
}

#[derive(Serialize)]
pub struct TrifectaIssue {
    r#type: Check,
    skill: String,
    detail: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct BrokenReference {
    source_file: String,
    line: usize,
    target: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    fix: Option<String>,
}

#[derive(Serialize)]
pub struct Repair {
    pub file: String,
    pub line: Option<usize>,
    pub from: String,
    pub to: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SharedMemory {
    pub path: String,
    pub exists: bool,
    pub files: usize,
    pub last_change: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Snapshot {
    pub schema_version: u32,
    pub timestamp: String,
    pub workspace: String,
    pub inventory: Inventory,
    pub trifecta_issues: Vec<TrifectaIssue>,
    pub broken_refs: Vec<BrokenReference>,
    pub health: Health,
    pub workflow_skills: usize,
    pub issues: Vec<Issue>,
    pub not_configured: Vec<Check>,
    pub review_queue: Option<Queue>,
    pub shared_memory: Option<SharedMemory>,
    pub repairs: Vec<Repair>,
    pub notes: Vec<String>,
    #[serde(skip)]
    pub files: Vec<String>,
}

impl Snapshot {
    pub fn new(
        root: &Path,
        now: i64,
        memories: &[Memory],
        mut issues: Vec<Issue>,
        review_queue: Option<Queue>,
    ) -> Self {
        issues.sort_by(|one, other| {
            (one.severity, &one.file, one.line).cmp(&(other.severity, &other.file, other.line))
        });
        let [skills, instructions, prompts, agents] =
            [Kind::Skill, Kind::Instruction, Kind::Prompt, Kind::Agent]
                .map(|kind| memories.iter().filter(|memory| memory.kind == kind).count());
        let of = |check| {
            issues
                .iter()
                .filter(move |issue| issue.check == check)
                .map(|issue| (issue, issue.target.clone().unwrap_or_default()))
        };
        let total = skills + instructions + prompts + agents;
        Self {
            schema_version: 1,
            timestamp: time::iso(now),
            workspace: root.to_string_lossy().into_owned(),
            inventory: Inventory {
                skills,
                instructions,
                prompts,
                agents,
                total,
            },
            trifecta_issues: of(Check::Trifecta)
                .map(|(issue, skill)| TrifectaIssue {
                    r#type: issue.check,
                    skill,
                    detail: issue.message.clone(),
                })
                .collect(),
            broken_refs: of(Check::BrokenReference)
                .map(|(issue, target)| BrokenReference {
                    source_file: issue.file.clone(),
                    line: issue.line.unwrap_or(1),
                    target,
                    fix: issue.fix.clone(),
                })
                .collect(),
            health: match issues
                .iter()
                .filter(|issue| issue.severity != Severity::Info)
                .count()
            {
                _ if review_queue
                    .as_ref()
                    .is_some_and(|queue| queue.needs_attention) =>
                {
                    Health::NeedsAttention
                }
                0 => Health::Healthy,
                1..=5 => Health::Good,
                _ => Health::NeedsAttention,
            },
            workflow_skills: memories
                .iter()
                .filter(|memory| is_workflow_skill(memory))
                .count(),
            not_configured: Vec::new(),
            review_queue,
            shared_memory: None,
            repairs: Vec::new(),
            notes: notes_on(memories, total),
            files: memories.iter().map(|memory| memory.path.clone()).collect(),
            issues,
        }
    }

    pub fn has(&self, at_least: Severity) -> bool {
        self.issues.iter().any(|issue| issue.severity <= at_least)
    }

    fn status(&self) -> &'static str {
        if self.health == Health::Healthy {
            "HEALTHY"
        } else {
            "ATTENTION REQUIRED"
        }
    }

    pub fn one_line(&self) -> String {
        let number = |severity| {
            self.issues
                .iter()
                .filter(|issue| issue.severity == severity)
                .count()
        };
        let queue = if self
            .review_queue
            .as_ref()
            .is_some_and(|queue| queue.needs_attention)
        {
            ", and the review queue is behind"
        } else {
            ""
        };
        format!(
            "{}: {} critical, {}{queue}",
            self.status(),
            number(Severity::Critical),
            count(number(Severity::Warning), "warning")
        )
    }

    fn summary(&self) -> Block {
        let tally = |check| match self.not_configured.contains(&check) {
            true => text("not configured"),
            false => text(
                self.issues
                    .iter()
                    .filter(|issue| issue.check == check)
                    .count()
                    .to_string(),
            ),
        };
        let Inventory {
            skills,
            instructions,
            prompts,
            agents,
            total,
        } = self.inventory;
        let kinds = [
            (skills, "skill"),
            (instructions, "instruction"),
            (prompts, "prompt"),
            (agents, "agent"),
            (self.files.len() - total, "other"),
        ]
        .map(|(number, kind)| count(number, kind));
        let queue = |queue: &Queue| {
            let Queue {
                open,
                oldest_days,
                backpressure,
                ..
            } = queue;
            format!(
                "{open} open (healthy: up to {HEALTHY_SIZE}), oldest {oldest_days} days (healthy: under {HEALTHY_DAYS}), backpressure {backpressure:.1}"
            )
        };
        let shared = |memory: &SharedMemory| match (memory.exists, &memory.last_change) {
            (false, _) => code(&memory.path).text(" does not exist"),
            (true, change) => code(&memory.path).text(format!(
                " has {}, last changed {}",
                count(memory.files, "file"),
                change.as_deref().unwrap_or("never")
            )),
        };
        Block::Fields(vec![
            (
                "Files scanned",
                text(format!("{} ({})", self.files.len(), kinds.join(", "))),
            ),
            (
                "Trifecta completeness",
                text(format!(
                    "{} of {}",
                    self.workflow_skills - self.trifecta_issues.len(),
                    count(self.workflow_skills, "workflow skill")
                )),
            ),
            ("Broken links", tally(Check::BrokenReference)),
            ("Brand violations", tally(Check::Brand)),
            ("Version drift", tally(Check::VersionDrift)),
            (
                "Review queue",
                text(
                    self.review_queue
                        .as_ref()
                        .map_or_else(|| "none".to_owned(), queue),
                ),
            ),
            (
                "Shared memory",
                self.shared_memory
                    .as_ref()
                    .map_or_else(|| text("not configured"), shared),
            ),
            (
                "Status",
                text(format!("{} ({})", self.status(), wire_name(&self.health))),
            ),
        ])
    }

    fn recommendations(&self) -> Vec<Line> {
        let mut groups: BTreeMap<_, usize> = BTreeMap::new();
        self.issues.iter().for_each(|issue| {
            *groups
                .entry((issue.check, issue.fix.is_none()))
                .or_default() += 1
        });
        let advise = |((check, needs_judgment), number): (&(Check, bool), &usize)| match (
            needs_judgment,
            count(*number, "place"),
        ) {
            (true, places) => text(format!("{}: {places} (needs judgment)", check.advice())),
            (false, places) => text("Run ")
                .code("preflight dream --repair")
                .text(format!(" to correct links in {places} (mechanical)")),
        };
        let (serious, minor): (Vec<_>, Vec<_>) = groups
            .iter()
            .partition(|((check, _), _)| *check < Check::Backslash);
        let signals = self
            .review_queue
            .iter()
            .flat_map(|queue| &queue.signals)
            .map(|signal| text(format!("{signal} (needs judgment)")));
        serious
            .into_iter()
            .map(advise)
            .chain(signals)
            .chain(minor.into_iter().map(advise))
            .collect()
    }

    fn add_repairs_and_notes(&self, document: &mut Document) {
        let line = |repair: &Repair| {
            code(&repair.file)
                .text(": ")
                .code(&repair.from)
                .text(" is now ")
                .code(&repair.to)
        };
        document.section(
            "Repairs",
            Block::List(self.repairs.iter().map(line).collect()),
        );
        document.notes(&self.notes);
    }

    pub fn chronicle(&self, date: jiff::civil::Date) -> Document {
        let or_none = |is_empty: bool, block| {
            if is_empty {
                Block::Paragraph(text("None."))
            } else {
                block
            }
        };
        let rows = self
            .issues
            .iter()
            .map(|issue| {
                vec![
                    issue.place(),
                    issue.words(),
                    text(wire_name(&issue.severity)),
                ]
            })
            .collect();
        let advice = self.recommendations();
        let mut document = Document {
            blocks: vec![Block::Title(format!("Dream Report — {date}"))],
        };
        document.section("Summary", self.summary());
        document.section(
            "Issues Found",
            or_none(
                self.issues.is_empty(),
                Block::Table {
                    header: vec!["File", "Issue", "Severity"],
                    rows,
                },
            ),
        );
        document.section(
            "Recommendations",
            or_none(advice.is_empty(), Block::List(advice)),
        );
        self.add_repairs_and_notes(&mut document);
        document
    }
}

fn notes_on(memories: &[Memory], total: usize) -> Vec<String> {
    let nested = memories
        .iter()
        .filter(|memory| {
            memory.kind == Kind::Companion && memory.path.to_lowercase().ends_with("/skill.md")
        })
        .count();
    let none = "This workspace has no memory files: no skill, instruction, prompt or agent. `dream.roots` names further layouts.";
    let too_deep = format!(
        "Only `skills/NAME/SKILL.md` counts as a skill. In {} further down, just the links were checked.",
        count(nested, "such file")
    );
    [
        (total == 0).then(|| none.to_owned()),
        (nested > 0).then_some(too_deep),
    ]
    .into_iter()
    .flatten()
    .collect()
}

impl Presentable for Snapshot {
    fn document(&self) -> Document {
        let tone = match self.health {
            Health::Healthy => Tone::Good,
            Health::Good => Tone::Caution,
            Health::NeedsAttention => Tone::Bad,
        };
        let mut document = Document {
            blocks: vec![Block::Headline(tone, text(self.one_line()))],
        };
        let (minor, serious): (Vec<_>, Vec<_>) = self
            .issues
            .iter()
            .partition(|issue| issue.severity == Severity::Info);
        let line = |issue: &Issue| issue.place().text(" ").then(issue.words());
        let graded = |issue: &Issue| {
            toned(
                if issue.severity == Severity::Critical {
                    Tone::Bad
                } else {
                    Tone::Caution
                },
                wire_name(&issue.severity),
            )
            .text(" ")
            .then(line(issue))
        };
        document.section(
            "Issues",
            capped_list(serious.into_iter().map(graded), ISSUES_SHOWN),
        );
        if !minor.is_empty() {
            document.push(Block::Folded(
                text(format!("For information: {}", minor.len())),
                vec![capped_list(minor.into_iter().map(line), INFO_SHOWN)],
            ));
        }
        document.section("Recommendations", Block::List(self.recommendations()));
        self.add_repairs_and_notes(&mut document);
        document.section("Summary", self.summary());
        document
    }

    fn cases(&self) -> Vec<Case> {
        let mut by_file: BTreeMap<&str, Vec<&Issue>> = self
            .files
            .iter()
            .map(|file| (file.as_str(), Vec::new()))
            .collect();
        self.issues
            .iter()
            .filter(|issue| issue.severity != Severity::Info)
            .for_each(|issue| by_file.entry(&issue.file).or_default().push(issue));
        let case = |(file, issues): (&str, Vec<&Issue>)| {
            let message = issues
                .iter()
                .map(|issue| issue.message.as_str())
                .collect::<Vec<_>>()
                .join("\n");
            let result = issues
                .first()
                .map_or(CaseResult::Passed, |gravest| CaseResult::Failure {
                    kind: wire_name(&gravest.check),
                    message,
                });
            Case {
                file: Some(file.to_owned()),
                ..Case::new("dream", file, result)
            }
        };
        by_file.into_iter().map(case).collect()
    }
}
