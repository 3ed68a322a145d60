//! Decides what the end of a pytest process means.

use super::events::Events;
use crate::blame::fault::{Fault, FaultKind};
use crate::error::{Error, Result};
use crate::sys::process::{Ended, Exit};
use crate::text;

pub const PASSED: Exit = Exit::Code(0);
const TESTS_FAILED: Exit = Exit::Code(1);
const INTERRUPTED: Exit = Exit::Code(2);
pub const USAGE_ERROR: Exit = Exit::Code(4);
pub const NO_TESTS: Exit = Exit::Code(5);

const CLOSING_LINES: usize = 8;

/// How much of the suite one process was asked to run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    WholeSuite,
    SomeTests,
}

/// Faults of the machine are nobody's bug, so they end the check.
pub fn require_sound_machine(ended: &Ended, events: &Events) -> Result<()> {
    if let Some(stray) = &events.stray {
        let cause = format!(
            "the tests imported `{}` from {}, not from the tree under test",
            stray.module, stray.file
        );
        let step = "remove what points there, such as an absolute path in a conftest.py, or use `setup` in .preflight.yml";
        return Err(Error::new(cause).hint(step));
    }

    if !events.has_finished && ended.mentions_full_disk() {
        return Err(Error::full_disk("the disk filled up while the tests ran"));
    }

    Ok(())
}

pub fn lacks_pytest(ended: &Ended, events: &Events) -> bool {
    !events.has_started && ended.stderr.contains("No module named pytest")
}

/// What is wrong with an exit that no failing test accounts for.
pub fn unexplained_fault(ended: &Ended, events: &Events, extent: Extent) -> Option<Fault> {
    if extent == Extent::WholeSuite
        && let Some(shortfall) = &events.coverage_shortfall
    {
        return Some(Fault::new(FaultKind::Unexplained, shortfall));
    }
    if is_explained(ended.exit, events, extent) {
        return None;
    }

    let kind = if ended.exit.timed_out() {
        FaultKind::Timeout
    } else {
        FaultKind::Unexplained
    };
    let message = if events.is_exit_code_cleared && kind == FaultKind::Unexplained {
        format!(
            "pytest {} for a reason besides its failing tests, such as a plugin that fails the session\n{}",
            ended.exit,
            closing_remarks(ended)
        )
    } else {
        format!(
            "pytest {}, and no test accounts for it\n{}",
            ended.exit,
            ended.last_words()
        )
    };
    Some(Fault::new(kind, message))
}

/// The end of the output without pytest's list of failed tests, which plugins write ahead of.
fn closing_remarks(ended: &Ended) -> String {
    let stdout = match ended.stdout.rsplit_once(" short test summary info ") {
        Some((remarks, _)) => remarks.trim_end_matches('='),
        None => &ended.stdout,
    };

    text::last_lines(&format!("{stdout}\n{}", ended.stderr), CLOSING_LINES)
}

fn is_explained(exit: Exit, events: &Events, extent: Extent) -> bool {
    let has_failures = events.failures > 0;

    match exit {
        PASSED if events.is_exit_code_cleared && !has_failures => false,
        PASSED => events.has_finished && (events.results > 0 || events.collected().is_empty()),
        TESTS_FAILED => has_failures && events.has_finished && !events.is_exit_code_cleared,
        // A plugin stopped it at a failure. The next start runs the rest.
        INTERRUPTED => has_failures && (1..events.collected().len()).contains(&events.results),
        // A conftest.py did not load.
        USAGE_ERROR => has_failures && !events.is_configured,
        NO_TESTS => extent == Extent::SomeTests,
        _ => false,
    }
}
