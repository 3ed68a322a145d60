//! Tells work on a release branch from work on the default branch, where no pull request does.

use super::Gate;
use super::base::Base;
use super::change::Change;
use super::policy_source::PolicySource;
use crate::error::Result;
use crate::git::remote::Remote;
use crate::git::{CommitId, Repo};
use crate::policy::Hooks;

/// The remote's release branches, as they were last fetched.
pub struct ReleaseBranches<'a> {
    repo: &'a Repo,
    default: &'a Base,
    names: Vec<String>,
    tips: Vec<String>,
}

impl<'a> ReleaseBranches<'a> {
    pub fn find(repo: &'a Repo, default: &'a Base, policy: &Hooks) -> Result<Self> {
        let mut found = Self {
            repo,
            default,
            names: Vec::new(),
            tips: Vec::new(),
        };
        let Some(remote) = Remote::of(repo)? else {
            return Ok(found);
        };

        let prefix = format!("refs/remotes/{}/", remote.name);
        for branch in repo.refs(&prefix)? {
            if let Some(name) = branch.full_name.strip_prefix(&prefix)
                && name != default.name
                && policy.is_release_branch(name)
            {
                found.names.push(name.to_owned());
                found.tips.push(branch.object);
            }
        }
        Ok(found)
    }

    /// The name of the base for `commit` on `branch`: that branch if it is a base itself, and else
    /// the one that the commit forks from last. In a tie the default branch wins.
    pub fn base_of(&self, branch: Option<&str>, commit: &CommitId) -> Result<&str> {
        let mut base = &self.default.name;
        if self.names.is_empty() || branch == Some(base) {
            return Ok(base);
        }
        if let Some(itself) = self.names.iter().find(|name| branch == Some(name)) {
            return Ok(itself);
        }

        let Some(mut fork) = self.repo.merge_base(commit, &self.default.commit.id)? else {
            return Ok(base);
        };
        for (name, tip) in self.names.iter().zip(&self.tips) {
            if let Some(other) = self.repo.merge_base(commit, tip)?
                && other != fork
                && self.repo.contains(&other, &fork)?
            {
                base = name;
                fork = other;
            }
        }
        Ok(base)
    }
}

/// The part of the policy that names the release branches. A check reports a mistake in the file.
pub fn settings(gate: &Gate, default: &Base) -> Result<Hooks> {
    let config = gate.options.config.as_deref();
    let source = PolicySource::read(&gate.store, Some(&default.commit), config)?;

    Ok(source.policy().unwrap_or_default().hooks)
}

/// Leaves out the branches that are headed for another release branch than `base`, or for the
/// default branch in its place.
pub fn headed_for(
    repo: &Repo,
    base: &str,
    policy: &Hooks,
    changes: Vec<Change>,
) -> Result<Vec<Change>> {
    let offline = true;
    let Some(default) = Base::by_default(repo, offline)? else {
        return Ok(changes);
    };

    let releases = ReleaseBranches::find(repo, &default, policy)?;
    let is_release = releases.names.iter().any(|name| name == base);
    let wanted = if is_release { base } else { &default.name };

    let mut kept = Vec::new();
    for change in changes {
        if releases.base_of(change.branch.as_deref(), &change.commit)? == wanted {
            kept.push(change);
        }
    }
    Ok(kept)
}
