//! The branch on which a run leaves what it kept.

use super::state::{State, branch_name};
use crate::error::{Error, Result};
use crate::git::{CommitId, Repo};
use crate::sys::files;

pub fn exists(repo: &Repo, run_id: &str) -> bool {
    matches!(repo.find(&full_name(run_id)), Ok(Some(_)))
}

/// Points the branch at the best commit. It is only ever moved from a commit of this run, so that
/// work which somebody added to it is not lost.
pub fn move_to_best(repo: &Repo, state: &State) -> Result<()> {
    let name = full_name(&state.run_id);
    let current = repo.find(&name)?.map(|commit| commit.id);

    if let Some(current) = &current {
        if *current == state.best.id {
            return Ok(());
        }
        if !belongs_to_run(current, state) {
            let branch = state.branch();
            let cause = format!("the branch {branch} has commits that are not this run's");
            return Err(Error::new(cause).hint("rename that branch, then pass --resume"));
        }
    }

    // This process holds the run's folder, so a lock on the branch was left by a killed git.
    files::remove(&repo.common_dir.join(format!("{name}.lock")))?;

    // To git, an empty old value means that the branch must not exist yet.
    let expected = current.as_ref().map_or("", CommitId::as_str);
    repo.git()
        .args(["update-ref", "-m", "preflight research"])
        .args([name.as_str(), state.best.id.as_str(), expected])
        .bytes()?;
    Ok(())
}

fn full_name(run_id: &str) -> String {
    format!("refs/heads/{}", branch_name(run_id))
}

fn belongs_to_run(commit: &CommitId, state: &State) -> bool {
    state
        .iterations
        .iter()
        .any(|iteration| iteration.commit.as_ref() == Some(commit))
}
