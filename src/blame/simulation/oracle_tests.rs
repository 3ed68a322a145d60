//! Compares the blame with brute force, in worlds where nothing happens by chance.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::memory_lab::MemoryLab;
use super::world::{CANDIDATE, Feature, Test, World};
use crate::blame::Combination;
use crate::blame::batch::Exclusion;
use crate::blame::check::{self, Judgement, Question};
use crate::blame::fault::FaultKind;
use crate::blame::finding::{Class, Rules, Verdict};

const WORLDS: u64 = 1000;
const WITHOUT_SKIPS: &[Feature] = &[
    Feature::Conflicts,
    Feature::Hangs,
    Feature::CollectionErrors,
];
const EVERYTHING: &[Feature] = &[
    Feature::Conflicts,
    Feature::Skips,
    Feature::Hangs,
    Feature::CollectionErrors,
];

fn worlds(features: &[Feature]) -> impl Iterator<Item = World> {
    (0..WORLDS).map(|seed| World::random(seed, features))
}

fn all_worlds() -> impl Iterator<Item = World> {
    worlds(WITHOUT_SKIPS).chain(worlds(EVERYTHING))
}

fn verdict(judgement: &Judgement) -> Verdict {
    Rules::default().verdict(&judgement.findings)
}

fn base_hangs(world: &World) -> bool {
    world
        .tests
        .iter()
        .any(|test| test.kind == FaultKind::Timeout && test.fails_on(&Combination::BASE))
}

/// `None` where the only interactions need three or more changes, which a check may miss.
fn brute_force_verdict(world: &World) -> Option<Verdict> {
    let solo = Combination::only(CANDIDATE);
    let is_own = |test: &&Test| test.fails_on(&solo) && !test.fails_on(&Combination::BASE);

    if world
        .tests
        .iter()
        .filter(is_own)
        .any(|test| test.kind == FaultKind::Collection)
    {
        Some(Verdict::PytestCollectionError)
    } else if world.has_new_failure(&solo) {
        Some(Verdict::PureWarriorBug)
    } else if world.has_interaction(1) {
        Some(Verdict::CrossWaveInteraction)
    } else if world.has_interaction(world.size) {
        None
    } else if world
        .tests
        .iter()
        .any(|test| test.fails_on(&Combination::BASE))
    {
        Some(Verdict::PreExistingDebt)
    } else {
        Some(Verdict::Green)
    }
}

#[test]
fn every_culprit_set_fails_and_none_can_be_removed() {
    for world in all_worlds() {
        for finding in MemoryLab::new(&world, 0).check().findings {
            let test = world.test(&finding.id);
            assert!(
                test.has_minimal_cause(&finding.culprits),
                "{finding:?} in {world:?}"
            );

            let class = match finding.culprits.changes() {
                [] => Class::PreExistingDebt,
                [CANDIDATE] if test.kind == FaultKind::Collection => Class::PytestCollectionError,
                [CANDIDATE] => Class::PureWarriorBug,
                [CANDIDATE, ..] => Class::CrossWaveInteraction,
                _ => Class::SiblingBug,
            };
            assert_eq!(finding.class, class, "{world:?}");
        }
    }
}

#[test]
fn the_verdict_is_that_of_brute_force() {
    let mut verdicts = BTreeSet::new();

    for world in all_worlds() {
        let judgement = MemoryLab::new(&world, 0).check();
        if let Some(expected) = brute_force_verdict(&world) {
            assert_eq!(verdict(&judgement), expected, "{world:?}");
            verdicts.insert(expected);
        }

        let cannot_pass = base_hangs(&world) && !verdict(&judgement).blocks();
        assert_eq!(judgement.doubt.is_some(), cannot_pass, "{world:?}");
    }

    assert_eq!(verdicts.len(), 5);
}

#[test]
fn stopping_when_blocked_gives_the_same_verdict_in_no_more_runs() {
    let mut runs_saved = 0;

    for world in all_worlds() {
        let mut thorough = MemoryLab::new(&world, 0);
        let expected = thorough.check();

        let mut hasty = MemoryLab::new(&world, 0);
        let question = Question {
            stop_when_blocked: true,
            ..hasty.question()
        };
        let judgement = check::judge(&mut hasty, &question).unwrap();

        assert_eq!(verdict(&judgement), verdict(&expected), "{world:?}");
        assert_eq!(
            judgement.doubt.is_some(),
            expected.doubt.is_some(),
            "{world:?}"
        );
        assert!(hasty.runs() <= thorough.runs(), "{world:?}");
        runs_saved += thorough.runs() - hasty.runs();
    }

    assert!(runs_saved > 0);
}

