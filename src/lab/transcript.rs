//! Reads the plugin's events while one pytest process writes them.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use indexmap::IndexMap;
use serde::Deserialize;

use crate::blame::run::{Fault, FaultKind, Outcome, Run, SUITE, TestResult, subtest_id};
use crate::error::{IoContext, Result};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Event {
    Configured {
        root: Option<String>,
        missing: Vec<String>,
    },
    Collecting {
        id: String,
        file: Option<String>,
    },
    Loaded {
        id: String,
    },
    CollectError {
        id: String,
        message: String,
        file: Option<String>,
        line: Option<u32>,
    },
    Collected {
        ids: Vec<String>,
        xdist: bool,
    },
    Start {
        id: String,
        line: u32,
    },
    Result(Finished),
    Stray {
        module: String,
        file: String,
    },
    Finish {
        shortfall: Option<String>,
    },
}

#[derive(Deserialize)]
struct Finished {
    id: String,
    subtest: Option<String>,
    outcome: String,
    seconds: f64,
    worker: String,
    #[serde(default)]
    message: String,
    file: Option<String>,
    line: Option<u32>,
}

pub struct Transcript {
    reader: BufReader<File>,
    partial_line: Vec<u8>,
    /// pytest's rootdir, which ids are relative to.
    root: String,
    loading: Option<(String, Option<String>)>,
    collected: Option<Vec<String>>,
    running: IndexMap<String, u32>,
    first_process: u16,
    workers: HashMap<String, u16>,
    pub results: usize,
    pub failures: usize,
    pub has_started: bool,
    pub is_configured: bool,
    pub has_finished: bool,
    pub shortfall: Option<String>,
    pub stray: Option<(String, String)>,
}

impl Transcript {
    pub fn open(events: &Path, run: &Run) -> Result<Self> {
        Ok(Self {
            reader: BufReader::new(File::open(events).at("read", events)?),
            partial_line: Vec::new(),
            root: String::new(),
            loading: None,
            collected: None,
            running: IndexMap::new(),
            first_process: run
                .tests
                .values()
                .filter_map(|result| result.process)
                .max()
                .map_or(0, |last| last.saturating_add(1)),
            workers: HashMap::new(),
            results: 0,
            failures: 0,
            has_started: false,
            is_configured: false,
            has_finished: false,
            shortfall: None,
            stray: None,
        })
    }

    pub fn main_process(&self) -> u16 {
        self.first_process
    }

    pub fn collected(&self) -> &[String] {
        self.collected.as_deref().unwrap_or_default()
    }

    /// The file whose import never ended, with its place.
    pub fn file_being_loaded(&self) -> Option<(String, Fault)> {
        let (id, file) = self.loading.clone().filter(|_| self.collected.is_none())?;
        Some((
            id,
            Fault {
                file,
                ..Fault::new(FaultKind::Collection, "")
            },
        ))
    }

    /// The test that never ended, with its place; under xdist, the one that had been running longest.
    pub fn test_being_run(&self) -> Option<(String, Fault)> {
        let (id, line) = self.running.first()?;
        let file = Path::new(&self.root)
            .join(id.split("::").next()?)
            .to_string_lossy()
            .trim_start_matches("./")
            .to_owned();
        Some((
            id.clone(),
            Fault {
                file: Some(file),
                line: Some(*line),
                ..Fault::new(FaultKind::Test, "")
            },
        ))
    }

    /// Takes in the lines that are complete. A damaged one is passed over, which leaves its test without a result.
    pub fn catch_up(&mut self, run: &mut Run) {
        while self
            .reader
            .read_until(b'\n', &mut self.partial_line)
            .is_ok()
            && self.partial_line.ends_with(b"\n")
        {
            if let Ok(event) = serde_json::from_slice(&std::mem::take(&mut self.partial_line)) {
                self.apply(event, run);
            }
        }
    }

    fn apply(&mut self, event: Event, run: &mut Run) {
        self.has_started = true;
        match event {
            Event::Configured { root, missing } => {
                (self.root, self.is_configured) = (root.unwrap_or_default(), true);
                run.refusal = missing
                    .first()
                    .map(|path| format!("file or directory not found: {path}"));
            }
            Event::Collecting { id, file } => self.loading = Some((id, file)),
            Event::Loaded { id } => drop(self.loading.take_if(|(loading, _)| *loading == id)),
            Event::CollectError {
                id,
                message,
                file,
                line,
            } => {
                self.loading = None;
                self.failures += 1;
                let id = if id.is_empty() || id == "." {
                    SUITE.to_owned()
                } else {
                    id
                };
                run.record_fault(
                    id,
                    Fault {
                        kind: FaultKind::Collection,
                        message,
                        file,
                        line,
                    },
                    Some(self.first_process),
                );
            }
            Event::Collected { ids, xdist } => {
                self.collected = Some(ids);
                run.used_xdist |= xdist;
            }
            Event::Start { id, line } => drop(self.running.insert(id, line)),
            Event::Result(finished) => self.record(finished, run),
            Event::Stray { module, file } => self.stray = Some((module, file)),
            Event::Finish { shortfall } => (self.has_finished, self.shortfall) = (true, shortfall),
        }
    }

    fn record(&mut self, finished: Finished, run: &mut Run) {
        let outcome = match finished.outcome.as_str() {
            "passed" => Outcome::Passed,
            "skipped" => Outcome::Skipped,
            "expected_failure" => Outcome::ExpectedFailure,
            _ => {
                self.failures += 1;
                Outcome::Failed(Box::new(Fault {
                    kind: FaultKind::Test,
                    message: finished.message,
                    file: finished.file,
                    line: finished.line,
                }))
            }
        };
        let next = self
            .first_process
            .saturating_add(u16::try_from(self.workers.len()).unwrap_or(u16::MAX));
        let process = *self.workers.entry(finished.worker).or_insert(next);
        let id = match finished.subtest {
            Some(label) => subtest_id(&finished.id, &label),
            None => {
                self.running.shift_remove(&finished.id);
                self.results += 1;
                finished.id
            }
        };
        run.record(
            id,
            TestResult {
                outcome,
                millis: (finished.seconds * 1000.0) as u32,
                process: Some(process),
            },
        );
    }
}
