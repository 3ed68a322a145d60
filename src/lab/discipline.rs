//! Runs a discipline: any command, judged by its JUnit report or its exit code.

use std::path::Path;

use super::junit_input;
use crate::blame::run::{Fault, FaultKind, Outcome, Run, TestResult};
use crate::environment::PreparedTree;
use crate::error::{Error, Result};
use crate::policy::Discipline;
use crate::sys::files;
use crate::sys::process::Exit;
use crate::text::decode::Text;

const REPORT_LIMIT: u64 = 64 << 20;

pub fn owns(discipline: &Discipline, id: &str) -> bool {
    id.strip_prefix(&discipline.name)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with("::"))
}

pub fn run(
    discipline: &Discipline,
    stage: &PreparedTree,
    timeout: u64,
    log: &Path,
    run: &mut Run,
) -> Result<()> {
    let report = discipline.junit.as_ref().map(|path| stage.tree.join(path));
    // A report that is committed or carried would be read as this run's.
    if let Some(report) = report.as_ref().filter(|path| {
        path.parent()
            .and_then(|folder| folder.canonicalize().ok())
            .is_some_and(|real| real.starts_with(&stage.tree))
    }) {
        files::remove(report)?;
    }
    files::append(log, &format!("\n$ {}\n", discipline.run))?;
    let ended = stage
        .shell(&discipline.run)
        .supervise(timeout, log, || {})?;
    let mut problem =
        (!ended.exit.success()).then(|| format!("`{}` {}", discipline.run, ended.exit));
    match report.as_deref().map(read_report) {
        None if problem.is_none() => run.record(
            &discipline.name,
            TestResult {
                outcome: Outcome::Passed,
                millis: 0,
                process: None,
            },
        ),
        None => {}
        Some(Err(error)) => {
            problem = Some(format!("`{}` {}, but {error}", discipline.run, ended.exit))
        }
        Some(Ok(cases)) => {
            let failures = cases
                .iter()
                .filter(|case| matches!(case.outcome, Outcome::Failed(_)))
                .count();
            if is_explained(ended.exit, failures) {
                problem = None;
            } else if cases.iter().all(|case| case.outcome == Outcome::Skipped) {
                problem.get_or_insert_with(|| format!("`{}` ran no test", discipline.run));
            }
            for case in cases {
                let id = format!("{}::{}::{}", discipline.name, case.classname, case.name)
                    .replace(&*stage.tree.to_string_lossy(), "<tree>");
                run.record(
                    id,
                    TestResult {
                        outcome: case.outcome,
                        millis: case.millis,
                        process: None,
                    },
                );
            }
        }
    }
    if let Some(problem) = problem {
        let kind = match () {
            () if ended.exit.timed_out() => FaultKind::Timeout,
            () if discipline.allow_debt => FaultKind::Tolerated,
            () => FaultKind::Unexplained,
        };
        run.record_fault(
            &discipline.name,
            Fault::new(
                kind,
                format!("{problem}\n{}", ended.last_words()).trim_end(),
            ),
            None,
        );
    }
    Ok(())
}

/// From 126 up, a shell reports a missing command or a signal; some runners exit with their number of failures.
fn is_explained(exit: Exit, failures: usize) -> bool {
    failures > 0 && matches!(exit, Exit::Code(code) if code < 126 || code as usize <= failures)
}

fn read_report(path: &Path) -> Result<Vec<junit_input::Case>> {
    let name = files::name_of(path);
    let bytes = files::read(path, REPORT_LIMIT)?
        .ok_or_else(|| Error::new(format!("it left no report {name}")))?;
    let parse = || junit_input::parse(&Text::decode(&bytes)?.raw);
    parse().map_err(|error| error.within(format!("its report {name} is malformed")))
}
