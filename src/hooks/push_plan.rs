//! Decides what each pushed commit is judged against: which base, and whether it is merged into
//! that base, replaces it, or is the first commit on the remote.

use std::path::PathBuf;

use super::context::{policy_for, pull_of_branch};
use super::pushed::Update;
use crate::error::{Error, Result};
use crate::gate::base::Base;
use crate::gate::change::Change;
use crate::gate::change_set::Landing;
use crate::gate::release::ReleaseBranches;
use crate::gate::{Gate, siblings};
use crate::git::remote::Remote;
use crate::git::{Commit, Repo};
use crate::github::address::Address;
use crate::github::pulls::Lower;
use crate::policy::{Policy, Source};

/// One check that a push needs.
pub struct Plan {
    pub candidate: Change,
    pub commit: Commit,
    pub base: Base,
    pub landing: Landing,
}

impl Plan {
    fn is_same_check_as(&self, other: &Self) -> bool {
        self.commit == other.commit
            && self.base.commit == other.base.commit
            && self.landing == other.landing
    }
}

/// The checks that a push needs, each only once. `destination` is the remote's name, or its URL.
pub fn plan_all(gate: &Gate, updates: &[Update], destination: Option<&str>) -> Result<Vec<Plan>> {
    let planner = Planner { gate, destination };
    let mut plans: Vec<Plan> = Vec::new();

    for update in updates {
        let Some(plan) = planner.plan(update)? else {
            continue;
        };
        if !plans.iter().any(|known| known.is_same_check_as(&plan)) {
            plans.push(plan);
        }
    }
    Ok(plans)
}

struct Planner<'a> {
    gate: &'a Gate,
    destination: Option<&'a str>,
}

/// What the open pull requests say about a pushed branch.
struct PullTarget {
    /// The number of the branch's own pull request.
    number: Option<u64>,
    /// The branch to judge it against.
    base_branch: String,
    /// The pull requests below its own in a stack.
    below: Vec<Lower>,
}

