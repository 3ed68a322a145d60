//! The post-commit hook: names new conflicts at once, and starts what the policy asks for.

use std::path::Path;

use super::context::policy_for;
use super::new_commit::NewCommit;
use super::{conflicts, warm};
use crate::cache;
use crate::cache::key::Key;
use crate::error::Result;
use crate::git::Repo;
use crate::modes::dream::Workspace;
use crate::modes::dream::report::Health;
use crate::modes::sweep;
use crate::sys::{self, console, env};

/// This never fails. The commit is already made, and the push will report whatever is wrong.
pub fn run() {
    log_failure("run", try_run());
}

fn try_run() -> Result<()> {
    let repo = Repo::discover()?;

    let is_started_by_preflight = env::variable(env::PREFLIGHT_INSIDE_GIT).is_some();
    if is_started_by_preflight || is_rebasing_or_cherry_picking(&repo)? {
        return Ok(());
    }

    let commit = NewCommit::read(repo)?;
    let policy = policy_for(&commit.gate, commit.base.as_ref(), &commit.head)?;
    let is_ignored = match &commit.branch {
        Some(branch) => policy.hooks.ignores(branch),
        None => false,
    };

    // Trouble in one of the following steps is no reason to skip the next.
    if !is_ignored && let Some(base) = &commit.base {
        let mentioned = conflicts::mention_new(&commit, base, &policy);
        log_failure("look for conflicts", mentioned);

        if policy.hooks.warm {
            log_failure("start the background check", warm::start(&commit));
        }
    }
    if policy.hooks.dream {
        log_failure("run dream", dream_if_due(&commit.gate.repo().root));
    }
    if policy.hooks.sweep {
        log_failure("run sweep", sweep_once_a_day());
    }
    Ok(())
}

fn log_failure(attempt: &str, result: Result<()>) {
    if let Err(error) = result {
        log::debug!("the post-commit hook could not {attempt}: {error}");
    }
}

fn is_rebasing_or_cherry_picking(repo: &Repo) -> Result<bool> {
    for marker in ["rebase-merge", "rebase-apply", "CHERRY_PICK_HEAD"] {
        if repo.git_dir.join(marker).exists() {
            return Ok(true);
        }
    }

    // In a reftable repository, `CHERRY_PICK_HEAD` is a ref without a file of its own.
    if repo.git_dir.join("reftable").exists() {
        return Ok(repo.find("CHERRY_PICK_HEAD")?.is_some());
    }
    Ok(false)
}

fn dream_if_due(root: &Path) -> Result<()> {
    let workspace = Workspace::open(root)?;
    let now = sys::now();
    if workspace.why_due(now).is_none() {
        return Ok(());
    }

    let snapshot = workspace.examine(now)?;
    workspace.record_dream(now);

    if snapshot.health != Health::Healthy {
        console::say(format!(
            "preflight dream: {}. `preflight dream --dry-run` lists them.",
            snapshot.one_line()
        ));
    }
    Ok(())
}

fn sweep_once_a_day() -> Result<()> {
    let root = sweep::root(None);
    let now = sys::now();

    let facts = cache::machine_facts()?;
    let key = Key::LastSweep { root: &root };
    if let Some(last_sweep) = facts.get::<i64>(&key)
        && now - last_sweep < sys::DAY
    {
        return Ok(());
    }

    // The time is stored first, so that a sweep which fails is not tried again at every commit.
    facts.put(&key, &now)?;

    if let Some(concern) = sweep::sweep(&[root], sweep::DEFAULT_DEPTH, now)?.concern() {
        console::say(format!("preflight sweep: {concern}"));
    }
    Ok(())
}
