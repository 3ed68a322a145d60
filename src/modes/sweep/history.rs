//! Reads a stall's commits, packed refs and fetch settings, without the network.
//!
//! gix answers where it can, because starting git for each question would take most of a sweep's time.

use gix::ObjectId;

use crate::error::Result;
use crate::git::{CommitId, Git, Ref, Repo};

/// In bytes. The few commits at the tips of branches are read again and again.
const OBJECT_CACHE_SIZE: usize = 1 << 16;

pub struct DatedCommit {
    pub id: CommitId,
    /// The committer's time, in seconds since the epoch.
    pub time: i64,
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

    /// The commits that one of `tips` has and none of `others` has. A tip may be an annotated tag.
    pub fn only_on(&self, tips: &[CommitId], others: &[CommitId]) -> Result<Vec<DatedCommit>> {
        if tips.iter().all(|tip| others.contains(tip)) {
            return Ok(Vec::new());
        }
        if let Some(commits) = self.only_on_by_gix(tips, others) {
            return Ok(commits);
        }

        log::debug!("gix cannot walk this history; asking git");
        let mut revisions = String::new();
        for tip in tips {
            revisions.push_str(&format!("{tip}\n"));
        }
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

    fn only_on_by_gix(&self, tips: &[CommitId], others: &[CommitId]) -> Option<Vec<DatedCommit>> {
        let reader = self.reader.as_ref()?;
        if self.repo.is_shallow() {
            return None;
        }

        let mut starts = Vec::new();
        for tip in tips {
            let object = reader.find_object(object_id(tip)?).ok()?;
            starts.push(object.peel_to_commit().ok()?.id);
        }

        let hidden: Option<Vec<ObjectId>> = others.iter().map(object_id).collect();
        let walk = reader.rev_walk(starts).with_hidden(hidden?);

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

    /// The refs in the file `packed-refs`, even those that have moved since it was written.
    pub fn packed_refs(&self) -> Vec<Ref> {
        let bytes = std::fs::read(self.repo.common_dir.join("packed-refs")).unwrap_or_default();

        let mut refs = Vec::new();
        for line in String::from_utf8_lossy(&bytes).lines() {
            if let Some((object, full_name)) = line.split_once(' ')
                && full_name.starts_with("refs/")
            {
                refs.push(Ref {
                    full_name: full_name.to_owned(),
                    object: object.to_owned(),
                });
            }
        }
        refs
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
