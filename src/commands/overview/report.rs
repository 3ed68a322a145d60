//! The report of `preflight status`. Other programs read its JSON, so fields are only ever added.

use std::path::PathBuf;

use serde::Serialize;

use crate::blame::finding::Verdict;
use crate::gate::last_verdict::Situation;
use crate::gate::report::Named;
use crate::git;
use crate::render::output::Presentable;
use crate::render::{Block, Case, CaseResult, Document, Line, Tone, code, text, toned, wire_name};
use crate::text::{count, some_of};

pub(super) const MODE: &str = "status";

const RIVALS_NAMED: usize = 2;
const FILES_NAMED: usize = 2;

#[derive(Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Overview {
    pub schema_version: u32,
    pub base: Named,
    pub worktrees: Vec<Row>,
    pub notes: Vec<String>,
}

#[derive(Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Row {
    pub name: String,
    pub path: String,
    /// The number of commits that the base lacks.
    pub ahead: usize,
    /// The number of files that differ from the last commit.
    pub dirty: usize,
    pub conflicts: Vec<Conflict>,
    /// The last verdict, for as long as it describes these files, this base and these siblings.
    pub verdict: Option<Verdict>,
    /// `None` if the worktree has nothing to judge.
    #[serde(skip)]
    pub work: Option<Work>,
    #[serde(skip)]
    pub is_being_judged: bool,
}

/// What a check of one worktree would be about.
#[derive(Clone, PartialEq, Eq)]
pub struct Work {
    pub folder: PathBuf,
    /// The worktree's files on the base.
    pub alone: Situation,
    pub among_siblings: Situation,
}

impl Work {
    pub fn has_same_files(&self, other: &Self) -> bool {
        self.folder == other.folder && self.alone == other.alone
    }
}

#[derive(Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Conflict {
    /// The name of the base, or of another worktree.
    pub with: String,
    pub files: Vec<String>,
}

impl Row {
    fn needs_attention(&self) -> bool {
        !self.conflicts.is_empty() || self.verdict.is_some_and(Verdict::blocks)
    }

    fn cells(&self) -> Vec<Line> {
        let verdict = match self.verdict {
            Some(verdict) if verdict.blocks() => toned(Tone::Bad, wire_name(&verdict)),
            Some(verdict) => toned(Tone::Good, wire_name(&verdict)),
            None if self.is_being_judged => toned(Tone::Caution, "judging…"),
            None => text("-"),
        };

        vec![
            code(&self.name),
            text(self.ahead.to_string()),
            text(self.dirty.to_string()),
            verdict,
            toned(Tone::Bad, self.describe_conflicts()),
        ]
    }

    /// For example "tidy, #12 in shop/roles.py".
    fn describe_conflicts(&self) -> String {
        if self.conflicts.is_empty() {
            return String::new();
        }

        let rivals: Vec<&String> = self.conflicts.iter().map(|found| &found.with).collect();
        let mut files: Vec<&String> = self
            .conflicts
            .iter()
            .flat_map(|found| &found.files)
            .collect();
        files.sort();
        files.dedup();

        format!(
            "{} in {}",
            some_of(&rivals, RIVALS_NAMED),
            some_of(&files, FILES_NAMED)
        )
    }

    fn case(&self) -> Case {
        let result = match self.verdict {
            Some(verdict) if verdict.blocks() => CaseResult::Failure {
                kind: wire_name(&verdict),
                message: "`preflight check --dirty` shows why".to_owned(),
            },
            _ if !self.conflicts.is_empty() => CaseResult::Failure {
                kind: wire_name(&Verdict::MergeConflict),
                message: format!("conflicts with {}", self.describe_conflicts()),
            },
            Some(_) => CaseResult::Passed,
            None => CaseResult::Skipped {
                kind: "no_verdict".to_owned(),
                message: "not judged as it stands".to_owned(),
            },
        };
        Case::new("worktrees", &self.name, result)
    }
}

impl Overview {
    fn headline(&self) -> Block {
        let worktrees = count(self.worktrees.len(), "worktree");
        let troubled = self.worktrees.iter().filter(|row| row.needs_attention());

        let (tone, news) = match troubled.count() {
            0 => (Tone::Good, "no conflicts".to_owned()),
            some => (Tone::Caution, format!("{some} in conflict or blocked")),
        };

        let line = text(format!("{worktrees} on "))
            .code(&self.base.name)
            .text(format!(" at {}: {news}", git::short(&self.base.commit)));
        Block::Headline(tone, line)
    }
}

impl Presentable for Overview {
    fn document(&self) -> Document {
        let mut document = Document::default();

        document.push(self.headline());
        document.push(Block::Table {
            header: vec!["worktree", "ahead", "dirty", "verdict", "conflicts with"],
            rows: self.worktrees.iter().map(Row::cells).collect(),
        });
        document.notes(&self.notes);

        document
    }

    fn cases(&self) -> Vec<Case> {
        self.worktrees.iter().map(Row::case).collect()
    }
}
