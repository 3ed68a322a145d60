//! Finds a set of changes that causes something, and from which none can be removed.

use super::{Step, Subset, subset, without};

/// `causes` must hold for all of `changes`. One run settles whether a `likely` change is needed.
pub fn minimal_cause(
    changes: &[usize],
    likely: Option<usize>,
    mut causes: impl FnMut(&[usize]) -> Step<bool>,
) -> Step<Subset> {
    let (mut pinned, mut earlier) = (Subset::new(), changes.to_vec());
    if let Some(likely) = likely.filter(|change| changes.contains(change)) {
        earlier = without(changes, likely);
        pinned.extend((!causes(&earlier)?).then_some(likely));
    }
    while !earlier.is_empty() && !causes(&pinned)? {
        let mut with_prefix =
            |length: usize| causes(&subset(pinned.iter().chain(&earlier[..length]).copied()));
        let (mut too_short, mut enough) = (0, earlier.len());
        while enough - too_short > 1 {
            let middle = too_short.midpoint(enough);
            if with_prefix(middle)? {
                enough = middle
            } else {
                too_short = middle
            }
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
