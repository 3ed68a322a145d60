//! Finds the commits of a stall that exist on no remote.

use std::collections::HashMap;

use super::history::History;
use super::refs::{Refs, Tip};
use super::upstream::{self, Upstream};
use super::{received, reflog};
use crate::error::{Error, Result};
use crate::git::{CommitId, Repo};

#[derive(Default)]
pub struct Unpushed {
    /// The time of each unpushed commit. A commit that several branches share counts once.
    pub commits: HashMap<CommitId, i64>,
    pub branches: Vec<String>,
    /// The paths of the submodules that have some of the commits.
    pub submodules: Vec<String>,
    /// Branches whose upstream was deleted on the remote.
    pub upstream_gone: Vec<String>,
    /// Branches that may or may not be on the remote.
    pub cannot_tell: Vec<String>,
    /// The time of the newest local tip that a remote has.
    pub newest_pushed_tip: Option<i64>,
}

/// What became of commits that no remote-tracking ref reaches.
enum Fate {
    Landed,
    Unpushed,
    Unknown,
}

pub fn find(repo: &Repo, history: &History<'_>, refs: &Refs) -> Result<Unpushed> {
    let published = published_tips(repo, history, refs)?;

    let mut unpushed = Unpushed::default();
    for tip in &refs.tips {
        let name = tip.branch.as_deref().unwrap_or("a detached HEAD");
        let upstream = match &tip.branch {
            Some(branch) => upstream::of(repo, history, refs, branch)?,
            None => Upstream::Unset,
        };
        if upstream == Upstream::Gone {
            unpushed.upstream_gone.push(name.to_owned());
        }

        let tips = std::slice::from_ref(&tip.commit);
        let mut commits = history.only_on(tips, &published)?;
        if commits.is_empty() {
            let time = history.commit_time(&tip.commit)?;
            unpushed.newest_pushed_tip = unpushed.newest_pushed_tip.max(Some(time));
            continue;
        }

        // Checking out a tag detaches `HEAD`, but is no work of the user's.
        if tip.branch.is_none() {
            let mut published_or_tagged = history.tagged_commits()?;
            published_or_tagged.extend_from_slice(&published);

            commits = history.only_on(tips, &published_or_tagged)?;
            if commits.is_empty() {
                continue;
            }
        }

        match fate_of(repo, refs, tip, &upstream)? {
            Fate::Landed => {}
            Fate::Unknown => unpushed.cannot_tell.push(name.to_owned()),
            Fate::Unpushed => {
                unpushed.branches.push(name.to_owned());
                for commit in commits {
                    unpushed.commits.insert(commit.id, commit.time);
                }
            }
        }
    }
    Ok(unpushed)
}

/// The commits that a remote is known to have, with their ancestors.
fn published_tips(repo: &Repo, history: &History<'_>, refs: &Refs) -> Result<Vec<CommitId>> {
    // The commits at which a shallow clone stops came from the remote, even if no ref reaches them now.
    let mut published = history.shallow_boundary();
    for tracking in &refs.tracking {
        published.push(tracking.commit.clone());
    }

    let is_all_tracked = refs.tips.iter().all(|tip| published.contains(&tip.commit));
    if !is_all_tracked {
        published.extend(received::commits(repo, history, refs)?);
    }
    Ok(published)
}

fn fate_of(repo: &Repo, refs: &Refs, tip: &Tip, upstream: &Upstream) -> Result<Fate> {
    match refs.has_landed(repo, &tip.commit) {
        Ok(true) => return Ok(Fate::Landed),
        Ok(false) => {}
        Err(interrupted @ Error::Interrupted(_)) => return Err(interrupted),
        // A partial clone may lack the files that it would take to compare the patches.
        Err(error) => {
            log::debug!("cannot tell whether {} has landed: {error}", tip.commit);
            return Ok(Fate::Unknown);
        }
    }

    if *upstream == Upstream::NeverFetched {
        return Ok(Fate::Unknown);
    }

    // A bare repository logs nothing itself, so a fetch into its branch looks like a push into it.
    if refs.is_of_bare_clone
        && refs.tracking.is_empty()
        && let Some(branch) = &tip.branch
        && !reflog::was_ever_written(repo, &format!("refs/heads/{branch}"))?
    {
        return Ok(Fate::Unknown);
    }
    Ok(Fate::Unpushed)
}
