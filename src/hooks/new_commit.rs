//! The commit that was just made, with its base and siblings as far as they are known offline.

use super::context::{Network, open_gate, policy_for, pull_of_branch};
use crate::error::Result;
use crate::gate::base::Base;
use crate::gate::change::Change;
use crate::gate::release::{self, ReleaseBranches};
use crate::gate::{Gate, pulls, worktrees};
use crate::git::{Commit, Repo};
use crate::github::pulls::Pull;
use crate::policy::{Policy, Source};

pub struct NewCommit {
    pub gate: Gate,
    pub head: Commit,
    /// `None` for a detached `HEAD`.
    pub branch: Option<String>,
    pub base: Option<Base>,
    /// The pull requests that were open when GitHub was last asked, without the branch's own.
    other_pulls: Vec<Pull>,
}

impl NewCommit {
    pub fn read(repo: Repo) -> Result<Self> {
        let gate = open_gate(repo, Network::Offline)?;
        let head = gate.repo().require("HEAD")?;
        let branch = gate.repo().current_branch()?;

        let mut other_pulls = gate.last_seen_pulls().unwrap_or_default();
        let own_pull = match &branch {
            Some(branch) => pull_of_branch(&gate, branch, None, &other_pulls)?.cloned(),
            None => None,
        };
        if let Some(own) = &own_pull {
            other_pulls.retain(|pull| pull.number != own.number);
        }

        let base = find_base(&gate, &head, branch.as_deref(), own_pull.as_ref())?;
        Ok(Self {
            gate,
            head,
            branch,
            base,
            other_pulls,
        })
    }

    /// The other worktrees, and the pull requests whose commits are already here.
    pub fn siblings(&self, base: &Base, policy: &Policy) -> Result<Vec<Change>> {
        if policy.siblings.source == Source::None {
            return Ok(Vec::new());
        }

        let mut changes = self.in_other_worktrees(base, policy)?;

        let mut open = Vec::new();
        for pull in &self.other_pulls {
            let is_to_base = Some(pull.trunk()) == base.branch.as_deref();
            // A worktree is newer than the pull request of its branch.
            let has_worktree = changes.iter().any(|change| change.name == pull.head.branch);

            if is_to_base && !has_worktree {
                open.push(pull.clone());
            }
        }
        if open.is_empty() {
            return Ok(changes);
        }

        for change in pulls::siblings_among(&open, &self.gate.site()?, &policy.siblings) {
            if change.reason_to_skip().is_none() && self.gate.repo().has_commit(&change.commit)? {
                changes.push(change);
            }
        }
        Ok(changes)
    }

    fn in_other_worktrees(&self, base: &Base, policy: &Policy) -> Result<Vec<Change>> {
        let repo = self.gate.repo();

        // Most repositories have no linked worktree, and looking first saves starting git.
        if !repo.common_dir.join("worktrees").exists() {
            return Ok(Vec::new());
        }

        let mut changes = worktrees::with_open_work(repo, base, &worktrees::all(repo)?)?;
        changes.retain(|change| change.worktree.as_ref() != Some(&repo.root));
        release::headed_for(repo, &base.name, &policy.hooks, changes)
    }
}

/// The base of the branch's pull request, else its release branch, else the default branch.
fn find_base(
    gate: &Gate,
    head: &Commit,
    branch: Option<&str>,
    own_pull: Option<&Pull>,
) -> Result<Option<Base>> {
    let repo = gate.repo();
    let offline = true;

    if let Some(pull) = own_pull {
        match Base::resolve(repo, Some(pull.trunk()), offline) {
            Ok(base) => return Ok(Some(base)),
            Err(error) => log::debug!("not using the base of the pull request: {error}"),
        }
    }

    let Some(default) = Base::by_default(repo, offline)? else {
        return Ok(None);
    };
    let policy = policy_for(gate, Some(&default), head)?;
    let releases = ReleaseBranches::find(repo, &default, &policy.hooks)?;

    let name = releases.base_of(branch, &head.id)?;
    if name == default.name {
        return Ok(Some(default));
    }
    Base::resolve(repo, Some(name), offline).map(Some)
}
