//! `--update auto`: what kind of session the commits since the last update make.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::STATE_FILE;
use super::season::Session;
use crate::error::Result;
use crate::git::Git;
use crate::text::{count, pattern, time};

/// Without a last update, a sitting is taken to be at most this long.
const DEFAULT_SPAN: &str = "24.hours";
/// A fire clears the scheduled one, so a small deletion does not make one.
const FEWEST_LINES_BURNT: u64 = 50;

static GROWTH: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)^\W*(?:feat|feature|add|implement|introduce|create|new|support)(?:s|ed|d)?\b")
});
static MAINTENANCE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)^\W*(?:fix|bugfix|hotfix|chore|refactor|doc|test|style|ci|build|perf|bump|update|upgrade|clean|cleanup|rename|revert|remove|delete|prune)(?:s|es|ed|d)?\b",
    )
});

#[derive(Default)]
struct Work {
    subject: String,
    added: u64,
    deleted: u64,
}

pub fn from_commits(root: &Path, since: Option<i64>) -> Result<(Session, String)> {
    let since = format!(
        "--since={}",
        since.map_or_else(|| DEFAULT_SPAN.to_owned(), time::iso)
    );
    let log = [
        "log",
        "--ignore-missing",
        "--no-merges",
        "--no-show-signature",
        "--numstat",
        "--format=%x00%s",
        &since,
        "HEAD",
        "--",
        ".",
        &format!(":!{STATE_FILE}"),
    ];
    let entries = Git::at(root).args(log).fields().map_err(|error| {
        error
            .within("--update auto needs the git history")
            .hint("name the type yourself")
    })?;
    Ok(judge(
        &entries
            .iter()
            .map(|entry| read_commit(entry))
            .collect::<Vec<_>>(),
    ))
}

fn read_commit(entry: &str) -> Work {
    let mut lines = entry.lines();
    let mut work = Work {
        subject: lines.next().unwrap_or_default().to_owned(),
        ..Work::default()
    };
    for mut numbers in lines.map(|line| line.split('\t').map(|number| number.parse().unwrap_or(0)))
    {
        work.added += numbers.next().unwrap_or(0);
        work.deleted += numbers.next().unwrap_or(0);
    }
    work
}

fn judge(commits: &[Work]) -> (Session, String) {
    if commits.is_empty() {
        return (
            Session::Mixed,
            "Inferred: there is no commit since the last update".into(),
        );
    }
    let (added, deleted) = commits.iter().fold((0, 0), |(added, deleted), work| {
        (added + work.added, deleted + work.deleted)
    });
    let grows = |work: &&Work| {
        GROWTH.is_match(&work.subject)
            || (!MAINTENANCE.is_match(&work.subject) && work.added > 2 * work.deleted)
    };
    let (growth, all) = (commits.iter().filter(grows).count(), commits.len());
    let session = match () {
        () if deleted >= FEWEST_LINES_BURNT && deleted >= 3 * added => Session::Fire,
        () if growth * 3 >= all * 2 => Session::Growth,
        () if growth * 3 <= all => Session::Maintenance,
        () => Session::Mixed,
    };
    (
        session,
        format!(
            "Inferred from {}: {growth} of growth, {} of upkeep, {added} lines added and {deleted} deleted",
            count(all, "commit"),
            all - growth
        ),
    )
}
