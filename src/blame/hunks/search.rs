//! The search for a set of hunks that shows a failure, and from which no hunk can go.

use std::collections::{BTreeSet, HashMap};

use indexmap::IndexMap;

use super::symptom::Effect;
use crate::error::{Error, Result};

/// Hunks of one side sort together, in the order of their positions in its diff.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct HunkId {
    pub side: usize,
    pub position: usize,
}

/// What the search knows of a hunk.
#[derive(Debug, Clone)]
pub struct Hunk {
    pub id: HunkId,
    pub file: String,
    /// There is a reason to try its file first.
    pub is_likely: bool,
}

pub type Hunks = BTreeSet<HunkId>;

pub struct Cut {
    /// They show the failure together. Where there are several sides, none fails by itself.
    pub hunks: Hunks,
    /// If not, the runs ran out first.
    pub is_minimal: bool,
}

/// All the `hunks` together must be known to show the failure, and each whole side not to.
/// `run` tries some of them. It gives `None` if there is no time left for that.
pub fn cut(
    hunks: &[Hunk],
    most_runs: usize,
    run: &mut dyn FnMut(&Hunks) -> Result<Option<Effect>>,
) -> Result<Cut> {
    let everything: Hunks = hunks.iter().map(|hunk| hunk.id).collect();
    let mut search = Search {
        hunks,
        sides: everything.iter().map(|id| id.side).collect(),
        run,
        runs_left: most_runs,
        effects: HashMap::new(),
        demand: Demand::FailsTogether,
        kept: everything.clone(),
    };
    search.assume_what_the_verdict_proved();

    // Trying the sides apart only at the end halves the cost, and is usually enough.
    let is_minimal = has_finished(search.shrink())?;
    search.demand = Demand::FailsOnlyTogether;
    match search.holds(&search.kept.clone()) {
        Ok(true) => return Ok(search.into_cut(is_minimal)),
        Ok(false) | Err(Stop::OutOfRuns) => search.kept = everything,
        Err(Stop::Failed(error)) => return Err(error),
    }

    let is_minimal = has_finished(search.shrink())?;
    Ok(search.into_cut(is_minimal))
}

enum Stop {
    OutOfRuns,
    Failed(Error),
}

type Step<T> = std::result::Result<T, Stop>;

fn has_finished(outcome: Step<()>) -> Result<bool> {
    match outcome {
        Ok(()) => Ok(true),
        Err(Stop::OutOfRuns) => Ok(false),
        Err(Stop::Failed(error)) => Err(error),
    }
}

/// What a set of hunks has to do to be kept.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Demand {
    FailsTogether,
    /// Also, no side fails by itself. Half of a change often does, such as a test's new expectation
    /// without the code that meets it.
    FailsOnlyTogether,
}

/// Hunks that stay or go as one.
struct Unit {
    hunks: Vec<HunkId>,
    is_likely: bool,
}

struct Search<'a> {
    hunks: &'a [Hunk],
    sides: BTreeSet<usize>,
    run: &'a mut dyn FnMut(&Hunks) -> Result<Option<Effect>>,
    runs_left: usize,
    effects: HashMap<Hunks, Effect>,
    demand: Demand,
    /// The smallest set so far that meets the demand.
    kept: Hunks,
}

