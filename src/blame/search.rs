//! Finds a combination of changes that has some effect, and from which no change can be removed.

use super::change::{ChangeId, Combination};
use super::restart::Step;

/// A change that is likely to be needed. A single experiment settles that before the search.
pub struct Hunch {
    pub change: ChangeId,
    /// All the other changes, apart from those that contain it.
    pub others: Combination,
}

/// `has_effect` must be true of `all`.
///
/// The search finds the shortest prefix of the changes that has the effect. The last change of
/// that prefix is needed, so it is kept, and the search goes on among the changes before it.
pub fn minimal_cause(
    all: &Combination,
    hunch: Option<&Hunch>,
    mut has_effect: impl FnMut(&Combination) -> Step<bool>,
) -> Step<Combination> {
    let mut needed = Combination::BASE;
    let mut undecided = all.changes().to_vec();

    if let Some(hunch) = hunch {
        if has_effect(&hunch.others)? {
            undecided = hunch.others.changes().to_vec();
        } else {
            needed = Combination::only(hunch.change);
            undecided.retain(|change| *change != hunch.change);
        }
    }

    while !undecided.is_empty() && !has_effect(&needed)? {
        let length = shortest_prefix(&needed, &undecided, &mut has_effect)?;
        needed = needed.with(undecided[length - 1]);
        undecided.truncate(length - 1);
    }

    // One change can hide the effect of another, which misleads a search by halves.
    while let Some(spare) = first_spare_change(&needed, &mut has_effect)? {
        needed = needed.without(spare);
    }

    Ok(needed)
}

/// How many of the `undecided` changes must join the `needed` ones for the effect to show.
fn shortest_prefix(
    needed: &Combination,
    undecided: &[ChangeId],
    has_effect: &mut impl FnMut(&Combination) -> Step<bool>,
) -> Step<usize> {
    let mut too_short = 0;
    let mut long_enough = undecided.len();

    while long_enough - too_short > 1 {
        let middle = long_enough.midpoint(too_short);
        if has_effect(&needed.with_all(&undecided[..middle]))? {
            long_enough = middle;
        } else {
            too_short = middle;
        }
    }

    Ok(long_enough)
}

fn first_spare_change(
    combination: &Combination,
    has_effect: &mut impl FnMut(&Combination) -> Step<bool>,
) -> Step<Option<ChangeId>> {
    for change in combination.iter() {
        if has_effect(&combination.without(change))? {
            return Ok(Some(change));
        }
    }

    Ok(None)
}
