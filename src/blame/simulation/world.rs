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

/// How the failures that a test's causes bring about differ.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wording {
    Alike,
    /// Each cause raises an exception of its own, and the first one hides the others.
    OtherException,
    /// The exception is the same, and its text is that of the first cause.
    OtherText,
    /// The text has a line for each cause.
    LineForEach,
}

/// Each test has a file of its own.
#[derive(Debug, Clone)]
pub struct Test {
    /// The test fails on every combination that holds one of these.
    pub causes: Vec<Combination>,
    pub wording: Wording,
    /// How it then fails. With `Collection`, its file does not load.
    pub kind: FaultKind,
    pub added_by: Option<ChangeId>,
    pub skipped_by: Option<ChangeId>,
    /// This change moves it to another file.
    pub moved_by: Option<ChangeId>,
    /// It fails only after the first test, which pollutes it.
    pub needs_context: bool,
    pub odds: Odds,
    /// The odds hold only with this change.
    pub made_unsteady_by: Option<ChangeId>,
}

impl Default for Test {
    fn default() -> Self {
        Self {
            causes: Vec::new(),
            wording: Wording::Alike,
            kind: FaultKind::Test,
            added_by: None,
            skipped_by: None,
            moved_by: None,
            made_unsteady_by: None,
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

    /// The positions of the causes that its failure shows on this combination.
    pub fn shown_causes(&self, combination: &Combination) -> Vec<usize> {
        let mut at_work: Vec<usize> = (0..self.causes.len())
            .filter(|at| self.fails_on(combination) && combination.contains_all(&self.causes[*at]))
            .collect();
        if self.wording != Wording::LineForEach {
            at_work.truncate(1);
        }

        at_work
    }

    /// Whether it fails on `combination` for a reason that `control` does not show.
    pub fn has_new_reason(&self, combination: &Combination, control: &Combination) -> bool {
        let old = self.shown_causes(control);
        let mut shown = self.shown_causes(combination).into_iter();

        match self.wording {
            Wording::Alike | Wording::OtherText => shown.next().is_some() && old.is_empty(),
            Wording::OtherException | Wording::LineForEach => shown.any(|at| !old.contains(&at)),
        }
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
    Wordings,
    Moves,
    Shuffling,
    Stacks,
    Blips,
}

#[derive(Debug, Clone, Default)]
pub struct World {
    pub size: usize,
    /// Pairs of changes that do not merge.
    pub conflicts: Vec<Combination>,
    /// The first one always passes.
    pub tests: Vec<Test>,
    /// Each change that is stacked on another, with that other.
    pub stacked: Vec<(ChangeId, ChangeId)>,
    /// Each tree runs the tests in an order of its own.
    pub is_shuffled: bool,
    /// How many times in all some test may fail for no reason.
    pub blips: usize,
}

impl World {
    /// A world with one test beside the one that always passes.
    pub fn with_test(size: usize, test: Test) -> Self {
        Self {
            size,
            tests: vec![Test::default(), test],
            ..Self::default()
        }
    }

    pub fn random(seed: u64, features: &[Feature]) -> Self {
        let mut rng = Rng::with_seed(seed);
        let mut world = Self {
            size: rng.usize(1..8),
            tests: vec![Test::default()],
            ..Self::default()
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

        world.is_shuffled = features.contains(&Feature::Shuffling) && rng.bool();
        if features.contains(&Feature::Blips) {
            world.blips = rng.usize(0..3);
        }
        if features.contains(&Feature::Stacks) && world.size > 1 && rng.bool() {
            let pair = rng.choose_multiple(0..world.size, 2);
            let (upper, lower) = if rng.bool() { (0, 1) } else { (1, 0) };
            let stack = (ChangeId::at(pair[upper]), ChangeId::at(pair[lower]));
            world.stacked.push(stack);
            world.conflicts.clear();
        }

        world
    }

    /// The combination with all that its changes are stacked on.
    pub fn with_lower_changes(&self, combination: &Combination) -> Combination {
        let brought_along = self
            .stacked
            .iter()
            .filter(|(upper, _)| combination.contains(*upper));
        combination
            .iter()
            .chain(brought_along.map(|(_, lower)| *lower))
            .collect()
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

        if features.contains(&Feature::Wordings) && test.kind != FaultKind::Timeout {
            let wordings = [
                Wording::OtherException,
                Wording::OtherText,
                Wording::LineForEach,
            ];
            test.wording = wordings[rng.usize(0..wordings.len())];
        }
        if features.contains(&Feature::Moves) && test.added_by.is_none() && rng.usize(0..3) == 0 {
            test.moved_by = Some(ChangeId::at(rng.usize(0..self.size)));
        }

        test
    }

    pub fn file_of(&self, position: usize, combination: &Combination) -> String {
        match self.tests[position].moved_by {
            Some(mover) if combination.contains(mover) => format!("moved/{position}"),
            _ => position.to_string(),
        }
    }

    pub fn test_id(position: usize) -> TestId {
        Self::test_in(&position.to_string(), position)
    }

    pub fn test_in(file: &str, position: usize) -> TestId {
        TestId::test(RUNNER, file, &format!("test_{position}"))
    }

    pub fn position_of(id: &TestId) -> usize {
        id.group().trim_start_matches("moved/").parse().unwrap()
    }

    /// The test that an id, or the id of its file, stands for.
    pub fn test(&self, id: &TestId) -> &Test {
        &self.tests[Self::position_of(id)]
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
            .filter(|sibling| !self.stacked.contains(&(CANDIDATE, *sibling)))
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