impl Planner<'_> {
    /// `None` for a branch that the policy ignores.
    fn plan(&self, update: &Update) -> Result<Option<Plan>> {
        let repo = self.gate.repo();
        let commit = repo.require(&update.revision)?;
        let mut candidate = candidate_for(repo, update, &commit)?;

        let default_base = self.online_or_last_seen(|offline| Base::by_default(repo, offline))?;
        let policy = policy_for(self.gate, default_base.as_ref(), &commit)?;
        if policy.hooks.ignores(&update.branch) {
            return Ok(None);
        }

        let Some(mut base) = default_base else {
            return Ok(Some(Plan {
                candidate,
                base: Base::branch(&update.branch, commit.clone()),
                commit,
                landing: Landing::First,
            }));
        };

        let base_branch = match self.pull_target(update, &base, &policy)? {
            Some(target) => {
                candidate.pull = target.number;
                candidate.below = target.below;
                target.base_branch
            }
            None => self.base_without_pull(update, &commit, &base, &policy)?,
        };
        if base_branch != base.name {
            let name = Some(base_branch.as_str());
            base = self.online_or_last_seen(|offline| Base::resolve(repo, name, offline))?;
        }

        let landing = match self.arrival(update, &base)? {
            Arrival::Merged => Landing::Merge,
            Arrival::Replaces(old_tip) => {
                base.commit = old_tip;
                Landing::Replace
            }
            // With nothing on the remote, the commit itself says where the project is.
            Arrival::First => {
                base.commit = commit.clone();
                Landing::First
            }
        };

        Ok(Some(Plan {
            candidate,
            commit,
            base,
            landing,
        }))
    }

    /// Calls `resolve`, whose argument says whether to stay offline. If the remote cannot be
    /// reached, it is called again offline, and the rest of the check stays offline too.
    fn online_or_last_seen<T>(&self, resolve: impl Fn(bool) -> Result<T>) -> Result<T> {
        if self.gate.is_offline() {
            return resolve(true);
        }

        match resolve(false) {
            Ok(found) => Ok(found),
            Err(interrupted @ Error::Interrupted(_)) => Err(interrupted),
            Err(error) => {
                let last_seen = resolve(true)?;
                self.gate.go_offline(&error);
                Ok(last_seen)
            }
        }
    }

    fn pull_target(
        &self,
        update: &Update,
        default_base: &Base,
        policy: &Policy,
    ) -> Result<Option<PullTarget>> {
        // A push to the default branch is judged as that, even if the branch is also the head of a
        // pull request, as to a release branch.
        if update.branch == default_base.name && self.goes_to_base_remote()? {
            return Ok(None);
        }
        if siblings::source(self.gate, &policy.siblings)? != Source::Github {
            return Ok(None);
        }

        // The check makes the same notes when it gathers the siblings.
        let mut unused_notes = Vec::new();
        let open = self.gate.open_pulls(None, &mut unused_notes)?;

        if let Some(own) = pull_of_branch(self.gate, &update.branch, self.destination, &open)? {
            return Ok(Some(PullTarget {
                number: Some(own.number),
                base_branch: own.trunk().to_owned(),
                below: own.position.below.clone(),
            }));
        }

        // A branch that has no pull request, and that others want to merge into, is a base itself.
        if open.iter().any(|pull| pull.base.branch == update.branch) {
            return Ok(Some(PullTarget {
                number: None,
                base_branch: update.branch.clone(),
                below: Vec::new(),
            }));
        }
        Ok(None)
    }

    /// The default branch, or the release branch that the commit belongs to.
    fn base_without_pull(
        &self,
        update: &Update,
        commit: &Commit,
        default_base: &Base,
        policy: &Policy,
    ) -> Result<String> {
        // A clone of a single branch has no record of a release branch that the remote has.
        if update.old.is_some()
            && policy.hooks.is_release_branch(&update.branch)
            && self.was_published(update)?
        {
            return Ok(update.branch.clone());
        }

        let releases = ReleaseBranches::find(self.gate.repo(), default_base, &policy.hooks)?;
        let base = releases.base_of(Some(&update.branch), &commit.id)?;
        Ok(base.to_owned())
    }

    /// Whether the remote that holds the bases has the branch that is pushed to.
    fn was_published(&self, update: &Update) -> Result<bool> {
        let Some(remote) = Remote::of(self.gate.repo())? else {
            return Ok(false);
        };

        let tip = self.online_or_last_seen(|offline| {
            if offline {
                remote.last_seen(&update.branch)
            } else {
                remote.fetch_branch(&update.branch)
            }
        })?;
        Ok(tip.is_some())
    }

    fn arrival(&self, update: &Update, base: &Base) -> Result<Arrival> {
        let repo = self.gate.repo();
        let is_to_base = update.branch == base.name;

        if is_on_remote(repo, base)? {
            // The fetched tip is used, because a hook manager names the fork point as the old one.
            if is_to_base && self.goes_to_base_remote()? {
                return Ok(Arrival::Replaces(base.commit.clone()));
            }
            return Ok(Arrival::Merged);
        }

        if is_to_base {
            if let Some(old) = &update.old
                && let Some(old_tip) = repo.find(old)?
            {
                return Ok(Arrival::Replaces(old_tip));
            }
            return Ok(Arrival::First);
        }

        if update.old.is_none() && self.is_destination_empty()? {
            return Ok(Arrival::First);
        }
        Ok(Arrival::Merged)
    }

    /// Whether the push goes to the remote that holds the base, under whatever name or URL.
    fn goes_to_base_remote(&self) -> Result<bool> {
        let repo = self.gate.repo();
        let Some(destination) = self.destination else {
            return Ok(true);
        };
        let Some(remote) = Remote::of(repo)? else {
            return Ok(true);
        };

        if remote.name == destination {
            return Ok(true);
        }
        Ok(Location::of(repo, &remote.name)? == Location::of(repo, destination)?)
    }

    /// Only true if the destination answers, and lists no branch.
    fn is_destination_empty(&self) -> Result<bool> {
        let Some(destination) = self.destination else {
            return Ok(false);
        };

        let git = self.gate.repo().git();
        let branches = git
            .args(["ls-remote", "--heads", "--", destination])
            .text_if_ok()?;
        Ok(branches.is_some_and(|listed| listed.is_empty()))
    }
}

/// How a pushed commit reaches the base.
enum Arrival {
    /// By a later merge.
    Merged,
    /// It becomes the base's tip, in the place of this commit.
    Replaces(Commit),
    /// The remote has no base yet.
    First,
}

fn candidate_for(repo: &Repo, update: &Update, commit: &Commit) -> Result<Change> {
    if let Some(branch) = siblings::branch_named(repo, &update.source)? {
        return Ok(Change::local(
            &branch,
            commit.id.clone(),
            Some(branch.clone()),
        ));
    }

    // Something like `HEAD~1` is pushed. It goes by the remote branch's name, which need not exist
    // here, so a command that repeats the check has to give the commit.
    let branch = &update.branch;
    let mut candidate = Change::local(branch, commit.id.clone(), Some(branch.clone()));
    candidate.as_candidate = vec![commit.id.to_string()];
    Ok(candidate)
}

fn is_on_remote(repo: &Repo, base: &Base) -> Result<bool> {
    match Remote::of(repo)? {
        Some(remote) => Ok(remote.last_seen(&base.name)?.is_some()),
        None => Ok(false),
    }
}

/// Where a remote is, in a form that is the same for every spelling of its URL.
#[derive(PartialEq, Eq)]
enum Location {
    Hosted(Address),
    Folder(PathBuf),
}

impl Location {
    fn of(repo: &Repo, name_or_url: &str) -> Result<Self> {
        let configured = repo.config(&format!("remote.{name_or_url}.url"))?;
        let url = configured.as_deref().unwrap_or(name_or_url);

        if let Some(address) = Address::parse(url) {
            return Ok(Self::Hosted(address));
        }

        let folder = repo.root.join(url.trim_start_matches("file://"));
        Ok(Self::Folder(folder.canonicalize().unwrap_or(folder)))
    }
}
