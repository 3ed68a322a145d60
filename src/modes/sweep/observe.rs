//! Gathers the facts about one working copy.

use std::collections::HashMap;

use super::history::History;
use super::landed::has_landed;
use super::state::Facts;
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::sys::files;

const UNFINISHED: [(&str, &str); 5] = [
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
];

/// A local branch, or a detached `HEAD`.
struct Tip {
    branch: Option<String>,
    id: String,
}

struct Observer<'a> {
    repo: &'a Repo,
    history: History<'a>,
    /// Remote-tracking refs, with their commits.
    tracking: Vec<(String, String)>,
    /// Each remote's default branch, with its commit.
    defaults: Vec<(String, String)>,
}

/// `None` while there is no commit.
pub fn observe(repo: &Repo) -> Result<Option<Facts>> {
    let (branch, is_linked) = (repo.current_branch()?, repo.git_dir != repo.common_dir);
    let local = repo.refs("refs/heads/")?;
    let mut tips: Vec<Tip> = local
        .iter()
        .map(|(name, id)| Tip {
            branch: name.strip_prefix("refs/heads/").map(str::to_owned),
            id: id.clone(),
        })
        .collect();
    tips.retain(|tip| !is_linked || tip.branch == branch);
    if branch.is_none() {
        tips.push(Tip {
            branch: None,
            id: repo
                .find("HEAD")?
                .ok_or_else(|| Error::new("HEAD points to no commit"))?
                .id
                .to_string(),
        });
    }
    if tips.is_empty() {
        return Ok(None);
    }
    let (remotes, tracking) = (repo.remotes()?, repo.refs("refs/remotes/")?);
    let observer = Observer {
        repo,
        history: History::of(repo),
        defaults: default_branches(repo, &remotes, &tracking)?,
        tracking,
    };
    let dirty = observer.history.dirty_paths()?;
    let mut facts = Facts {
        dirty_files: dirty.len(),
        // A deleted file is dated by the nearest folder that is left.
        last_edit: dirty
            .iter()
            .filter_map(|path| repo.root.join(path).ancestors().find_map(files::modified))
            .max(),
        stashes: if is_linked {
            0
        } else {
            observer.history.reflog("refs/stash")?.len()
        },
        has_remote: !remotes.is_empty(),
        unfinished: UNFINISHED
            .iter()
            .find(|(marker, _)| repo.git_dir.join(marker).exists())
            .map(|(_, operation)| *operation),
        branch,
        ..Facts::default()
    };
    let newest_pushed = observer.count_unpushed(&tips, &mut facts)?;
    facts.last_push = observer
        .last_push(facts.branch.as_deref(), is_linked)?
        .or(newest_pushed);
    let local_default = local
        .iter()
        .find(|(name, _)| ["refs/heads/main", "refs/heads/master"].contains(&name.as_str()));
    facts.diverged = observer.divergence(&tips, facts.branch.as_deref(), local_default)?;
    Ok(Some(facts))
}

fn default_branches(
    repo: &Repo,
    remotes: &[String],
    tracking: &[(String, String)],
) -> Result<Vec<(String, String)>> {
    let mut defaults = Vec::new();
    for prefix in remotes
        .iter()
        .map(|remote| format!("refs/remotes/{remote}/"))
    {
        let names = repo
            .symbolic_target(&format!("{prefix}HEAD"))?
            .into_iter()
            .chain(["main", "master"].map(|name| format!("{prefix}{name}")));
        let found = names
            .into_iter()
            .find_map(|wanted| tracking.iter().find(|(name, _)| *name == wanted));
        defaults.extend(found.map(|(name, id)| {
            (
                name.strip_prefix(&prefix).unwrap_or(name).to_owned(),
                id.clone(),
            )
        }));
    }
    Ok(defaults)
}

