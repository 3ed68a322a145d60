//! Reasons why a run in which nothing blocks still proves nothing.

use serde::{Deserialize, Serialize};

use super::fault::Fault;
use super::finding::Finding;
use super::report_gaps::{self, ReportGap};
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
        runner: Option<RunnerId>,
        example: Option<(TestId, Fault)>,
        /// The folder of the project that this is true of, if there are several.
        project: Option<String>,
    },
    /// The runner kept crashing or timing out, and gave up before this many tests.
    TestsNotRun(usize),
    /// A discipline's report seems to leave something out.
    ReportGap(ReportGap),
    /// Every run is red, each time at another test, and no change can be shown to be the cause.
    AlwaysRed { id: TestId },
    /// A search for inputs found one that fails the test, and did not find it again.
    LoneCounterexample { id: TestId, fault: Fault },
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
            let runner = run.runner_without_a_pass();
            let first_failure = run.failures().find(|(id, _)| Some(id.runner()) == runner);
            let project = run.projects.iter().find(|(id, _)| Some(*id) == runner);

            let reason = Reason::NothingPassed {
                runner,
                example: first_failure.map(|(id, fault)| (id.clone(), fault.clone())),
                project: project.map(|(_, folder)| folder.clone()),
            };
            return Some(Self::raised_by(run, reason));
        }

        match run.not_run() {
            0 => None,
            count => Some(Self::raised_by(run, Reason::TestsNotRun(count))),
        }
    }

    /// `deleted_files` are those that `control` has and the run's tree lacks.
    pub(super) fn about_reports(
        run: &Run,
        control: &Run,
        deleted_files: &[String],
    ) -> Option<Self> {
        let gap = report_gaps::find(run, control, deleted_files)?;
        Some(Self::raised_by(run, Reason::ReportGap(gap)))
    }

    pub(super) fn about_wandering(run: &Run, id: &TestId) -> Self {
        Self::raised_by(run, Reason::AlwaysRed { id: id.clone() })
    }

    pub(super) fn about_counterexample(run: &Run, id: &TestId, fault: &Fault) -> Self {
        let reason = Reason::LoneCounterexample {
            id: id.clone(),
            fault: fault.clone(),
        };
        Self::raised_by(run, reason)
    }

    pub(super) fn about_debt(findings: &[Finding]) -> Option<Self> {
        let finding = findings
            .iter()
            .find(|finding| finding.is_debt() && finding.fault.kind.is_coarse())?;

        Some(Self {
            reason: Reason::CoarseDebt {
                id: finding.id.clone(),
                fault: finding.fault.clone(),
            },
            log: finding.log.clone(),
        })
    }
}
