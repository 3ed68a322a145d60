//! Chooses the time-out of a targeted run from what full runs were measured to take.

use std::collections::HashSet;
use std::time::Duration;

use crate::blame::fault::FaultKind;
use crate::blame::run::Run;
use crate::blame::{Selection, TestId};

/// For tests that have hung, the time that is allowed on top of twice the suite's.
const GRACE_FOR_A_HANG: u64 = 4;
/// Any other test gets this long at least, and ten times the suite's time.
const LEAST_FOR_OTHERS: u64 = 120;

pub struct TimeLimits {
    /// The limit of a full run, in seconds.
    full: u64,
    /// The longest that a full run took, not counting the wait for tests that hung.
    suite_time: Option<Duration>,
    hanging: HashSet<TestId>,
}

impl TimeLimits {
    pub fn new(full: u64) -> Self {
        Self {
            full,
            suite_time: None,
            hanging: HashSet::new(),
        }
    }

    pub fn learn(&mut self, full_run: &Run) {
        let mut waited = Duration::ZERO;
        let mut in_tests = Duration::ZERO;

        for (id, result) in full_run.results() {
            if result
                .fault()
                .is_some_and(|fault| fault.kind == FaultKind::Timeout)
            {
                self.hanging.insert(id.clone());
                waited = waited.saturating_add(Duration::from_secs(self.full));
            } else {
                in_tests += Duration::from_millis(result.millis.into());
            }
        }

        let time = full_run.duration.saturating_sub(waited).max(in_tests);
        self.suite_time = self.suite_time.max(Some(time));
    }

    /// In seconds.
    pub fn of(&self, selection: Option<&Selection>) -> u64 {
        let (Some(selection), Some(suite_time)) = (selection, self.suite_time) else {
            return self.full;
        };

        let seconds = suite_time.as_secs() + 1;
        let limit = if selection.ids().iter().any(|id| self.hanging.contains(id)) {
            GRACE_FOR_A_HANG + 2 * seconds
        } else {
            LEAST_FOR_OTHERS.max(10 * seconds)
        };
        limit.min(self.full)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::blame::RunnerId;
    use crate::blame::fault::Fault;
    use crate::blame::run::ProcessId;

    #[test]
    fn a_hang_is_not_waited_out_again() {
        let id = |name| TestId::test(RunnerId::Suite(0), "a.py", name);
        let alone = |name| Selection::Alone([id(name)].into());
        let mut run = Run::default();
        run.record_fault(
            id("hangs"),
            Fault::new(FaultKind::Timeout, ""),
            ProcessId(0),
        );
        run.duration = Duration::from_secs(1800 + 19);

        let mut limits = TimeLimits::new(1800);
        assert_eq!(limits.of(Some(&alone("hangs"))), 1800);

        limits.learn(&run);
        assert_eq!(limits.of(Some(&alone("hangs"))), 44);
        assert_eq!(limits.of(Some(&alone("other"))), 200);
        assert_eq!(limits.of(None), 1800);
    }
}
