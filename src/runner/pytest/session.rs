//! Runs pytest until every selected test has a result, starting it again after a crash or a time-out.

use std::path::Path;

use serde::Serialize;

use super::command::{OWN_OPTIONS, Settings};
use super::events::{Events, Unfinished};
use super::exit::{self, Extent};
use super::spelling::Spelling;
use crate::blame::fault::{Fault, FaultKind};
use crate::blame::run::{Outcome, ProcessId, Run, TestResult};
use crate::blame::signature::{Cause, Phase};
use crate::blame::{RunnerId, Selection, TestId};
use crate::error::Result;
use crate::render::output::to_json;
use crate::runner::interface::Job;
use crate::sys::files;
use crate::sys::process::{Ended, Exit};
use crate::text;

const MOST_STARTS: usize = 100;
const MOST_TIMEOUTS: usize = 3;

/// What the plugin is asked to do.
#[derive(Serialize)]
struct Request<'a> {
    /// The file to append events to.
    events: String,
    /// A folder outside the tree that no other run uses.
    run_folder: String,
    directory: &'a str,
    ids_start_at_top: bool,
    /// The tests to run, in this order. `None` asks for all of them.
    select: Option<Vec<String>>,
    /// Load only the files of the selected tests.
    narrow: bool,
    /// The tests that got their results before pytest had to be started again.
    done: Vec<String>,
    /// The files that ended an earlier process while they were being loaded, from the top of the tree.
    unloadable: Vec<String>,
    user_args: &'a [String],
    /// What to take out of `sys.argv`.
    own_options: &'a [&'a str],
    coverage: bool,
    seed: u32,
}

/// What has happened in the starts so far.
#[derive(Default)]
struct History {
    starts: usize,
    timeouts: usize,
    unloadable: Vec<String>,
}

pub struct Session<'a> {
    pub runner: RunnerId,
    pub spelling: Spelling,
    pub settings: &'a Settings,
    pub checkout: &'a Path,
    pub job: &'a Job<'a>,
}

