//! The remote that holds the base branch: choosing it and fetching from it.

use std::time::Duration;

use super::command::{Git, mentions_any};
use super::id::{Commit, is_object_id};
use super::reader::Ref;
use super::repo::Repo;
use crate::error::{Error, Result};

const OFFLINE_HINT: &str =
    "check the network and your access, or pass --offline to use what was last seen";

/// With these, a fetch changes nothing but the refs that it is asked to write.
const FETCH_OPTIONS: [&str; 7] = [
    "-q",
    "--no-tags",
    "--no-prune",
    "--no-write-fetch-head",
    "--no-recurse-submodules",
    "--refmap=",
    "--stdin",
];

/// How often a fetch is repeated because another process was fetching at the same time.
const FETCH_RETRIES: usize = 5;

// Git's exit code is the same for every failed fetch, so only its messages tell the causes apart.
const ALREADY_COMPLETE_MESSAGE: &str = "--unshallow on a complete repository";
const MISSING_REF_MESSAGES: [&str; 2] = ["couldn't find remote ref", "not our ref"];
const CONCURRENT_FETCH_MESSAGES: [&str; 4] = [
    "cannot lock ref",
    ".lock",
    "shallow file has changed",
    "incorrect old value",
];

/// How a fetch ended that reached the remote.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fetched {
    All,
    /// The remote lacks one of the refs, so git fetched none of them.
    RefIsMissing,
}

pub struct Remote<'a> {
    repo: &'a Repo,
    pub name: String,
}

impl<'a> Remote<'a> {
    /// `upstream`, else `origin`, else the only one, else the one that the main branch tracks.
    pub fn of(repo: &'a Repo) -> Result<Option<Self>> {
        let name = choose_remote(repo)?;
        Ok(name.map(|name| Self { repo, name }))
    }

    pub fn url(&self) -> Result<Option<String>> {
        self.repo.config(&format!("remote.{}.url", self.name))
    }

    /// Whether the remote is a folder on this machine with a working tree of its own.
    pub fn is_a_checkout(&self) -> Result<bool> {
        let Some(url) = self.url()? else {
            return Ok(false);
        };

        let folder = url.trim_start_matches("file://").trim_end_matches("/.git");
        Ok(self.repo.root.join(folder).join(".git").exists())
    }

    fn tracking_ref(&self, branch: &str) -> String {
        format!("refs/remotes/{}/{branch}", self.name)
    }

    /// The branch as it was last fetched.
    pub fn last_seen(&self, branch: &str) -> Result<Option<Commit>> {
        self.repo.find(&self.tracking_ref(branch))
    }

    /// The remote's default branch, as git noted it when cloning.
    pub fn recorded_default_branch(&self) -> Result<Option<String>> {
        let Some(target) = self.repo.symbolic_target(&self.tracking_ref("HEAD"))? else {
            return Ok(None);
        };

        let prefix = self.tracking_ref("");
        Ok(target.strip_prefix(&prefix).map(str::to_owned))
    }

    /// Git that gives up on a transfer that has stalled for a minute.
    fn git(&self) -> Git {
        self.repo
            .git()
            .config("http.lowSpeedLimit", "1")
            .config("http.lowSpeedTime", "60")
    }

    fn unreachable(&self, error: Error) -> Error {
        error
            .within(format!("cannot reach the remote `{}`", self.name))
            .hint(OFFLINE_HINT)
    }

    /// The refs that match one of the patterns, as the remote has them now.
    pub fn list(&self, patterns: &[String]) -> Result<Vec<Ref>> {
        let listing = self.ls_remote(patterns)?;

        let mut refs = Vec::new();
        for line in listing.lines() {
            if let Some((object, full_name)) = line.split_once('\t')
                && is_object_id(object)
            {
                refs.push(Ref {
                    full_name: full_name.to_owned(),
                    object: object.to_owned(),
                });
            }
        }
        Ok(refs)
    }

