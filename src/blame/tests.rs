//! Seeded properties of the blame, against a lab in memory, with brute force as the oracle.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use fastrand::Rng;

use super::batch::{self, Exclusion};
use super::check::{self, Judgement, Question};
use super::finding::{Class, Rules, Verdict};
use super::run::{Fault, FaultKind, FullRun, Outcome, Run, Selection, TargetedRun, TestResult};
use super::{Lab, Subset, contains_all, subset, without};
use crate::error::Result;

#[derive(Debug, Clone, Default)]
struct Test {
    /// The test fails on every tree that holds one of these sets.
    causes: Vec<Subset>,
    added_by: Option<usize>,
    skipped_by: Option<usize>,
    /// It is polluted by the first test, and so passes alone.
    needs_context: bool,
    /// The odds of failing for no reason, among other tests and alone.
    chance: (f64, f64),
}

#[derive(Debug, Clone, Default)]
struct World {
    changes: usize,
    conflicts: Vec<Subset>,
    tests: Vec<Test>,
}

impl World {
    fn merges(&self, tree: &[usize]) -> bool {
        !self.conflicts.iter().any(|pair| contains_all(tree, pair))
    }

    fn fails(&self, test: usize, tree: &[usize]) -> bool {
        let test = &self.tests[test];
        let runs = test.added_by.is_none_or(|author| tree.contains(&author))
            && test
                .skipped_by
                .is_none_or(|skipper| !tree.contains(&skipper));
        runs && test.causes.iter().any(|cause| contains_all(tree, cause))
    }

    fn random(rng: &mut Rng, with_conflicts: bool, with_skips: bool) -> Self {
        let changes = rng.usize(1..8);
        let some = |rng: &mut Rng, size: usize| subset(rng.choose_multiple(0..changes, size));
        let conflicts = (0..rng.usize(0..4))
            .map(|_| some(rng, 2))
            .filter(|pair| with_conflicts && pair.len() == 2)
            .collect();
        let mut tests = vec![Test::default()];
        for _ in 0..rng.usize(1..6) {
            let sizes: Vec<usize> = (0..rng.usize(0..3))
                .map(|_| [0, 1, 1, 2, 2, 2, 3, 3][rng.usize(0..8)])
                .collect();
            tests.push(Test {
                causes: sizes.into_iter().map(|size| some(rng, size)).collect(),
                added_by: (rng.usize(0..4) == 0).then(|| rng.usize(0..changes)),
                needs_context: rng.usize(0..5) == 0,
                ..Test::default()
            });
        }
        for test in tests
            .iter_mut()
            .skip(1)
            .filter(|test| with_skips && changes > 1 && test.added_by.is_none())
        {
            test.skipped_by = rng.bool().then(|| rng.usize(1..changes));
        }
        Self {
            changes,
            conflicts,
            tests,
        }
    }

    fn subsets(&self) -> impl Iterator<Item = Subset> + '_ {
        (0..1usize << self.changes)
            .map(|bits| {
                (0..self.changes)
                    .filter(|change| bits >> change & 1 == 1)
                    .collect::<Subset>()
            })
            .filter(|tree| self.merges(tree))
    }

    fn is_minimal_cause(&self, test: usize, tree: &[usize]) -> bool {
        self.fails(test, tree)
            && tree
                .iter()
                .all(|change| !self.fails(test, &without(tree, *change)))
    }

    /// Whether change 0 and at most `partners` siblings make a test fail that no fewer of them do.
    fn has_interaction(&self, partners: usize) -> bool {
        let is_cause = |tree: &Subset, test| {
            self.fails(test, tree)
                && self.subsets().all(|part| {
                    part == *tree || !contains_all(tree, &part) || !self.fails(test, &part)
                })
        };
        self.subsets()
            .filter(|tree| tree.contains(&0) && (2..=partners + 1).contains(&tree.len()))
            .any(|tree| (0..self.tests.len()).any(|test| is_cause(&tree, test)))
    }
}

struct MemoryLab {
    world: World,
    rng: Rng,
    runs: HashMap<(Subset, Option<String>, usize), Arc<Run>>,
    unsteady: HashSet<String>,
}

impl MemoryLab {
    fn new(world: &World, seed: u64) -> Self {
        Self {
            world: world.clone(),
            rng: Rng::with_seed(seed),
            runs: HashMap::new(),
            unsteady: HashSet::new(),
        }
    }

