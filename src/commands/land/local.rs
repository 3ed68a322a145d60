//! Moves or creates a local branch. Git does the writing, with the user's hooks, and is left to
//! finish even if preflight is killed.

use std::path::Path;
use std::process::Output;
use std::time::Duration;

use super::update::Update;
use crate::error::{Error, Result};
use crate::git::{Commit, Git, Repo, is_out_of_room, mentions_any};
use crate::sys::files::Lock;
use crate::text;

const REFLOG_MESSAGE: &str = "preflight land";

/// An editor that runs `git status` locks the index for a moment, so that is waited out.
const LOCKED_MESSAGE: &str = "index.lock";
const TRIES_WHILE_LOCKED: usize = 10;
const PAUSE_WHILE_LOCKED: Duration = Duration::from_millis(200);

const REF_REFUSED_MESSAGES: [&str; 2] = ["update_ref failed", "aborted by hook"];
const OVERWRITE_MESSAGES: [&str; 3] = [
    "would be overwritten",
    "would be removed",
    "would lose untracked files",
];

/// The commit of a local branch. Git is asked, because it may have been moved a moment ago.
pub fn tip_of(repo: &Repo, branch: &str) -> Result<Option<Commit>> {
    let id = repo
        .git()
        .args(["show-ref", "--verify", "--hash", &full_name(branch)])
        .text_if_ok()?;

    id.map(|id| repo.require(&id)).transpose()
}

fn full_name(branch: &str) -> String {
    format!("refs/heads/{branch}")
}

pub fn fast_forward(
    repo: &Repo,
    branch: &str,
    judged: &Commit,
    tip: &Commit,
    turn: &Lock,
) -> Result<Update> {
    let mut tries_left = TRIES_WHILE_LOCKED;

    loop {
        let checkout = checkout_of(repo, branch)?;
        if tip_of(repo, branch)?.as_ref() != Some(judged) {
            return Ok(Update::BaseMoved);
        }

        let output = match &checkout {
            Some(checkout) => merge(checkout, branch, tip, turn)?,
            None => update_ref(repo, branch, &judged.id, tip, turn)?,
        };
        if output.status.success() {
            return Ok(Update::Done(tip.id.clone()));
        }

        let said = String::from_utf8_lossy(&output.stderr);
        match tip_of(repo, branch)? {
            Some(now) if now == *tip => return Ok(Update::Done(now.id)),
            Some(now) if now == *judged => {}
            _ => return Ok(Update::BaseMoved),
        }

        tries_left -= 1;
        if tries_left == 0 || !said.contains(LOCKED_MESSAGE) {
            return Err(refusal(branch, &said));
        }
        std::thread::sleep(PAUSE_WHILE_LOCKED);
    }
}

/// A branch of that name with the proven files is taken for the work of an earlier `land`.
pub fn create(
    repo: &Repo,
    branch: &str,
    judged: &Commit,
    tip: &Commit,
    turn: &Lock,
) -> Result<Update> {
    if let Some(existing) = tip_of(repo, branch)? {
        if existing.tree == tip.tree && repo.contains(&existing.id, &judged.id)? {
            return Ok(Update::Done(existing.id));
        }
        return Err(Error::new(format!("the branch `{branch}` exists already"))
            .hint("choose another name, or delete that branch"));
    }

    let must_not_exist = "";
    let output = update_ref(repo, branch, must_not_exist, tip, turn)?;
    if !output.status.success() {
        return Err(refusal(branch, &String::from_utf8_lossy(&output.stderr)));
    }
    Ok(Update::Done(tip.id.clone()))
}

