//! The time that a command may spend on optional test runs.
//!
//! The runs that a verdict needs are always made, and are not counted here.

use std::time::Duration;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Budget {
    Unlimited,
    Left(Duration),
}

impl Budget {
    /// `None` sets no limit.
    pub fn of_seconds(seconds: Option<u64>) -> Self {
        match seconds {
            Some(seconds) => Self::Left(Duration::from_secs(seconds)),
            None => Self::Unlimited,
        }
    }

    /// Whether an optional run may start. `suite_time` is what a full run was measured to take, or
    /// zero if none was. A run that has started is never cut short.
    pub fn allows(self, suite_time: Duration) -> bool {
        match self {
            Self::Unlimited => true,
            Self::Left(left) => !left.is_zero() && suite_time <= left,
        }
    }

    pub fn at_most(self, limit: Duration) -> Self {
        match self {
            Self::Unlimited => Self::Left(limit),
            Self::Left(left) => Self::Left(left.min(limit)),
        }
    }

    /// Counts the time that optional work took.
    pub fn spend(&mut self, time: Duration) {
        if let Self::Left(left) = self {
            *left = left.saturating_sub(time);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MINUTE: Duration = Duration::from_secs(60);

    #[test]
    fn a_run_starts_only_if_it_fits_in_what_is_left() {
        let mut budget = Budget::of_seconds(Some(150));
        assert!(budget.allows(2 * MINUTE));

        budget.spend(MINUTE);
        assert!(budget.allows(MINUTE));
        assert!(!budget.allows(2 * MINUTE));
    }

    #[test]
    fn an_empty_budget_allows_not_even_a_run_of_unknown_length() {
        let mut overdrawn = Budget::of_seconds(Some(1));
        overdrawn.spend(MINUTE);

        assert!(!overdrawn.allows(Duration::ZERO));
        assert!(!Budget::of_seconds(Some(0)).allows(Duration::ZERO));
    }

    #[test]
    fn without_a_limit_nothing_runs_out() {
        let mut budget = Budget::of_seconds(None);
        budget.spend(Duration::MAX);

        assert!(budget.allows(Duration::MAX));
    }
}
