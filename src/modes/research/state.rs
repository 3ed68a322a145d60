//! A run's state on disk. `state.json` alone is the record; the other files are rewritten from it.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::hypothesis::Hypothesis;
use super::program::{Direction, Program};
use super::site::Runner;
use crate::error::{Error, Result};
use crate::git::Commit;
use crate::render::output::to_json;
use crate::render::{markdown, wire_name};
use crate::sys::files::{self, Lock};

pub const FORMAT: u32 = 1;
const HOME: &str = ".experiments";
const STATE_FILE: &str = "state.json";
const STATE_LIMIT: u64 = 256 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Baseline,
    Kept,
    Reverted,
    OutOfScope,
    NoOp,
    Timeout,
    Failed,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    Baseline,
    Hypothesis,
    Proposer,
    Codex,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Iteration {
    pub iteration: usize,
    pub status: Status,
    pub metric: Option<f64>,
    pub description: String,
    pub commit: Option<String>,
    pub source: Source,
    /// Why it was not kept.
    pub reason: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Settings {
    pub runner: Runner,
    pub proposer: Option<String>,
    pub codex: Option<String>,
    pub proposer_timeout: u64,
    pub keeps_journal: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct State {
    pub format: u32,
    pub run_id: String,
    pub program: Program,
    pub direction: Direction,
    pub max_iterations: usize,
    pub settings: Settings,
    pub start: Commit,
    pub best: Commit,
    pub baseline: f64,
    pub noise: f64,
    pub best_metric: f64,
    /// What the metric and the guard leave behind.
    pub litter: Vec<String>,
    pub queue: VecDeque<Hypothesis>,
    pub iterations: Vec<Iteration>,
    /// Why it ended, once it has.
    pub ended: Option<String>,
}

fn runs_folder(root: &Path) -> PathBuf {
    root.join(HOME).join("state")
}

/// The folder of one run, which no other process uses meanwhile.
pub struct Record {
    pub folder: PathBuf,
    _held: Lock,
}

impl Record {
    fn hold(folder: PathBuf) -> Result<Option<Self>> {
        Ok(Lock::try_exclusive(&folder.join("lock"))?.map(|held| Self {
            folder,
            _held: held,
        }))
    }

    /// The folder's name is the run's id. `is_taken` says whether a branch has that id already.
    pub fn create(root: &Path, now: &jiff::Zoned, is_taken: impl Fn(&str) -> bool) -> Result<Self> {
        let ignore = root.join(HOME).join(".gitignore");
        if !std::fs::read(&ignore).is_ok_and(|rules| !rules.is_empty()) {
            files::write(&ignore, "*\n")?;
        }
        let mut id = now.strftime("%Y%m%d-%H%M%S").to_string();
        loop {
            let folder = runs_folder(root).join(&id);
            match (!folder.exists() && !is_taken(&id))
                .then(|| Self::hold(folder))
                .transpose()?
                .flatten()
            {
                Some(record) => return Ok(record),
                None => id.push('b'),
            }
        }
    }

    pub fn latest_unfinished(root: &Path) -> Result<(Self, State)> {
        for folder in files::children(&runs_folder(root)).into_iter().rev() {
            let path = folder.join(STATE_FILE);
            let read = || {
                files::read(&path, STATE_LIMIT)?
                    .map(|bytes| State::parse(&bytes).map_err(|error| error.within(path.display())))
                    .transpose()
            };
            if read()?.is_some_and(|state| state.ended.is_none()) {
                let running = || {
                    Error::new(format!(
                        "the run {} is still going",
                        files::name_of(&folder)
                    ))
                    .hint("wait for it, or interrupt it")
                };
                let record = Self::hold(folder.clone())?.ok_or_else(running)?;
                // Read again, now that nobody else can write it.
                return Ok((record, read()?.ok_or_else(running)?));
            }
        }
        Err(Error::new("there is no unfinished run to resume")
            .hint("start one with `preflight research run`"))
    }

    /// `state.json` comes last: until it is there, the iteration has not happened.
    pub fn save(&self, state: &State) -> Result<()> {
        let lines = state
            .iterations
            .iter()
            .filter_map(|step| serde_json::to_string(step).ok())
            .map(|line| line + "\n");
        files::save(
            &self.folder.join("experiments.jsonl"),
            lines.collect::<String>(),
        )?;
        files::save(
            &self.folder.join("diary.md"),
            markdown::render(&state.diary(), usize::MAX),
        )?;
        if state.settings.keeps_journal {
            files::save(&self.folder.join("journal.md"), state.journal())?;
        }
        files::save(&self.folder.join(STATE_FILE), to_json(state)?)
    }
}

impl State {
    fn parse(bytes: &[u8]) -> Result<Self> {
        let damaged = |error: serde_json::Error| {
            Error::new(format!("it is damaged: {error}"))
                .hint("move that run's folder away; its branch keeps what was gained")
        };
        let json: serde_json::Value = serde_json::from_slice(bytes).map_err(damaged)?;
        if json["format"].as_u64() > Some(FORMAT.into()) {
            return Err(Error::new("it comes from a newer preflight").hint("upgrade preflight"));
        }
        serde_json::from_value(json).map_err(damaged)
    }

    pub fn branch(&self) -> String {
        format!("research/{}", self.run_id)
    }

    /// What each iteration taught.
    pub fn journal(&self) -> String {
        let lesson = |step: &Iteration| {
            let outcome = step
                .metric
                .filter(|_| step.status == Status::Kept)
                .map_or_else(
                    || step.reason.replace('\n', "\n  "),
                    |metric| format!("it gave {metric}"),
                );
            format!(
                "- Iteration {}, {}: {}\n  {outcome}\n",
                step.iteration,
                wire_name(&step.status),
                step.description
            )
        };
        self.iterations.iter().skip(1).map(lesson).collect()
    }
}
