//! Reads the plugin's events while one pytest process writes them.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use indexmap::IndexMap;
use serde::Deserialize;

use super::failure::Failure;
use super::spelling::Spelling;
use crate::blame::fault::FaultKind;
use crate::blame::run::{Outcome, ProcessId, Run, TestResult};
use crate::blame::{RunnerId, TestId};
use crate::error::{IoContext, Result};

/// One line of the events file. Ids are pytest's node ids.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Event {
    /// `missing` lists the paths that the user named and this tree lacks.
    Configured {
        root: Option<String>,
        missing: Vec<String>,
    },
    /// `shuffles` says that preflight's own seed decided the order of the tests.
    Seed {
        name: String,
        value: String,
        shuffles: bool,
    },
    Collecting {
        id: String,
        file: Option<String>,
    },
    Loaded {
        file: Option<String>,
    },
    /// `part` names a class, if its file has had an error already.
    CollectError {
        id: String,
        part: Option<String>,
        #[serde(flatten)]
        failure: Failure,
    },
    FileSkipped {
        id: String,
        reason: String,
    },
    Collected {
        ids: Vec<String>,
        xdist: bool,
    },
    Start {
        id: String,
        line: u32,
    },
    /// An xdist worker has set the test up.
    Assigned {
        id: String,
        worker: String,
    },
    Result(Finished),
    ExitCodeCleared {},
    Stray(StrayModule),
    Finish {
        shortfall: Option<String>,
    },
}

#[derive(Deserialize)]
struct Finished {
    id: String,
    subtest: Option<String>,
    outcome: ReportedOutcome,
    #[serde(default)]
    skip_reason: String,
    seconds: f64,
    /// The name of the xdist worker, or empty.
    worker: String,
    #[serde(flatten)]
    failure: Failure,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum ReportedOutcome {
    Passed,
    Skipped,
    ExpectedFailure,
    Failed,
}

/// A module of the project that was imported from outside the scratch tree.
#[derive(Deserialize)]
pub struct StrayModule {
    pub module: String,
    pub file: String,
}

/// A file or a test that was started and has not ended.
#[derive(Clone)]
pub struct Unfinished {
    pub id: TestId,
    /// Relative to the top of the repository.
    pub path: Option<String>,
    pub line: Option<u32>,
    pub process: ProcessId,
}

impl Unfinished {
    pub fn is_conftest(&self) -> bool {
        Path::new(self.id.group()).ends_with("conftest.py")
    }
}

/// A test that is running.
struct Running {
    first_line: u32,
    process: ProcessId,
}

pub struct Events {
    reader: BufReader<File>,
    partial_line: Vec<u8>,
    runner: RunnerId,
    spelling: Spelling,
    /// pytest's rootdir, which node ids are relative to.
    root: String,
    loading: Option<Unfinished>,
    collected: Option<Vec<TestId>>,
    running: IndexMap<TestId, Running>,
    main_process: ProcessId,
    workers: HashMap<String, ProcessId>,
    pub results: usize,
    pub failures: usize,
    pub has_started: bool,
    pub is_configured: bool,
    pub has_finished: bool,
    /// The plugin has kept the failed tests from affecting the exit code.
    pub is_exit_code_cleared: bool,
    pub coverage_shortfall: Option<String>,
    pub stray: Option<StrayModule>,
}

impl Events {
    /// `run` holds the results of this session's earlier processes, if there were any.
    pub fn open(path: &Path, spelling: Spelling, run: &Run) -> Result<Self> {
        let runner = spelling.runner;
        let last_process = run
            .results_of(runner)
            .map(|(_, result)| result.process)
            .max();
        let main_process = match last_process {
            Some(ProcessId(last)) => ProcessId(last.saturating_add(1)),
            None => ProcessId::default(),
        };

        Ok(Self {
            reader: BufReader::new(File::open(path).at("read", path)?),
            partial_line: Vec::new(),
            runner,
            spelling,
            root: String::new(),
            loading: None,
            collected: None,
            running: IndexMap::new(),
            main_process,
            workers: HashMap::new(),
            results: 0,
            failures: 0,
            has_started: false,
            is_configured: false,
            has_finished: false,
            is_exit_code_cleared: false,
            coverage_shortfall: None,
            stray: None,
        })
    }

    pub fn main_process(&self) -> ProcessId {
        self.main_process
    }

    pub fn collected(&self) -> &[TestId] {
        self.collected.as_deref().unwrap_or_default()
    }

    /// The file whose import never ended.
    pub fn file_being_loaded(&self) -> Option<Unfinished> {
        if self.collected.is_some() {
            return None;
        }

        self.loading.clone()
    }

    /// The test that never ended. Under xdist it is the one that had been running longest.
    pub fn test_being_run(&self) -> Option<Unfinished> {
        let (id, running) = self.running.first()?;
        let path = self.spelling.path(&self.root, id);

        Some(Unfinished {
            id: id.clone(),
            path: Some(path),
            line: Some(running.first_line),
            process: running.process,
        })
    }

