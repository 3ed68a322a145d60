//! Reads a stall's commits, reflogs and fetch settings, without the network.
//!
//! gix answers where it can, because starting git for each question would take most of a sweep's time.

use gix::ObjectId;

use crate::error::Result;
use crate::git::{CommitId, Git, Repo};

/// In bytes. The few commits at the tips of branches are read again and again.
const OBJECT_CACHE_SIZE: usize = 1 << 16;

pub struct DatedCommit {
    pub id: CommitId,
    /// The committer's time, in seconds since the epoch.
    pub time: i64,
}

pub struct ReflogEntry {
    pub time: i64,
    pub message: String,
}

pub struct History<'a> {
    repo: &'a Repo,
    /// `None` for a repository that gix would misread.
    reader: Option<gix::Repository>,
}

impl<'a> History<'a> {
    pub fn of(repo: &'a Repo) -> Self {
        let mut reader = repo.reader();
        if let Some(reader) = &mut reader {
            reader.object_cache_size_if_unset(OBJECT_CACHE_SIZE);
        }

        Self { repo, reader }
    }

    /// Git that cannot fetch, not even the missing objects of a partial clone.
    fn git(&self) -> Git {
        self.repo.git().offline()
    }

    pub fn commit_time(&self, commit: &CommitId) -> Result<i64> {
        if let Some(time) = self.commit_time_by_gix(commit) {
            return Ok(time);
        }

        log::debug!("gix cannot read the commit {commit}; asking git");
        let listed = self
            .git()
            .args(["rev-list", "-1", "--timestamp", commit])
            .text()?;
        let commits = parse_dated_commits(&listed);
        Ok(commits.first().map_or(0, |commit| commit.time))
    }

    fn commit_time_by_gix(&self, commit: &CommitId) -> Option<i64> {
        let reader = self.reader.as_ref()?;
        let commit = reader.find_commit(object_id(commit)?).ok()?;

        Some(commit.time().ok()?.seconds)
    }

    /// The commits that `tip` has and none of `others` has.
    pub fn only_on(&self, tip: &CommitId, others: &[CommitId]) -> Result<Vec<DatedCommit>> {
        if others.contains(tip) {
            return Ok(Vec::new());
        }
        if let Some(commits) = self.only_on_by_gix(tip, others) {
            return Ok(commits);
        }

        log::debug!("gix cannot walk the history of {tip}; asking git");
        let mut revisions = format!("{tip}\n");
        for other in others {
            revisions.push_str(&format!("^{other}\n"));
        }

        let listed = self
            .git()
            .args(["rev-list", "--timestamp", "--stdin"])
            .input(revisions)
            .text()?;
        Ok(parse_dated_commits(&listed))
    }

    fn only_on_by_gix(&self, tip: &CommitId, others: &[CommitId]) -> Option<Vec<DatedCommit>> {
        let reader = self.reader.as_ref()?;
        if self.repo.is_shallow() {
            return None;
        }

        let hidden: Option<Vec<ObjectId>> = others.iter().map(object_id).collect();
        let walk = reader.rev_walk([object_id(tip)?]).with_hidden(hidden?);

        let mut commits = Vec::new();
        for step in walk.all().ok()? {
            let commit = step.ok()?.object().ok()?;
            commits.push(DatedCommit {
                id: CommitId::new(commit.id.to_string()),
                time: commit.time().ok()?.seconds,
            });
        }
        Some(commits)
    }

    pub fn tagged_commits(&self) -> Result<Vec<CommitId>> {
        let listed = self
            .git()
            .args(["rev-list", "--no-walk", "--tags"])
            .text_if_ok()?
            .unwrap_or_default();

        Ok(listed.lines().map(CommitId::new).collect())
    }

    /// The commits at which a shallow clone's history stops. A full clone has none.
    pub fn shallow_boundary(&self) -> Vec<CommitId> {
        let file = self.repo.common_dir.join("shallow");
        let listed = std::fs::read_to_string(file).unwrap_or_default();

        listed.lines().map(CommitId::new).collect()
    }

    /// The log of the ref with this full name; empty if it has none.
    pub fn reflog(&self, name: &str) -> Result<Vec<ReflogEntry>> {
        // A reftable holds the logs in a binary form that gix cannot read.
        if self.repo.common_dir.join("reftable").exists() {
            return self.reflog_by_git(name);
        }

        let file = self.repo.common_dir.join("logs").join(name);
        let log = std::fs::read(file).unwrap_or_default();

        let mut entries = Vec::new();
        for line in gix::refs::file::log::iter::forward(&log).flatten() {
            entries.push(ReflogEntry {
                time: line.signature.seconds(),
                message: line.message.to_string(),
            });
        }
        Ok(entries)
    }

    fn reflog_by_git(&self, name: &str) -> Result<Vec<ReflogEntry>> {
        let listed = self
            .git()
            .args(["log", "--walk-reflogs", "--date=unix", "--format=%gd %gs"])
            .args([name, "--"])
            .text_if_ok()?
            .unwrap_or_default();

        Ok(listed.lines().filter_map(parse_reflog_entry).collect())
    }

    /// The refspecs that say which of a remote's branches are fetched.
    pub fn fetch_refspecs(&self, remote: &str) -> Result<Vec<String>> {
        let key = format!("remote.{remote}.fetch");

        if let Some(reader) = &self.reader {
            let config = reader.config_snapshot();
            let values = config.plumbing().strings(key.as_str()).unwrap_or_default();
            return Ok(values.iter().map(ToString::to_string).collect());
        }

        let listed = self
            .git()
            .args(["config", "--get-all", &key])
            .text_if_ok()?
            .unwrap_or_default();
        Ok(listed.lines().map(str::to_owned).collect())
    }
}

fn object_id(commit: &CommitId) -> Option<ObjectId> {
    ObjectId::from_hex(commit.as_bytes()).ok()
}

/// Reads the lines of `git rev-list --timestamp`, which are `TIME ID`.
fn parse_dated_commits(listed: &str) -> Vec<DatedCommit> {
    let mut commits = Vec::new();

    for line in listed.lines() {
        if let Some((time, id)) = line.split_once(' ')
            && let Ok(time) = time.parse()
        {
            let id = CommitId::new(id);
            commits.push(DatedCommit { id, time });
        }
    }
    commits
}

/// Reads a line of the form `NAME@{TIME} MESSAGE`.
fn parse_reflog_entry(line: &str) -> Option<ReflogEntry> {
    let (_name, rest) = line.split_once("@{")?;
    let (time, message) = rest.split_once("} ")?;

    Some(ReflogEntry {
        time: time.parse().ok()?,
        message: message.to_owned(),
    })
}