/// The same world while a service is down, so that one test fails on every combination.
fn during_an_outage(world: &World, rng: &mut Rng) -> World {
    let mut world = world.clone();
    let victim = rng.usize(1..world.tests.len());
    world.tests[victim].causes.push(Combination::BASE);

    world
}

fn lab_with_cache(now: &World, earlier: &World, rng: &mut Rng) -> MemoryLab {
    let mut lab = MemoryLab::new(now, 0);
    for combination in earlier.combinations() {
        if rng.bool() {
            lab.cache_run_of(earlier, &combination);
        }
    }

    lab
}

#[test]
fn runs_cached_during_an_outage_change_no_verdict() {
    let mut rng = Rng::with_seed(1);

    for world in worlds(WITHOUT_SKIPS) {
        let earlier = during_an_outage(&world, &mut rng);
        let judgement = lab_with_cache(&world, &earlier, &mut rng).check();

        if let Some(expected) = brute_force_verdict(&world) {
            assert_eq!(verdict(&judgement), expected, "{world:?} after {earlier:?}");
        }
    }
}

#[test]
fn runs_cached_before_an_outage_accuse_nobody() {
    let mut rng = Rng::with_seed(2);

    for earlier in worlds(WITHOUT_SKIPS) {
        let world = during_an_outage(&earlier, &mut rng);
        let judgement = lab_with_cache(&world, &earlier, &mut rng).check();

        for finding in judgement.findings {
            let test = world.test(&finding.id);
            assert!(
                test.has_minimal_cause(&finding.culprits),
                "{finding:?} in {world:?} after {earlier:?}"
            );
        }
    }
}

#[test]
fn an_interaction_of_any_size_is_found_among_sound_siblings() {
    let mut interactions_of_three = 0;

    for world in worlds(&[]) {
        if world.has_new_failure(&world.everyone().without(CANDIDATE)) {
            continue;
        }

        let judgement = MemoryLab::new(&world, 0).check();
        assert!(
            verdict(&judgement).blocks() || !world.has_interaction(world.size),
            "{world:?}"
        );
        interactions_of_three += judgement
            .findings
            .iter()
            .filter(|finding| finding.culprits.size() == 3)
            .count();
    }

    assert!(
        interactions_of_three > 20,
        "only {interactions_of_three} were tried"
    );
}

#[test]
fn every_partner_is_named_and_every_sibling_is_tested() {
    for world in worlds(WITHOUT_SKIPS) {
        let judgement = MemoryLab::new(&world, 0).check();

        for sibling in world.siblings() {
            assert!(
                judgement
                    .tested
                    .iter()
                    .any(|tested| tested.contains(sibling)),
                "{sibling:?} in {world:?}"
            );

            let pair = Combination::only(CANDIDATE).with(sibling);
            let broken_by_pair = world
                .tests
                .iter()
                .filter(|test| test.has_minimal_cause(&pair));
            let named = judgement
                .findings
                .iter()
                .filter(|finding| finding.culprits == pair);
            assert_eq!(
                named.count(),
                broken_by_pair.count(),
                "{sibling:?} in {world:?}"
            );
        }
    }
}

#[test]
fn a_green_check_costs_two_runs_and_a_green_wave_one() {
    let world = World::with_test(40, Test::default());

    let mut lab = MemoryLab::new(&world, 0);
    assert_eq!(verdict(&lab.check()), Verdict::Green);
    assert_eq!(lab.runs(), 2);

    let mut lab = MemoryLab::new(&world, 0);
    assert_eq!(lab.batch().landable.size(), 40);
    assert_eq!(lab.runs(), 1);
}

#[test]
fn the_batch_is_what_a_queue_with_full_runs_would_land() {
    for world in worlds(WITHOUT_SKIPS) {
        let batch = MemoryLab::new(&world, 0).batch();
        if base_hangs(&world) {
            assert!(
                batch.doubt.is_some() || batch.landable.is_base(),
                "{world:?}"
            );
            continue;
        }

        let mut queue = Combination::BASE;
        for change in world.everyone().iter() {
            let wider = queue.with(change);
            if world.merges(&wider) && !world.has_new_failure(&wider) {
                queue = wider;
            }
        }
        assert_eq!(batch.landable, queue, "{world:?}");

        for (change, exclusion) in &batch.excluded {
            let is_red_alone = world.has_new_failure(&Combination::only(*change));
            assert!(*exclusion != Exclusion::Broken || is_red_alone, "{world:?}");
        }
    }
}