/// The worktree that has the branch checked out. It is an error if the branch cannot move without
/// leaving a worktree behind.
fn checkout_of(repo: &Repo, branch: &str) -> Result<Option<Repo>> {
    let mut found = None;

    // The user may have switched branches while the tests ran.
    for worktree in repo.list_worktrees_again()? {
        if worktree.branch.is_none() {
            require_not_interrupted(repo, &worktree.path, branch)?;
        }
        if worktree.branch.as_deref() != Some(branch) {
            continue;
        }

        if found.is_some() {
            let cause = format!("`{branch}` is checked out in several worktrees");
            return Err(Error::new(cause).hint("switch all but one of them to another branch"));
        }
        let checkout = repo.open_worktree(&worktree.path).map_err(|error| {
            error
                .within(format!("cannot update the worktree of `{branch}`"))
                .hint("if it is gone for good, run `git worktree prune`")
        })?;
        found = Some(checkout);
    }
    Ok(found)
}

/// Aborting a rebase puts its branch back where it was, which would undo the landing.
fn require_not_interrupted(repo: &Repo, folder: &Path, branch: &str) -> Result<()> {
    let Ok(checkout) = repo.open_worktree(folder) else {
        return Ok(());
    };
    if checkout.interrupted_branch().as_deref() != Some(branch) {
        return Ok(());
    }

    let cause = format!(
        "`{branch}` is being rebased or bisected in {}",
        folder.display()
    );
    Err(Error::new(cause).hint("finish or abort that first"))
}

/// Git changes the branch only if it is at `expected`.
fn update_ref(
    repo: &Repo,
    branch: &str,
    expected: &str,
    tip: &Commit,
    turn: &Lock,
) -> Result<Output> {
    repo.git()
        .with_users_hooks()
        .args(["update-ref", "-m", REFLOG_MESSAGE])
        .args([&full_name(branch), tip.id.as_str(), expected])
        .output_uninterrupted(turn)
}

/// Fast-forwards the files, the index and the branch of a worktree.
fn merge(checkout: &Repo, branch: &str, tip: &Commit, turn: &Lock) -> Result<Output> {
    let staged_before = staged_paths(checkout)?;

    // The user's defaults could squash the merge, or stash their work and fail to restore it.
    // Ignored files, such as `.env`, are their work too.
    let output = checkout
        .git_at(&checkout.root)
        .with_users_hooks()
        .config(&format!("branch.{branch}.mergeOptions"), "")
        .env("GIT_REFLOG_ACTION", REFLOG_MESSAGE)
        .args(["merge", "--quiet", "--ff-only", "--no-autostash"])
        .args(["--no-overwrite-ignore", &tip.id])
        .output_uninterrupted(turn)?;

    // Git writes the files before the branch, and leaves them changed if it cannot move the branch.
    let said = String::from_utf8_lossy(&output.stderr);
    if !output.status.success()
        && mentions_any(&said, &REF_REFUSED_MESSAGES)
        && staged_paths(checkout)? != staged_before
    {
        take_back_files(checkout, tip, turn)
            .map_err(|error| error.within(format!("`{branch}` did not move, but its files did")))?;
    }
    Ok(output)
}

fn staged_paths(checkout: &Repo) -> Result<Vec<String>> {
    checkout
        .git()
        .args(["diff-index", "--cached", "--name-only", "-z", "HEAD", "--"])
        .fields()
}

/// Undoes the checkout of `tip`. Like that checkout, it keeps the user's other edits.
fn take_back_files(checkout: &Repo, tip: &Commit, turn: &Lock) -> Result<()> {
    let output = checkout
        .git()
        .args(["read-tree", "-m", "-u", &tip.id, "HEAD"])
        .output_uninterrupted(turn)?;

    if !output.status.success() {
        return Err(Git::failure("read-tree", &output));
    }
    Ok(())
}

fn refusal(branch: &str, said: &str) -> Error {
    let said = text::last_lines(said, 20);

    if mentions_any(&said, &OVERWRITE_MESSAGES) {
        let cause = format!("moving `{branch}` would overwrite uncommitted work:\n{said}");
        return Error::new(cause).hint("commit, stash or move those files, then land again");
    }

    let cause = format!("git did not move `{branch}`:\n{said}");
    if is_out_of_room(&said) {
        return Error::full_disk(cause);
    }
    Error::new(cause).hint("mend what git reports, then land again")
}
