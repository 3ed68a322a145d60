//! Makes the commit that stands for a clean merge, as it would look had the change really landed.

use serde::{Deserialize, Serialize};

use super::id::{Commit, CommitId, TreeId};
use super::store::Store;
use crate::error::Result;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct MergeCommit {
    pub commit: Commit,
    /// The objects that neither parent keeps alive. If the user's repository happened to have one,
    /// git did not write it to the store, and `git gc` may remove it.
    own_objects: Vec<String>,
}

impl MergeCommit {
    /// `tree` is what merging `theirs` into `ours` gave, and `merge_again` writes it once more.
    pub fn make(
        store: &Store,
        base: &Commit,
        ours: &Commit,
        theirs: &CommitId,
        tree: &TreeId,
        merge_again: impl FnOnce() -> Result<()>,
    ) -> Result<Self> {
        let objects = store.database();
        let is_first_change = ours.id == base.id;

        let mut parent_trees = vec![&ours.tree];
        let their_commit = objects.commit(theirs);
        if let Some(commit) = &their_commit {
            if is_first_change && commit.tree == *tree && objects.descends_from(theirs, &ours.id) {
                return Ok(Self {
                    commit: commit.clone(),
                    own_objects: Vec::new(),
                });
            }
            parent_trees.push(&commit.tree);
        }

        let mut new_objects = objects.new_in(tree, &parent_trees);
        if new_objects.is_none() && objects.remove_emptied()? {
            merge_again()?;
            new_objects = objects.new_in(tree, &parent_trees);
        }

        // The candidate is merged first, and later merges keep its author.
        let author = objects.author(if is_first_change { theirs } else { &ours.id });
        let message = format!("Merge {theirs} into {}", ours.id);
        let commit = store.commit_as(author.as_deref(), tree, &[&ours.id, theirs], &message)?;

        // A partial clone may lack the parents' trees, and then only the top is known to be new.
        let mut own_objects = new_objects.unwrap_or_else(|| vec![tree.to_string()]);
        own_objects.push(commit.id.to_string());

        Ok(Self {
            commit,
            own_objects,
        })
    }

    /// Whether a merge that an earlier invocation made can still be checked out.
    pub fn is_whole(&self, store: &Store) -> bool {
        self.own_objects.iter().all(|id| store.database().has(id))
    }
}
