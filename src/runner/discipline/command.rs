//! Runs a discipline's command, and decides what its exit code and its report amount to.

use std::path::Path;

use super::junit::{self, Case};
use crate::blame::fault::{Fault, FaultKind};
use crate::blame::run::{Outcome, ProcessId, Run, TestResult};
use crate::blame::{RunnerId, TestId};
use crate::cache::key::Fingerprint;
use crate::environment::PreparedTree;
use crate::error::{Error, Result};
use crate::policy::Discipline;
use crate::runner::interface::{Job, Runner};
use crate::sys::files;
use crate::sys::process::{Ended, Exit};
use crate::text::decode::Text;
use crate::text::escape;

const REPORT_LIMIT: u64 = 64 << 20;
/// From this exit code up, a shell reports a missing command or a signal.
const FIRST_SHELL_EXIT_CODE: i32 = 126;

pub struct DisciplineRunner {
    id: RunnerId,
    discipline: Discipline,
}

impl DisciplineRunner {
    pub fn new(id: RunnerId, discipline: Discipline) -> Self {
        Self { id, discipline }
    }

    fn whole_id(&self) -> TestId {
        TestId::discipline(self.id, &self.discipline.name)
    }

    fn record_exit_code(&self, ended: &Ended, run: &mut Run) {
        if ended.exit.success() {
            run.record(
                self.whole_id(),
                TestResult::untimed(Outcome::Passed, ProcessId::default()),
            );
        } else {
            self.record_problem(&ended.exit.to_string(), ended, run);
        }
    }

    fn record_report(&self, cases: Vec<Case>, ended: &Ended, tree: &Path, run: &mut Run) {
        let failures = cases
            .iter()
            .filter(|case| matches!(case.outcome, Outcome::Failed(_)))
            .count();
        let all_skipped = cases.iter().all(|case| case.outcome == Outcome::Skipped);

        // The scratch tree's path is no part of an id, since it differs between runs.
        let tree = tree.to_string_lossy();
        for case in cases {
            let group =
                format!("{}::{}", self.discipline.name, case.classname).replace(&*tree, "<tree>");
            let id = TestId::test(self.id, &group, &case.name.replace(&*tree, "<tree>"));
            run.record(
                id,
                TestResult {
                    outcome: case.outcome,
                    millis: case.millis,
                    process: ProcessId::default(),
                },
            );
        }

        if !ended.exit.success() && !failures_explain(ended.exit, failures) {
            self.record_problem(&ended.exit.to_string(), ended, run);
        } else if all_skipped {
            self.record_problem("ran no test", ended, run);
        }
    }

    /// Records a failure of the discipline as a whole. `what_happened` follows the command's name.
    fn record_problem(&self, what_happened: &str, ended: &Ended, run: &mut Run) {
        let kind = if ended.exit.timed_out() {
            FaultKind::Timeout
        } else if self.discipline.allow_debt {
            FaultKind::Tolerated
        } else {
            FaultKind::Unexplained
        };

        let message = format!(
            "`{}` {what_happened}\n{}",
            self.discipline.run,
            ended.last_words()
        );
        run.record_fault(
            self.whole_id(),
            Fault::new(kind, message.trim_end()),
            ProcessId::default(),
        );
    }
}

impl Runner for DisciplineRunner {
    fn id(&self) -> RunnerId {
        self.id
    }

    fn fingerprint(&self) -> Fingerprint {
        Fingerprint::of(&self.discipline)
    }

    fn can_select(&self) -> bool {
        false
    }

    fn run(&self, job: &Job<'_>, run: &mut Run) -> Result<()> {
        let tree = &job.tree.tree;
        let report = self.discipline.junit.as_ref().map(|path| tree.join(path));
        if let Some(report) = &report {
            remove_old_report(report, tree)?;
        }

        files::append(job.log, &format!("\n$ {}\n", self.discipline.run))?;
        let ended = job
            .tree
            .shell(&self.discipline.run)
            .supervise(job.timeout, job.log, || {})?;

        match report.as_deref().map(read_report) {
            None => self.record_exit_code(&ended, run),
            Some(Ok(cases)) => self.record_report(cases, &ended, tree, run),
            Some(Err(error)) => {
                self.record_problem(&format!("{}, but {error}", ended.exit), &ended, run)
            }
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

/// A report that is committed or carried would be read as this run's. A link may lead out of the
/// tree, and nothing is removed there.
fn remove_old_report(report: &Path, tree: &Path) -> Result<()> {
    let folder = report
        .parent()
        .and_then(|folder| folder.canonicalize().ok());
    if folder.is_some_and(|folder| folder.starts_with(tree)) {
        files::remove(report)?;
    }

    Ok(())
}

/// Some runners exit with their number of failures, which can be as high as a shell's own codes.
fn failures_explain(exit: Exit, failures: usize) -> bool {
    let Exit::Code(code) = exit else {
        return false;
    };

    failures > 0 && (code < FIRST_SHELL_EXIT_CODE || code as usize <= failures)
}

fn read_report(path: &Path) -> Result<Vec<Case>> {
    let name = files::name_of(path);
    let Some(bytes) = files::read(path, REPORT_LIMIT)? else {
        return Err(Error::new(format!("it left no report {name}")));
    };

    Text::decode(&bytes)
        .and_then(|text| junit::parse(&text.raw))
        .map_err(|error| error.within(format!("its report {name} is malformed")))
}
