//! `preflight cache`: shows what the cache holds, or empties it.

use std::path::Path;

use serde::Serialize;

use super::status::Status;
use crate::cache::{self, upkeep};
use crate::error::Result;
use crate::render::output::{Output, Presentable};
use crate::render::{Block, Case, CaseResult, Document, Line, code, text};
use crate::text::count;

pub fn info(output: &Output) -> Result<Status> {
    show(&cache::root()?, 0, output)
}

pub fn clean(output: &Output) -> Result<Status> {
    let root = cache::root()?;
    let repositories_in_use = upkeep::clean(&root)?;

    show(&root, repositories_in_use, output)
}

fn show(root: &Path, repositories_in_use: usize, output: &Output) -> Result<Status> {
    let mut tree_folders = Vec::new();
    for folder in upkeep::tree_folders(root) {
        tree_folders.push(folder.display().to_string());
    }

    let contents = Contents {
        tree_folders,
        path: root.display().to_string(),
        parts: upkeep::usage(root),
        repositories_in_use,
    };

    output.deliver("cache", &contents, false)?;
    Ok(Status::Passed)
}

#[derive(Serialize)]
struct Contents {
    path: String,
    /// The folders outside `path` that hold scratch trees.
    tree_folders: Vec<String>,
    parts: Vec<upkeep::Usage>,
    /// How many folders a cleaning had to leave, because a running check uses them.
    repositories_in_use: usize,
}

impl Presentable for Contents {
    fn document(&self) -> Document {
        let mut document = Document::default();

        document.push(Block::Heading(text("Cache in ").then(code(&self.path))));
        document.push(Block::Table {
            header: vec!["part", "entries", "size"],
            rows: self.parts.iter().map(row).collect(),
        });

        for folder in &self.tree_folders {
            let remark = text("The size of the repositories includes their scratch trees in ");
            document.push(Block::Paragraph(remark.then(code(folder)).then(text("."))));
        }

        if self.repositories_in_use > 0 {
            let folders = count(self.repositories_in_use, "folder");
            let remark = format!("Spared {folders} that a running check uses.");
            document.push(Block::Paragraph(text(remark)));
        }

        document
    }

    fn cases(&self) -> Vec<Case> {
        self.parts
            .iter()
            .map(|usage| Case::new("cache", usage.part, CaseResult::Passed))
            .collect()
    }
}

fn row(usage: &upkeep::Usage) -> Vec<Line> {
    let megabytes = usage.bytes as f64 / 1e6;

    vec![
        text(usage.part),
        text(usage.entries.to_string()),
        text(format!("{megabytes:.1} MB")),
    ]
}
