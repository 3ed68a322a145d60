//! Checks that no break passes and no innocent change is blocked, in worlds that tempt a mistake.
//!
//! `PREFLIGHT_WORLDS=10000 cargo test --lib excuse_tests` tries more worlds.

use super::memory_lab::MemoryLab;
use super::world::{CANDIDATE, Feature, Test, Wording, World};
use crate::blame::Combination;
use crate::blame::check;
use crate::blame::fault::FaultKind;
use crate::blame::finding::Rules;

const FEATURES: &[Feature] = &[
    Feature::Conflicts,
    Feature::Skips,
    Feature::Hangs,
    Feature::CollectionErrors,
    Feature::Wordings,
    Feature::Moves,
    Feature::Shuffling,
    Feature::Stacks,
    Feature::Blips,
];

#[derive(Debug, PartialEq, Eq)]
enum Answer {
    Passed,
    Blocked,
    NoVerdict,
}

fn seeds() -> std::ops::Range<u64> {
    let wanted = crate::sys::env::variable("PREFLIGHT_WORLDS");
    0..wanted.map_or(2000, |count| count.parse().unwrap())
}

fn answer(world: &World, seed: u64) -> Answer {
    let mut lab = MemoryLab::new(world, seed);
    let question = lab.question();

    match check::judge(&mut lab, &question) {
        Ok(judgement) if Rules::default().verdict(&judgement.findings).blocks() => Answer::Blocked,
        Ok(judgement) if judgement.doubt.is_none() => Answer::Passed,
        Ok(_) | Err(_) => Answer::NoVerdict,
    }
}

/// Whether a plain run of the solo tree fails for a reason that the base lacks.
fn solo_has_new_reason(world: &World, seed: u64) -> bool {
    let solo = world.with_lower_changes(&Combination::only(CANDIDATE));
    let order = MemoryLab::new(world, seed).dice.order(world, &solo);
    let is_polluted = |position| {
        order
            .iter()
            .take_while(|other| **other != position)
            .any(|other| *other == 0)
    };

    world.tests.iter().enumerate().any(|(position, test)| {
        test.has_new_reason(&solo, &Combination::BASE)
            && (!test.needs_context || is_polluted(position))
    })
}

/// Whether no combination fails for a reason that it lacks without the candidate.
fn is_innocent(world: &World) -> bool {
    let own = world.with_lower_changes(&Combination::only(CANDIDATE));

    world.combinations().iter().all(|others| {
        let others: Combination = others
            .iter()
            .filter(|change| !own.contains(*change))
            .collect();
        let with = others.with_all(own.changes());
        world
            .tests
            .iter()
            .all(|test| !test.has_new_reason(&with, &others))
    })
}

fn assert_never(wrong: Answer, worlds: impl Iterator<Item = (u64, World)>) {
    let mut tried = 0;
    let mut counterexamples = String::new();

    for (seed, world) in worlds {
        tried += 1;
        if answer(&world, seed) == wrong {
            counterexamples += &format!("seed {seed}: {world:?}\n");
        }
    }

    assert!(counterexamples.is_empty(), "{wrong:?}:\n{counterexamples}");
    assert!(tried > seeds().end / 10);
}

#[test]
fn a_solo_tree_that_is_red_for_a_new_reason_never_passes() {
    let worlds = seeds().map(|seed| (seed, World::random(seed, FEATURES)));
    let red = worlds.filter(|(seed, world)| solo_has_new_reason(world, *seed));

    assert_never(Answer::Passed, red);
}

/// Takes out what is known to get an innocent change blocked.
fn within_limits(mut world: World) -> World {
    let has = |is_such: fn(&Test) -> bool| world.tests.iter().any(is_such);

    // A change answers for a blip in a test that it adds, and a blip can hide a moved test's twin.
    if has(|test| test.added_by.or(test.moved_by).is_some()) {
        world.blips = 0;
    }
    // A hang is not waited for a third time, so two are enough to accuse.
    if has(|test| test.kind == FaultKind::Timeout) {
        world.blips = world.blips.min(1);
    }
    // A replay goes by ids, so a control cannot replay a test that has moved.
    if has(|test| test.needs_context && test.moved_by.is_some()) {
        world.is_shuffled = false;
    }
    // A list of problems that has moved is recognised only by its whole text, which a sibling may add to.
    for test in &mut world.tests {
        if test.wording == Wording::LineForEach && test.causes.len() > 1 {
            test.moved_by = None;
        }
    }

    world
}

#[test]
fn a_change_that_adds_no_reason_to_fail_is_never_blocked() {
    let worlds = seeds().map(|seed| (seed, within_limits(World::random(seed, FEATURES))));

    assert_never(
        Answer::Blocked,
        worlds.filter(|(_, world)| is_innocent(world)),
    );
}

#[test]
fn a_tolerated_failure_excuses_no_new_error() {
    let answer_with = |causes: Vec<Combination>| {
        let test = Test {
            causes,
            kind: FaultKind::Tolerated,
            wording: Wording::LineForEach,
            ..Test::default()
        };
        answer(&World::with_test(1, test), 0)
    };

    assert_eq!(answer_with(vec![Combination::BASE]), Answer::Passed);
    assert_eq!(
        answer_with(vec![Combination::BASE, Combination::only(CANDIDATE)]),
        Answer::Blocked
    );
}
