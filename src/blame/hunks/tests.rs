//! The search against brute force, in made-up worlds.

use std::collections::HashMap;

use fastrand::Rng;

use super::{Cut, Effect, Hunk, HunkId, Hunks, cut};

/// Sides of these sizes, with `per_file` hunks in each file.
fn sides(sizes: &[usize], per_file: usize) -> Vec<Hunk> {
    let mut hunks = Vec::new();
    for (side, size) in sizes.iter().enumerate() {
        hunks.extend((0..*size).map(|position| Hunk {
            id: HunkId { side, position },
            file: format!("{}.py", position / per_file),
            is_likely: false,
        }));
    }
    hunks
}

fn ids(hunks: &[Hunk]) -> Hunks {
    hunks.iter().map(|hunk| hunk.id).collect()
}

fn set(pairs: &[(usize, usize)]) -> Hunks {
    let id = |&(side, position): &(usize, usize)| HunkId { side, position };
    pairs.iter().map(id).collect()
}

fn of_side(hunks: &Hunks, side: usize) -> Hunks {
    hunks.iter().copied().filter(|id| id.side == side).collect()
}

fn subsets(all: &Hunks) -> Vec<Hunks> {
    let mut found = vec![Hunks::new()];
    for id in all {
        for mut subset in found.clone() {
            subset.insert(*id);
            found.push(subset);
        }
    }
    found
}

/// Gives the cut, and the number of runs that it took.
fn search(hunks: &[Hunk], most_runs: usize, world: impl Fn(&Hunks) -> Effect) -> (Cut, usize) {
    let mut runs = 0;
    let mut run = |tried: &Hunks| {
        runs += 1;
        Ok(Some(world(tried)))
    };

    let found = cut(hunks, most_runs, &mut run).unwrap();
    (found, runs)
}

fn needing(needed: &Hunks) -> impl Fn(&Hunks) -> Effect {
    move |tried| {
        if tried.is_superset(needed) {
            Effect::Reproduced
        } else {
            Effect::Clean
        }
    }
}

/// Any subset may do anything, apart from what the verdict has proved.
fn lawless_world(all: &Hunks, side_count: usize, rng: &mut Rng) -> HashMap<Hunks, Effect> {
    let effects = [
        Effect::Reproduced,
        Effect::Reproduced,
        Effect::OtherTrouble,
        Effect::Clean,
        Effect::Clean,
    ];

    let mut world = HashMap::new();
    for subset in subsets(all) {
        world.insert(subset, rng.choice(effects).unwrap());
    }
    for side in 0..side_count {
        world.insert(of_side(all, side), Effect::Clean);
    }
    world.insert(all.clone(), Effect::Reproduced);
    world
}

fn explains(world: &HashMap<Hunks, Effect>, side_count: usize, hunks: &Hunks) -> bool {
    let is_innocent_alone = |side| {
        let part = of_side(hunks, side);
        !part.is_empty() && (side_count == 1 || world[&part] == Effect::Clean)
    };

    world[hunks] == Effect::Reproduced && (0..side_count).all(is_innocent_alone)
}

#[test]
fn in_any_world_the_cut_explains_and_is_as_minimal_as_it_says() {
    for seed in 0..600 {
        let mut rng = Rng::with_seed(seed);
        let side_count = rng.usize(1..=3);
        let sizes: Vec<usize> = (0..side_count)
            .map(|_| rng.usize(1..=8 / side_count))
            .collect();
        let mut hunks = sides(&sizes, rng.usize(1..=3));
        for hunk in &mut hunks {
            hunk.is_likely = rng.bool();
        }

        let world = lawless_world(&ids(&hunks), side_count, &mut rng);
        let most_runs = if rng.bool() { 256 } else { rng.usize(0..12) };
        let (found, runs) = search(&hunks, most_runs, |tried| world[tried]);

        assert!(runs <= most_runs, "seed {seed}");
        assert!(explains(&world, side_count, &found.hunks), "seed {seed}");
        assert!(found.is_minimal || most_runs < 256, "seed {seed}");

        let has_spare_hunk = subsets(&found.hunks).iter().any(|smaller| {
            smaller.len() + 1 == found.hunks.len() && explains(&world, side_count, smaller)
        });
        assert!(!(found.is_minimal && has_spare_hunk), "seed {seed}");
    }
}

#[test]
fn a_few_hunks_among_hundreds_are_found_within_the_limit() {
    let hunks = sides(&[200, 200], 5);

    for seed in 0..50 {
        let mut rng = Rng::with_seed(seed);
        let needed = set(&[0, 0, 1, 1].map(|side| (side, rng.usize(0..200))));
        let (found, _) = search(&hunks, 58, needing(&needed));

        assert_eq!((found.hunks, found.is_minimal), (needed, true), "{seed}");
    }
}

#[test]
fn the_likely_files_are_tried_first() {
    let mut hunks = sides(&[500], 1);
    hunks[321].is_likely = true;
    let needed = set(&[(0, 321)]);

    let (found, runs) = search(&hunks, 60, needing(&needed));
    assert_eq!((found.hunks, runs), (needed, 1));
}

#[test]
fn a_hunk_that_fails_alone_keeps_the_one_that_it_relies_on() {
    let (expectation, its_code, rival) = ((0, 0), (0, 2), (1, 1));
    let world = |tried: &Hunks| {
        let has = |pair| tried.is_superset(&set(&[pair]));
        if has(expectation) && (!has(its_code) || has(rival)) {
            Effect::Reproduced
        } else {
            Effect::Clean
        }
    };

    let (found, _) = search(&sides(&[4, 3], 2), 60, world);
    assert_eq!(found.hunks, set(&[expectation, its_code, rival]));
    assert!(found.is_minimal);
}

#[test]
fn without_time_for_a_run_every_hunk_is_given() {
    let hunks = sides(&[3, 3], 1);
    let found = cut(&hunks, 60, &mut |_| Ok(None)).unwrap();

    assert_eq!((found.hunks, found.is_minimal), (ids(&hunks), false));
}
