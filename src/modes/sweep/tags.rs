//! Finds the commits that nothing but a tag keeps.

use std::collections::HashSet;

use super::facts::TagOnly;
use super::history::History;
use super::refs::Refs;
use crate::error::Result;
use crate::git::{CommitId, Ref, Repo};

/// The tags whose commits are on no branch, local or remote. `None` if there is no such tag.
pub fn holding_commits(repo: &Repo, history: &History<'_>, refs: &Refs) -> Result<Option<TagOnly>> {
    let tags = tags_since_clone(repo, history)?;
    if tags.is_empty() {
        return Ok(None);
    }

    let mut branches = history.shallow_boundary();
    branches.extend(refs.local.iter().map(|branch| branch.commit.clone()));
    branches.extend(refs.tracking.iter().map(|known| known.commit.clone()));

    let tagged: Vec<CommitId> = tags.iter().map(|tag| CommitId::new(&tag.object)).collect();
    let held = history.only_on(&tagged, &branches)?;
    let Some(oldest) = held.iter().map(|commit| commit.time).min() else {
        return Ok(None);
    };

    let held_ids: HashSet<&CommitId> = held.iter().map(|commit| &commit.id).collect();
    let mut names = Vec::new();
    for tag in &tags {
        if let Some(commit) = repo.find(&tag.full_name)?
            && held_ids.contains(&commit.id)
        {
            names.push(tag.full_name.trim_start_matches("refs/tags/").to_owned());
        }
    }

    Ok(Some(TagOnly {
        tags: names,
        commits: held.len(),
        oldest,
    }))
}

/// The tags that came with the clone are on the remote, and to follow them all would mean walking
/// the whole history. They are left out for as long as they can be told from the others.
fn tags_since_clone(repo: &Repo, history: &History<'_>) -> Result<Vec<Ref>> {
    let mut tags = repo.refs("refs/tags/")?;
    if tags.is_empty() {
        return Ok(tags);
    }

    // A clone packs the remote's refs alone. `git gc` adds the local tags and branches.
    let mut packed = history.packed_refs();
    let was_packed_again = packed
        .iter()
        .any(|known| known.full_name.starts_with("refs/heads/"));
    if !was_packed_again {
        packed.sort();
        tags.retain(|tag| packed.binary_search(tag).is_err());
    }
    Ok(tags)
}
