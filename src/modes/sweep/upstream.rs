//! What a stall knows of a branch's upstream: the branch on a remote that it is set to follow.

use super::history::History;
use super::refs::Refs;
use crate::error::Result;
use crate::git::Repo;

#[derive(PartialEq, Eq)]
pub enum Upstream {
    /// The branch follows nothing on a remote.
    Unset,
    Tracked,
    /// It would be fetched, so it was deleted on the remote.
    Gone,
    /// It gets no remote-tracking ref even when it is pushed, as in a single-branch clone.
    NeverFetched,
}

pub fn of(repo: &Repo, history: &History<'_>, refs: &Refs, branch: &str) -> Result<Upstream> {
    let Some(remote) = repo.config(&format!("branch.{branch}.remote"))? else {
        return Ok(Upstream::Unset);
    };
    let Some(upstream) = repo.config(&format!("branch.{branch}.merge"))? else {
        return Ok(Upstream::Unset);
    };

    // The setting may also name a remote that was removed, or `.` for a local upstream.
    let is_url = remote.contains(['/', ':']);
    if !is_url && !refs.remotes.contains(&remote) {
        return Ok(Upstream::Unset);
    }

    let Some(name) = fetched_as(&upstream, &history.fetch_refspecs(&remote)?) else {
        return Ok(Upstream::NeverFetched);
    };
    let is_tracked = refs.tracking.iter().any(|known| known.full_name == name);
    if is_tracked || repo.find(&name)?.is_some() {
        return Ok(Upstream::Tracked);
    }
    Ok(Upstream::Gone)
}

/// The local name that a fetch gives to a remote's ref. `None` if no refspec includes it, or if a
/// negative one, which starts with `^`, excludes it.
fn fetched_as(full_name: &str, refspecs: &[String]) -> Option<String> {
    let mut local_name = None;

    for refspec in refspecs {
        let sides = refspec.trim_start_matches(['+', '^']);
        let (source, destination) = sides.split_once(':').unwrap_or((sides, ""));
        let Some(wildcard) = wildcard_in(source, full_name) else {
            continue;
        };

        if refspec.starts_with('^') {
            return None;
        }
        if local_name.is_none() && !destination.is_empty() {
            local_name = Some(destination.replacen('*', wildcard, 1));
        }
    }
    local_name
}

/// The part of the name that the pattern's `*` stands for. `None` if the name does not match.
fn wildcard_in<'a>(pattern: &str, name: &'a str) -> Option<&'a str> {
    match pattern.split_once('*') {
        Some((start, end)) => name.strip_prefix(start)?.strip_suffix(end),
        None => (pattern == name).then_some(""),
    }
}
