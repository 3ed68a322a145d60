//! The branches of a stall that a sweep looks at, local and remote.

use crate::error::{Error, Result};
use crate::git::landed::has_landed;
use crate::git::{CommitId, Ref, Repo};

const USUAL_DEFAULTS: [&str; 2] = ["main", "master"];

/// A local branch, or a detached `HEAD`.
pub struct Tip {
    pub branch: Option<String>,
    pub commit: CommitId,
}

#[derive(Clone)]
pub struct Branch {
    /// Without `refs/heads/` or `refs/remotes/REMOTE/`.
    pub name: String,
    pub commit: CommitId,
}

pub struct TrackingRef {
    /// With `refs/remotes/REMOTE/`.
    pub full_name: String,
    pub commit: CommitId,
}

impl TrackingRef {
    /// The name of the branch on the remote.
    pub fn branch(&self) -> Option<&str> {
        let name = self.full_name.strip_prefix("refs/remotes/")?;
        let (_remote, branch) = name.split_once('/')?;

        Some(branch)
    }
}

pub struct Refs {
    /// `None` for a detached `HEAD`.
    pub current_branch: Option<String>,
    /// A linked worktree shares its refs with the main one, and answers only for its own `HEAD`.
    pub is_linked_worktree: bool,
    /// The stall is a bare repository, which has no files to edit.
    pub is_bare: bool,
    /// The stall is a bare repository that has a remote, or a worktree of one.
    pub is_of_bare_clone: bool,
    /// All the local branches of the repository.
    pub local: Vec<Branch>,
    /// What this stall answers for. It is empty while there is no commit.
    pub tips: Vec<Tip>,
    pub remotes: Vec<String>,
    pub tracking: Vec<TrackingRef>,
    remote_defaults: Vec<Branch>,
    local_default: Option<Branch>,
}

impl Refs {
    pub fn read(repo: &Repo) -> Result<Self> {
        let current_branch = repo.current_branch()?;
        let is_linked_worktree = repo.git_dir != repo.common_dir;
        let local = local_branches(repo)?;

        let mut tips = Vec::new();
        for branch in &local {
            if !is_linked_worktree || Some(&branch.name) == current_branch.as_ref() {
                tips.push(Tip {
                    branch: Some(branch.name.clone()),
                    commit: branch.commit.clone(),
                });
            }
        }
        if current_branch.is_none() {
            tips.push(detached_head(repo)?);
        }

        let remotes = repo.remotes()?;
        let is_shared_bare = is_repository_bare(repo, is_linked_worktree)?;
        let tracking = tracking_refs(repo)?;
        let mut remote_defaults = Vec::new();
        for remote in &remotes {
            if let Some(default) = default_branch_of(repo, remote, &tracking)? {
                remote_defaults.push(default);
            }
        }

        let local_default = local
            .iter()
            .find(|branch| USUAL_DEFAULTS.contains(&branch.name.as_str()))
            .cloned();

        Ok(Self {
            current_branch,
            is_linked_worktree,
            is_bare: is_shared_bare && !is_linked_worktree,
            is_of_bare_clone: is_shared_bare && !remotes.is_empty(),
            local,
            tips,
            remotes,
            tracking,
            remote_defaults,
            local_default,
        })
    }

    /// The default branch of each remote. If none has one, the local `main` or `master`.
    pub fn default_branches(&self) -> &[Branch] {
        if self.remote_defaults.is_empty() {
            self.local_default.as_slice()
        } else {
            &self.remote_defaults
        }
    }

    /// Whether the default branch of some remote has the work of this commit.
    pub fn has_landed(&self, repo: &Repo, commit: &CommitId) -> Result<bool> {
        for default in &self.remote_defaults {
            if has_landed(repo, commit, &default.commit)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn is_repository_bare(repo: &Repo, is_linked_worktree: bool) -> Result<bool> {
    if let Some(setting) = repo.config("core.bare")? {
        return Ok(setting.eq_ignore_ascii_case("true"));
    }

    // Once worktrees have settings of their own, git hides this one from the linked ones.
    Ok(is_linked_worktree && repo.worktrees()?.first().is_some_and(|main| main.is_bare))
}

fn local_branches(repo: &Repo) -> Result<Vec<Branch>> {
    let mut branches = Vec::new();

    for Ref { full_name, object } in repo.refs("refs/heads/")? {
        if let Some(name) = full_name.strip_prefix("refs/heads/") {
            branches.push(Branch {
                name: name.to_owned(),
                commit: CommitId::new(object),
            });
        }
    }
    Ok(branches)
}

fn detached_head(repo: &Repo) -> Result<Tip> {
    let Some(head) = repo.find("HEAD")? else {
        return Err(Error::new("HEAD points to no commit"));
    };

    Ok(Tip {
        branch: None,
        commit: head.id,
    })
}

fn tracking_refs(repo: &Repo) -> Result<Vec<TrackingRef>> {
    let mut tracking = Vec::new();

    for Ref { full_name, object } in repo.refs("refs/remotes/")? {
        let commit = CommitId::new(object);
        tracking.push(TrackingRef { full_name, commit });
    }
    Ok(tracking)
}

/// The branch that the remote's `HEAD` names, else its `main`, else its `master`.
fn default_branch_of(
    repo: &Repo,
    remote: &str,
    tracking: &[TrackingRef],
) -> Result<Option<Branch>> {
    let prefix = format!("refs/remotes/{remote}/");

    let mut candidates = Vec::new();
    if let Some(target) = repo.symbolic_target(&format!("{prefix}HEAD"))? {
        candidates.push(target);
    }
    for name in USUAL_DEFAULTS {
        candidates.push(format!("{prefix}{name}"));
    }

    for candidate in &candidates {
        if let Some(found) = tracking.iter().find(|known| known.full_name == *candidate) {
            let name = candidate.strip_prefix(&prefix).unwrap_or(candidate);
            return Ok(Some(Branch {
                name: name.to_owned(),
                commit: found.commit.clone(),
            }));
        }
    }
    Ok(None)
}
