//! A made-up project: its changes, its tests, and what breaks each test.

use fastrand::Rng;

use crate::blame::fault::FaultKind;
use crate::blame::{ChangeId, Combination, RunnerId, TestId};

pub const CANDIDATE: ChangeId = ChangeId::at(0);
pub const RUNNER: RunnerId = RunnerId::Suite(0);

pub fn changes(positions: impl IntoIterator<Item = usize>) -> Combination {
    positions.into_iter().map(ChangeId::at).collect()
}

/// The odds that a test fails for no reason.
#[derive(Debug, Clone, Copy, Default)]
pub struct Odds {
    pub among_others: f64,
    pub alone: f64,
}

/// Each test has a file of its own.
#[derive(Debug, Clone)]
pub struct Test {
    /// The test fails on every combination that holds one of these.
    pub causes: Vec<Combination>,
    /// How it then fails. With `Collection`, its file does not load.
    pub kind: FaultKind,
    pub added_by: Option<ChangeId>,
    pub skipped_by: Option<ChangeId>,
    /// The first test pollutes it, so it passes alone.
    pub needs_context: bool,
    pub odds: Odds,
}

impl Default for Test {
    fn default() -> Self {
        Self {
            causes: Vec::new(),
            kind: FaultKind::Test,
            added_by: None,
            skipped_by: None,
            needs_context: false,
            odds: Odds::default(),
        }
    }
}

impl Test {
    pub fn exists_on(&self, combination: &Combination) -> bool {
        self.added_by
            .is_none_or(|author| combination.contains(author))
    }

    pub fn is_skipped_on(&self, combination: &Combination) -> bool {
        self.skipped_by
            .is_some_and(|change| combination.contains(change))
    }

    pub fn fails_on(&self, combination: &Combination) -> bool {
        let is_broken = self
            .causes
            .iter()
            .any(|cause| combination.contains_all(cause));
        is_broken && self.exists_on(combination) && !self.is_skipped_on(combination)
    }

    pub fn has_minimal_cause(&self, combination: &Combination) -> bool {
        self.fails_on(combination)
            && combination
                .iter()
                .all(|change| !self.fails_on(&combination.without(change)))
    }
}

/// What a random world may hold beyond plain failures.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Feature {
    Conflicts,
    Skips,
    Hangs,
    CollectionErrors,
}

#[derive(Debug, Clone, Default)]
pub struct World {
    pub size: usize,
    /// Pairs of changes that do not merge.
    pub conflicts: Vec<Combination>,
    /// The first one always passes.
    pub tests: Vec<Test>,
}

impl World {
    /// A world with one test beside the one that always passes.
    pub fn with_test(size: usize, test: Test) -> Self {
        Self {
            size,
            conflicts: Vec::new(),
            tests: vec![Test::default(), test],
        }
    }

    pub fn random(seed: u64, features: &[Feature]) -> Self {
        let mut rng = Rng::with_seed(seed);
        let mut world = Self {
            size: rng.usize(1..8),
            conflicts: Vec::new(),
            tests: vec![Test::default()],
        };

        if features.contains(&Feature::Conflicts) && world.size > 1 {
            for _ in 0..rng.usize(0..4) {
                world
                    .conflicts
                    .push(changes(rng.choose_multiple(0..world.size, 2)));
            }
        }
        for _ in 0..rng.usize(1..6) {
            let test = world.random_test(&mut rng, features);
            world.tests.push(test);
        }

        world
    }

    fn random_test(&self, rng: &mut Rng, features: &[Feature]) -> Test {
        let mut test = Test::default();
        for _ in 0..rng.usize(0..3) {
            let size = [0, 1, 1, 2, 2, 2, 3, 3][rng.usize(0..8)];
            test.causes
                .push(changes(rng.choose_multiple(0..self.size, size)));
        }

        if rng.usize(0..4) == 0 {
            test.added_by = Some(ChangeId::at(rng.usize(0..self.size)));
        } else if features.contains(&Feature::Skips) && self.size > 1 && rng.bool() {
            test.skipped_by = Some(ChangeId::at(rng.usize(1..self.size)));
        }

        match rng.usize(0..5) {
            0 => test.needs_context = true,
            1 if features.contains(&Feature::Hangs) => test.kind = FaultKind::Timeout,
            2 if features.contains(&Feature::CollectionErrors) => test.kind = FaultKind::Collection,
            _ => {}
        }

        test
    }

    pub fn file_id(position: usize) -> TestId {
        TestId::parse(RUNNER, &position.to_string())
    }

    pub fn test_id(position: usize) -> TestId {
        TestId::test(RUNNER, &position.to_string(), "test")
    }

    /// The test that an id, or the id of its file, stands for.
    pub fn test(&self, id: &TestId) -> &Test {
        &self.tests[id.group().parse::<usize>().unwrap()]
    }

    pub fn merges(&self, combination: &Combination) -> bool {
        !self
            .conflicts
            .iter()
            .any(|pair| combination.contains_all(pair))
    }

    pub fn everyone(&self) -> Combination {
        changes(0..self.size)
    }

    /// The siblings that merge with the candidate.
    pub fn siblings(&self) -> Vec<ChangeId> {
        let others = self.everyone().without(CANDIDATE);
        others
            .iter()
            .filter(|sibling| self.merges(&Combination::only(CANDIDATE).with(*sibling)))
            .collect()
    }

    /// Every combination that merges.
    pub fn combinations(&self) -> Vec<Combination> {
        let members =
            |bits: usize| changes((0..self.size).filter(|position| bits >> position & 1 == 1));
        (0..1 << self.size)
            .map(members)
            .filter(|combination| self.merges(combination))
            .collect()
    }

    /// Whether the combination fails a test that the base does not.
    pub fn has_new_failure(&self, combination: &Combination) -> bool {
        self.tests
            .iter()
            .any(|test| test.fails_on(combination) && !test.fails_on(&Combination::BASE))
    }

    /// Whether the candidate and at most this many siblings fail a test that no fewer of them fail.
    pub fn has_interaction(&self, most_partners: usize) -> bool {
        let all = self.combinations();
        let no_part_fails = |test: &Test, whole: &Combination| {
            all.iter()
                .all(|part| part == whole || !whole.contains_all(part) || !test.fails_on(part))
        };

        all.iter()
            .filter(|combination| {
                combination.contains(CANDIDATE)
                    && (2..=most_partners + 1).contains(&combination.size())
            })
            .any(|combination| {
                self.tests
                    .iter()
                    .any(|test| test.fails_on(combination) && no_part_fails(test, combination))
            })
    }
}
