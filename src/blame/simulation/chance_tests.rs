//! Measures how often chance misleads the blame. `--nocapture` prints the figures.

use super::memory_lab::MemoryLab;
use super::world::{CANDIDATE, Odds, Test, World};
use crate::blame::Combination;
use crate::blame::finding::{Class, Rules, Verdict};

const CHECKS: u64 = 4000;
const HALF_OF_ALL_RUNS: Odds = Odds {
    among_others: 0.5,
    alone: 0.5,
};
const HALF_OF_FULL_RUNS: Odds = Odds {
    among_others: 0.5,
    alone: 0.0,
};

fn first_meeting(world: &World, seed: u64) -> MemoryLab {
    MemoryLab::new(world, seed)
}

fn once_known(world: &World, seed: u64) -> MemoryLab {
    let mut lab = MemoryLab::new(world, seed);
    lab.unsteady.insert(World::test_id(1));

    lab
}

/// The share of the checks that meet a failure at all in which the candidate is blocked.
fn share_blocked(world: &World, make_lab: fn(&World, u64) -> MemoryLab) -> f64 {
    let mut met = 0;
    let mut blocked = 0;

    for seed in 0..CHECKS {
        let findings = make_lab(world, seed).check().findings;
        met += u32::from(!findings.is_empty());
        blocked += u32::from(Rules::default().verdict(&findings).blocks());
    }

    f64::from(blocked) / f64::from(met)
}

#[test]
fn chance_seldom_accuses() {
    for odds in [HALF_OF_ALL_RUNS, HALF_OF_FULL_RUNS] {
        for size in [1, 6] {
            let world = World::with_test(
                size,
                Test {
                    odds,
                    ..Test::default()
                },
            );
            let at_first = share_blocked(&world, first_meeting);
            let later = share_blocked(&world, once_known);

            println!(
                "{odds:?}, {size} changes: {:.1}% at first, {:.1}% once known",
                at_first * 100.0,
                later * 100.0
            );
            assert!(at_first < 0.05);
            assert!(later < 0.01);
        }
    }
}

#[test]
fn a_known_unsteady_test_costs_no_full_run() {
    let odds = Odds {
        among_others: 1.0,
        alone: 0.0,
    };
    let mut lab = once_known(
        &World::with_test(
            1,
            Test {
                odds,
                ..Test::default()
            },
        ),
        0,
    );

    let findings = lab.check().findings;

    assert_eq!(Rules::default().verdict(&findings), Verdict::Green);
    assert_eq!(findings[0].class, Class::Flaky);
    assert_eq!(lab.full_runs(), 1);
}

#[test]
fn really_breaking_an_unsteady_test_still_blocks() {
    let test = Test {
        causes: vec![Combination::only(CANDIDATE)],
        odds: Odds {
            among_others: 0.3,
            alone: 0.3,
        },
        ..Test::default()
    };

    assert!(share_blocked(&World::with_test(1, test), once_known) >= 0.99);
}