impl Observer<'_> {
    /// Gives the time of the newest local tip that the remote has.
    fn count_unpushed(&self, tips: &[Tip], facts: &mut Facts) -> Result<Option<i64>> {
        // Where a shallow clone's history stops, the commits came from the remote, even if no ref still reaches them.
        let shallow =
            std::fs::read_to_string(self.repo.common_dir.join("shallow")).unwrap_or_default();
        let published: Vec<String> = self
            .tracking
            .iter()
            .map(|(_, id)| id.clone())
            .chain(shallow.lines().map(str::to_owned))
            .collect();
        let (mut unpushed, mut newest_pushed) = (HashMap::new(), None);
        for tip in tips {
            let time = self.history.commit_time(&tip.id)?;
            facts.last_commit = facts.last_commit.max(time);
            let mut commits = self.history.only_on(&tip.id, &published, usize::MAX)?;
            if commits.is_empty() {
                newest_pushed = newest_pushed.max(Some(time));
            } else if tip.branch.is_none() {
                commits = self.history.only_on(
                    &tip.id,
                    &[published.clone(), self.tagged_commits()?].concat(),
                    usize::MAX,
                )?;
            }
            if commits.is_empty() {
                continue;
            }
            let name = tip
                .branch
                .clone()
                .unwrap_or_else(|| "a detached HEAD".into());
            match self.has_landed(&tip.id) {
                Ok(true) => {}
                // A partial clone may lack the files that it would take to compare the patches.
                Err(Error::Failed { .. }) => facts.cannot_tell.push(name),
                _ if self.is_upstream_unfetched(tip)? => facts.cannot_tell.push(name),
                landed => {
                    landed?;
                    unpushed.extend(commits);
                    facts.unpushed_branches.push(name);
                }
            }
        }
        (facts.unpushed, facts.oldest_unpushed) =
            (unpushed.len(), unpushed.values().min().copied());
        Ok(newest_pushed)
    }

    fn tagged_commits(&self) -> Result<Vec<String>> {
        Ok(self
            .history
            .git()
            .args(["rev-list", "--no-walk", "--tags"])
            .text_if_ok()?
            .unwrap_or_default()
            .lines()
            .map(str::to_owned)
            .collect())
    }

    fn has_landed(&self, tip: &str) -> Result<bool> {
        self.defaults.iter().try_fold(false, |found, (_, default)| {
            Ok(found || has_landed(self.repo, &self.history, tip, default)?)
        })
    }

    fn upstream(&self, branch: &str) -> Result<Option<(String, String)>> {
        Ok(self
            .repo
            .config(&format!("branch.{branch}.remote"))?
            .zip(self.repo.config(&format!("branch.{branch}.merge"))?)
            .filter(|(remote, _)| remote != "."))
    }

    /// In a single-branch clone, a pushed branch never gets a remote-tracking ref.
    fn is_upstream_unfetched(&self, tip: &Tip) -> Result<bool> {
        let Some((remote, name)) = tip
            .branch
            .as_deref()
            .map(|branch| self.upstream(branch))
            .transpose()?
            .flatten()
        else {
            return Ok(false);
        };
        let covers = |refspec: &str| {
            let source = refspec
                .trim_start_matches(['+', '^'])
                .split(':')
                .next()
                .unwrap_or_default();
            source
                .split_once('*')
                .map_or(source == name, |(start, end)| {
                    name.starts_with(start) && name.ends_with(end)
                })
        };
        let (negative, positive): (Vec<_>, Vec<_>) = self
            .history
            .config_values(&format!("remote.{remote}.fetch"))?
            .into_iter()
            .partition(|refspec| refspec.starts_with('^'));
        let is_known = remote.contains(['/', ':']) || self.repo.remotes()?.contains(&remote);
        Ok(is_known
            && (!positive.iter().any(|refspec| covers(refspec))
                || negative.iter().any(|refspec| covers(refspec))))
    }

    /// Worktrees share their reflogs, so a linked one looks only at those of its own branch.
    fn last_push(&self, branch: Option<&str>, is_linked: bool) -> Result<Option<i64>> {
        let is_own = |name: &&String| !is_linked || name.splitn(4, '/').nth(3) == branch;
        let mut newest = None;
        for name in self.tracking.iter().map(|(name, _)| name).filter(is_own) {
            newest = newest.max(
                self.history
                    .reflog(name)?
                    .into_iter()
                    .filter(|(_, message)| message.starts_with("update by push"))
                    .map(|(time, _)| time)
                    .max(),
            );
        }
        Ok(newest)
    }

    fn divergence(
        &self,
        tips: &[Tip],
        branch: Option<&str>,
        local_default: Option<&(String, String)>,
    ) -> Result<Option<i64>> {
        let local = local_default
            .filter(|_| self.defaults.is_empty())
            .map(|(name, id)| (name.trim_start_matches("refs/heads/"), id));
        let defaults: Vec<(&str, &String)> = self
            .defaults
            .iter()
            .map(|(name, id)| (name.as_str(), id))
            .chain(local)
            .collect();
        let is_feature = branch.is_some()
            && !defaults.is_empty()
            && defaults.iter().all(|(name, _)| Some(*name) != branch);
        let Some(tip) = tips
            .iter()
            .find(|tip| is_feature && tip.branch.as_deref() == branch)
        else {
            return Ok(None);
        };
        let own = self.history.only_on(
            &tip.id,
            &defaults
                .iter()
                .map(|(_, id)| (*id).clone())
                .collect::<Vec<_>>(),
            usize::MAX,
        )?;
        Ok(own
            .into_iter()
            .map(|(_, time)| time)
            .min()
            .filter(|_| !self.has_landed(&tip.id).unwrap_or(false)))
    }
}
