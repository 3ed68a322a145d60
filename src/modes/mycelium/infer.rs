//! `--update auto`: tells the type of a session from the commits since the last counted one.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::bank::BANK_FILE;
use super::season::Session;
use super::state::STATE_FILE;
use crate::error::Result;
use crate::git::{CommitId, Git};
use crate::text::{count, pattern, time};

/// A fire session cancels any fire that is due, so a small deletion must not count as one.
const MIN_DELETED_FOR_FIRE: u64 = 50;

static GROWTH_SUBJECT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)^\W*(?:feat|feature|add|implement|introduce|create|new|support)(?:s|ed|d)?\b")
});

static MAINTENANCE_SUBJECT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i)^\W*(?:fix|bugfix|hotfix|chore|refactor|doc|test|style|ci|build|perf|bump|update",
        r"|upgrade|clean|cleanup|rename|revert|remove|delete|prune)(?:s|es|ed|d)?\b",
    ))
});

pub struct Inference {
    pub session: Session,
    /// The figures behind the choice, for the user.
    pub explanation: String,
}

struct CommitSummary {
    subject: String,
    lines_added: u64,
    lines_deleted: u64,
}

impl CommitSummary {
    /// Reads a subject, followed by a line of `--numstat` for each file.
    fn parse(entry: &str) -> Self {
        let mut lines = entry.lines();
        let mut commit = Self {
            subject: lines.next().unwrap_or_default().to_owned(),
            lines_added: 0,
            lines_deleted: 0,
        };

        for line in lines {
            let columns: Vec<&str> = line.split('\t').collect();

            // A binary file has `-` in place of both numbers.
            if let [added, deleted, ..] = columns[..] {
                commit.lines_added += added.parse().unwrap_or(0);
                commit.lines_deleted += deleted.parse().unwrap_or(0);
            }
        }

        commit
    }

    /// The subject decides. If it says neither, the lines do.
    fn is_growth(&self) -> bool {
        if GROWTH_SUBJECT.is_match(&self.subject) {
            return true;
        }
        if MAINTENANCE_SUBJECT.is_match(&self.subject) {
            return false;
        }
        self.lines_added > 2 * self.lines_deleted
    }
}

/// `None` outside a repository, or before its first commit.
pub fn current_commit(root: &Path) -> Option<CommitId> {
    match Git::at(root).args(["rev-parse", "--verify", "HEAD"]).text() {
        Ok(id) => Some(CommitId::new(id)),
        Err(error) => {
            log::debug!("the session is counted without a commit: {error}");
            None
        }
    }
}

/// Times are only exact to the second, so `last_counted` keeps a commit from counting twice.
pub fn from_commits(root: &Path, since: i64, last_counted: Option<CommitId>) -> Result<Inference> {
    let commits = read_commits(root, since, last_counted).map_err(|error| {
        error
            .within("--update auto needs the git history")
            .hint("name the type yourself")
    })?;
    Ok(classify(&commits))
}

fn read_commits(
    root: &Path,
    since: i64,
    last_counted: Option<CommitId>,
) -> Result<Vec<CommitSummary>> {
    let since = time::iso(since);

    // `--ignore-missing` allows a branch without commits, and a counted commit that this clone
    // lacks. Changes to the state and to the root bank are not work.
    let entries = Git::at(root)
        .args(["log", "--ignore-missing", "--no-merges"])
        .args(["--no-show-signature", "--numstat", "--format=%x00%s"])
        .args([&format!("--since={since}"), "HEAD"])
        .args(last_counted.map(|commit| format!("^{}", commit.as_str())))
        .args(["--", "."])
        .args([STATE_FILE, BANK_FILE].map(|file| format!(":!{file}")))
        .fields()?;

    Ok(entries
        .iter()
        .map(|entry| CommitSummary::parse(entry))
        .collect())
}

fn classify(commits: &[CommitSummary]) -> Inference {
    if commits.is_empty() {
        return Inference {
            session: Session::Mixed,
            explanation: "Inferred: there is no commit since the last counted session".to_owned(),
        };
    }

    let added: u64 = commits.iter().map(|commit| commit.lines_added).sum();
    let deleted: u64 = commits.iter().map(|commit| commit.lines_deleted).sum();
    let growth = commits.iter().filter(|commit| commit.is_growth()).count();
    let upkeep = commits.len() - growth;

    // Two thirds of the commits make a session one of growth, or one of maintenance.
    let session = if deleted >= MIN_DELETED_FOR_FIRE && deleted >= 3 * added {
        Session::Fire
    } else if growth >= 2 * upkeep {
        Session::Growth
    } else if upkeep >= 2 * growth {
        Session::Maintenance
    } else {
        Session::Mixed
    };

    let explanation = format!(
        "Inferred from {}: {growth} of growth, {upkeep} of upkeep, \
         {added} lines added and {deleted} deleted",
        count(commits.len(), "commit")
    );
    Inference {
        session,
        explanation,
    }
}
