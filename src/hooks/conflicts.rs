//! Finds a new commit's conflicts with the base and the siblings, and mentions each one once.

use std::collections::BTreeMap;

use super::new_commit::NewCommit;
use crate::cache::key::Key;
use crate::error::Result;
use crate::gate::base::Base;
use crate::gate::change::Change;
use crate::git::store::{Merge, Store};
use crate::git::{Commit, CommitId};
use crate::policy::Policy;
use crate::sys::console;
use crate::text;

/// The conflicting paths, by the name of the base or sibling.
type Conflicts = BTreeMap<String, Vec<String>>;

/// A sibling that does not merge with the new commit.
struct Conflicting<'a> {
    sibling: &'a Change,
    paths: Vec<String>,
}

pub fn mention_new(commit: &NewCommit, base: &Base, policy: &Policy) -> Result<()> {
    let current = find(commit, base, policy)?;

    let facts = commit.gate.cache.facts();
    let key = Key::ReportedConflicts {
        branch: commit.branch.as_deref(),
    };
    let mentioned: Conflicts = facts.get(&key).unwrap_or_default();

    for (name, paths) in &current {
        let has_new_path = match mentioned.get(name) {
            Some(known) => paths.iter().any(|path| !known.contains(path)),
            None => true,
        };

        if has_new_path {
            let paths = text::some_of(paths, 5);
            console::say(format!(
                "preflight: this commit conflicts with {name} in {paths}"
            ));
        }
    }

    if current != mentioned {
        facts.put(&key, &current)?;
    }
    Ok(())
}

/// When nothing conflicts, which is nearly always, all the merges take one git process.
fn find(commit: &NewCommit, base: &Base, policy: &Policy) -> Result<Conflicts> {
    let store = &commit.gate.store;
    let siblings = commit.siblings(base, policy)?;

    let mut others: Vec<&CommitId> = siblings.iter().map(|sibling| &sibling.commit).collect();
    others.push(&base.commit.id);
    let mut with_siblings = conflicting_paths(store, &base.commit, &commit.head.id, &others)?;
    let with_base = with_siblings.pop().unwrap_or_default();

    // A sibling that is on a newer base than this branch repeats the conflicts with the base.
    let mut conflicting = Vec::new();
    for (sibling, mut paths) in siblings.iter().zip(with_siblings) {
        paths.retain(|path| !with_base.contains(path));
        if !paths.is_empty() {
            conflicting.push(Conflicting { sibling, paths });
        }
    }

    // A sibling that is on an older base may conflict with what this branch only has from the base.
    let old_base = base_without(commit, base)?;
    let tips: Vec<&CommitId> = conflicting
        .iter()
        .map(|found| &found.sibling.commit)
        .collect();
    let inherited = conflicting_paths(store, &old_base, &old_base.id, &tips)?;

    let mut conflicts = Conflicts::new();
    conflicts.insert(base.name.clone(), with_base);
    for (mut found, inherited_paths) in conflicting.into_iter().zip(inherited) {
        found.paths.retain(|path| !inherited_paths.contains(path));
        conflicts.insert(found.sibling.name.clone(), found.paths);
    }

    conflicts.retain(|_, paths| !paths.is_empty());
    Ok(conflicts)
}

/// The base as it is without the new commit, which may have been made on the base itself.
fn base_without(commit: &NewCommit, base: &Base) -> Result<Commit> {
    if base.commit == commit.head
        && let Some(parent) = commit.gate.repo().find("HEAD^")?
    {
        return Ok(parent);
    }

    Ok(base.commit.clone())
}

/// For each of `others`, the paths that conflict when it is merged with `ours`.
/// The `.gitattributes` of `base` apply.
fn conflicting_paths(
    store: &Store,
    base: &Commit,
    ours: &CommitId,
    others: &[&CommitId],
) -> Result<Vec<Vec<String>>> {
    let pairs: Vec<_> = others.iter().map(|other| (ours, *other)).collect();

    let mut paths_of_each = Vec::new();
    for merge in store.merge(base, &pairs)? {
        match merge {
            Merge::Conflict(paths) => paths_of_each.push(paths),
            Merge::Clean(_) | Merge::Unrelated => paths_of_each.push(Vec::new()),
        }
    }
    Ok(paths_of_each)
}
