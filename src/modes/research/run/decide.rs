//! The rules of a run: whether a reading is a gain, whose turn it is, and when to stop.

use std::fmt;

use super::state::{Iteration, Source, State, Status};
use crate::modes::research::program::Direction;

/// A gain under this share of the metric is not worth a change of more than `LARGE_CHANGE` lines.
const TINY_GAIN: f64 = 0.001;
const LARGE_CHANGE: u64 = 50;

/// This many gains in a row, each under `SMALL_GAIN` of the metric, get a warning.
const SMALL_GAIN_STREAK: usize = 5;
const SMALL_GAIN: f64 = 0.005;

/// This many tries in a row that keep nothing end the run.
const MAX_FRUITLESS_TRIES: usize = 5;

const MAX_CODEX_TURNS: usize = 10;

/// What a change has to beat.
pub struct Threshold {
    pub direction: Direction,
    pub best: f64,
    pub noise: f64,
}

impl Threshold {
    pub fn of(state: &State) -> Self {
        Self {
            direction: state.direction,
            best: state.best_metric,
            noise: state.noise,
        }
    }

    /// Why a change of so many lines, with this reading, is not worth keeping. `None` if it is.
    pub fn objection(&self, metric: f64, lines: u64) -> Option<String> {
        let gain = self.direction.gain(self.best, metric);
        if gain <= 0.0 {
            return Some(format!("no better than {}", self.best));
        }

        // Subtracting floats rounds, which could make a gain that equals the noise look larger.
        let rounding_error = f64::EPSILON * 4.0 * self.best.abs();
        if gain <= self.noise + rounding_error {
            return Some(format!("within the noise of {}", rounded(self.noise)));
        }

        if gain < TINY_GAIN * self.best.abs() && lines > LARGE_CHANGE {
            return Some(format!("under 0.1% better, for {lines} lines"));
        }
        None
    }
}

/// Four significant digits, for showing a figure that came out of arithmetic.
pub fn rounded(number: f64) -> f64 {
    format!("{number:.3e}").parse().unwrap_or(number)
}

#[derive(Debug, Clone, Copy)]
pub enum StopReason {
    TargetReached,
    IterationLimit,
    OutOfHypotheses,
    NoProgress,
}

impl fmt::Display for StopReason {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::TargetReached => "the target is reached",
            Self::IterationLimit => "max_iterations is reached",
            Self::OutOfHypotheses => "the hypotheses are used up",
            Self::NoProgress => "five iterations in a row kept nothing",
        })
    }
}

pub fn reason_to_stop(state: &State) -> Option<StopReason> {
    if has_reached_target(state) {
        return Some(StopReason::TargetReached);
    }

    // The second proposer's turns do not count as tries here; `is_codex_due` limits them.
    let mut tries = 0;
    let mut tries_since_gain = 0;
    for iteration in state.tries() {
        if iteration.source != Source::Codex {
            tries += 1;
            tries_since_gain += 1;
        }
        if iteration.status == Status::Kept {
            tries_since_gain = 0;
        }
    }

    if tries >= state.max_iterations {
        return Some(StopReason::IterationLimit);
    }
    if state.queue.is_empty() && state.settings.proposer.is_none() {
        return Some(StopReason::OutOfHypotheses);
    }
    if tries_since_gain >= MAX_FRUITLESS_TRIES {
        return Some(StopReason::NoProgress);
    }
    None
}

fn has_reached_target(state: &State) -> bool {
    match state.program.target() {
        Some(target) => state.direction.gain(target, state.best_metric) >= 0.0,
        None => false,
    }
}

/// The second proposer gets a turn after each other iteration, until it has had its share of turns
/// or has changed nothing twice running.
pub fn is_codex_due(state: &State) -> bool {
    let Some(last) = state.tries().last() else {
        return false;
    };
    if last.source == Source::Codex || has_reached_target(state) {
        return false;
    }

    let turns: Vec<Status> = state
        .tries()
        .iter()
        .filter(|iteration| iteration.source == Source::Codex)
        .map(|iteration| iteration.status)
        .collect();
    turns.len() < MAX_CODEX_TURNS && !turns.ends_with(&[Status::NoOp, Status::NoOp])
}

/// Whether the last iteration completed a streak of small gains. A longer streak does not count
/// again, so that the user is warned once.
pub fn completes_small_gain_streak(state: &State) -> bool {
    let last_was_kept = state
        .iterations
        .last()
        .is_some_and(|last| last.status == Status::Kept);
    if !last_was_kept {
        return false;
    }

    let mut streak = 0;
    let mut best = state.baseline;
    for metric in state.tries().iter().filter_map(Iteration::kept_metric) {
        if state.direction.gain(best, metric) < SMALL_GAIN * best.abs() {
            streak += 1;
        } else {
            streak = 0;
        }
        best = metric;
    }
    streak == SMALL_GAIN_STREAK
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether a change is kept when the best so far is 1000, and lower is better.
    fn is_kept(noise: f64, metric: f64, lines: u64) -> bool {
        let threshold = Threshold {
            direction: Direction::Lower,
            best: 1000.0,
            noise,
        };
        threshold.objection(metric, lines).is_none()
    }

    #[test]
    fn a_change_must_be_better() {
        assert!(!is_kept(0.0, 1000.0, 1));
        assert!(is_kept(0.0, 999.99, 1));
    }

    #[test]
    fn a_gain_must_exceed_the_noise() {
        assert!(!is_kept(0.1, 999.9, 1));
        assert!(is_kept(0.1, 999.8, 1));
    }

    #[test]
    fn a_large_change_needs_more_than_a_tiny_gain() {
        assert!(!is_kept(0.0, 999.5, 51));
        assert!(is_kept(0.0, 999.5, 50));
        assert!(is_kept(0.0, 999.0, 51));
    }

    #[test]
    fn a_negative_metric_can_rise() {
        let threshold = Threshold {
            direction: Direction::Higher,
            best: -2.0,
            noise: 0.0,
        };
        assert_eq!(threshold.objection(-1.0, 1), None);
    }
}
