//! Decides in which order the pull requests get their exact checks.

use std::collections::{HashMap, HashSet, VecDeque};

use super::record::{Alone, Record};
use crate::blame::ChangeId;
use crate::error::Result;
use crate::gate::change_set::ChangeSet;

/// A change that is in line for an exact check.
pub struct InLine<'a> {
    pub id: ChangeId,
    pub record: &'a Record,
    /// The batch has given it a verdict.
    pub has_verdict: bool,
}

/// Who is served first while the budget lasts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Urgency {
    /// It keeps an old failure that the new base may have mended.
    RedAlone,
    /// It has no verdict.
    Waiting,
    /// It edits a file that has changed on the base, so a batch is most likely to be wrong about it.
    TouchesWhatLanded,
    Ordinary,
}

/// The paths that have changed since each older base that was asked about.
type LandedSince = HashMap<String, HashSet<String>>;

/// Drafts come after all others.
pub fn by_urgency<'a>(
    set: &mut ChangeSet<'_>,
    changes: impl Iterator<Item = InLine<'a>>,
) -> Result<VecDeque<ChangeId>> {
    let mut landed_since = LandedSince::new();
    let mut ranked = Vec::new();

    for change in changes {
        let urgency = urgency_of(set, &change, &mut landed_since)?;
        ranked.push((set.change(change.id).is_draft, urgency, change.id));
    }

    ranked.sort();
    Ok(ranked.into_iter().map(|(_, _, id)| id).collect())
}

fn urgency_of(
    set: &mut ChangeSet<'_>,
    change: &InLine<'_>,
    landed_since: &mut LandedSince,
) -> Result<Urgency> {
    if change.record.alone == Alone::Failed {
        return Ok(Urgency::RedAlone);
    }
    if !change.has_verdict {
        return Ok(Urgency::Waiting);
    }
    let Some(old_base) = &change.record.judged_on else {
        return Ok(Urgency::Ordinary);
    };

    if !landed_since.contains_key(old_base) {
        landed_since.insert(old_base.clone(), paths_landed_since(set, old_base)?);
    }
    let edits = set.composer.edits(change.id)?;
    if edits
        .iter()
        .any(|edit| landed_since[old_base].contains(&edit.path))
    {
        return Ok(Urgency::TouchesWhatLanded);
    }
    Ok(Urgency::Ordinary)
}

/// Nothing, if this clone does not have the older base.
fn paths_landed_since(set: &ChangeSet<'_>, old_base: &str) -> Result<HashSet<String>> {
    let Ok(Some(old)) = set.gate.repo().find(old_base) else {
        return Ok(HashSet::new());
    };

    let edits = set.gate.store.edits(&old.tree, &[&set.base.commit.tree])?;
    Ok(edits.into_iter().flatten().map(|edit| edit.path).collect())
}
