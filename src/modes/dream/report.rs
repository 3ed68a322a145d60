//! The snapshot: a dream's findings as data. Other programs read it, so fields are only added.

use std::path::Path;

use serde::Serialize;

use super::issue::{Check, Issue, Severity};
use super::layout::{Kind, Origin};
use super::memory::Memory;
use super::queue::Queue;
use super::shared_memory::SharedMemory;
use crate::text::{count, time};

const SCHEMA_VERSION: u32 = 1;
/// The most serious issues that a workspace in good health has.
const MAX_ISSUES_FOR_GOOD: usize = 5;

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Snapshot {
    pub schema_version: u32,
    pub timestamp: String,
    pub workspace: String,
    /// The files in `.github/` and in `dream.roots`.
    pub inventory: Inventory,
    /// The files that were found elsewhere. Those like `AGENTS.md` count as instructions here.
    pub discovered: Inventory,
    /// Repeats one kind of `issues`, in the form that some readers expect.
    pub trifecta_issues: Vec<TrifectaIssue>,
    /// Repeats another kind of `issues`, for the same reason.
    pub broken_refs: Vec<BrokenReference>,
    pub health: Health,
    /// Among the skills of `inventory`.
    pub workflow_skills: usize,
    /// By severity, then by file and line.
    pub issues: Vec<Issue>,
    /// The checks that did not run, because the policy does not set them up.
    pub not_configured: Vec<Check>,
    pub turned_off: Vec<Check>,
    pub review_queue: Option<Queue>,
    pub shared_memory: Option<SharedMemory>,
    pub repairs: Vec<Repair>,
    pub notes: Vec<String>,
    /// The path of every memory file that was found.
    #[serde(skip)]
    pub files: Vec<String>,
    /// The number of workflow skills that need an instruction or a prompt.
    #[serde(skip)]
    pub trifectas_needed: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Health {
    Healthy,
    Good,
    NeedsAttention,
}

/// The number of memory files of each kind. Companions are not counted.
#[derive(Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Inventory {
    pub skills: usize,
    pub instructions: usize,
    pub prompts: usize,
    pub agents: usize,
    pub total: usize,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct TrifectaIssue {
    #[serde(rename = "type")]
    check: Check,
    skill: String,
    detail: String,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct BrokenReference {
    source_file: String,
    line: usize,
    target: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    fix: Option<String>,
}

/// A link that `--repair` has changed.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Repair {
    pub file: String,
    pub line: Option<usize>,
    pub from: String,
    pub to: String,
}

impl Snapshot {
    pub fn new(
        root: &Path,
        now: i64,
        memories: &[Memory],
        mut issues: Vec<Issue>,
        review_queue: Option<Queue>,
    ) -> Self {
        issues.sort_by_cached_key(|issue| (issue.severity, issue.file.clone(), issue.line));

        let workflow_skills = memories
            .iter()
            .filter(|memory| memory.role.origin == Origin::Declared && memory.is_workflow_skill())
            .count();
        let trifectas_needed = memories
            .iter()
            .filter(|memory| memory.needs_trifecta())
            .count();

        Self {
            schema_version: SCHEMA_VERSION,
            timestamp: time::iso(now),
            workspace: root.to_string_lossy().into_owned(),
            inventory: Inventory::of(memories, Origin::Declared),
            discovered: Inventory::of(memories, Origin::Discovered),
            trifecta_issues: trifecta_issues(&issues),
            broken_refs: broken_references(&issues),
            health: Health::of(&issues, review_queue.as_ref()),
            workflow_skills,
            issues,
            not_configured: Vec::new(),
            turned_off: Vec::new(),
            review_queue,
            shared_memory: None,
            repairs: Vec::new(),
            notes: notes_on_layout(memories),
            trifectas_needed,
            files: memories.iter().map(|memory| memory.path.clone()).collect(),
        }
    }

    /// A review queue that needs attention counts as a warning.
    pub fn has_issue_as_bad_as(&self, severity: Severity) -> bool {
        if severity >= Severity::Warning && self.overdue_queue().is_some() {
            return true;
        }
        self.issues.iter().any(|issue| issue.severity <= severity)
    }

    /// The review queue, if it needs attention.
    pub fn overdue_queue(&self) -> Option<&Queue> {
        self.review_queue
            .as_ref()
            .filter(|queue| queue.needs_attention)
    }
}

impl Health {
    fn of(issues: &[Issue], review_queue: Option<&Queue>) -> Self {
        let serious = issues.iter().filter(|issue| issue.is_serious()).count();
        let is_queue_behind = review_queue.is_some_and(|queue| queue.needs_attention);

        if is_queue_behind || serious > MAX_ISSUES_FOR_GOOD {
            Self::NeedsAttention
        } else if serious > 0 {
            Self::Good
        } else {
            Self::Healthy
        }
    }
}

impl Inventory {
    fn of(memories: &[Memory], origin: Origin) -> Self {
        let mut inventory = Self::default();
        for memory in memories {
            if memory.role.origin != origin {
                continue;
            }

            match memory.role.kind {
                Kind::Skill => inventory.skills += 1,
                Kind::Instruction => inventory.instructions += 1,
                Kind::Prompt | Kind::Command => inventory.prompts += 1,
                Kind::Agent => inventory.agents += 1,
                Kind::Guide if origin == Origin::Discovered => inventory.instructions += 1,
                Kind::Guide | Kind::Companion => continue,
            }
            inventory.total += 1;
        }
        inventory
    }
}

fn trifecta_issues(issues: &[Issue]) -> Vec<TrifectaIssue> {
    let mut found = Vec::new();
    for issue in issues {
        if issue.check == Check::Trifecta {
            found.push(TrifectaIssue {
                check: issue.check,
                skill: issue.target.clone().unwrap_or_default(),
                detail: issue.message.clone(),
            });
        }
    }
    found
}

fn broken_references(issues: &[Issue]) -> Vec<BrokenReference> {
    let mut found = Vec::new();
    for issue in issues {
        if issue.check == Check::BrokenReference {
            found.push(BrokenReference {
                source_file: issue.file.clone(),
                line: issue.line.unwrap_or(1),
                target: issue.target.clone().unwrap_or_default(),
                fix: issue.fix.clone(),
            });
        }
    }
    found
}

/// Explains why a user may see fewer files than expected.
fn notes_on_layout(memories: &[Memory]) -> Vec<String> {
    let mut notes = Vec::new();

    if memories.is_empty() {
        let note = "This workspace has no memory files: no skill, instruction, prompt or agent. \
                    `dream.roots` names further layouts.";
        notes.push(note.to_owned());
    }

    let nested_skills = memories
        .iter()
        .filter(|memory| is_nested_skill(memory))
        .count();
    if nested_skills > 0 {
        notes.push(format!(
            "Only `skills/NAME/SKILL.md` counts as a skill. \
             In {} further down, just the links were checked.",
            count(nested_skills, "such file")
        ));
    }

    notes
}

fn is_nested_skill(memory: &Memory) -> bool {
    memory.role.kind == Kind::Companion && memory.path.to_lowercase().ends_with("/skill.md")
}
