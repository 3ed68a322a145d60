//! Has the worktrees judged for `status --watch`, one at a time.
//!
//! Each check is a `preflight check` of its own, in the worktree, so that it finds that worktree's
//! environment and can be stopped without harm.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use tempfile::NamedTempFile;

use super::report::{Overview, Work};
use crate::error::{IoContext, Result};
use crate::gate::options::Options;
use crate::gate::unjudged::Unjudged;
use crate::sys::env;
use crate::sys::process::{Background, Process};
use crate::text::first_line;

/// How long the work has to stay as it is before it is judged.
const QUIET_TIME: Duration = Duration::from_secs(3);

pub struct Judge {
    /// The arguments of each check.
    command: Vec<String>,
    /// The work in all worktrees, and since when it has been like that.
    work: Vec<Work>,
    quiet_since: Instant,
    running: Option<Check>,
    /// The checks that left no verdict, which are not repeated until the work changes.
    attempts: HashMap<PathBuf, Attempt>,
}

struct Check {
    work: Work,
    process: Background,
    report: NamedTempFile,
}

struct Attempt {
    work: Work,
    /// Why it reached no verdict, if it said so.
    error: Option<String>,
}

impl Judge {
    pub fn new(options: &Options) -> Self {
        let mut command = [
            "check",
            "--dirty",
            "--siblings=worktrees",
            "--offline",
            "--json",
        ]
        .map(String::from)
        .to_vec();
        if let Some(base) = &options.base {
            command.push(format!("--base={base}"));
        }
        command.extend(options.repeatable());

        Self {
            command,
            work: Vec::new(),
            quiet_since: Instant::now(),
            running: None,
            attempts: HashMap::new(),
        }
    }

    /// Takes in a new overview.
    pub fn observe(&mut self, overview: &Overview) {
        let rows = overview.worktrees.iter();
        let work: Vec<Work> = rows.filter_map(|row| row.work.clone()).collect();
        if work != self.work {
            self.work = work;
            self.quiet_since = Instant::now();
        }

        // If only a sibling has changed, the check goes on: its run of the work alone is reused.
        if let Some(check) = &self.running
            && !self
                .work
                .iter()
                .any(|work| work.has_same_files(&check.work))
        {
            self.running = None;
        }

        self.attempts
            .retain(|_, attempt| waiting(overview).any(|work| *work == attempt.work));
    }

    /// Whether a check has ended since the last call.
    pub fn has_just_finished(&mut self) -> bool {
        let Some(check) = self.running.take_if(|check| check.process.has_ended()) else {
            return false;
        };

        let report = std::fs::read(check.report.path()).unwrap_or_default();
        let unjudged = serde_json::from_slice::<Unjudged>(&report).ok();
        let attempt = Attempt {
            work: check.work.clone(),
            error: unjudged.map(|unjudged| unjudged.error),
        };

        self.attempts.insert(check.work.folder, attempt);
        true
    }

    /// Tells whether it started a check.
    pub fn start_next_if_due(&mut self, overview: &Overview) -> Result<bool> {
        if self.running.is_some() || self.quiet_since.elapsed() < QUIET_TIME {
            return Ok(false);
        }
        let mut untried =
            waiting(overview).filter(|work| !self.attempts.contains_key(&work.folder));
        let Some(work) = untried.next() else {
            return Ok(false);
        };

        let binary = std::env::current_exe().at("find", Path::new("preflight"))?;
        let report = NamedTempFile::new().at("write to", &std::env::temp_dir())?;
        let process = Process::new(binary)
            .args(&self.command)
            .cwd(&work.folder)
            .without(env::GITHUB_STEP_SUMMARY)
            .start_in_background(report.reopen().at("write", report.path())?)?;

        self.running = Some(Check {
            work: work.clone(),
            process,
            report,
        });
        Ok(true)
    }

    /// The overview with what only the judge knows: who is being judged, and who could not be.
    pub fn annotate(&self, overview: &Overview) -> Overview {
        let mut annotated = overview.clone();

        for row in &mut annotated.worktrees {
            let Some(work) = &row.work else {
                continue;
            };
            row.is_being_judged = self
                .running
                .as_ref()
                .is_some_and(|check| check.work.folder == work.folder);

            if let Some(attempt) = self.attempts.get(&work.folder) {
                let reason = attempt
                    .error
                    .as_deref()
                    .map_or("its check was cut short", first_line);
                annotated
                    .notes
                    .push(format!("No verdict on `{}`: {reason}", row.name));
            }
        }
        annotated
    }
}

/// The work that has no verdict.
fn waiting(overview: &Overview) -> impl Iterator<Item = &Work> {
    let unjudged = overview
        .worktrees
        .iter()
        .filter(|row| row.verdict.is_none());
    unjudged.filter_map(|row| row.work.as_ref())
}
