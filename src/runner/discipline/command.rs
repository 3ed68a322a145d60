//! Runs a discipline's command, and decides what its exit code and its report amount to.

use super::junit::Report;
use super::report_files::ReportFiles;
use super::results::{Reading, Repeats};
use super::tree_path::TreePath;
use super::{findings, listing, programs, rerun};
use crate::blame::fault::{Fault, FaultKind};
use crate::blame::run::{Outcome, ProcessId, Run, TestResult};
use crate::blame::{RunnerId, Selection, TestId};
use crate::cache::key::Fingerprint;
use crate::environment::PreparedTree;
use crate::error::Result;
use crate::policy::Discipline;
use crate::runner::interface::{Job, Runner};
use crate::sys::files;
use crate::sys::process::{Ended, Exit};
use crate::text::escape;

/// From this exit code up, a shell reports a missing command or a signal.
const FIRST_SHELL_EXIT_CODE: i32 = 126;
/// Only the end of a longer output may have been kept.
const WHOLE_OUTPUT_LIMIT: usize = 1 << 20;

pub struct DisciplineRunner {
    id: RunnerId,
    discipline: Discipline,
}

/// One run of `run` or of `rerun`.
struct Execution<'a> {
    command: &'a str,
    /// The cases that `rerun` was asked for.
    wanted: Option<&'a [TestId]>,
    tree: &'a PreparedTree,
    ended: Ended,
}

impl DisciplineRunner {
    pub fn new(id: RunnerId, discipline: Discipline) -> Self {
        Self { id, discipline }
    }

    fn whole_id(&self) -> TestId {
        TestId::discipline(self.id, &self.discipline.name)
    }

    /// Runs `rerun` if that can serve the job, and otherwise `run`.
    fn execute<'a>(&'a self, job: &Job<'a>, run: &mut Run) -> Result<Execution<'a>> {
        let mut command = &self.discipline.run;
        let mut wanted = None;
        let mut process = job.tree.shell(command).without(rerun::CASES_VARIABLE);

        if let Some(rerun) = &self.discipline.rerun
            && let Some(selection) = job.selection
            && let Some(list) = rerun::case_list(selection)
        {
            let file = job.tree.run_folder.join("cases.tsv");
            files::write(&file, TreePath::new(&job.tree.tree).restore(&list))?;

            command = rerun;
            wanted = Some(selection.ids());
            process = job.tree.shell(rerun).env(rerun::CASES_VARIABLE, file);
        }

        files::append(job.log, &format!("\n$ {command}\n"))?;
        let process = job.seed.fix_hashing(process, run);

        Ok(Execution {
            command,
            wanted,
            tree: job.tree,
            ended: process.supervise(job.timeout, job.log, || {})?,
        })
    }

    fn record_exit_code(&self, execution: &Execution<'_>, run: &mut Run) {
        let exit = execution.ended.exit;
        if exit.success() {
            let passed = TestResult::untimed(Outcome::Passed, ProcessId::default());
            run.record(self.whole_id(), passed);
        } else {
            self.record_problem(&exit.to_string(), execution, run);
        }
    }

    fn record_report(&self, report: Report, execution: &Execution<'_>, run: &mut Run) {
        let exit = execution.ended.exit;
        let failures = report.cases.iter().filter(|case| case.fails()).count();
        let all_skipped = report.cases.iter().all(|case| case.is_skipped);

        let repeats = if findings::are_findings(&report.cases, &execution.tree.tree) {
            run.findings_only.insert(self.id);
            Repeats::Findings
        } else if exit.success() {
            Repeats::Attempts
        } else {
            Repeats::Namesakes
        };
        if report.has_uncounted_error {
            run.uncounted_errors.insert(self.id);
        }

        for case in report.cases.iter().filter(|case| case.is_skipped) {
            run.skips.add_test(&case.skip_reason);
        }

        let reading = Reading {
            runner: self.id,
            discipline: &self.discipline.name,
            tree: &TreePath::new(&execution.tree.tree),
            repeats,
        };
        let mut results = reading.results(report.cases);
        if let Some(wanted) = execution.wanted {
            results = rerun::answer(wanted, results);
        }
        for (id, result) in results {
            run.record(id, result);
        }

        if exit.success() {
            // A tree may well lack the cases that `rerun` was asked for.
            if all_skipped && execution.wanted.is_none() {
                self.record_problem("ran no test", execution, run);
            }
        } else if failures_explain(exit, failures) {
            run.explained_exits.insert(self.id);
        } else {
            self.record_problem(&exit.to_string(), execution, run);
        }
    }

