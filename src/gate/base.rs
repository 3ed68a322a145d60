//! Finds the base, which is the commit that changes are merged into, and enough history to merge
//! with it.

use crate::environment;
use crate::error::{Error, Result};
use crate::git::remote::{Remote, could_be_branch};
use crate::git::{Commit, Repo};
use crate::text;

const USUAL_NAMES: [&str; 2] = ["main", "master"];

#[derive(Debug, Clone)]
pub struct Base {
    /// What reports call it.
    pub name: String,
    /// The branch that pull requests to it name. `None` for a tag or a bare commit.
    pub branch: Option<String>,
    pub commit: Commit,
}

impl Base {
    pub fn branch(name: &str, commit: Commit) -> Self {
        Self {
            name: name.to_owned(),
            branch: Some(name.to_owned()),
            commit,
        }
    }

    /// What a scratch tree has to know of it.
    pub fn for_trees(&self) -> environment::Base {
        environment::Base {
            branch: self.branch.clone(),
            commit: self.commit.clone(),
        }
    }

    /// The base that `--base` names, or else the default one.
    pub fn resolve(repo: &Repo, name: Option<&str>, offline: bool) -> Result<Self> {
        if let Some(name) = name {
            return Self::named(repo, name, offline);
        }
        if let Some(base) = Self::by_default(repo, offline)? {
            return Ok(base);
        }

        // A repository without any commit gets an error of its own.
        repo.require("HEAD")?;
        let cause = "there is no base: no remote's default branch, and no `main` or `master`";
        Err(Error::new(cause).hint("name it with --base"))
    }

    /// The remote's default branch, or else `main` or `master`, on the remote if it has one.
    pub fn by_default(repo: &Repo, offline: bool) -> Result<Option<Self>> {
        if let Some(remote) = Remote::of(repo)? {
            for name in default_branch_names(&remote, offline)? {
                if let Some(base) = Self::on_remote(&remote, &name, offline)? {
                    return Ok(Some(base));
                }
            }
            log::debug!("{} has no default branch; trying local ones", remote.name);
        }

        for name in USUAL_NAMES {
            if let Some(commit) = repo.find(&format!("refs/heads/{name}"))? {
                return Ok(Some(Self::branch(name, commit)));
            }
        }
        Ok(None)
    }

    /// The remote's branch of this name, or else whatever the name means in the repository.
    fn named(repo: &Repo, name: &str, offline: bool) -> Result<Self> {
        let remote = Remote::of(repo)?;
        if let Some(remote) = &remote
            && let Some(base) = Self::on_remote(remote, name, offline)?
        {
            return Ok(base);
        }

        let commit = repo.require(name).map_err(|error| error.within("--base"))?;
        Ok(Self {
            name: name.to_owned(),
            branch: branch_of(repo, remote.as_ref(), name)?,
            commit,
        })
    }

    fn on_remote(remote: &Remote<'_>, name: &str, offline: bool) -> Result<Option<Self>> {
        // A name such as `origin/main` means the local copy as it is, so nothing is fetched.
        let is_tracking_ref = name.starts_with(&format!("{}/", remote.name));
        if is_tracking_ref || !could_be_branch(name) {
            return Ok(None);
        }

        let tip = if offline {
            remote.last_seen(name)?
        } else {
            remote.fetch_branch(name)?
        };
        Ok(tip.map(|commit| Self::branch(name, commit)))
    }

    /// Where the local branch has commits that the remote's lacks, says which of them is the base.
    pub fn note_on_unpushed(&self, repo: &Repo) -> Result<Option<String>> {
        let Some(branch) = &self.branch else {
            return Ok(None);
        };
        let Some(remote) = Remote::of(repo)? else {
            return Ok(None);
        };
        let Some(local) = repo.find(&format!("refs/heads/{branch}"))? else {
            return Ok(None);
        };
        let Some(pushed) = remote.last_seen(branch)? else {
            return Ok(None);
        };

        let theirs = format!("{}/{branch}", remote.name);
        let choice = if self.commit == pushed {
            format!("`{theirs}` was the base; `--base refs/heads/{branch}` chooses the local one")
        } else if self.commit == local {
            format!(
                "The local one was the base; `--base {theirs}` or `land --push` takes the other"
            )
        } else {
            return Ok(None);
        };

        let ahead = repo.commits_ahead(&local.id, &pushed.id)?;
        if ahead == 0 {
            return Ok(None);
        }
        let commits = text::count(ahead, "commit");
        Ok(Some(format!(
            "The local `{branch}` is {commits} ahead of `{theirs}`. {choice}."
        )))
    }

    /// Deepens a shallow clone if merging `commits` with the base needs it. Missing history would
    /// look like a conflict, or like unrelated histories.
    pub fn ensure_history(&self, repo: &Repo, commits: &[&str], offline: bool) -> Result<()> {
        if !repo.is_shallow() {
            return Ok(());
        }

        let mut all_contain_base = true;
        let mut all_have_merge_base = true;
        for commit in commits {
            match repo.merge_base(&self.commit.id, commit)? {
                Some(merge_base) if merge_base == self.commit.id => {}
                Some(_) => all_contain_base = false,
                None => {
                    all_contain_base = false;
                    all_have_merge_base = false;
                }
            }
        }
        if all_contain_base {
            return Ok(());
        }

        // A merge base that a shallow clone finds may not be the best one, so fetch if possible.
        if !offline && let Some(remote) = Remote::of(repo)? {
            return remote.unshallow(self.branch.as_deref());
        }

        if all_have_merge_base {
            log::debug!("cannot deepen this shallow clone; merging with the history that it has");
            return Ok(());
        }
        Err(Error::new("this clone is too shallow to merge the changes")
            .hint("run `git fetch --unshallow`"))
    }
}

/// The names that the remote's default branch may have, the most likely first.
fn default_branch_names(remote: &Remote<'_>, offline: bool) -> Result<Vec<String>> {
    let current = if offline {
        None
    } else {
        remote.ask_default_branch()?
    };
    let recorded = remote.recorded_default_branch()?;

    // What the clone recorded can go stale, so the remote's own answer is better. But if the remote
    // is somebody's checkout, its HEAD is only the branch that they are working on.
    let preferred = if remote.is_a_checkout()? {
        [recorded, current]
    } else {
        [current, recorded]
    };

    let mut names: Vec<String> = preferred.into_iter().flatten().collect();
    names.extend(USUAL_NAMES.map(String::from));
    Ok(names)
}

/// The short name of the branch that `revision` names, if it names one.
fn branch_of(repo: &Repo, remote: Option<&Remote<'_>>, revision: &str) -> Result<Option<String>> {
    let mut prefixes = Vec::new();
    if let Some(remote) = remote {
        prefixes.push(format!("refs/remotes/{}/", remote.name));
        prefixes.push(format!("{}/", remote.name));
    }
    prefixes.push("refs/heads/".to_owned());

    let without_prefix = prefixes
        .iter()
        .find_map(|prefix| revision.strip_prefix(prefix));
    let name = match without_prefix {
        Some(name) => name,
        None if repo.find(&format!("refs/heads/{revision}"))?.is_some() => revision,
        None => return Ok(None),
    };

    // A revision such as `main~2` starts with a branch, but is not one.
    if !could_be_branch(name) {
        return Ok(None);
    }
    Ok(Some(name.to_owned()))
}