impl Search<'_> {
    fn assume_what_the_verdict_proved(&mut self) {
        for part in self.sides_apart(&self.kept) {
            self.effects.insert(part, Effect::Clean);
        }
        self.effects.insert(self.kept.clone(), Effect::Reproduced);
    }

    fn into_cut(self, is_minimal: bool) -> Cut {
        Cut {
            hunks: self.kept,
            is_minimal,
        }
    }

    /// Whole files go first, since the hunks of one file often need each other.
    fn shrink(&mut self) -> Step<()> {
        for side in self.sides.clone() {
            self.drop_spare_units(&self.kept_files(side))?;
        }
        for side in self.sides.clone() {
            self.drop_spare_units(&self.kept_hunks(side))?;
        }

        // One hunk can hide the effect of another, which misleads a search by halves.
        while self.drop_one_hunk()? {}
        Ok(())
    }

    fn kept_of(&self, side: usize) -> impl Iterator<Item = &Hunk> {
        let hunks = self.hunks.iter();
        hunks.filter(move |hunk| hunk.id.side == side && self.kept.contains(&hunk.id))
    }

    fn kept_files(&self, side: usize) -> Vec<Unit> {
        let mut files: IndexMap<&str, Unit> = IndexMap::new();
        for hunk in self.kept_of(side) {
            let unit = files.entry(&hunk.file).or_insert_with(|| Unit {
                hunks: Vec::new(),
                is_likely: hunk.is_likely,
            });
            unit.hunks.push(hunk.id);
        }

        let mut units: Vec<Unit> = files.into_values().collect();
        units.sort_by_key(|unit| !unit.is_likely);
        units
    }

    fn kept_hunks(&self, side: usize) -> Vec<Unit> {
        let as_unit = |hunk: &Hunk| Unit {
            hunks: vec![hunk.id],
            is_likely: false,
        };
        self.kept_of(side).map(as_unit).collect()
    }

    /// Finds the shortest prefix of the units that is enough. The last unit of that prefix is
    /// needed, so it stays, and the search goes on among those before it.
    fn drop_spare_units(&mut self, mut undecided: &[Unit]) -> Step<()> {
        while !undecided.is_empty() && !self.try_to_drop(undecided)? {
            let mut too_short = 0;
            let mut long_enough = undecided.len();
            let mut length = undecided.iter().take_while(|unit| unit.is_likely).count();

            while long_enough - too_short > 1 {
                if length <= too_short || length >= long_enough {
                    length = long_enough.midpoint(too_short);
                }

                if self.try_to_drop(&undecided[length..long_enough])? {
                    long_enough = length;
                } else {
                    too_short = length;
                }
            }

            undecided = &undecided[..long_enough - 1];
        }

        Ok(())
    }

    fn drop_one_hunk(&mut self) -> Step<bool> {
        for side in self.sides.clone() {
            for unit in self.kept_hunks(side) {
                if self.try_to_drop(&[unit])? {
                    return Ok(true);
                }
            }
        }

        Ok(false)
    }

    fn try_to_drop(&mut self, units: &[Unit]) -> Step<bool> {
        let mut rest = self.kept.clone();
        for hunk in units.iter().flat_map(|unit| &unit.hunks) {
            rest.remove(hunk);
        }

        let is_enough = self.holds(&rest)?;
        if is_enough {
            self.kept = rest;
        }
        Ok(is_enough)
    }

    fn holds(&mut self, hunks: &Hunks) -> Step<bool> {
        // The verdict has shown that every culprit is needed.
        let has_hunk_of = |side: &usize| hunks.iter().any(|hunk| hunk.side == *side);
        if !self.sides.iter().all(has_hunk_of) || self.effect(hunks)? != Effect::Reproduced {
            return Ok(false);
        }

        if self.demand == Demand::FailsOnlyTogether {
            for part in self.sides_apart(hunks) {
                if self.effect(&part)? != Effect::Clean {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// The hunks of each side, if there are several sides.
    fn sides_apart(&self, hunks: &Hunks) -> Vec<Hunks> {
        if self.sides.len() < 2 {
            return Vec::new();
        }

        let part = |side: &usize| {
            hunks
                .iter()
                .copied()
                .filter(|id| id.side == *side)
                .collect()
        };
        self.sides.iter().map(part).collect()
    }

    fn effect(&mut self, hunks: &Hunks) -> Step<Effect> {
        if let Some(known) = self.effects.get(hunks) {
            return Ok(*known);
        }

        // A result is worth nothing unless runs are left to try its sides apart.
        let reserved = match self.demand {
            Demand::FailsTogether => self.sides_apart(hunks).len(),
            Demand::FailsOnlyTogether => 0,
        };
        if self.runs_left <= reserved {
            return Err(Stop::OutOfRuns);
        }
        self.runs_left -= 1;

        let effect = (self.run)(hunks)
            .map_err(Stop::Failed)?
            .ok_or(Stop::OutOfRuns)?;
        self.effects.insert(hunks.clone(), effect);
        Ok(effect)
    }
}
