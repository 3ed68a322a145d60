//! Reasons why a run in which nothing blocks still proves nothing.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::fault::Fault;
use super::finding::{Class, Finding};
use super::run::Run;
use super::test_id::{RunnerId, TestId};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Doubt {
    pub reason: Reason,
    /// The log of the run that raised the doubt.
    pub log: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Reason {
    /// The runner refused the user's own arguments, with these words.
    ArgumentsRefused(String),
    /// Tests ran and none passed, as when a database is down.
    NothingPassed {
        example: Option<(TestId, Fault)>,
        /// The folder of the project that this is true of, if there are several.
        project: Option<String>,
    },
    /// The runner kept crashing or timing out, and gave up before this many tests.
    TestsNotRun(usize),
    /// A discipline's report ends before the base's does.
    ReportCutShort(RunnerId),
    /// The base has this failure too, but it is of a kind that could hide a new one.
    CoarseDebt { id: TestId, fault: Fault },
}

impl Doubt {
    fn raised_by(run: &Run, reason: Reason) -> Self {
        Self {
            reason,
            log: run.log.clone(),
        }
    }

    pub(super) fn about_arguments(run: &Run) -> Option<Self> {
        let said = run.refused_arguments.clone()?;
        Some(Self::raised_by(run, Reason::ArgumentsRefused(said)))
    }

    pub(super) fn about_run(run: &Run) -> Option<Self> {
        if run.nothing_passed() {
            let project = run.project_without_a_pass();
            let first_failure = run
                .failures()
                .find(|(id, _)| project.is_none_or(|(runner, _)| id.runner() == *runner));
            let example = first_failure.map(|(id, fault)| (id.clone(), fault.clone()));
            let project = project.map(|(_, folder)| folder.clone());
            return Some(Self::raised_by(
                run,
                Reason::NothingPassed { example, project },
            ));
        }

        match run.not_run() {
            0 => None,
            count => Some(Self::raised_by(run, Reason::TestsNotRun(count))),
        }
    }

    /// One old failure gives the same exit code as a runner that stops half-way, so a failing
    /// discipline's report is compared with the base's.
    pub(super) fn about_reports(run: &Run, base: &Run) -> Option<Self> {
        let failing: BTreeSet<RunnerId> = run
            .failures()
            .filter(|(id, _)| id.is_test() && matches!(id.runner(), RunnerId::Discipline(_)))
            .map(|(id, _)| id.runner())
            .collect();

        let runner = failing
            .into_iter()
            .find(|runner| is_cut_short(*runner, run, base))?;
        Some(Self::raised_by(run, Reason::ReportCutShort(runner)))
    }

    pub(super) fn about_debt(findings: &[Finding]) -> Option<Self> {
        let finding = findings.iter().find(|finding| {
            finding.class == Class::PreExistingDebt && finding.fault.kind.is_coarse()
        })?;

        Some(Self {
            reason: Reason::CoarseDebt {
                id: finding.id.clone(),
                fault: finding.fault.clone(),
            },
            log: finding.log.clone(),
        })
    }
}

/// Whether the run lacks the base's last case, and has no case that the base lacks.
fn is_cut_short(runner: RunnerId, run: &Run, base: &Run) -> bool {
    let Some((last, _)) = base.results_of(runner).rfind(|(id, _)| id.is_test()) else {
        return false;
    };
    let has_new_case = run
        .results_of(runner)
        .any(|(id, _)| id.is_test() && !base.has(id));

    !run.has(last) && !has_new_case
}
