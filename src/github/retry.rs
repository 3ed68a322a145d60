//! Decides whether a failed request is tried again, and after how long.

use std::time::Duration;

use super::error::Failure;

const FIRST_BACKOFF: Duration = Duration::from_millis(500);

/// How hard to try.
#[derive(Debug, Clone, Copy)]
pub struct Retries {
    most_tries: u32,
    /// The time allowed for one reply.
    pub(super) timeout: Duration,
    /// The limit for all pauses of one request together.
    longest_wait: Duration,
}

impl Retries {
    pub const FULL: Self = Self {
        most_tries: 4,
        timeout: Duration::from_secs(15),
        longest_wait: Duration::from_secs(90),
    };

    /// For a hook, where somebody is waiting and there is a fall-back.
    pub const BRIEF: Self = Self {
        most_tries: 2,
        timeout: Duration::from_secs(5),
        longest_wait: Duration::from_secs(2),
    };
}

/// The tries and the waiting that one request has used so far.
pub(super) struct Backoff {
    limits: Retries,
    tries: u32,
    waited: Duration,
}

impl Backoff {
    pub fn new(limits: Retries) -> Self {
        Self {
            limits,
            tries: 0,
            waited: Duration::ZERO,
        }
    }

    /// Counts a failed try. Gives the pause before the next one, or `None` to give up.
    pub fn next_wait(&mut self, failure: &Failure) -> Option<Duration> {
        let asked_for = match failure {
            Failure::Denied(_) | Failure::Rejected(_) => return None,
            Failure::RateLimited { wait, .. } | Failure::Withheld { wait } => *wait,
            Failure::ServerError { retry_after, .. } => retry_after.unwrap_or_default(),
            Failure::Connection(_) | Failure::TimedOut(_) | Failure::NotJson => Duration::ZERO,
        };
        let wait = asked_for.max(FIRST_BACKOFF * 2u32.pow(self.tries));

        // A time-out counts double, because it has already cost much time.
        self.tries += match failure {
            Failure::TimedOut(_) => 2,
            _ => 1,
        };
        self.waited = self.waited.saturating_add(wait);

        if self.tries >= self.limits.most_tries || self.waited > self.limits.longest_wait {
            return None;
        }
        Some(wait)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pauses_in_millis(limits: Retries, failure: &Failure) -> Vec<u128> {
        let mut backoff = Backoff::new(limits);
        let mut pauses = Vec::new();
        while let Some(wait) = backoff.next_wait(failure) {
            pauses.push(wait.as_millis());
        }
        pauses
    }

    #[test]
    fn pauses_double_until_the_tries_are_used_up() {
        let timed_out = Failure::TimedOut(Duration::from_secs(1));

        assert_eq!(
            pauses_in_millis(Retries::FULL, &Failure::NotJson),
            [500, 1000, 2000]
        );
        assert_eq!(pauses_in_millis(Retries::FULL, &timed_out), [500]);
        assert!(pauses_in_millis(Retries::BRIEF, &timed_out).is_empty());
    }
}
