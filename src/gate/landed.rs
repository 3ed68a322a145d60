//! Finds the local branches that have landed, although merging them would change the base again.
//!
//! That happens when a branch was squashed or rebased onto the base, and the base has since edited
//! or reverted its work. Such a branch is only left over, for example in a forgotten worktree. A
//! pull request is never taken for one, because it is closed when it lands.

use std::collections::{HashMap, HashSet};

use rayon::prelude::*;

use super::Gate;
use super::change::Change;
use crate::blame::ChangeId;
use crate::cache::key::Key;
use crate::error::{Error, Result};
use crate::git::store::{Merge, Store};
use crate::git::{Commit, CommitId, TreeId, landed};
use crate::lab::compose::Composer;

/// The detail of such a branch in a report.
pub const DETAIL: &str = "has landed, and the base has changed it since";

/// A branch whose merge with the base conflicts, or changes the base.
struct Branch<'a> {
    tip: &'a CommitId,
    /// The tree of the merge, unless it conflicts.
    merged: Option<TreeId>,
}

/// The candidate is left out: whoever asks for a verdict on it means to land it again.
pub fn find(
    gate: &Gate,
    composer: &mut Composer<'_>,
    changes: &[Change],
    candidate: Option<ChangeId>,
) -> Result<HashSet<ChangeId>> {
    let tip_of = |id: ChangeId| &changes[id.position()].commit;

    let mut local: Vec<ChangeId> = (0..changes.len()).map(ChangeId::at).collect();
    local.retain(|id| Some(*id) != candidate && is_local_branch(&changes[id.position()]));
    if local.is_empty() {
        return Ok(HashSet::new());
    }

    let base = composer.base.clone();
    let cache = gate.cache.facts();
    let key = Key::LandedBranches {
        base: &base.id,
        is_shallow: gate.repo().is_shallow(),
    };
    let mut has_landed: HashMap<CommitId, bool> = cache.get(&key).unwrap_or_default();

    let mut unknown = local.clone();
    unknown.retain(|id| !has_landed.contains_key(tip_of(*id)));

    let mut branches = Vec::new();
    for (&id, merge) in unknown.iter().zip(composer.solos(&unknown)?) {
        let tip = tip_of(id);
        let merged = match merge {
            Merge::Clean(commit) if commit.tree != base.tree => Some(commit.tree),
            Merge::Conflict(_) => None,
            Merge::Clean(_) | Merge::Unrelated => continue,
        };
        branches.push(Branch { tip, merged });
    }

    if !unknown.is_empty()
        && let Some(landed) = unless_unanswerable(landed_among(&gate.store, &base, &branches))?
    {
        for tip in unknown.into_iter().map(tip_of) {
            has_landed.insert(tip.clone(), landed.contains(tip));
        }
        cache.put(&key, &has_landed)?;
    }

    local.retain(|id| has_landed.get(tip_of(*id)) == Some(&true));
    Ok(local.into_iter().collect())
}

fn is_local_branch(change: &Change) -> bool {
    change.pull.is_none() && change.branch.is_some()
}

/// A partial clone may lack the files to compare. The branch is then tested like any other.
fn unless_unanswerable<T>(answer: Result<T>) -> Result<Option<T>> {
    match answer {
        Ok(answer) => Ok(Some(answer)),
        Err(interrupted @ Error::Interrupted(_)) => Err(interrupted),
        Err(error) => {
            log::debug!("cannot tell what has landed, so the branch counts as open: {error}");
            Ok(None)
        }
    }
}

fn landed_among(
    store: &Store,
    base: &Commit,
    branches: &[Branch<'_>],
) -> Result<HashSet<CommitId>> {
    let answers: Vec<_> = worth_comparing(store, base, branches)?
        .into_par_iter()
        .map(|tip| (tip, landed::has_landed(&store.repo, tip, &base.id)))
        .collect();

    let mut landed = HashSet::new();
    for (tip, answer) in answers {
        if unless_unanswerable(answer)? == Some(true) {
            landed.insert(tip.clone());
        }
    }
    Ok(landed)
}

/// Comparing patches takes several processes for each branch, so most are ruled out together first:
/// a branch has not landed if it edits a path that no newer commit of the base has touched.
fn worth_comparing<'a>(
    store: &Store,
    base: &Commit,
    branches: &[Branch<'a>],
) -> Result<Vec<&'a CommitId>> {
    let tips: Vec<&CommitId> = branches.iter().map(|branch| branch.tip).collect();
    let Some(touched) = landed::paths_touched_since_forks(&store.repo, &tips, &base.id)? else {
        return Ok(tips);
    };
    if touched.is_empty() {
        return Ok(Vec::new());
    }

    let mut suspects = Vec::new();
    let mut merging = Vec::new();
    let mut trees = Vec::new();
    for branch in branches {
        match &branch.merged {
            Some(tree) => {
                merging.push(branch.tip);
                trees.push(tree);
            }
            None => suspects.push(branch.tip),
        }
    }

    for (tip, edits) in merging.into_iter().zip(store.edits(&base.tree, &trees)?) {
        if edits.iter().all(|edit| touched.contains(&edit.path)) {
            suspects.push(tip);
        }
    }
    Ok(suspects)
}