    /// Records a failure of the discipline as a whole. `what_happened` follows the command's name.
    fn record_problem(&self, what_happened: &str, execution: &Execution<'_>, run: &mut Run) {
        let Execution { command, ended, .. } = execution;
        let kind = if ended.exit.timed_out() {
            FaultKind::Timeout
        } else if self.discipline.allow_debt {
            FaultKind::Tolerated
        } else {
            FaultKind::Unexplained
        };

        let tree = TreePath::new(&execution.tree.tree);
        let message = format!(
            "`{}` {what_happened}\n{}",
            command.trim(),
            ended.last_words()
        );
        let mut fault = Fault::new(kind, tree.relative(message.trim_end()));

        // In a part of the output, an old error could come into view and look new.
        let output = format!("{}\n{}", ended.stdout, ended.stderr);
        if kind != FaultKind::Timeout && output.len() < WHOLE_OUTPUT_LIMIT {
            fault = fault.listing(&listing::of_output(&tree.relative(&output)));
        }

        run.record_fault(self.whole_id(), fault, ProcessId::default());
    }
}

impl Runner for DisciplineRunner {
    fn id(&self) -> RunnerId {
        self.id
    }

    fn fingerprint(&self) -> Fingerprint {
        Fingerprint::of(&(&self.discipline, programs::named_in(&self.discipline.run)))
    }

    fn can_select(&self, selection: &Selection) -> bool {
        self.discipline.rerun.is_some() && rerun::case_list(selection).is_some()
    }

    fn is_cacheable(&self) -> bool {
        self.discipline.cache
    }

    fn run(&self, job: &Job<'_>, run: &mut Run) -> Result<()> {
        let Some(pattern) = &self.discipline.junit else {
            let execution = self.execute(job, run)?;
            self.record_exit_code(&execution, run);
            return Ok(());
        };

        let reports = ReportFiles::clear(&job.tree.tree, pattern)?;
        let execution = self.execute(job, run)?;
        let exit = execution.ended.exit;

        match reports.read() {
            Ok(Some(report)) => self.record_report(report, &execution, run),
            Ok(None) if execution.wanted.is_some() && exit.success() => {
                self.record_report(Report::default(), &execution, run);
            }
            Ok(None) => {
                let what_happened = format!("{exit}, but it left no report {pattern}");
                self.record_problem(&what_happened, &execution, run);
            }
            Err(error) => self.record_problem(&format!("{exit}, but {error}"), &execution, run),
        }

        Ok(())
    }

    fn command_for_people(&self, tree: &PreparedTree) -> Option<String> {
        let mut steps = vec![format!(
            "cd {}",
            escape::shell(&tree.tree.to_string_lossy())
        )];
        if let Some(overlay) = &tree.overlay {
            let programs = overlay.python().with_file_name("");
            steps.push(format!(
                "export PATH={}:\"$PATH\"",
                escape::shell(&programs.to_string_lossy())
            ));
        }
        steps.push(self.discipline.run.trim_end().to_owned());

        Some(steps.join(" && "))
    }
}

/// Some runners exit with their number of failures, which can be as high as a shell's own codes.
fn failures_explain(exit: Exit, failures: usize) -> bool {
    let Exit::Code(code) = exit else {
        return false;
    };

    failures > 0 && (code < FIRST_SHELL_EXIT_CODE || code as usize <= failures)
}
