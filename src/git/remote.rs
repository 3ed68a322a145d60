//! The remote that holds the base branch: choosing it and fetching from it.

use super::{Commit, Git, Repo};
use crate::error::{Error, Result};

const OFFLINE_HINT: &str =
    "check the network and your access, or pass --offline to use what was last seen";

pub struct Remote<'a> {
    repo: &'a Repo,
    pub name: String,
}

impl<'a> Remote<'a> {
    /// `upstream`, else `origin`, else the only one, else the one that the main branch tracks.
    pub fn of(repo: &'a Repo) -> Result<Option<Self>> {
        let names = repo.remotes()?;
        let usual = ["upstream", "origin"]
            .into_iter()
            .find_map(|wanted| names.iter().find(|name| *name == wanted));
        let name = match usual.or(names.first().filter(|_| names.len() == 1)) {
            None if !names.is_empty() => repo
                .config("branch.main.remote")?
                .or(repo.config("branch.master.remote")?)
                .filter(|name| names.contains(name)),
            name => name.cloned(),
        };
        Ok(name.map(|name| Self { repo, name }))
    }

    pub fn url(&self) -> Result<Option<String>> {
        self.repo.config(&format!("remote.{}.url", self.name))
    }

    pub fn is_a_checkout(&self) -> Result<bool> {
        let has_work_tree = |url: String| {
            self.repo
                .root
                .join(url.trim_start_matches("file://").trim_end_matches("/.git"))
                .join(".git")
                .exists()
        };
        Ok(self.url()?.is_some_and(has_work_tree))
    }

    fn tracking_ref(&self, branch: &str) -> String {
        format!("refs/remotes/{}/{branch}", self.name)
    }

    /// The branch as it was last fetched.
    pub fn last_seen(&self, branch: &str) -> Result<Option<Commit>> {
        self.repo.find(&self.tracking_ref(branch))
    }

    pub fn recorded_default_branch(&self) -> Result<Option<String>> {
        let target = self.repo.symbolic_target(&self.tracking_ref("HEAD"))?;
        Ok(target.and_then(|name| Some(name.strip_prefix(&self.tracking_ref(""))?.to_owned())))
    }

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

    /// Pairs of value and name, as `git ls-remote` prints them.
    pub fn list(&self, patterns: &[String]) -> Result<Vec<(String, String)>> {
        let listed = self
            .git()
            .args(["ls-remote", "--symref", "--", &self.name])
            .args(patterns)
            .text()
            .map_err(|error| self.unreachable(error))?;
        Ok(listed
            .lines()
            .filter_map(|line| line.split_once('\t'))
            .map(|(value, name)| (value.to_owned(), name.to_owned()))
            .collect())
    }

    pub fn ask_default_branch(&self) -> Result<Option<String>> {
        Ok(self
            .list(&["HEAD".into()])?
            .iter()
            .find_map(|(value, _)| Some(value.strip_prefix("ref: refs/heads/")?.to_owned())))
    }

    /// Whether the remote had all of the refs. Only the refs that a refspec names are written.
    pub fn fetch(&self, options: &[&str], refspecs: &[String]) -> Result<bool> {
        let quiet = [
            "fetch",
            "-q",
            "--no-tags",
            "--no-prune",
            "--no-write-fetch-head",
            "--no-recurse-submodules",
            "--refmap=",
            "--stdin",
        ];
        let mut tries_left = 5;
        loop {
            let output = self
                .git()
                .args(quiet)
                .args(options)
                .args(["--", &self.name])
                .input(refspecs.join("\n") + "\n")
                .output()?;
            let said = String::from_utf8_lossy(&output.stderr);
            // Another preflight may be fetching the same branch.
            let lost_a_race = [
                "cannot lock ref",
                ".lock",
                "shallow file has changed",
                "incorrect old value",
            ]
            .iter()
            .any(|sign| said.contains(sign));
            if output.status.success() || said.contains("--unshallow on a complete repository") {
                return Ok(true);
            } else if said.contains("couldn't find remote ref") || said.contains("not our ref") {
                return Ok(false);
            } else if !lost_a_race || tries_left == 0 {
                return Err(self.unreachable(Git::failure("fetch", &output)));
            }
            tries_left -= 1;
            std::thread::sleep(std::time::Duration::from_millis(fastrand::u64(50..400)));
        }
    }

    /// The branch's current tip, or `None` if the remote has no such branch.
    pub fn fetch_branch(&self, branch: &str) -> Result<Option<Commit>> {
        let refspec = format!("+refs/heads/{branch}:{}", self.tracking_ref(branch));
        if self.fetch(&[], &[refspec])? {
            self.last_seen(branch)
        } else {
            Ok(None)
        }
    }

    /// Fetches all history: a partly deepened clone can give a wrong merge base without saying so.
    pub fn unshallow(&self, branch: Option<&str>) -> Result<()> {
        let wanted = branch.map(|branch| format!("refs/heads/{branch}"));
        for refspec in wanted.into_iter().chain(["HEAD".to_owned()]) {
            if self.fetch(&["--unshallow"], &[refspec])? {
                break;
            }
        }
        Ok(())
    }
}

/// Whether a remote could have a branch of this name, unlike `HEAD~1` or a commit id.
pub fn could_be_branch(name: &str) -> bool {
    let full = format!("refs/heads/{name}");
    name != "HEAD"
        && name != "@"
        && !name.starts_with("refs/")
        && !super::is_object_id(name)
        && gix::validate::reference::name(full.as_str().into()).is_ok()
}
