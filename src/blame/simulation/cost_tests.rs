//! Counts the full runs that common situations take.

use super::memory_lab::MemoryLab;
use super::world::{Test, World, changes};
use crate::blame::ChangeId;
use crate::blame::budget::Budget;
use crate::blame::check::{self, Question};
use crate::blame::finding::Class;

fn world_of(tests: impl IntoIterator<Item = Test>) -> World {
    let mut world = World::with_test(30, Test::default());
    world.tests.extend(tests);

    world
}

fn broken_by(positions: &[usize]) -> Test {
    Test {
        causes: vec![changes(positions.iter().copied())],
        ..Test::default()
    }
}

/// A lab of a later invocation, which has the memory of the first and none of its runs.
fn later(world: &World, first: MemoryLab) -> MemoryLab {
    let mut lab = MemoryLab::new(world, 0);
    lab.red = first.red;

    lab
}

#[test]
fn red_siblings_cost_two_more_runs_together_and_then_none() {
    let world = world_of([3, 7, 11, 20, 29].map(|sibling| broken_by(&[sibling])));

    let mut lab = MemoryLab::new(&world, 0);
    assert_eq!(lab.check().findings.len(), 5);
    assert_eq!(lab.full_runs(), 4);

    let mut lab = later(&world, lab);
    let findings = lab.check().findings;
    assert!(
        findings
            .iter()
            .all(|finding| finding.class == Class::SiblingBug)
    );
    assert_eq!((findings.len(), lab.full_runs()), (5, 2));
}

#[test]
fn a_red_pair_among_red_siblings_costs_no_further_run() {
    let world = world_of([broken_by(&[3]), broken_by(&[9]), broken_by(&[4, 5])]);
    let mut lab = MemoryLab::new(&world, 0);

    assert_eq!((lab.check().findings.len(), lab.full_runs()), (3, 4));
}

#[test]
fn a_red_pair_hides_no_clash_in_the_test_that_it_fails() {
    for clash in [&[0, 4][..], &[0, 5], &[0, 5, 12]] {
        let mut test = broken_by(&[4, 5]);
        test.causes.push(changes(clash.iter().copied()));

        let findings = MemoryLab::new(&world_of([test]), 0).check().findings;

        let mut classes = findings.iter().map(|finding| finding.class);
        assert!(
            classes.any(|class| class == Class::CrossWaveInteraction),
            "{clash:?}"
        );
    }
}

#[test]
fn a_red_sibling_that_was_mended_is_tested_again() {
    let mut lab = MemoryLab::new(&world_of([broken_by(&[3])]), 0);
    lab.check();

    let mut lab = later(&world_of([broken_by(&[0, 3])]), lab);
    assert_eq!(lab.check().findings[0].class, Class::CrossWaveInteraction);
}

#[test]
fn a_repeated_check_still_finds_the_clash_with_a_red_sibling() {
    let world = world_of([broken_by(&[3]), broken_by(&[0, 3])]);
    let mut lab = MemoryLab::new(&world, 0);
    lab.check();

    let findings = later(&world, lab).check().findings;
    assert!(
        findings
            .iter()
            .any(|finding| finding.class == Class::CrossWaveInteraction)
    );
}

#[test]
fn a_batch_with_known_red_changes_takes_one_run() {
    let world = world_of([broken_by(&[3]), broken_by(&[9]), broken_by(&[4, 5])]);

    let mut lab = MemoryLab::new(&world, 0);
    assert_eq!((lab.batch().landable.size(), lab.full_runs()), (27, 2));

    let mut lab = later(&world, lab);
    assert_eq!((lab.batch().landable.size(), lab.full_runs()), (27, 1));
}

#[test]
fn movers_cost_no_tree_and_silencers_one_in_all() {
    let moved = |sibling| Test {
        moved_by: Some(ChangeId::at(sibling)),
        ..Test::default()
    };
    let skipped = |sibling| Test {
        skipped_by: Some(ChangeId::at(sibling)),
        ..Test::default()
    };

    for (tests, full_runs) in [([2, 5, 8].map(moved), 2), ([2, 5, 8].map(skipped), 3)] {
        let mut lab = MemoryLab::new(&world_of(tests), 0);
        assert!(lab.check().findings.is_empty());
        assert_eq!(lab.full_runs(), full_runs);
    }
}

#[test]
fn no_bug_lands_underneath_a_silencer() {
    let test = Test {
        skipped_by: Some(ChangeId::at(1)),
        ..broken_by(&[6])
    };

    let batch = MemoryLab::new(&world_of([test]), 0).batch();

    assert!(!batch.landable.contains(ChangeId::at(6)));
    assert_eq!(batch.silencers[0].changes, changes([1]));
}

#[test]
fn an_empty_budget_drops_rivals_and_never_the_search_for_blame() {
    let mut world = world_of([broken_by(&[9])]);
    world.conflicts = vec![changes([1, 2]), changes([1, 3]), changes([2, 3])];
    let mut lab = MemoryLab::new(&world, 0);
    let question = Question {
        budget: Budget::of_seconds(Some(0)),
        ..lab.question()
    };

    let judgement = check::judge(&mut lab, &question).unwrap();

    assert_eq!(judgement.unreached, [ChangeId::at(2), ChangeId::at(3)]);
    assert_eq!((judgement.findings.len(), lab.full_runs()), (1, 4));
}

#[test]
fn the_likeliest_tests_can_block_without_a_full_run_but_never_pass() {
    for (culprits, full_runs) in [(&[0][..], 0), (&[][..], 3)] {
        let mut lab = MemoryLab::new(&world_of([broken_by(culprits)]), 0);
        lab.likeliest = vec![World::test_id(2)];
        let question = Question {
            stop_when_blocked: true,
            ..lab.question()
        };

        let findings = check::judge(&mut lab, &question).unwrap().findings;

        assert_eq!(findings[0].culprits, changes(culprits.iter().copied()));
        assert_eq!(lab.full_runs(), full_runs);
    }
}