    /// Takes in the lines that are complete. A damaged line is passed over, which leaves its test
    /// without a result.
    pub fn catch_up(&mut self, run: &mut Run) {
        while self
            .reader
            .read_until(b'\n', &mut self.partial_line)
            .is_ok()
            && self.partial_line.ends_with(b"\n")
        {
            let line = std::mem::take(&mut self.partial_line);
            match serde_json::from_slice(&line) {
                Ok(event) => self.apply(event, run),
                Err(error) => {
                    log::debug!("passed over a damaged event of the pytest plugin: {error}")
                }
            }
        }
    }

    fn id(&self, node_id: &str) -> TestId {
        self.spelling.id(&self.root, node_id)
    }

    fn id_of_file(&self, node_id: &str, file: Option<&str>) -> TestId {
        match (node_id, file) {
            ("" | ".", _) => self.spelling.suite(),
            // pytest has not said where its rootdir is.
            (_, Some(file)) if !self.is_configured && self.spelling.folder.is_some() => {
                self.id(file)
            }
            _ => self.id(node_id),
        }
    }

    fn apply(&mut self, event: Event, run: &mut Run) {
        self.has_started = true;

        match event {
            Event::Configured { root, missing } => {
                self.root = root.unwrap_or_default();
                self.is_configured = true;
                if let Some(path) = missing.first() {
                    run.refused_arguments = Some(format!("file or directory not found: {path}"));
                }
            }
            Event::Seed {
                name,
                value,
                shuffles,
            } => {
                run.seeds.insert(name, value);
                if shuffles {
                    run.shuffled.insert(self.runner);
                }
            }
            Event::Collecting { id, file } => {
                self.loading = Some(Unfinished {
                    id: self.id_of_file(&id, file.as_deref()),
                    path: file,
                    line: None,
                    process: self.main_process,
                });
            }
            Event::Loaded { file } => {
                self.loading.take_if(|loading| loading.path == file);
            }
            Event::CollectError { id, part, failure } => {
                self.record_collection_error(&id, part.as_deref(), failure, run)
            }
            Event::FileSkipped { id, reason } => {
                run.skips.add_file(self.id(&id).to_string(), &reason);
            }
            Event::Collected { ids, xdist } => {
                self.collected = Some(ids.iter().map(|id| self.id(id)).collect());
                if xdist {
                    run.shuffled.insert(self.runner);
                }
            }
            Event::Start { id, line } => {
                let running = Running {
                    first_line: line,
                    process: self.main_process,
                };
                self.running.insert(self.id(&id), running);
            }
            Event::Assigned { id, worker } => {
                let id = self.id(&id);
                let process = self.process_of(worker);
                if let Some(running) = self.running.get_mut(&id) {
                    running.process = process;
                }
            }
            Event::ExitCodeCleared {} => self.is_exit_code_cleared = true,
            Event::Result(finished) => self.record_result(finished, run),
            Event::Stray(stray) => self.stray = Some(stray),
            Event::Finish { shortfall } => {
                self.has_finished = true;
                self.coverage_shortfall = shortfall;
            }
        }
    }

    fn record_collection_error(
        &mut self,
        node_id: &str,
        part: Option<&str>,
        failure: Failure,
        run: &mut Run,
    ) {
        self.loading = None;
        self.failures += 1;

        let id = self.id_of_file(node_id, failure.file.as_deref());

        // No test below a conftest.py runs if that file does not load.
        let path = Path::new(id.group());
        if path.ends_with("conftest.py")
            && let Some(folder) = path.parent()
        {
            run.record_gap(self.runner, &folder.to_string_lossy());
        }

        let id = match part {
            Some(part) => id.subtest(part),
            None => id,
        };
        run.record_fault(
            id,
            failure.into_fault(FaultKind::Collection),
            self.main_process,
        );
    }

    fn record_result(&mut self, finished: Finished, run: &mut Run) {
        let outcome = match finished.outcome {
            ReportedOutcome::Passed => Outcome::Passed,
            ReportedOutcome::Skipped => {
                run.skips.add_test(&finished.skip_reason);
                Outcome::Skipped
            }
            ReportedOutcome::ExpectedFailure => Outcome::ExpectedFailure,
            ReportedOutcome::Failed => {
                self.failures += 1;
                Outcome::failed(finished.failure.into_fault(FaultKind::Test))
            }
        };

        let mut id = self.id(&finished.id);
        if let Some(label) = &finished.subtest {
            id = id.subtest(label);
        } else {
            self.running.shift_remove(&id);
            self.results += 1;
        }

        let millis = (finished.seconds * 1000.0) as u32;
        let process = self.process_of(finished.worker);
        run.record(
            id,
            TestResult {
                outcome,
                millis,
                process,
            },
        );
    }

    /// Workers are numbered as they first report, on from the main process.
    fn process_of(&mut self, worker: String) -> ProcessId {
        let known = u16::try_from(self.workers.len()).unwrap_or(u16::MAX);
        let next = ProcessId(self.main_process.0.saturating_add(known));

        *self.workers.entry(worker).or_insert(next)
    }
}
