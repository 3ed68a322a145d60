//! Questions about a stall's history and files. gix answers, and git where gix cannot or would be wrong.

use std::path::PathBuf;

use gix::ObjectId;

use super::glance;
use crate::error::Result;
use crate::git::{Git, Repo, split_nul};
use crate::sys::unix;

pub struct History<'a> {
    repo: &'a Repo,
    reader: Option<gix::Repository>,
}

pub fn object_id(hex: &str) -> Option<ObjectId> {
    ObjectId::from_hex(hex.as_bytes()).ok()
}

impl<'a> History<'a> {
    pub fn of(repo: &'a Repo) -> Self {
        let mut reader = repo.reader();
        // The few commits at the tips are asked for again and again.
        reader
            .iter_mut()
            .for_each(|reader| reader.object_cache_size_if_unset(1 << 16));
        Self { repo, reader }
    }

    /// Git that cannot fetch, not even the missing objects of a partial clone.
    pub fn git(&self) -> Git {
        self.repo.git().offline()
    }

    fn ask<T>(
        &self,
        gix: impl FnOnce(&gix::Repository) -> Option<T>,
        git: impl FnOnce(Git) -> Result<T>,
    ) -> Result<T> {
        self.reader
            .as_ref()
            .and_then(gix)
            .map_or_else(|| git(self.git()), Ok)
    }

    pub fn commit_time(&self, id: &str) -> Result<i64> {
        self.ask(
            |repo| Some(repo.find_commit(object_id(id)?).ok()?.time().ok()?.seconds),
            |git| {
                Ok(
                    timed_commits(&git.args(["rev-list", "-1", "--timestamp", id]).text()?)
                        .first()
                        .map_or(0, |(_, time)| *time),
                )
            },
        )
    }

    pub fn tree_of(&self, id: &str) -> Result<String> {
        self.ask(
            |repo| {
                Some(
                    repo.find_commit(object_id(id)?)
                        .ok()?
                        .tree_id()
                        .ok()?
                        .to_string(),
                )
            },
            |_| Ok(self.repo.require(id)?.tree.to_string()),
        )
    }

    /// The commits of `tip` that none of `others` has, with their times; at most `limit`.
    pub fn only_on(
        &self,
        tip: &str,
        others: &[String],
        limit: usize,
    ) -> Result<Vec<(String, i64)>> {
        if others.iter().any(|other| other == tip) {
            return Ok(Vec::new());
        }
        let by_gix = |repo: &gix::Repository| {
            let hidden = others
                .iter()
                .map(|id| object_id(id))
                .collect::<Option<Vec<_>>>()
                .filter(|_| !self.repo.is_shallow())?;
            let timed = |info: gix::revision::walk::Info<'_>| {
                Some((
                    info.id.to_string(),
                    info.object().ok()?.time().ok()?.seconds,
                ))
            };
            repo.rev_walk([object_id(tip)?])
                .with_hidden(hidden)
                .all()
                .ok()?
                .take(limit)
                .map(|info| timed(info.ok()?))
                .collect()
        };
        self.ask(by_gix, |git| {
            let revisions: String = [format!("{tip}\n")]
                .into_iter()
                .chain(others.iter().map(|id| format!("^{id}\n")))
                .collect();
            let mut commits = timed_commits(
                &git.args(["rev-list", "--timestamp", "--stdin"])
                    .input(revisions)
                    .text()?,
            );
            commits.truncate(limit);
            Ok(commits)
        })
    }

    /// The times and messages of a ref's log.
    pub fn reflog(&self, name: &str) -> Result<Vec<(i64, String)>> {
        if !self.repo.common_dir.join("reftable").exists() {
            let log =
                std::fs::read(self.repo.common_dir.join("logs").join(name)).unwrap_or_default();
            let entry = |line: gix::refs::file::log::LineRef<'_>| {
                (line.signature.seconds(), line.message.to_string())
            };
            return Ok(gix::refs::file::log::iter::forward(&log)
                .flatten()
                .map(entry)
                .collect());
        }
        let listed = self
            .git()
            .args([
                "log",
                "--walk-reflogs",
                "--date=unix",
                "--format=%gd %gs",
                name,
                "--",
            ])
            .text_if_ok()?
            .unwrap_or_default();
        let entry = |line: &str| {
            line.split_once("@{")?
                .1
                .split_once("} ")
                .and_then(|(time, message)| Some((time.parse().ok()?, message.to_owned())))
        };
        Ok(listed.lines().filter_map(entry).collect())
    }

    /// Staged, modified and untracked files. Neither way refreshes the index.
    pub fn dirty_paths(&self) -> Result<Vec<PathBuf>> {
        let by_gix = |repo: &gix::Repository| {
            let status = repo
                .status(gix::progress::Discard)
                .ok()?
                .untracked_files(gix::status::UntrackedFiles::Files);
            // Stalls are already read in parallel.
            let status = status
                .tree_index_track_renames(gix::status::tree_index::TrackRenames::Disabled)
                .index_worktree_options_mut(|options| options.thread_limit = Some(1));
            let items = status
                .into_iter(None)
                .ok()?
                .collect::<std::result::Result<Vec<_>, _>>()
                .ok()?;
            let is_change = |item: &&gix::status::Item| !matches!(item, gix::status::Item::IndexWorktree(item) if item.summary().is_none());
            Some(
                items
                    .iter()
                    .filter(is_change)
                    .map(|item| unix::path_from_bytes(item.location()))
                    .collect::<Vec<_>>(),
            )
        };
        let mut paths = self.ask(
            |repo| glance::dirty_paths(repo, &self.repo.root).or_else(|| by_gix(repo)),
            |git| {
                let listed = git
                    .args([
                        "status",
                        "--porcelain",
                        "-z",
                        "--untracked-files=all",
                        "--no-renames",
                    ])
                    .bytes()?;
                Ok(split_nul(&listed)
                    .filter_map(|entry| entry.get(3..))
                    .map(unix::path_from_bytes)
                    .collect())
            },
        )?;
        paths.sort();
        paths.dedup();
        Ok(paths)
    }

    pub fn config_values(&self, key: &str) -> Result<Vec<String>> {
        self.ask(
            |repo| {
                Some(
                    repo.config_snapshot()
                        .plumbing()
                        .strings(key)
                        .unwrap_or_default()
                        .iter()
                        .map(ToString::to_string)
                        .collect(),
                )
            },
            |git| {
                Ok(git
                    .args(["config", "--get-all", key])
                    .text_if_ok()?
                    .unwrap_or_default()
                    .lines()
                    .map(str::to_owned)
                    .collect())
            },
        )
    }
}

fn timed_commits(listed: &str) -> Vec<(String, i64)> {
    listed
        .lines()
        .filter_map(|line| {
            line.split_once(' ')
                .and_then(|(time, id)| Some((id.to_owned(), time.parse().ok()?)))
        })
        .collect()
}
