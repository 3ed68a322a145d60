//! Whether a measurement is a gain, and when a run ends.

use super::program::Direction;
use super::state::{Iteration, Source, State, Status};

const TINY_GAIN: f64 = 0.001;
const LARGE_CHANGE: u64 = 50;
const SMALL_GAIN: f64 = 0.005;
const STREAK: usize = 5;
const MOST_CODEX_PASSES: usize = 10;

impl Direction {
    /// Positive where `new` is better.
    pub fn gain(self, old: f64, new: f64) -> f64 {
        if self == Self::Higher {
            new - old
        } else {
            old - new
        }
    }
}

/// Why a change of so many lines, with this result, is not worth keeping.
pub fn objection(
    direction: Direction,
    best: f64,
    noise: f64,
    metric: f64,
    lines: u64,
) -> Option<String> {
    // Allows for the rounding of a subtraction, so that a gain equal to the noise is not taken for more.
    let (gain, slack) = (
        direction.gain(best, metric),
        f64::EPSILON * 4.0 * best.abs(),
    );
    match () {
        () if gain <= 0.0 => Some(format!("no better than {best}")),
        () if gain <= noise + slack => Some(format!("within the noise of {}", rounded(noise))),
        () if gain < TINY_GAIN * best.abs() && lines > LARGE_CHANGE => {
            Some(format!("under 0.1% better, for {lines} lines"))
        }
        () => None,
    }
}

/// Four significant digits, for a figure that came out of arithmetic.
pub fn rounded(number: f64) -> f64 {
    format!("{number:.3e}").parse().unwrap_or(number)
}

impl State {
    fn tries(&self) -> impl DoubleEndedIterator<Item = &Iteration> {
        self.iterations.iter().skip(1)
    }

    pub fn has_reached_target(&self) -> bool {
        self.program
            .target()
            .is_some_and(|target| self.direction.gain(target, self.best_metric) >= 0.0)
    }

    /// The second proposer's passes count towards no limit but their own.
    pub fn reason_to_stop(&self) -> Option<&'static str> {
        let is_own = |step: &&Iteration| step.source != Source::Codex;
        let dry_spell = self
            .tries()
            .rev()
            .take_while(|step| step.status != Status::Kept)
            .filter(is_own)
            .count();
        match () {
            () if self.has_reached_target() => Some("the target is reached"),
            () if self.tries().filter(is_own).count() >= self.max_iterations => {
                Some("max_iterations is reached")
            }
            () if self.queue.is_empty() && self.settings.proposer.is_none() => {
                Some("the hypotheses are used up")
            }
            () if dry_spell >= STREAK => Some("five iterations in a row kept nothing"),
            () => None,
        }
    }

    pub fn is_codex_due(&self) -> bool {
        let passes: Vec<Status> = self
            .tries()
            .filter(|step| step.source == Source::Codex)
            .map(|step| step.status)
            .collect();
        let follows_iteration = self
            .tries()
            .next_back()
            .is_some_and(|last| last.source != Source::Codex);
        follows_iteration
            && !self.has_reached_target()
            && passes.len() < MOST_CODEX_PASSES
            && !passes.ends_with(&[Status::NoOp; 2])
    }

    /// True once, at the fifth small gain in a row.
    pub fn have_gains_dried_up(&self) -> bool {
        let bests: Vec<f64> = self
            .iterations
            .iter()
            .filter(|step| matches!(step.status, Status::Baseline | Status::Kept))
            .filter_map(|step| step.metric)
            .collect();
        let small = bests
            .windows(2)
            .rev()
            .take_while(|pair| self.direction.gain(pair[0], pair[1]) < SMALL_GAIN * pair[0].abs())
            .count();
        small == STREAK
            && self
                .iterations
                .last()
                .is_some_and(|last| last.status == Status::Kept)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_threshold_from_both_sides() {
        let is_kept = |noise, metric, lines| {
            objection(Direction::Lower, 1000.0, noise, metric, lines).is_none()
        };
        assert_eq!(
            [1000.0, 999.99].map(|metric| is_kept(0.0, metric, 1)),
            [false, true]
        );
        assert_eq!(
            [999.9, 999.8].map(|metric| is_kept(0.1, metric, 1)),
            [false, true]
        );
        assert_eq!(
            [51, 50].map(|lines| is_kept(0.0, 999.5, lines)),
            [false, true]
        );
        assert!(
            is_kept(0.0, 999.0, 51) && objection(Direction::Higher, -2.0, 0.0, -1.0, 1).is_none()
        );
    }
}
