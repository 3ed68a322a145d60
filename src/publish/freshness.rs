//! Finds out whether a verdict still describes the pull request and its base.

use std::fmt;

use super::statement::{has_stamp, partners_in};
use crate::gate::report::{Report, stamp_of_base};
use crate::git::remote::{Remote, could_be_branch};
use crate::git::{self, CommitId, Repo};
use crate::github::client::Client;
use crate::github::error::ApiResult;
use crate::github::pulls::{self, Pull};
use crate::github::statuses::{CommitStatus, State};
use crate::github::{commits, stacks};

/// What has changed since a report was made.
#[derive(Debug, Clone, Copy)]
pub enum Moved {
    Head,
    TargetBranch,
    Base,
}

impl fmt::Display for Moved {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Head => "the head",
            Self::TargetBranch => "the target branch",
            Self::Base => "the base",
        })
    }
}

/// The repository as it is now. Git is asked first where it can answer, to spare calls to the API.
pub struct Upstream<'a> {
    pub client: &'a Client,
    pub repo: Option<&'a Repo>,
    /// The open pull requests, if they were just listed. That saves a call for each of them.
    pub listing: Option<Vec<Pull>>,
}

impl Upstream<'_> {
    /// The tip of a branch. `None` if there is no such branch, which therefore cannot have moved.
    pub fn tip_of(&self, branch: &str) -> ApiResult<Option<CommitId>> {
        if !could_be_branch(branch) {
            return Ok(None);
        }

        if let Some(repo) = self.repo
            && let Ok(Some(remote)) = Remote::of(repo)
        {
            match tip_on_remote(&remote, branch) {
                Ok(tip) => return Ok(tip),
                Err(error) => log::debug!("asking GitHub for the tip of {branch}: {error}"),
            }
        }

        let tip = commits::tip_of(self.client, branch)?;
        Ok(Some(tip))
    }

    /// What has moved since the report was made, if anything.
    pub fn what_moved(
        &self,
        report: &Report,
        base_tip: Option<&CommitId>,
    ) -> ApiResult<Option<Moved>> {
        let candidate = &report.candidate;

        if let Some(number) = candidate.pull_request {
            let pull = self.pull(number, &report.base.name)?;
            if pull.head.sha != candidate.commit {
                return Ok(Some(Moved::Head));
            }
            if could_be_branch(&report.base.name) && !pull.targets(&report.base.name) {
                return Ok(Some(Moved::TargetBranch));
            }
        }

        let Some(tip) = newer_base(report, base_tip) else {
            return Ok(None);
        };

        // In a merge queue the base moves as the entries ahead land, and this one holds them all.
        if candidate.pull_request.is_none() && self.is_ancestor(tip, &candidate.commit) {
            return Ok(None);
        }
        Ok(Some(Moved::Base))
    }

    /// The pull request as it is now. Its stack is looked at only if its base is not `base`.
    fn pull(&self, number: u64, base: &str) -> ApiResult<Pull> {
        let mut listed = self.listing.iter().flatten();
        if let Some(pull) = listed.find(|pull| pull.number == number) {
            return Ok(pull.clone());
        }

        let mut pull = pulls::get(self.client, number)?;
        if !pull.targets(base) && pull.may_be_stacked() {
            pull.position = stacks::position_of(&pull, &pulls::list(self.client)?);
        }
        Ok(pull)
    }

    /// The listed heads that the report does not know. `None` without a listing.
    pub fn heads_unknown_to(&self, report: &Report) -> Option<Vec<CommitId>> {
        let listed = self.listing.as_ref()?.iter();
        let unknown = listed.filter(|pull| is_unknown_sibling(report, pull));

        Some(unknown.map(|pull| pull.head.sha.clone()).collect())
    }

    /// Whether the status is a verdict from a run that knew a newer base or a newer sibling.
    pub fn is_later(
        &self,
        status: &CommitStatus,
        report: &Report,
        base_tip: Option<&CommitId>,
    ) -> bool {
        if status.state == State::Pending {
            return false;
        }

        if let Some(tip) = newer_base(report, base_tip)
            && has_stamp(&status.description, &stamp_of_base(tip))
        {
            return true;
        }
        if report.blocked {
            return false;
        }

        partners_in(&status.description)
            .into_iter()
            .any(|number| self.is_untested_sibling(report, number))
    }

    /// Whether that pull request is open to the report's base, with a head that the report lacks.
    fn is_untested_sibling(&self, report: &Report, number: u64) -> bool {
        match self.pull(number, &report.base.name) {
            Ok(pull) => is_unknown_sibling(report, &pull),
            Err(error) => {
                log::debug!("taking #{number} to be no sibling any more: {error}");
                false
            }
        }
    }

    /// False where neither git nor GitHub can tell.
    fn is_ancestor(&self, ancestor: &CommitId, head: &CommitId) -> bool {
        if !git::is_object_id(ancestor) {
            return false;
        }

        if let Some(repo) = self.repo
            && let Ok(true) = repo.contains(head, ancestor)
        {
            return true;
        }

        log::debug!("asking GitHub whether {head} contains {ancestor}");
        commits::is_ancestor(self.client, ancestor, head).unwrap_or(false)
    }
}

fn is_unknown_sibling(report: &Report, pull: &Pull) -> bool {
    let siblings = report.siblings.iter().map(|sibling| &sibling.change);
    let mut known = siblings.chain([&report.candidate]);

    pull.targets(&report.base.name)
        && !pull.is_closed()
        && !known.any(|change| change.commit == pull.head.sha)
}

/// The tip of the base, if that is no longer the commit that the report is about.
pub fn newer_base<'a>(report: &Report, base_tip: Option<&'a CommitId>) -> Option<&'a CommitId> {
    base_tip.filter(|tip| **tip != report.base.commit)
}

/// `branch` may have the remote's name in front.
fn tip_on_remote(remote: &Remote<'_>, branch: &str) -> crate::error::Result<Option<CommitId>> {
    let prefix = format!("{}/", remote.name);
    let branch = branch.strip_prefix(&prefix).unwrap_or(branch);
    let full_name = format!("refs/heads/{branch}");

    for tip in remote.list(std::slice::from_ref(&full_name))? {
        if tip.full_name == full_name {
            return Ok(Some(CommitId::new(tip.object)));
        }
    }

    Ok(None)
}
