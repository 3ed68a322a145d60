//! `preflight cache info|clean`.

use serde::Serialize;

use super::exit::Status;
use super::flags::OutputArgs;
use crate::cache::{self, upkeep};
use crate::error::Result;
use crate::render::output::Presentable;
use crate::render::{Block, Case, CaseResult, Document, code, text};
use crate::text::count;

#[derive(clap::Args)]
pub struct CacheArgs {
    #[arg(value_enum, default_value = "info")]
    action: Action,
    #[command(flatten)]
    pub output: OutputArgs,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Action {
    /// Show where the cache is and how large
    Info,
    /// Empty it, sparing what a running check uses
    Clean,
}

#[derive(Serialize)]
struct Contents {
    path: String,
    parts: Vec<upkeep::Usage>,
    repositories_in_use: usize,
}

impl Presentable for Contents {
    fn document(&self) -> Document {
        let row = |usage: &upkeep::Usage| {
            vec![
                text(usage.part),
                text(usage.entries.to_string()),
                text(format!("{:.1} MB", usage.bytes as f64 / 1e6)),
            ]
        };
        let table = Block::Table {
            header: vec!["part", "entries", "size"],
            rows: self.parts.iter().map(row).collect(),
        };
        let mut blocks = vec![
            Block::Heading(text("Cache in ").then(code(&self.path))),
            table,
        ];
        if self.repositories_in_use > 0 {
            blocks.push(Block::Paragraph(text(format!(
                "Spared {} that a running check uses.",
                count(self.repositories_in_use, "folder")
            ))));
        }
        Document { blocks }
    }

    fn cases(&self) -> Vec<Case> {
        self.parts
            .iter()
            .map(|usage| Case::new("cache", usage.part, CaseResult::Passed))
            .collect()
    }
}

pub fn run(args: &CacheArgs) -> Result<Status> {
    let root = cache::root()?;
    let repositories_in_use = if args.action == Action::Clean {
        upkeep::clean(&root)?
    } else {
        0
    };
    args.output.to_output().deliver(
        "cache",
        &Contents {
            path: root.display().to_string(),
            parts: upkeep::usage(&root),
            repositories_in_use,
        },
        false,
    )?;
    Ok(Status::Passed)
}
