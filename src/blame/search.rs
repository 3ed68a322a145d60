//! Finds a set of changes that causes something, and from which none can be removed.

use super::{Step, Subset, subset, without};

/// `causes` must hold for all of `changes`. A `likely` change is tried before searching for it.
pub fn minimal_cause(
    changes: &[usize],
    likely: Option<usize>,
    mut causes: impl FnMut(&[usize]) -> Step<bool>,
) -> Step<Subset> {
    let likely = likely.filter(|change| changes.contains(change));
    let mut earlier: Vec<usize> =
        likely.into_iter().chain(changes.iter().copied().filter(|change| Some(*change) != likely)).collect();
    let mut pinned = Subset::new();
    while !earlier.is_empty() && !causes(&pinned)? {
        let mut with_prefix = |length: usize| causes(&subset(pinned.iter().chain(&earlier[..length]).copied()));
        let (mut too_short, mut enough) = (0, earlier.len());
        if likely.is_some() && !pinned.is_empty() && enough > 1 {
            if with_prefix(1)? { enough = 1 } else { too_short = 1 }
        }
        while enough - too_short > 1 {
            let middle = too_short.midpoint(enough);
            if with_prefix(middle)? { enough = middle } else { too_short = middle }
        }
        pinned = subset(pinned.into_iter().chain([earlier[enough - 1]]));
        earlier.truncate(enough - 1);
    }
    // One change can hide another's effect, which misleads the halving.
    'shrink: loop {
        for change in pinned.clone() {
            if causes(&without(&pinned, change))? {
                pinned = without(&pinned, change);
                continue 'shrink;
            }
        }
        return Ok(pinned);
    }
}
