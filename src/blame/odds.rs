//! Tells a real difference between two counts from luck.

use super::finding::FailureCount;

/// The odds that `red` would have this many of the failures or more, if both trees failed equally
/// often. This is Fisher's exact test, one-sided.
pub fn of_luck(red: FailureCount, control: FailureCount) -> f64 {
    let failures = red.failures + control.failures;
    let ways_to_deal = choose(red.runs + control.runs, failures);

    let ways_as_lopsided: f64 = (red.failures..=failures)
        .map(|on_red| choose(red.runs, on_red) * choose(control.runs, failures - on_red))
        .sum();
    ways_as_lopsided / ways_to_deal
}

/// The number of ways to pick `some` of `all`.
fn choose(all: usize, some: usize) -> f64 {
    if some > all {
        return 0.0;
    }

    (0..some)
        .map(|picked| (all - picked) as f64 / (picked + 1) as f64)
        .product()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn odds(red: [usize; 2], control: [usize; 2]) -> f64 {
        let count = |[failures, runs]: [usize; 2]| FailureCount { failures, runs };
        of_luck(count(red), count(control))
    }

    #[test]
    fn the_odds_are_those_of_dealing_the_failures_out_at_random() {
        assert!((odds([4, 4], [0, 4]) - 1.0 / 70.0).abs() < 1e-12);
        assert!((odds([3, 4], [1, 4]) - 17.0 / 70.0).abs() < 1e-12);
        assert!((odds([0, 9], [3, 9]) - 1.0).abs() < 1e-12);
    }
}
