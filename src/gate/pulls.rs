//! Pull requests as changes: whose code may run, and getting their heads.

use super::Gate;
use super::change::{Change, Standing};
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::git::remote::Remote;
use crate::github::pulls::{self, LastSeen, Pull};
use crate::github::site::{Address, Site};
use crate::policy;
use crate::sys::console;

const IGNORE_LABEL: &str = "preflight-ignore";

pub fn change_of(pull: &Pull, site: &Site) -> Change {
    Change {
        name: format!("#{}", pull.number),
        commit: pull.head.sha.clone(),
        branch: None,
        pull: Some(pull.number),
        title: pull.title.clone(),
        is_fork: pull.is_from_fork(&site.repository),
        standing: Standing::Open,
        as_candidate: vec!["--pr".to_owned(), pull.number.to_string()],
    }
}

/// Applies the policy to pull requests that nobody asked for by name.
pub fn siblings_among(pulls: &[Pull], site: &Site, policy: &policy::Siblings) -> Vec<Change> {
    let standing = |pull: &Pull| match () {
        () if pull.is_from_fork(&site.repository) && !pull.is_by_insider() && !policy.forks => {
            Standing::Untrusted(format!(
                "from a fork; --sibling '#{}' would run its code",
                pull.number
            ))
        }
        () if pull.has_label(IGNORE_LABEL) => Standing::Ignored(format!("labelled {IGNORE_LABEL}")),
        () if pull.draft == Some(true) && !policy.drafts => Standing::Ignored("a draft".into()),
        () => Standing::Open,
    };
    let mut changes: Vec<Change> = pulls
        .iter()
        .map(|pull| Change {
            standing: standing(pull),
            ..change_of(pull, site)
        })
        .collect();
    let mut open: Vec<usize> = (0..changes.len())
        .filter(|at| changes[*at].standing == Standing::Open)
        .collect();
    open.sort_by_key(|at| std::cmp::Reverse((&pulls[*at].updated_at, pulls[*at].number)));
    for at in open.into_iter().skip(policy.limit) {
        changes[at].standing =
            Standing::Ignored(format!("past the limit of {} siblings", policy.limit));
    }
    changes
}

/// The pull request that a local branch is the head of: same repository, same name.
pub fn of_branch<'a>(
    repo: &Repo,
    site: &Site,
    branch: &str,
    pushed_to: Option<&str>,
    pulls: &'a [Pull],
) -> Result<Option<&'a Pull>> {
    let setting = |key: &str| repo.config(&format!("branch.{branch}.{key}"));
    let merge = setting("merge")?.unwrap_or_default();
    let tracked = setting("remote")?.filter(|_| merge == format!("refs/heads/{branch}"));
    let remote = setting("pushRemote")?
        .or(repo.config("remote.pushDefault")?)
        .or(tracked)
        .unwrap_or_else(|| "origin".into());
    let home = Address::of(repo, &remote)?
        .map_or_else(|| site.repository.clone(), |address| address.repository);
    let destination = pushed_to
        .map(|remote| Address::of(repo, remote))
        .transpose()?
        .flatten();
    let is_pushed = |pull: &&Pull| {
        let repositories = pull.head.repository().zip(destination.as_ref());
        pull.head.branch == branch
            && repositories
                .is_some_and(|(head, address)| head.eq_ignore_ascii_case(&address.repository))
    };
    let is_own = |pull: &&Pull| {
        // A renamed repository keeps answering under the name that the remote has.
        let is_home = pull
            .head
            .repository()
            .is_some_and(|head| head.eq_ignore_ascii_case(&home))
            || (home == site.repository && !pull.is_from_fork(&home));
        (pull.head.branch == branch && is_home)
            || merge == format!("refs/pull/{}/head", pull.number)
    };
    Ok(pulls
        .iter()
        .find(is_pushed)
        .or_else(|| pulls.iter().find(is_own)))
}

