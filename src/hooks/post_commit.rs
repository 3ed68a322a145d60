//! After a commit: names new conflicts at once, and starts what the policy asks for. It never fails.

use crate::cache::key::Key;
use std::collections::BTreeMap;

use super::{own_pull, policy_for, warm};
use crate::error::Result;
use crate::gate::base::Base;
use crate::gate::change::Change;
use crate::gate::{Gate, pulls, siblings};
use crate::git::store::Merge;
use crate::git::{Commit, REENTRY_GUARD, Repo};
use crate::github::pulls::{LastSeen, Pull};
use crate::modes::dream::Workspace;
use crate::modes::dream::report::Health;
use crate::modes::sweep;
use crate::policy::{Policy, Source};
use crate::sys::{self, console};
use crate::{cache, text};

/// The conflicting paths, by the name of the base or sibling.
type Conflicts = BTreeMap<String, Vec<String>>;

/// The new commit, with what is known of its surroundings without the network.
pub struct Situation {
    pub gate: Gate,
    pub head: Commit,
    pub branch: Option<String>,
    pub base: Option<Base>,
    /// Without the branch's own.
    pulls: Vec<Pull>,
}

impl Situation {
    pub fn read(repo: Repo) -> Result<Self> {
        let gate = Gate::open(repo, super::options(true))?;
        let (head, branch) = (gate.repo().require("HEAD")?, gate.repo().current_branch()?);
        let mut pulls = LastSeen::load(&gate.cache.facts())
            .to(None)
            .unwrap_or_default();
        let own = branch
            .as_deref()
            .map(|branch| own_pull(&gate, branch, None, &pulls))
            .transpose()?
            .flatten()
            .cloned();
        pulls.retain(|pull| own.as_ref().is_none_or(|own| own.number != pull.number));
        let base = match own
            .and_then(|own| Base::resolve(gate.repo(), Some(&own.base.branch), true).ok())
        {
            Some(base) => Some(base),
            None => Base::by_default(gate.repo(), true)?,
        };
        Ok(Self {
            gate,
            head,
            branch,
            base,
            pulls,
        })
    }

    fn siblings(&self, base: &Base, policy: &Policy) -> Result<Vec<Change>> {
        if policy.siblings.source == Source::None {
            return Ok(Vec::new());
        }
        let repo = self.gate.repo();
        let mut changes = if repo.common_dir.join("worktrees").exists() {
            siblings::in_worktrees(repo)?
        } else {
            Vec::new()
        };
        changes.retain(|change| change.branch != self.branch && change.branch != base.branch);
        // A worktree is newer than the pull request of its branch.
        let is_wanted = |pull: &&Pull| {
            Some(&pull.base.branch) == base.branch.as_ref()
                && !changes.iter().any(|change| change.name == pull.head.branch)
        };
        let open: Vec<Pull> = self.pulls.iter().filter(is_wanted).cloned().collect();
        if !open.is_empty() {
            for change in pulls::siblings_among(&open, &self.gate.site()?, &policy.siblings) {
                if change.reason_to_skip().is_none() && repo.has_commit(&change.commit)? {
                    changes.push(change);
                }
            }
        }
        Ok(changes)
    }

    /// One git process where nothing conflicts, which is nearly always.
    fn conflicts(&self, base: &Base, policy: &Policy) -> Result<Conflicts> {
        let (store, siblings) = (&self.gate.store, self.siblings(base, policy)?);
        let others = siblings
            .iter()
            .map(|sibling| &sibling.commit)
            .chain([&base.commit.id]);
        let mut merges = store.merge(
            &base.commit,
            &others
                .map(|other| (&self.head.id, other))
                .collect::<Vec<_>>(),
        )?;
        let paths = |merge: Merge<crate::git::TreeId>| {
            if let Merge::Conflict(paths) = merge {
                paths
            } else {
                Vec::new()
            }
        };
        let with_base = merges.pop().map(paths).unwrap_or_default();
        // A sibling that is ahead of this branch repeats the base's conflicts.
        let own_paths = |merge| {
            paths(merge)
                .into_iter()
                .filter(|path| !with_base.contains(path))
                .collect::<Vec<_>>()
        };
        let rivals: Vec<_> = siblings
            .iter()
            .zip(merges.into_iter().map(own_paths))
            .filter(|(_, paths)| !paths.is_empty())
            .collect();
        // One that is behind may conflict with what this branch merely has from the base.
        let before = if base.commit == self.head {
            self.gate.repo().find("HEAD^")?
        } else {
            None
        };
        let before = before.as_ref().unwrap_or(&base.commit);
        let stale = store.merge(
            before,
            &rivals
                .iter()
                .map(|(rival, _)| (&before.id, &rival.commit))
                .collect::<Vec<_>>(),
        )?;
        let mut conflicts = Conflicts::from([(base.name.clone(), with_base)]);
        for ((rival, found), old) in rivals.into_iter().zip(stale.into_iter().map(paths)) {
            conflicts.insert(
                rival.name.clone(),
                found
                    .into_iter()
                    .filter(|path| !old.contains(path))
                    .collect(),
            );
        }
        conflicts.retain(|_, paths| !paths.is_empty());
        Ok(conflicts)
    }