    fn run(&mut self, tree: &[usize], selection: Option<&Selection>, attempt: usize) -> Arc<Run> {
        assert!(
            self.world.merges(tree),
            "ran {tree:?}, which does not merge"
        );
        let key = (
            tree.to_vec(),
            selection.map(|selection| format!("{selection:?}")),
            attempt,
        );
        let (world, rng) = (&self.world, &mut self.rng);
        let is_alone = matches!(selection, Some(Selection::Alone(_)));
        let make = || {
            let mut run = Run {
                is_fresh: true,
                ..Run::default()
            };
            for (at, test) in world.tests.iter().enumerate() {
                let id = format!("t{at}");
                if test.added_by.is_some_and(|author| !tree.contains(&author))
                    || selection.is_some_and(|selection| !selection.ids().contains(&id))
                {
                    continue;
                }
                let is_unlucky = rng.f64()
                    < if is_alone {
                        test.chance.1
                    } else {
                        test.chance.0
                    };
                let outcome = match () {
                    () if test
                        .skipped_by
                        .is_some_and(|skipper| tree.contains(&skipper)) =>
                    {
                        Outcome::Skipped
                    }
                    () if is_unlucky
                        || (world.fails(at, tree) && !(is_alone && test.needs_context)) =>
                    {
                        Outcome::Failed(Box::new(Fault::new(FaultKind::Test, "no")))
                    }
                    () => Outcome::Passed,
                };
                run.record(
                    id,
                    TestResult {
                        outcome,
                        millis: 0,
                        process: Some(0),
                    },
                );
            }
            Arc::new(run)
        };
        self.runs.entry(key).or_insert_with(make).clone()
    }

    fn full_runs(&self) -> usize {
        self.runs
            .keys()
            .filter(|(_, selection, _)| selection.is_none())
            .count()
    }

    fn judge(&mut self) -> (Verdict, Judgement) {
        let siblings = (1..self.world.changes)
            .filter(|sibling| self.world.merges(&[0, *sibling]))
            .collect();
        let judgement = check::judge(
            self,
            &Question {
                siblings,
                ..Question::default()
            },
        )
        .unwrap();
        (Rules::default().verdict(&judgement.findings), judgement)
    }
}

impl Lab for MemoryLab {
    fn merges(&mut self, tree: &[usize]) -> Result<bool> {
        Ok(self.world.merges(tree))
    }

    fn full(&mut self, tree: &[usize], attempt: usize) -> Result<FullRun> {
        Ok(FullRun(self.run(tree, None, attempt)))
    }

    fn full_if_known(&mut self, tree: &[usize]) -> Result<Option<FullRun>> {
        Ok(self
            .runs
            .get(&(tree.to_vec(), None, 0))
            .cloned()
            .map(FullRun))
    }

    fn targeted(
        &mut self,
        tree: &[usize],
        selection: &Selection,
        attempt: usize,
    ) -> Result<TargetedRun> {
        Ok(TargetedRun(self.run(tree, Some(selection), attempt)))
    }

    fn anticipate(&mut self, _: &[Subset]) -> Result<()> {
        Ok(())
    }

    fn forget_earlier_runs(&mut self) {}

    fn is_unsteady(&self, id: &str) -> bool {
        self.unsteady.contains(id)
    }

    fn mark_unsteady(&mut self, ids: &[String]) -> Result<()> {
        self.unsteady.extend(ids.iter().cloned());
        Ok(())
    }
}

fn worlds(with_conflicts: bool, with_skips: bool) -> impl Iterator<Item = World> {
    (0..1500).map(move |seed| World::random(&mut Rng::with_seed(seed), with_conflicts, with_skips))
}

fn index(id: &str) -> usize {
    id[1..].parse().unwrap()
}

#[test]
fn every_culprit_set_fails_and_none_can_be_removed() {
    for world in worlds(true, false).chain(worlds(true, true)) {
        for finding in MemoryLab::new(&world, 0).judge().1.findings {
            assert!(
                world.is_minimal_cause(index(&finding.id), &finding.culprits),
                "{finding:?} in {world:?}"
            );
            let class = match finding.culprits[..] {
                [] => Class::PreExistingDebt,
                [0] => Class::PureWarriorBug,
                [0, ..] => Class::CrossWaveInteraction,
                _ => Class::SiblingBug,
            };
            assert_eq!(finding.class, class, "{world:?}");
        }
    }
}

#[test]
fn the_verdict_is_that_of_brute_force() {
    let mut seen = HashSet::new();
    for world in worlds(true, false).chain(worlds(true, true)) {
        let (verdict, _) = MemoryLab::new(&world, 0).judge();
        let any_test = |holds: &dyn Fn(usize) -> bool| (0..world.tests.len()).any(holds);
        if any_test(&|test| world.fails(test, &[0]) && !world.fails(test, &[])) {
            assert_eq!(verdict, Verdict::PureWarriorBug, "{world:?}");
        } else if world.has_interaction(1) {
            assert_eq!(verdict, Verdict::CrossWaveInteraction, "{world:?}");
        } else if !world.has_interaction(7) {
            assert_eq!(
                verdict,
                if any_test(&|test| world.fails(test, &[])) {
                    Verdict::PreExistingDebt
                } else {
                    Verdict::Green
                },
                "{world:?}"
            );
        }
        seen.insert(format!("{verdict:?}"));
    }
    assert_eq!(seen.len(), 4);
}

#[test]
fn an_interaction_of_any_size_is_found_among_sound_siblings() {
    let is_sound = |world: &World| {
        (0..world.tests.len()).all(|test| {
            !world.fails(test, &(1..world.changes).collect::<Subset>()) || world.fails(test, &[])
        })
    };
    let mut triples = 0;
    for world in worlds(false, false).filter(is_sound) {
        let (verdict, judgement) = MemoryLab::new(&world, 0).judge();
        assert!(verdict.blocks() || !world.has_interaction(7), "{world:?}");
        triples += judgement
            .findings
            .iter()
            .filter(|finding| finding.culprits.len() == 3)
            .count();
    }
    assert!(
        triples > 20,
        "only {triples} interactions of three were tried"
    );
}

