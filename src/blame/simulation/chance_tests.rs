//! Measures how often chance misleads the blame. `--nocapture` prints the figures.

use super::memory_lab::MemoryLab;
use super::world::{CANDIDATE, Odds, Test, World};
use crate::blame::finding::Rules;
use crate::blame::memory::Steadiness;
use crate::blame::{ChangeId, Combination};

const CHECKS: u64 = 1500;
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

/// Has the memory of an earlier check that met the failure and let it pass.
fn once_known(world: &World, seed: u64) -> MemoryLab {
    let mut lab = MemoryLab::new(world, seed);
    for earlier_seed in (1..50).map(|round| seed + round * CHECKS) {
        let mut earlier = MemoryLab::new(world, earlier_seed);
        earlier.check();
        if !earlier.unsteady.is_empty() {
            lab.unsteady = earlier.unsteady;
            break;
        }
    }

    lab
}

fn known_on_base(world: &World, seed: u64) -> MemoryLab {
    let mut lab = MemoryLab::new(world, seed);
    lab.unsteady
        .insert(World::test_id(1), Steadiness::UnsteadyOnBase);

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

/// Worlds in which one test fails by these odds, with few or many changes, shuffled or not.
fn worlds(test: &Test) -> Vec<World> {
    let mut worlds = Vec::new();
    for odds in [HALF_OF_ALL_RUNS, HALF_OF_FULL_RUNS] {
        for size in [1, 6] {
            for is_shuffled in [false, true] {
                let test = Test {
                    odds,
                    ..test.clone()
                };
                worlds.push(World {
                    is_shuffled,
                    ..World::with_test(size, test)
                });
            }
        }
    }

    worlds
}

fn describe(world: &World) -> String {
    let (odds, size, is_shuffled) = (world.tests[1].odds, world.size, world.is_shuffled);
    format!("{odds:?}, {size} changes, shuffled: {is_shuffled}")
}

#[test]
fn chance_seldom_accuses() {
    for world in worlds(&Test::default()) {
        let at_first = share_blocked(&world, first_meeting);
        let later = share_blocked(&world, once_known);

        println!(
            "{}: {:.1}% at first, {:.1}% once known",
            describe(&world),
            at_first * 100.0,
            later * 100.0
        );
        assert!(at_first < 0.05);
        assert!(later < 0.01);
    }
}

#[test]
fn making_a_steady_test_unsteady_blocks() {
    let test = Test {
        made_unsteady_by: Some(CANDIDATE),
        ..Test::default()
    };

    for world in worlds(&test) {
        let share = share_blocked(&world, first_meeting);

        println!("{}: {:.1}% blocked", describe(&world), share * 100.0);
        assert!(share >= 0.9);
    }
}

#[test]
fn a_sibling_that_makes_a_test_unsteady_seldom_costs_the_candidate_its_pass() {
    let test = Test {
        made_unsteady_by: Some(ChangeId::at(1)),
        odds: HALF_OF_ALL_RUNS,
        ..Test::default()
    };

    assert!(share_blocked(&World::with_test(3, test), first_meeting) < 0.05);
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

    assert!(share_blocked(&World::with_test(1, test), known_on_base) >= 0.99);
}
