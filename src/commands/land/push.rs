//! Moves the remote's base branch, in one push.

use std::process::Output;

use super::update::Update;
use crate::error::{Error, Result};
use crate::git::remote::Remote;
use crate::git::{Commit, Repo};
use crate::sys::env;
use crate::text;

pub fn fast_forward(
    repo: &Repo,
    remote: &Remote<'_>,
    branch: &str,
    judged: &Commit,
    tip: &Commit,
) -> Result<Update> {
    let output = push(repo, remote, branch, judged, tip)?;
    if output.status.success() {
        return Ok(Update::Done(tip.id.clone()));
    }
    let said = text::last_lines(&String::from_utf8_lossy(&output.stderr), 20);

    // Only the branch itself tells what happened: a connection can drop after the push was taken.
    let now = remote.fetch_branch(branch).map_err(|error| {
        error.within(format!(
            "the push failed, and whether it arrived is unknown:\n{said}\nthen"
        ))
    })?;
    match now {
        Some(now) if repo.contains(&now.id, &tip.id)? => Ok(Update::Done(tip.id.clone())),
        Some(now) if now == *judged => {
            let cause = format!("the push to `{}` was refused:\n{said}", remote.name);
            Err(Error::new(cause).hint(
                "mend what git reports; if the branch is protected, land with `--branch NAME` \
                 and open that as a pull request",
            ))
        }
        _ => Ok(Update::BaseMoved),
    }
}

/// `tip` descends from `judged`, so this never forces anything. The lease only narrows an ordinary
/// push, which would also go through if somebody had rewound the branch, and would then bring back
/// the commits that they had removed.
fn push(
    repo: &Repo,
    remote: &Remote<'_>,
    branch: &str,
    judged: &Commit,
    tip: &Commit,
) -> Result<Output> {
    let lease = format!("--force-with-lease=refs/heads/{branch}:{}", judged.id);
    let refspec = format!("{}:refs/heads/{branch}", tip.id);

    // The user's own push hooks run as ever. Git LFS, for one, uploads its files from there.
    repo.git_at(&repo.root)
        .with_users_hooks()
        .env(env::PREFLIGHT_PROVEN_COMMIT, &tip.id)
        .args(["push", "--quiet", "--no-follow-tags", &lease])
        .args(["--", &remote.name, &refspec])
        .output()
}
