//! Runs pytest until every selected test has a result, starting it again after a crash or a time-out.

use std::path::Path;

use serde::Serialize;
use serde_json::json;

use super::transcript::Transcript;
use crate::blame::run::{Fault, FaultKind, Outcome, Run, SUITE, Selection, TestResult};
use crate::environment::PreparedTree;
use crate::error::{Error, Result};
use crate::python::overlay::PLUGIN;
use crate::sys::console::Progress;
use crate::sys::files;
use crate::sys::process::{Ended, Exit, Process};

const MOST_STARTS: usize = 100;
const MOST_TIMEOUTS: usize = 3;
const USAGE_ERROR: Exit = Exit::Code(4);
const NO_TESTS: Exit = Exit::Code(5);

#[derive(Debug, Serialize)]
pub struct Settings {
    pub directory: String,
    pub policy_args: Vec<String>,
    pub user_args: Vec<String>,
    pub timeout: u64,
}

pub struct Session<'a> {
    pub settings: &'a Settings,
    pub stage: &'a PreparedTree,
    pub checkout: &'a Path,
    pub log: &'a Path,
    pub progress: &'a Progress,
}

impl Session<'_> {
    pub fn run(&self, selection: Option<&Selection>, run: &mut Run) -> Result<()> {
        if !self.stage.tree.join(&self.settings.directory).is_dir() {
            let missing = format!(
                "the tree has no folder `{}` to run pytest in",
                self.settings.directory
            );
            run.record_fault(SUITE, Fault::new(FaultKind::NothingRan, missing), Some(0));
            return Ok(());
        }
        let (mut unloadable, mut timeouts) = (Vec::new(), 0);
        for start in 1.. {
            let (ended, transcript) = self.start(selection, &unloadable, run)?;
            let died_loading = transcript
                .file_being_loaded()
                .filter(|_| !ended.exit.timed_out());
            let victim = died_loading.clone().or_else(|| transcript.test_being_run());
            if let Some((id, place)) = &victim {
                let kind = if ended.exit.timed_out() {
                    FaultKind::Timeout
                } else {
                    place.kind
                };
                let doing = if died_loading.is_some() {
                    "loading this file"
                } else {
                    "running this test"
                };
                let message = format!("pytest {} while {doing}", ended.exit);
                run.record_fault(
                    id,
                    Fault {
                        kind,
                        message,
                        ..place.clone()
                    },
                    Some(transcript.main_process()),
                );
            } else if let Some(fault) =
                unexplained(&ended, &transcript, selection.is_some() || start > 1)
            {
                run.record_fault(SUITE, fault, Some(transcript.main_process()));
            }
            unloadable.extend(died_loading.iter().map(|(id, _)| id.clone()));
            timeouts += usize::from(ended.exit.timed_out());
            let remaining: Vec<&String> = transcript
                .collected()
                .iter()
                .filter(|id| !run.tests.contains_key(*id))
                .collect();
            let made_progress = victim.is_some() || transcript.results > 0;
            if (!remaining.is_empty() || died_loading.is_some())
                && made_progress
                && start < MOST_STARTS
                && timeouts < MOST_TIMEOUTS
            {
                continue;
            }
            for id in remaining {
                run.record(
                    id,
                    TestResult {
                        outcome: Outcome::NotRun,
                        millis: 0,
                        process: Some(transcript.main_process()),
                    },
                );
            }
            return self.conclude(selection, &ended, run);
        }
        Ok(())
    }

    fn conclude(&self, selection: Option<&Selection>, ended: &Ended, run: &mut Run) -> Result<()> {
        if selection.is_some() || !(run.ran_no_test() || run.tests.keys().all(|id| id == SUITE)) {
            return Ok(());
        }
        if run
            .failures()
            .all(|(id, fault)| id == SUITE && fault.kind == FaultKind::Unexplained)
        {
            run.tests.shift_remove(SUITE);
            run.record_fault(
                SUITE,
                Fault::new(
                    FaultKind::NothingRan,
                    format!("no test ran\n{}", ended.last_words()),
                ),
                Some(0),
            );
            if ended.exit == USAGE_ERROR && !self.settings.user_args.is_empty() {
                let without_them = self
                    .pytest(&self.settings.policy_args)?
                    .arg("--collect-only")
                    .supervise(self.settings.timeout, self.log, || {})?;
                run.refusal = (without_them.exit != USAGE_ERROR)
                    .then(|| crate::text::last_lines(&ended.stderr, 6));
            }
        }
        Ok(())
    }

    fn pytest(&self, args: &[String]) -> Result<Process> {
        let no_venv = || {
            Error::new("`setup` made no .venv to run pytest with")
                .hint("have it create .venv in the project's folder")
        };
        let python = self.stage.overlay.as_ref().ok_or_else(no_venv)?.python();
        // An absolute path into the checkout would run the checkout's tests.
        let in_tree = |arg: &String| {
            Path::new(arg)
                .strip_prefix(self.checkout)
                .map_or_else(|_| arg.into(), |rest| self.stage.tree.join(rest))
        };
        let folder = self
            .stage
            .tree
            .join(&self.settings.directory)
            .components()
            .collect::<std::path::PathBuf>();
        let process = self
            .stage
            .command(python)
            .cwd(&folder)
            .env("PWD", &folder)
            .without("PYTEST_XDIST_WORKER");
        Ok(process
            .args(["-m", "pytest"])
            .args(args.iter().map(in_tree)))
    }

    fn start(
        &self,
        selection: Option<&Selection>,
        unloadable: &[String],
        run: &mut Run,
    ) -> Result<(Ended, Transcript)> {
        let (request, events) = (
            self.stage.beside.join("request.json"),
            self.stage.beside.join("events.jsonl"),
        );
        let narrow = matches!(selection, Some(Selection::Alone(_)));
        let wishes = json!({
            "events": events.to_string_lossy(),
            "directory": self.settings.directory,
            "select": selection.map(Selection::ids),
            "narrow": narrow,
            "done": run.tests.keys().collect::<Vec<_>>(),
            "unloadable": unloadable,
            "user_args": self.settings.user_args,
            // Coverage slows tests down, which is part of their context.
            "coverage": !narrow && run.tests.is_empty(),
        });
        files::write(&request, wishes.to_string())?;
        files::write(&events, "")?;
        let mut args = [&self.settings.policy_args[..], &self.settings.user_args[..]].concat();
        let options_end = args
            .iter()
            .position(|arg| arg == "--")
            .unwrap_or(args.len());
        args.splice(
            options_end..options_end,
            [
                "--maxfail=0",
                "--continue-on-collection-errors",
                "-p",
                PLUGIN,
            ]
            .map(str::to_owned),
        );
        let mut transcript = Transcript::open(&events, run)?;
        let ended = self
            .pytest(&args)?
            .env("PREFLIGHT_REQUEST", &request)
            .supervise(self.settings.timeout, self.log, || {
                transcript.catch_up(run);
                if self.progress.is_live() && !transcript.collected().is_empty() {
                    self.progress
                        .count(transcript.results, transcript.collected().len());
                }
            })?;
        transcript.catch_up(run);
        check_environment(&ended, &transcript)?;
        Ok((ended, transcript))
    }
}

