//! The branch that receives the changes, and the base that they are judged on for it.

use std::fmt;

use super::request::Place;
use super::update::Update;
use super::{local, push};
use crate::error::{Error, Result};
use crate::gate::Gate;
use crate::gate::base::Base;
use crate::git::remote::{Remote, could_be_branch};
use crate::git::{Commit, Repo};
use crate::sys::files::Lock;

pub struct Destination {
    place: Place,
    /// The short name of the base branch. Only a new branch can start from something else.
    pub base_name: String,
}

impl Destination {
    pub fn choose(gate: &Gate, place: &Place) -> Result<Self> {
        let repo = gate.repo();
        let given = gate.options.base.as_deref();

        let base_name = match place {
            Place::LocalBase => local_base_branch(repo, given)?,
            Place::RemoteBase => {
                require_remote(repo)?;
                require_branch(Base::resolve(repo, given, gate.is_offline())?)?
            }
            Place::NewBranch(name) => {
                require_valid_name(name)?;
                Base::resolve(repo, given, gate.is_offline())?.name
            }
        };

        Ok(Self {
            place: place.clone(),
            base_name,
        })
    }

    /// The value of `--base` with which `check` judges on the same base, if it needs one.
    pub fn as_base_flag(&self) -> Option<String> {
        match self.place {
            Place::LocalBase => Some(format!("refs/heads/{}", self.base_name)),
            Place::RemoteBase | Place::NewBranch(_) => None,
        }
    }

    pub fn current_base(&self, gate: &Gate) -> Result<Base> {
        let repo = gate.repo();
        let name = &self.base_name;

        let tip = match self.place {
            Place::LocalBase => local::tip_of(repo, name)?.ok_or_else(|| {
                Error::new(format!("there is no local branch `{name}`"))
                    .hint("check it out first, or pass --push to land on the remote's")
            })?,
            Place::RemoteBase => require_remote(repo)?.fetch_branch(name)?.ok_or_else(|| {
                Error::new(format!("the remote has no branch `{name}`"))
                    .hint("push it first, or name another with --base")
            })?,
            Place::NewBranch(_) => return Base::resolve(repo, Some(name), gate.is_offline()),
        };
        Ok(Base::branch(name, tip))
    }

    /// Moves the branch to `tip`, which descends from `judged`.
    pub fn update(
        &self,
        repo: &Repo,
        judged: &Commit,
        tip: &Commit,
        turn: &Lock,
    ) -> Result<Update> {
        let base = &self.base_name;

        match &self.place {
            Place::LocalBase => local::fast_forward(repo, base, judged, tip, turn),
            Place::RemoteBase => {
                push::fast_forward(repo, &require_remote(repo)?, base, judged, tip)
            }
            Place::NewBranch(name) => local::create(repo, name, judged, tip, turn),
        }
    }
}

/// Words for a report, in which backticks mark the name.
impl fmt::Display for Destination {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.place {
            Place::LocalBase => write!(out, "the local `{}`", self.base_name),
            Place::RemoteBase => write!(out, "the remote's `{}`", self.base_name),
            Place::NewBranch(name) => write!(out, "the new branch `{name}`"),
        }
    }
}

/// Landing locally needs no network, so the remote's default branch is taken as last seen.
fn local_base_branch(repo: &Repo, given: Option<&str>) -> Result<String> {
    let offline = true;
    let branch = require_branch(Base::resolve(repo, given, offline)?)?;

    if let Some(given) = given
        && given.trim_start_matches("refs/heads/") != branch
    {
        return Err(Error::new(format!("`{given}` is not a local branch"))
            .hint("pass --push to land on the remote's branch"));
    }
    Ok(branch)
}

fn require_branch(base: Base) -> Result<String> {
    base.branch.ok_or_else(|| {
        Error::new(format!("`{}` is not a branch", base.name))
            .hint("name a branch with --base, or land on a new one with --branch")
    })
}

fn require_remote(repo: &Repo) -> Result<Remote<'_>> {
    Remote::of(repo)?.ok_or_else(|| {
        Error::new("there is no remote to push to, or none that is clearly the main one")
            .hint("add a remote named `origin`, or leave out --push")
    })
}

fn require_valid_name(branch: &str) -> Result<()> {
    if could_be_branch(branch) && !branch.starts_with('-') {
        return Ok(());
    }
    Err(Error::new(format!("`{branch}` is not a valid name for a branch")).hint("choose another"))
}