#[test]
fn every_partner_is_named_and_every_sibling_is_tested() {
    for world in worlds(true, false) {
        let (_, judgement) = MemoryLab::new(&world, 0).judge();
        for sibling in (1..world.changes).filter(|sibling| world.merges(&[0, *sibling])) {
            assert!(
                judgement.trees.iter().any(|tree| tree.contains(&sibling)),
                "{sibling} in {world:?}"
            );
            for test in
                (0..world.tests.len()).filter(|test| world.is_minimal_cause(*test, &[0, sibling]))
            {
                assert!(
                    judgement
                        .findings
                        .iter()
                        .any(|finding| index(&finding.id) == test
                            && finding.culprits == [0, sibling]),
                    "t{test}, {sibling} in {world:?}"
                );
            }
        }
    }
}

#[test]
fn a_green_check_costs_two_runs_and_a_green_wave_one() {
    let world = World {
        changes: 40,
        tests: vec![Test::default()],
        ..World::default()
    };
    let mut lab = MemoryLab::new(&world, 0);
    assert_eq!((lab.judge().0, lab.runs.len()), (Verdict::Green, 2));
    let mut lab = MemoryLab::new(&world, 0);
    assert_eq!(
        (
            batch::assemble(&mut lab, &subset(0..40), &[], Vec::new())
                .unwrap()
                .landable
                .len(),
            lab.runs.len()
        ),
        (40, 1)
    );
}

#[test]
fn the_batch_is_what_a_queue_with_full_runs_would_land() {
    for world in worlds(true, false) {
        let batch = batch::assemble(
            &mut MemoryLab::new(&world, 0),
            &subset(0..world.changes),
            &[],
            Vec::new(),
        )
        .unwrap();
        let is_green = |tree: &[usize]| {
            (0..world.tests.len()).all(|test| !world.fails(test, tree) || world.fails(test, &[]))
        };
        let mut queue = Subset::new();
        for change in 0..world.changes {
            let wider = subset(queue.iter().copied().chain([change]));
            if world.merges(&wider) && is_green(&wider) {
                queue = wider;
            }
        }
        assert_eq!(batch.landable, queue, "{world:?}");
        for (change, why) in &batch.excluded {
            assert!(
                *why != Exclusion::Broken || !is_green(&[*change]),
                "{world:?}"
            );
        }
    }
}

/// The share of innocent changes that are blocked, of those that meet a failure at all.
fn wrongly_blocked(chance: (f64, f64), changes: usize, is_known: bool) -> f64 {
    let world = World {
        changes,
        tests: vec![
            Test::default(),
            Test {
                chance,
                ..Test::default()
            },
        ],
        ..World::default()
    };
    let (mut met, mut blocked) = (0, 0);
    for seed in 0..4000 {
        let mut lab = MemoryLab::new(&world, seed);
        lab.unsteady.extend(is_known.then(|| "t1".to_owned()));
        let (verdict, judgement) = lab.judge();
        met += u32::from(!judgement.findings.is_empty());
        blocked += u32::from(verdict.blocks());
    }
    f64::from(blocked) / f64::from(met)
}

#[test]
fn chance_seldom_accuses() {
    for (chance, changes) in [(0.5, 0.5), (0.5, 0.0)]
        .into_iter()
        .flat_map(|chance| [(chance, 1), (chance, 6)])
    {
        let (first, known) = (
            wrongly_blocked(chance, changes, false),
            wrongly_blocked(chance, changes, true),
        );
        println!(
            "{chance:?} with {changes} changes: {:.1}% at first, {:.1}% once known",
            first * 100.0,
            known * 100.0
        );
        assert!(first < 0.05 && known < 0.01);
    }
}

#[test]
fn a_known_unsteady_test_costs_no_full_run() {
    let world = World {
        changes: 1,
        tests: vec![
            Test::default(),
            Test {
                chance: (1.0, 0.0),
                ..Test::default()
            },
        ],
        ..World::default()
    };
    let mut lab = MemoryLab::new(&world, 0);
    lab.unsteady.insert("t1".into());
    let (verdict, judgement) = lab.judge();
    assert_eq!(
        (verdict, judgement.findings[0].class, lab.full_runs()),
        (Verdict::Green, Class::Flaky, 1)
    );
}

#[test]
fn really_breaking_an_unsteady_test_still_blocks() {
    let world = World {
        changes: 1,
        tests: vec![
            Test::default(),
            Test {
                causes: vec![vec![0]],
                chance: (0.3, 0.3),
                ..Test::default()
            },
        ],
        ..World::default()
    };
    let is_caught = |seed: &u64| {
        let mut lab = MemoryLab::new(&world, *seed);
        lab.unsteady.insert("t1".into());
        lab.judge().0 == Verdict::PureWarriorBug
    };
    assert!((0..500).filter(is_caught).count() >= 495);
}
