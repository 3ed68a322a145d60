//! Works out what a run of a [`World`] gives.

use std::hash::{DefaultHasher, Hash, Hasher};

use fastrand::Rng;

use super::world::{RUNNER, Test, Wording, World};
use crate::blame::fault::{Fault, FaultKind};
use crate::blame::run::{Outcome, ProcessId, Run, TestResult};
use crate::blame::signature::TextForm;
use crate::blame::{Combination, Selection, TestId};

/// The odds of a blip in each test, while the world has any left.
const ODDS_OF_A_BLIP: f64 = 0.1;

/// All that is left to chance in one invocation.
pub struct Dice {
    seed: u64,
    rng: Rng,
    blips_left: usize,
}

impl Dice {
    pub fn new(world: &World, seed: u64) -> Self {
        Self {
            seed,
            rng: Rng::with_seed(seed),
            blips_left: world.blips,
        }
    }

    fn gives_a_blip(&mut self) -> bool {
        let is_blip = self.blips_left > 0 && self.rng.f64() < ODDS_OF_A_BLIP;
        self.blips_left -= usize::from(is_blip);
        is_blip
    }

    /// The positions of the tests, in the order of a full run.
    pub fn order(&self, world: &World, combination: &Combination) -> Vec<usize> {
        let mut order: Vec<usize> = (0..world.tests.len()).collect();
        if world.is_shuffled {
            let mut hasher = DefaultHasher::new();
            (self.seed, combination).hash(&mut hasher);
            Rng::with_seed(hasher.finish()).shuffle(&mut order);
        }

        order
    }
}

pub fn run(
    world: &World,
    changes: &Combination,
    selection: Option<&Selection>,
    dice: &mut Dice,
) -> Run {
    let combination = &world.with_lower_changes(changes);
    let is_alone = matches!(selection, Some(Selection::Alone(_)));
    let mut run = Run::default();
    if world.is_shuffled {
        run.shuffled.insert(RUNNER);
    }

    let order = match selection {
        None => dice.order(world, combination),
        Some(selection) => {
            let is_there =
                |id: &&TestId| id.group() == world.file_of(World::position_of(id), combination);
            selection
                .ids()
                .iter()
                .filter(is_there)
                .map(World::position_of)
                .collect()
        }
    };

    for position in order {
        let test = &world.tests[position];
        let file = world.file_of(position, combination);
        let id = World::test_in(&file, position);
        if !test.exists_on(combination) {
            continue;
        }

        let is_polluted = !is_alone && run.has(&World::test_id(0));
        let is_broken = test.fails_on(combination) && (is_polluted || !test.needs_context);
        let outcome = if test.is_skipped_on(combination) {
            Outcome::Skipped
        } else if position > 0 && dice.gives_a_blip() {
            // One hang looks like any other.
            let exception = if test.kind == FaultKind::Timeout {
                "Error"
            } else {
                "Blip"
            };
            Outcome::failed(raised(test.kind, exception, "try again"))
        } else if dice.rng.f64() < odds(test, combination, is_alone) || is_broken {
            Outcome::failed(fault(test, position, combination))
        } else {
            Outcome::Passed
        };

        let id = match outcome {
            Outcome::Failed(_) if test.kind == FaultKind::Collection => {
                TestId::parse(RUNNER, &file)
            }
            _ => id,
        };
        run.record(id, TestResult::untimed(outcome, ProcessId::default()));
    }

    run
}

fn odds(test: &Test, combination: &Combination, is_alone: bool) -> f64 {
    if test
        .made_unsteady_by
        .is_some_and(|change| !combination.contains(change))
    {
        0.0
    } else if is_alone {
        test.odds.alone
    } else {
        test.odds.among_others
    }
}

fn fault(test: &Test, position: usize, combination: &Combination) -> Fault {
    let causes = test.shown_causes(combination);
    let lines: Vec<String> = causes
        .iter()
        .map(|at| format!("test {position}, cause {at}"))
        .collect();
    let text = lines.join("\n");

    match test.wording {
        Wording::Alike => raised(test.kind, "Error", &format!("test {position}")),
        Wording::OtherException => raised(test.kind, &text, "no"),
        Wording::OtherText => raised(test.kind, "Error", &text),
        Wording::LineForEach => {
            let mut fault = raised(test.kind, "Error", &text);
            fault.signature.form = TextForm::Lines;
            fault
        }
    }
}

fn raised(kind: FaultKind, exception: &str, text: &str) -> Fault {
    // Masking is slow in a debug build, and these texts need none.
    let mut fault = Fault::new(kind, "");
    fault.signature.cause.exception = exception.to_owned();
    fault.signature.text = text.to_owned();

    fault
}
