//! What merging says about each sibling of a candidate, before any test runs.

use std::collections::BTreeMap;

use super::change_set::ChangeSet;
use super::landed;
use super::report::SiblingStatus;
use crate::blame::ChangeId;
use crate::error::Result;
use crate::git::Commit;
use crate::git::store::Merge;
use crate::text;

const CONFLICTS_NAMED: usize = 3;

pub enum Placement {
    ToBeTested,
    LeftOut {
        status: SiblingStatus,
        detail: String,
    },
    /// It does not merge, in these paths.
    Conflicting {
        status: SiblingStatus,
        paths: Vec<String>,
    },
}

impl Placement {
    pub fn adds_nothing(&self) -> bool {
        matches!(
            self,
            Self::LeftOut {
                status: SiblingStatus::AlreadyMerged,
                ..
            }
        )
    }

    fn left_out(status: SiblingStatus, detail: &str) -> Self {
        Self::LeftOut {
            status,
            detail: detail.to_owned(),
        }
    }
}

/// The detail of a change that does not merge.
pub fn describe_conflicts(paths: &[String]) -> String {
    format!("in {}", text::some_of(paths, CONFLICTS_NAMED))
}

/// Every pair of the changes, each in the order of `ids`.
pub fn pairs_of(ids: &[ChangeId]) -> Vec<[ChangeId; 2]> {
    let mut pairs = Vec::new();
    for (position, &first) in ids.iter().enumerate() {
        pairs.extend(ids[position + 1..].iter().map(|&second| [first, second]));
    }
    pairs
}

/// `solo` is the candidate merged onto the base.
pub fn place_siblings(
    set: &mut ChangeSet<'_>,
    candidate: ChangeId,
    solo: &Commit,
) -> Result<BTreeMap<ChangeId, Placement>> {
    let mut placements = BTreeMap::new();

    let mut open = Vec::new();
    for sibling in set.siblings_of(candidate) {
        match set.change(sibling).reason_to_skip() {
            Some(reason) => {
                placements.insert(sibling, Placement::left_out(SiblingStatus::Skipped, reason));
            }
            None if set.landed.contains(&sibling) => {
                let placement = Placement::left_out(SiblingStatus::AlreadyMerged, landed::DETAIL);
                placements.insert(sibling, placement);
            }
            None => open.push(sibling),
        }
    }

    let mut merging = Vec::new();
    for (&sibling, merge) in open.iter().zip(set.composer.solos(&open)?) {
        let placement = match merge {
            Merge::Clean(merged) if merged.tree != set.base.commit.tree => {
                merging.push(sibling);
                continue;
            }
            Merge::Clean(_) => {
                let detail = set.change(sibling).detail_when_merged();
                Placement::left_out(SiblingStatus::AlreadyMerged, detail)
            }
            Merge::Conflict(paths) => Placement::Conflicting {
                status: SiblingStatus::ConflictsWithBase,
                paths,
            },
            Merge::Unrelated => {
                Placement::left_out(SiblingStatus::Skipped, "shares no history with the base")
            }
        };
        placements.insert(sibling, placement);
    }

    let pairs: Vec<[ChangeId; 2]> = merging
        .iter()
        .map(|&sibling| [candidate.min(sibling), candidate.max(sibling)])
        .collect();
    for (&sibling, merge) in merging.iter().zip(set.composer.pairs(&pairs)?) {
        let placement = match merge {
            Some(Merge::Clean(tree)) if tree == solo.tree => Placement::left_out(
                SiblingStatus::AlreadyMerged,
                "adds nothing to the candidate",
            ),
            Some(Merge::Clean(_)) | None => Placement::ToBeTested,
            Some(Merge::Conflict(paths)) => Placement::Conflicting {
                status: SiblingStatus::ConflictsWithCandidate,
                paths,
            },
            Some(Merge::Unrelated) => Placement::left_out(
                SiblingStatus::Skipped,
                "shares no history with the candidate",
            ),
        };
        placements.insert(sibling, placement);
    }

    Ok(placements)
}
