//! Finds the commits of a stall that exist on no remote.

use std::collections::HashMap;

use super::history::History;
use super::refs::{Refs, Tip};
use crate::error::{Error, Result};
use crate::git::{CommitId, Repo};

#[derive(Default)]
pub struct Unpushed {
    /// The time of each unpushed commit. A commit that several branches share counts once.
    pub commits: HashMap<CommitId, i64>,
    pub branches: Vec<String>,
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
    // The commits at which a shallow clone stops came from the remote, even if no ref reaches them now.
    let mut published = history.shallow_boundary();
    for tracking in &refs.tracking {
        published.push(tracking.commit.clone());
    }

    let mut unpushed = Unpushed::default();
    for tip in &refs.tips {
        let mut commits = history.only_on(&tip.commit, &published)?;
        if commits.is_empty() {
            let time = history.commit_time(&tip.commit)?;
            unpushed.newest_pushed_tip = unpushed.newest_pushed_tip.max(Some(time));
            continue;
        }

        // Checking out a tag detaches `HEAD`, but is no work of the user's.
        if tip.branch.is_none() {
            let mut published_or_tagged = history.tagged_commits()?;
            published_or_tagged.extend_from_slice(&published);

            commits = history.only_on(&tip.commit, &published_or_tagged)?;
            if commits.is_empty() {
                continue;
            }
        }

        let name = tip.branch.as_deref().unwrap_or("a detached HEAD");
        match fate_of(repo, history, refs, tip)? {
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

fn fate_of(repo: &Repo, history: &History<'_>, refs: &Refs, tip: &Tip) -> Result<Fate> {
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

    if let Some(branch) = &tip.branch
        && is_upstream_never_fetched(repo, history, refs, branch)?
    {
        return Ok(Fate::Unknown);
    }
    Ok(Fate::Unpushed)
}

/// In a single-branch clone, another branch gets no remote-tracking ref even when it is pushed.
fn is_upstream_never_fetched(
    repo: &Repo,
    history: &History<'_>,
    refs: &Refs,
    branch: &str,
) -> Result<bool> {
    let Some(remote) = repo.config(&format!("branch.{branch}.remote"))? else {
        return Ok(false);
    };
    let Some(upstream) = repo.config(&format!("branch.{branch}.merge"))? else {
        return Ok(false);
    };

    // The setting may also name a remote that was removed, or `.` for a local upstream.
    let is_url = remote.contains(['/', ':']);
    if !is_url && !refs.remotes.contains(&remote) {
        return Ok(false);
    }

    Ok(!is_fetched(&upstream, &history.fetch_refspecs(&remote)?))
}

/// Whether a refspec includes the ref, and no negative one, which starts with `^`, excludes it.
fn is_fetched(full_name: &str, refspecs: &[String]) -> bool {
    let mut is_included = false;

    for refspec in refspecs {
        if !source_matches(refspec, full_name) {
            continue;
        }
        if refspec.starts_with('^') {
            return false;
        }
        is_included = true;
    }
    is_included
}

fn source_matches(refspec: &str, full_name: &str) -> bool {
    let refspec = refspec.trim_start_matches(['+', '^']);
    let source = refspec.split(':').next().unwrap_or_default();

    match source.split_once('*') {
        Some((start, end)) => full_name.starts_with(start) && full_name.ends_with(end),
        None => source == full_name,
    }
}
