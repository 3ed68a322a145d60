//! Puts a doubt into words: why there is no verdict, and what to do about it.

use crate::blame::doubt::{Doubt, Reason};
use crate::blame::fault::{Fault, FaultKind};
use crate::blame::{RunnerId, TestId};
use crate::error::Error;
use crate::policy::Policy;
use crate::python::layout;
use crate::text;

pub fn describe(doubt: &Doubt, policy: &Policy) -> Error {
    let (cause, next_step) = match &doubt.reason {
        Reason::ArgumentsRefused(said) => {
            let cause = format!("pytest refused the arguments after `--`:\n{said}");
            return Error::new(cause).hint("correct them; `pytest --help` lists the options");
        }
        Reason::NothingPassed {
            example,
            project: Some(folder),
            ..
        } => (
            format!(
                "in {}, {}",
                layout::describe_folder(folder),
                nothing_passed(example.as_ref())
            ),
            "give that project a `.venv` with what its tests need, or list the projects to run under `pytest.directory`",
        ),
        Reason::NothingPassed {
            example,
            runner: Some(runner @ RunnerId::Discipline(_)),
            ..
        } => (
            format!(
                "in `{}`, {}",
                runner_name(*runner, policy),
                nothing_passed(example.as_ref())
            ),
            "check that its cases are switched on, and have what they need",
        ),
        Reason::NothingPassed {
            example: Some(example),
            ..
        } if example.1.kind == FaultKind::NothingRan => (
            nothing_passed(Some(example)),
            "check that pytest finds the tests. For another runner, `preflight init` proposes a \
             policy, and `--config .preflight.yml` uses one that has not landed",
        ),
        Reason::NothingPassed { example, .. } => (
            nothing_passed(example.as_ref()),
            "check that the services and packages that the tests need are there",
        ),
        Reason::TestsNotRun(count) => (
            format!(
                "{} never ran, because the suite kept crashing or timing out",
                text::count(*count, "test")
            ),
            "mend the tests that crash, or raise --timeout",
        ),
        Reason::ReportGap(gap) => (
            gap.to_string(),
            "mend the cases that fail on the base, so that its exit code tells",
        ),
        Reason::AlwaysRed { id } => (
            format!(
                "every run is red, each time at another test (first at {id}), and the suite is \
                 not reliably green without the change either"
            ),
            "look for a thread, a timer or a process that outlives its test",
        ),
        Reason::LoneCounterexample { id, fault } => (
            format!(
                "{id} found an input on which it fails, and did not find it again, so the bug \
                 may be old or new: {}",
                fault.message
            ),
            "add that input to the test as a fixed example",
        ),
        Reason::CoarseDebt { id, fault } => (
            format!(
                "{id} fails on the base too, in a way that could hide a new fault: {}",
                fault.message
            ),
            remedy_for_coarse_debt(id, fault),
        ),
    };

    match &doubt.log {
        Some(log) => Error::new(cause).hint(format!("{next_step}; the log is {log}")),
        None => Error::new(cause).hint(next_step),
    }
}

fn nothing_passed(example: Option<&(TestId, Fault)>) -> String {
    let cause = "no test passes, with or without the change";
    match example {
        Some((id, fault)) => format!("{cause} ({id}: {})", fault.message),
        None => cause.to_owned(),
    }
}

fn remedy_for_coarse_debt(id: &TestId, fault: &Fault) -> &'static str {
    if fault.kind == FaultKind::Timeout {
        "mend the base first, or raise --timeout"
    } else if id.needs_full_run() {
        "mend the base first"
    } else {
        "mend the base first, have the discipline write a whole `junit` report, or give it `allow_debt: true`"
    }
}

fn runner_name(runner: RunnerId, policy: &Policy) -> &str {
    match runner {
        RunnerId::Setup => "setup",
        RunnerId::Suite(_) => "pytest",
        RunnerId::Discipline(number) => {
            let discipline = policy.disciplines.get(usize::from(number));
            discipline.map_or("a discipline", |discipline| &discipline.name)
        }
    }
}