/// Faults of the machine are nobody's bug.
fn check_environment(ended: &Ended, transcript: &Transcript) -> Result<()> {
    if let Some((module, file)) = &transcript.stray {
        let cause =
            format!("the tests imported `{module}` from {file}, not from the tree under test");
        return Err(Error::new(cause).hint(
            "remove what points there, such as an absolute path in a conftest.py, or use `setup` in .preflight.yml",
        ));
    }
    if !transcript.has_started && ended.stderr.contains("No module named pytest") {
        return Err(
            Error::new("pytest is not installed in the tree's environment")
                .hint("have `setup` install it"),
        );
    }
    if !transcript.has_finished
        && [&ended.stdout, &ended.stderr]
            .iter()
            .any(|said| said.contains("No space left on device"))
    {
        return Err(
            Error::new("the disk filled up while the tests ran").hint(crate::error::FREE_SPACE)
        );
    }
    Ok(())
}

/// What is wrong with an exit that no failing test accounts for.
fn unexplained(ended: &Ended, transcript: &Transcript, is_partial: bool) -> Option<Fault> {
    if let Some(shortfall) = transcript.shortfall.as_ref().filter(|_| !is_partial) {
        return Some(Fault::new(FaultKind::Unexplained, shortfall));
    }
    let is_explained = match ended.exit {
        Exit::Code(1) => transcript.failures > 0 && transcript.has_finished,
        // Stopped at a failure, as by `--stepwise`; the next start runs the rest.
        Exit::Code(2) => {
            transcript.failures > 0
                && (1..transcript.collected().len()).contains(&transcript.results)
        }
        // A conftest.py that does not load.
        USAGE_ERROR => transcript.failures > 0 && !transcript.is_configured,
        Exit::Code(0) => {
            transcript.has_finished && (transcript.results > 0 || transcript.collected().is_empty())
        }
        exit => is_partial && exit == NO_TESTS,
    };
    let kind = if ended.exit.timed_out() {
        FaultKind::Timeout
    } else {
        FaultKind::Unexplained
    };
    (!is_explained).then(|| {
        Fault::new(
            kind,
            format!(
                "pytest {}, and no test accounts for it\n{}",
                ended.exit,
                ended.last_words()
            ),
        )
    })
}