impl Gate {
    /// The open pull requests to `base`, or to any branch.
    pub fn open_pulls(&self, base: Option<&str>, notes: &mut Vec<String>) -> Result<Vec<Pull>> {
        let shelf = self.cache.facts();
        if let Some(pulls) = self
            .has_listed_all_pulls
            .get()
            .then(|| LastSeen::load(&shelf).to(base))
            .flatten()
        {
            return Ok(pulls);
        }
        let listed = if self.is_offline() {
            Err(Error::new("none were listed before going offline")
                .hint("run once without --offline"))
        } else {
            pulls::list(self.github()?, base)
        };
        match (listed, LastSeen::load(&shelf).to(base)) {
            (Ok(pulls), _) => {
                self.has_listed_all_pulls.set(base.is_none());
                LastSeen::record(&shelf, base, &pulls).map(|()| pulls)
            }
            (Err(Error::Failed { .. }), Some(seen)) if self.is_offline() => Ok(seen),
            (Err(error @ Error::Failed { .. }), seen) if self.options.in_hook => {
                self.go_offline(&error);
                notes.push(
                    "GitHub was out of reach, so pull requests that were not seen before are untested.".to_owned(),
                );
                Ok(seen.unwrap_or_default())
            }
            (Err(error), _) => {
                let next_step = format!(
                    "{}, or pass `--siblings none` to judge the change alone",
                    error.next_step().unwrap_or("try again")
                );
                Err(error
                    .within("the sibling pull requests are unknown")
                    .hint(next_step))
            }
        }
    }

    pub fn pull(&self, number: u64) -> Result<Pull> {
        if !self.is_offline() {
            return pulls::get(self.github()?, number)
                .map_err(|error| error.within(format!("cannot read pull request #{number}")));
        }
        let seen = LastSeen::load(&self.cache.facts())
            .to(None)
            .into_iter()
            .flatten()
            .find(|pull| pull.number == number);
        seen.ok_or_else(|| {
            Error::new(format!(
                "pull request #{number} was not seen before going offline"
            ))
            .hint("run once without --offline")
        })
    }

    /// In a hook, losing GitHub is no reason to refuse a push.
    pub fn go_offline(&self, error: &Error) {
        if !self.lost_network.replace(true) {
            console::warn(format!(
                "{error}\n  going on with the base and the siblings as they were last seen"
            ));
        }
    }

    /// Gets all missing heads in one fetch, which writes no ref. The first change is the candidate, if `has_candidate`.
    pub fn fetch_heads(&self, changes: &mut [Change], has_candidate: bool) -> Result<()> {
        let repo = self.repo();
        let head_ref =
            |change: &Change| format!("refs/pull/{}/head", change.pull.unwrap_or_default());
        let missing = |changes: &[Change]| -> Result<Vec<usize>> {
            let wanted = (0..changes.len())
                .filter(|at| changes[*at].pull.is_some() && changes[*at].may_run());
            wanted
                .filter_map(|at| {
                    repo.has_commit(&changes[at].commit)
                        .map(|has| (!has).then_some(at))
                        .transpose()
                })
                .collect()
        };
        let refs: Vec<String> = missing(changes)?
            .into_iter()
            .map(|at| head_ref(&changes[at]))
            .collect();
        if refs.is_empty() {
            return Ok(());
        }
        if let Some(remote) = Remote::of(repo)?.filter(|_| !self.is_offline()) {
            match remote.fetch(&[], &refs) {
                Err(error @ Error::Failed { .. }) if self.options.in_hook => {
                    self.go_offline(&error)
                }
                fetched => drop(fetched?),
            }
            // A head that was force-pushed since the listing is gone; its successor stands in.
            if !self.is_offline() && !missing(changes)?.is_empty() {
                let tips = remote.list(&refs)?;
                remote.fetch(
                    &[],
                    &tips
                        .iter()
                        .map(|(_, name)| name.clone())
                        .collect::<Vec<_>>(),
                )?;
                for at in missing(changes)? {
                    let name = head_ref(&changes[at]);
                    tips.iter()
                        .filter(|(_, found)| *found == name)
                        .for_each(|(id, _)| changes[at].commit = crate::git::CommitId::new(id));
                }
            }
        }
        for at in missing(changes)? {
            let is_needed = (has_candidate && at == 0)
                || (!self.is_offline() && changes[at].standing == Standing::Open);
            if is_needed {
                let cause = format!(
                    "cannot get the head of {} from the remote's {}",
                    changes[at].name,
                    head_ref(&changes[at])
                );
                return Err(Error::new(cause).hint(
                    "check that the remote is the repository of the pull request, and is in reach",
                ));
            }
            changes[at].standing = Standing::Untrusted("its head was never fetched".into());
        }
        Ok(())
    }
}