    fn report_new_conflicts(&self, base: &Base, policy: &Policy) -> Result<()> {
        let (notes, key) = (
            self.gate.cache.facts(),
            Key::ReportedConflicts {
                branch: self.branch.as_deref(),
            },
        );
        let (now, known) = (
            self.conflicts(base, policy)?,
            notes.get::<Conflicts>(&key).unwrap_or_default(),
        );
        for (name, paths) in now.iter().filter(|(name, paths)| {
            paths
                .iter()
                .any(|path| known.get(*name).is_none_or(|old| !old.contains(path)))
        }) {
            console::say(format!(
                "preflight: this commit conflicts with {name} in {}",
                text::some_of(paths, 5)
            ));
        }
        if now == known {
            Ok(())
        } else {
            notes.put(&key, &now)
        }
    }
}

fn is_replaying(repo: &Repo) -> Result<bool> {
    let has = |name: &str| repo.git_dir.join(name).exists();
    Ok(["rebase-merge", "rebase-apply", "CHERRY_PICK_HEAD"]
        .into_iter()
        .any(has)
        || (has("reftable") && repo.find("CHERRY_PICK_HEAD")?.is_some()))
}

fn dream_if_due(root: &std::path::Path) -> Result<()> {
    let (workspace, now) = (Workspace::open(root)?, sys::now());
    if workspace.why_due(now).is_some() {
        let snapshot = workspace.dream(false, now)?;
        workspace.record_dream(now);
        if snapshot.health != Health::Healthy {
            console::say(format!(
                "preflight dream: {}. `preflight dream --dry-run` lists them.",
                snapshot.one_line()
            ));
        }
    }
    Ok(())
}

fn sweep_daily() -> Result<()> {
    let (root, notes, now) = (sweep::root(None), cache::machine_facts()?, sys::now());
    let key = Key::LastSweep { root: &root };
    if notes
        .get::<i64>(&key)
        .is_none_or(|last| now - last >= sys::DAY)
    {
        notes.put(&key, &now)?;
        sweep::sweep(&root, now)?
            .concern()
            .into_iter()
            .for_each(|concern| console::say(format!("preflight sweep: {concern}")));
    }
    Ok(())
}

pub fn run() {
    let attempt = || -> Result<()> {
        let repo = Repo::discover()?;
        if sys::variable(REENTRY_GUARD).is_some() || is_replaying(&repo)? {
            return Ok(());
        }
        let situation = Situation::read(repo)?;
        let policy = policy_for(&situation.gate, situation.base.as_ref(), &situation.head)?;
        let is_ignored = |branch: &String| policy.hooks.ignores(branch);
        // Each part stands alone: trouble in one is no reason to skip the next.
        if let Some(base) = situation
            .base
            .as_ref()
            .filter(|_| !situation.branch.as_ref().is_some_and(is_ignored))
        {
            let _ = situation.report_new_conflicts(base, &policy);
            if policy.hooks.warm {
                let _ = warm::start(&situation);
            }
        }
        let _ = policy
            .hooks
            .dream
            .then(|| dream_if_due(&situation.gate.repo().root));
        let _ = policy.hooks.sweep.then(sweep_daily);
        Ok(())
    };
    // The commit is made, and the push will report whatever is wrong.
    let _ = attempt();
}