impl Session<'_> {
    pub fn run(&self, run: &mut Run) -> Result<()> {
        if !self.settings.folder_in(self.job.tree).is_dir() {
            let message = format!(
                "the tree has no folder `{}` to run pytest in",
                self.settings.directory
            );
            self.record_nothing_ran(message, run);
            return Ok(());
        }

        if self.job.tree.overlay.is_none() {
            record_unprepared(
                "`setup` made no .venv in the project's folder to run pytest with",
                run,
            );
            return Ok(());
        }

        let mut history = History::default();
        loop {
            let (ended, events) = self.start(&history, run)?;
            if exit::lacks_pytest(&ended, &events) {
                record_unprepared(
                    "pytest is not installed in the tree's environment; have `setup` install it",
                    run,
                );
                return Ok(());
            }

            history.starts += 1;
            history.timeouts += usize::from(ended.exit.timed_out());

            let casualty = self.record_ending(&ended, &events, &history, run);
            let died_loading = matches!(casualty, Some(Casualty::File(_)));
            let made_progress = casualty.is_some() || events.results > 0;
            if let Some(Casualty::File(file)) = casualty {
                history.unloadable.extend(file.path);
            }

            let remaining: Vec<TestId> = events
                .collected()
                .iter()
                .filter(|id| !run.has(id))
                .cloned()
                .collect();
            let has_work_left = died_loading || !remaining.is_empty();
            let may_start_again = history.starts < MOST_STARTS && history.timeouts < MOST_TIMEOUTS;
            if has_work_left && made_progress && may_start_again {
                log::debug!(
                    "pytest {} with tests left to run, so it is started again",
                    ended.exit
                );
                continue;
            }

            for id in remaining {
                run.record(
                    id,
                    TestResult::untimed(Outcome::NotRun, events.main_process()),
                );
            }
            return self.explain_empty_run(&ended, run);
        }
    }

    fn start(&self, history: &History, run: &mut Run) -> Result<(Ended, Events)> {
        let request_file = self.job.tree.run_folder.join("request.json");
        let events_file = self.job.tree.run_folder.join("events.jsonl");
        files::write(
            &request_file,
            to_json(&self.request(&events_file, history, run))?,
        )?;
        files::write(&events_file, "")?;

        let mut events = Events::open(&events_file, self.spelling.clone(), run)?;
        let pytest = self.settings.pytest(
            self.job.tree,
            self.checkout,
            &self.settings.args_with_plugin(),
        )?;
        let pytest = self.job.seed.fix_hashing(pytest, run);
        let ended = pytest.env("PREFLIGHT_REQUEST", &request_file).supervise(
            self.job.timeout,
            self.job.log,
            || {
                events.catch_up(run);
                if self.job.progress.is_live() && !events.collected().is_empty() {
                    self.job
                        .progress
                        .count(events.results, events.collected().len());
                }
            },
        )?;
        events.catch_up(run);

        exit::require_sound_machine(&ended, &events)?;
        Ok((ended, events))
    }

    fn request(&self, events_file: &Path, history: &History, run: &Run) -> Request<'_> {
        let spell = |ids: &[TestId]| ids.iter().map(TestId::to_string).collect();
        let narrow = matches!(self.job.selection, Some(Selection::Alone(_)));
        let done: Vec<String> = run
            .results_of(self.runner)
            .map(|(id, _)| id.to_string())
            .collect();

        Request {
            events: events_file.to_string_lossy().into_owned(),
            run_folder: self.job.tree.run_folder.to_string_lossy().into_owned(),
            directory: &self.settings.directory,
            ids_start_at_top: self.settings.ids_start_at_top,
            select: self.job.selection.map(|selection| spell(selection.ids())),
            narrow,
            // Coverage slows tests down, which is part of their context. After a restart it would
            // measure only the rest of the suite.
            coverage: !narrow && done.is_empty(),
            done,
            unloadable: history.unloadable.clone(),
            user_args: &self.settings.user_args,
            own_options: &OWN_OPTIONS,
            seed: self.job.seed.0,
        }
    }

    /// A process that ends early fails whatever it was busy with. Any other bad exit that no test
    /// accounts for is a failure of the suite.
    fn record_ending(
        &self,
        ended: &Ended,
        events: &Events,
        history: &History,
        run: &mut Run,
    ) -> Option<Casualty> {
        if let Some(file) = events.file_being_loaded()
            && ended.exit.timed_out()
        {
            self.record_hang_in_import(file, ended, run);
            return None;
        }

        // pytest cannot be started again without a conftest.py, as it can without a file of tests.
        if let Some(file) = events.file_being_loaded()
            && !file.is_conftest()
        {
            let message = format!("pytest {} while loading this file", ended.exit);
            let fault = Fault::new(FaultKind::Collection, message)
                .caused_by(Cause::in_phase(Phase::Crash))
                .at(file.path.clone(), file.line);
            run.record_fault(file.id.clone(), fault, file.process);
            return Some(Casualty::File(file));
        }

        if let Some(test) = events.test_being_run() {
            let message = format!("pytest {} while running this test", ended.exit);
            let fault = if ended.exit.timed_out() {
                Fault::new(FaultKind::Timeout, message)
            } else {
                Fault::new(FaultKind::Test, message).caused_by(Cause::in_phase(Phase::Crash))
            };
            run.record_fault(test.id, fault.at(test.path, test.line), test.process);
            return Some(Casualty::Test);
        }

        let is_whole = self.job.selection.is_none() && history.starts == 1;
        let extent = if is_whole {
            Extent::WholeSuite
        } else {
            Extent::SomeTests
        };
        if let Some(fault) = exit::unexplained_fault(ended, events, extent) {
            run.record_fault(
                self.spelling.suite(),
                self.without_tree(fault),
                events.main_process(),
            );
        }

        None
    }

    /// pytest is not started again, since every other file that imports the same module would hang too.
    fn record_hang_in_import(&self, file: Unfinished, ended: &Ended, run: &mut Run) {
        let message = format!("pytest {} while loading this file", ended.exit);
        let fault = Fault::new(FaultKind::Timeout, message).at(file.path, file.line);

        run.record_fault(file.id, fault, file.process);
        run.record_gap(self.runner, "");
    }

    /// A full run without a single test is a failure of its own kind, unless a collection error
    /// already says why.
    fn explain_empty_run(&self, ended: &Ended, run: &mut Run) -> Result<()> {
        if self.job.selection.is_some() {
            return Ok(());
        }

        let suite = self.spelling.suite();
        let is_empty = run.ran_no_test_of(self.runner)
            || run.results_of(self.runner).all(|(id, _)| *id == suite);
        let has_no_known_cause = run
            .failures()
            .filter(|(id, _)| id.runner() == self.runner)
            .all(|(id, fault)| *id == suite && fault.kind == FaultKind::Unexplained);
        if !is_empty || !has_no_known_cause {
            return Ok(());
        }

        run.remove(&suite);
        if self.is_left_out_by_arguments(ended)? {
            return Ok(());
        }
        self.record_nothing_ran(format!("no test ran\n{}", ended.last_words()), run);

        if ended.exit == exit::USAGE_ERROR && !self.settings.user_args.is_empty() {
            run.refused_arguments = None;
            if self.starts_without_user_args()? {
                run.refused_arguments = Some(text::last_lines(&ended.stderr, 6));
            }
        }

        Ok(())
    }

    /// Tells a mistake in the user's arguments from one in the tree's own settings.
    fn starts_without_user_args(&self) -> Result<bool> {
        Ok(self.collect_with(&self.settings.policy_args)? != exit::USAGE_ERROR)
    }

    /// Arguments such as `-k` need only match tests in some of the projects.
    fn is_left_out_by_arguments(&self, ended: &Ended) -> Result<bool> {
        let may_be_left_out = self.settings.is_one_of_several
            && ended.exit == exit::NO_TESTS
            && !self.settings.args().is_empty();
        Ok(may_be_left_out && self.collect_with(&[])? == exit::PASSED)
    }

    fn collect_with(&self, args: &[String]) -> Result<Exit> {
        let pytest = self.settings.pytest(self.job.tree, self.checkout, args)?;
        let ended =
            pytest
                .arg("--collect-only")
                .supervise(self.job.timeout, self.job.log, || {})?;

        Ok(ended.exit)
    }

    fn record_nothing_ran(&self, message: String, run: &mut Run) {
        let fault = Fault::new(FaultKind::NothingRan, message);
        run.record_fault(
            self.spelling.suite(),
            self.without_tree(fault),
            ProcessId::default(),
        );
    }

    /// For a fault that quotes pytest's output, which names the scratch tree.
    fn without_tree(&self, fault: Fault) -> Fault {
        let tree = self.job.tree.tree.to_string_lossy();
        Fault::new(fault.kind, fault.message.replace(tree.as_ref(), "<tree>"))
    }
}

/// A change can take pytest out of its tree's environment. That is a failure of this tree alone.
fn record_unprepared(message: &str, run: &mut Run) {
    let fault = Fault::new(FaultKind::Unexplained, message);
    run.record_fault(TestId::setup(), fault, ProcessId::default());
}

/// What pytest was busy with when it ended early.
enum Casualty {
    File(Unfinished),
    Test,
}
