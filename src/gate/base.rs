//! Finds the base, and enough history to merge with it.

use crate::error::{Error, Result};
use crate::git::remote::{Remote, could_be_branch};
use crate::git::{Commit, Repo};

const USUAL_NAMES: [&str; 2] = ["main", "master"];

#[derive(Debug, Clone)]
pub struct Base {
    pub name: String,
    /// The branch that pull requests to it name.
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

    pub fn resolve(repo: &Repo, name: Option<&str>, offline: bool) -> Result<Self> {
        let remote = Remote::of(repo)?;
        let Some(name) = name else {
            return Self::by_default(repo, offline)?.ok_or_else(|| match repo.require("HEAD") {
                Err(no_commits) => no_commits,
                Ok(_) => Error::new(
                    "there is no base: no remote's default branch, and no `main` or `master`",
                )
                .hint("name it with --base"),
            });
        };
        if let Some(base) = Self::on_remote(remote.as_ref(), name, offline)? {
            return Ok(base);
        }
        let commit = repo.require(name).map_err(|error| error.within("--base"))?;
        let prefixes = remote.iter().flat_map(|remote| {
            [
                format!("refs/remotes/{}/", remote.name),
                format!("{}/", remote.name),
            ]
        });
        let short = prefixes
            .chain(["refs/heads/".to_owned()])
            .find_map(|prefix| name.strip_prefix(&prefix))
            .unwrap_or(name);
        let is_branch = short != name || repo.find(&format!("refs/heads/{name}"))?.is_some();
        Ok(Self {
            name: name.to_owned(),
            branch: (is_branch && could_be_branch(short)).then(|| short.to_owned()),
            commit,
        })
    }

    pub fn by_default(repo: &Repo, offline: bool) -> Result<Option<Self>> {
        let remote = Remote::of(repo)?;
        if let Some(remote) = &remote {
            // What a clone recorded goes stale, but a checkout's HEAD is only whatever its owner is working on.
            let mut names = [
                if offline {
                    None
                } else {
                    remote.ask_default_branch()?
                },
                remote.recorded_default_branch()?,
            ];
            if remote.is_a_checkout()? {
                names.reverse();
            }
            for name in names
                .iter()
                .flatten()
                .map(String::as_str)
                .chain(USUAL_NAMES)
            {
                if let Some(base) = Self::on_remote(Some(remote), name, offline)? {
                    return Ok(Some(base));
                }
            }
        }
        for name in USUAL_NAMES {
            if let Some(commit) = repo.find(&format!("refs/heads/{name}"))? {
                return Ok(Some(Self::branch(name, commit)));
            }
        }
        Ok(None)
    }

    fn on_remote(remote: Option<&Remote<'_>>, name: &str, offline: bool) -> Result<Option<Self>> {
        let Some(remote) = remote.filter(|remote| {
            could_be_branch(name) && !name.starts_with(&format!("{}/", remote.name))
        }) else {
            return Ok(None);
        };
        let tip = if offline {
            remote.last_seen(name)?
        } else {
            remote.fetch_branch(name)?
        };
        Ok(tip.map(|commit| Self::branch(name, commit)))
    }

    /// In a shallow clone, missing history would look like a conflict or an unrelated history.
    pub fn ensure_history(&self, repo: &Repo, commits: &[&str], offline: bool) -> Result<()> {
        if !repo.is_shallow() {
            return Ok(());
        }
        let forks = commits
            .iter()
            .map(|commit| repo.merge_base(&self.commit.id, commit))
            .collect::<Result<Vec<_>>>()?;
        if forks
            .iter()
            .all(|fork| fork.as_ref() == Some(&self.commit.id))
        {
            return Ok(());
        }
        match Remote::of(repo)? {
            Some(remote) if !offline => remote.unshallow(self.branch.as_deref()),
            _ if forks.iter().all(Option::is_some) => Ok(()),
            _ => Err(Error::new("this clone is too shallow to merge the changes")
                .hint("run `git fetch --unshallow`")),
        }
    }
}
