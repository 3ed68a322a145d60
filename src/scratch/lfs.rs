//! Refuses a commit that needs Git LFS where that is not set up.
//!
//! The tests would read pointer files and fail. They would fail on the base too, so a real break
//! would pass as an old failure.

use crate::error::{Error, Result};
use crate::git::store::Store;
use crate::git::{Commit, Repo};
use crate::sys::process;

pub fn require_if_used(store: &Store, commit: &Commit) -> Result<()> {
    if is_used(store, commit)? && !is_set_up(&store.repo)? {
        let error = Error::new("this project keeps files in Git LFS, which is not set up here");
        return Err(error.hint("install Git LFS and run `git lfs install`"));
    }
    Ok(())
}

fn is_used(store: &Store, commit: &Commit) -> Result<bool> {
    let attributes = store.file(commit, ".gitattributes")?.unwrap_or_default();

    Ok(String::from_utf8_lossy(&attributes)
        .lines()
        .any(|line| !line.starts_with('#') && line.contains("filter=lfs")))
}

fn is_set_up(repo: &Repo) -> Result<bool> {
    if process::find_program("git-lfs").is_none() {
        return Ok(false);
    }

    let filter_settings = repo
        .git()
        .args(["config", "--get-regexp", r"^filter\.lfs\."])
        .text_if_ok()?;
    Ok(filter_settings.is_some())
}