    /// The remote's default branch, as the remote gives it now.
    pub fn ask_default_branch(&self) -> Result<Option<String>> {
        let listing = self.ls_remote(&["HEAD".to_owned()])?;

        for line in listing.lines() {
            if let Some((target, _name)) = line.split_once('\t')
                && let Some(branch) = target.strip_prefix("ref: refs/heads/")
            {
                return Ok(Some(branch.to_owned()));
            }
        }
        Ok(None)
    }

    /// Each line holds an object id or the target of a symbolic ref, then a tab and the ref's name.
    fn ls_remote(&self, patterns: &[String]) -> Result<String> {
        self.git()
            .args(["ls-remote", "--symref", "--", &self.name])
            .args(patterns)
            .text()
            .map_err(|error| self.unreachable(error))
    }

    /// Only the refs that a refspec names are written.
    pub fn fetch(&self, refspecs: &[String]) -> Result<Fetched> {
        self.fetch_with(&[], refspecs)
    }

    fn fetch_with(&self, options: &[&str], refspecs: &[String]) -> Result<Fetched> {
        let mut retries_left = FETCH_RETRIES;

        loop {
            let output = self
                .git()
                .args(["fetch"])
                .args(FETCH_OPTIONS)
                .args(options)
                .args(["--", &self.name])
                .input(refspecs.join("\n") + "\n")
                .output()?;
            let stderr = String::from_utf8_lossy(&output.stderr);

            if output.status.success() || stderr.contains(ALREADY_COMPLETE_MESSAGE) {
                return Ok(Fetched::All);
            }
            if mentions_any(&stderr, &MISSING_REF_MESSAGES) {
                log::debug!("the remote lacks one of {}", refspecs.join(", "));
                return Ok(Fetched::RefIsMissing);
            }
            if retries_left == 0 || !mentions_any(&stderr, &CONCURRENT_FETCH_MESSAGES) {
                return Err(self.unreachable(Git::failure("fetch", &output)));
            }

            // The pause is random, so that the two processes do not collide again.
            log::debug!("another process is fetching too, so the fetch is repeated");
            retries_left -= 1;
            std::thread::sleep(Duration::from_millis(fastrand::u64(50..400)));
        }
    }

    /// The branch's current tip, or `None` if the remote has no such branch.
    pub fn fetch_branch(&self, branch: &str) -> Result<Option<Commit>> {
        let refspec = format!("+refs/heads/{branch}:{}", self.tracking_ref(branch));

        if self.fetch(&[refspec])? == Fetched::RefIsMissing {
            return Ok(None);
        }
        self.last_seen(branch)
    }

    /// Fetches all history, since a partly deepened clone can silently give a wrong merge base.
    pub fn unshallow(&self, branch: Option<&str>) -> Result<()> {
        if let Some(branch) = branch {
            let refspec = format!("refs/heads/{branch}");
            if self.fetch_with(&["--unshallow"], &[refspec])? == Fetched::All {
                return Ok(());
            }
            log::debug!("fetching the history of the remote's HEAD in place of `{branch}`");
        }

        self.fetch_with(&["--unshallow"], &["HEAD".to_owned()])?;
        Ok(())
    }
}

fn choose_remote(repo: &Repo) -> Result<Option<String>> {
    let mut names = repo.remotes()?;
    if names.len() <= 1 {
        return Ok(names.pop());
    }

    for usual in ["upstream", "origin"] {
        if names.iter().any(|name| name == usual) {
            return Ok(Some(usual.to_owned()));
        }
    }

    let tracked = match repo.config("branch.main.remote")? {
        Some(name) => Some(name),
        None => repo.config("branch.master.remote")?,
    };
    Ok(tracked.filter(|name| names.contains(name)))
}

/// Whether a remote could have a branch of this name, unlike `HEAD~1` or a commit id.
pub fn could_be_branch(name: &str) -> bool {
    if name == "HEAD" || name == "@" || name.starts_with("refs/") || is_object_id(name) {
        return false;
    }

    let full_name = format!("refs/heads/{name}");
    gix::validate::reference::name(full_name.as_str().into()).is_ok()
}
