//! The state of a run: everything that is needed to resume it or to report on it.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::git::{Commit, CommitId};
use crate::modes::research::hypothesis::Hypothesis;
use crate::modes::research::program::{Direction, Program};
use crate::modes::research::settings::Settings;

/// The version of `state.json`.
pub const FORMAT: u32 = 1;

/// What became of an iteration.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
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

/// Where the change of an iteration came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Source {
    Baseline,
    Hypothesis,
    Proposer,
    /// The second proposer.
    Codex,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Iteration {
    /// The baseline is number 0.
    #[serde(rename = "iteration")]
    pub number: usize,
    pub status: Status,
    pub metric: Option<f64>,
    pub description: String,
    pub commit: Option<CommitId>,
    pub source: Source,
    /// Why the change was not kept. It is empty if it was.
    pub reason: String,
    /// The files that the change touches.
    #[serde(default)]
    pub files: Vec<String>,
}

impl Iteration {
    /// The metric, if this iteration made it the best so far.
    pub fn kept_metric(&self) -> Option<f64> {
        match self.status {
            Status::Kept => self.metric,
            _ => None,
        }
    }

    pub fn metric_in_words(&self) -> String {
        match self.metric {
            Some(metric) => metric.to_string(),
            None => "not measured".to_owned(),
        }
    }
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
    /// The last commit that was kept. The next change is made on top of it.
    pub best: Commit,
    pub baseline: f64,
    /// How far apart the readings of the baseline were.
    pub noise: f64,
    pub best_metric: f64,
    /// The files that the metric and the guard write. They are no part of any change.
    #[serde(rename = "litter")]
    pub generated_files: Vec<String>,
    /// The hypotheses that are still to be tried.
    pub queue: VecDeque<Hypothesis>,
    /// The baseline comes first.
    pub iterations: Vec<Iteration>,
    /// Why the run ended, once it has.
    pub ended: Option<String>,
}

impl State {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        // The version is read first, so that a newer format is not reported as damage.
        let json: serde_json::Value = serde_json::from_slice(bytes).map_err(damaged)?;
        if let Some(format) = json["format"].as_u64()
            && format > u64::from(FORMAT)
        {
            return Err(Error::new("it comes from a newer preflight").hint("upgrade preflight"));
        }

        serde_json::from_value(json).map_err(damaged)
    }

    pub fn branch(&self) -> String {
        branch_name(&self.run_id)
    }

    /// The iterations that tried a change, which are all but the baseline.
    pub fn tries(&self) -> &[Iteration] {
        self.iterations.get(1..).unwrap_or_default()
    }
}

pub fn branch_name(run_id: &str) -> String {
    format!("research/{run_id}")
}

fn damaged(error: serde_json::Error) -> Error {
    Error::new(format!("it is damaged: {error}"))
        .hint("move that run's folder away; its branch keeps what was gained")
}
