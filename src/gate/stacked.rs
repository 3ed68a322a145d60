//! Joins a stacked pull request with those below it, since merging it lands them all.

use super::Gate;
use super::base::Base;
use super::change::Change;
use super::pulls::head_ref;
use crate::error::Result;
use crate::git::CommitId;
use crate::git::remote::Remote;

/// The lower parts are often here already, as siblings.
pub fn fetch_lower_parts(gate: &Gate, changes: &[Change]) -> Result<()> {
    let mut missing = Vec::new();
    for change in changes.iter().filter(|change| change.may_run()) {
        for lower in &change.below {
            if !gate.repo().has_commit(&lower.head)? {
                missing.push(head_ref(lower.number));
            }
        }
    }

    if !missing.is_empty()
        && !gate.is_offline()
        && let Some(remote) = Remote::of(gate.repo())?
    {
        remote.fetch(&missing)?;
    }
    Ok(())
}

/// The commit to test for each change. That is its own, unless a lower part has moved on since.
pub fn tips(
    gate: &Gate,
    base: &Base,
    changes: &[Change],
    notes: &mut Vec<String>,
) -> Result<Vec<CommitId>> {
    let mut tips = Vec::new();

    for change in changes {
        let mut tip = change.commit.clone();
        for lower in change.below.iter().filter(|_| change.may_run()) {
            match joined(gate, base, &tip, &lower.head)? {
                Some(commit) => tip = commit,
                None => notes.push(format!(
                    "{} was tested without the newest commits of #{}, which is below it in its \
                     stack. They could not be merged into it.",
                    change.name, lower.number
                )),
            }
        }
        tips.push(tip);
    }

    Ok(tips)
}

fn joined(gate: &Gate, base: &Base, tip: &CommitId, lower: &CommitId) -> Result<Option<CommitId>> {
    let store = &gate.store;
    if !store.repo.has_commit(lower)? {
        return Ok(None);
    }
    if store.repo.contains(tip, lower)? {
        return Ok(Some(tip.clone()));
    }

    let Some(tree) = store
        .merge(&base.commit, &[(tip, lower)])?
        .remove(0)
        .clean()
    else {
        return Ok(None);
    };
    Ok(Some(store.commit(&tree, &[tip, lower], "Stack")?.id))
}
