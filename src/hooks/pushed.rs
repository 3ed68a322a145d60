//! Reads what a push sends, as git or a hook manager tells it.

use std::io::{IsTerminal, Read};

use crate::error::{Error, Result};
use crate::git::{CommitId, is_object_id};
use crate::sys::{env, files};
use crate::text;

const BRANCH_PREFIX: &str = "refs/heads/";

/// A commit on its way to a branch of the remote.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Update {
    /// What is pushed, as the user typed it, or the full name of a local branch.
    pub source: String,
    /// Names the commit. It is an id, except where a hook manager gives only the branch.
    pub revision: String,
    /// The branch on the remote.
    pub branch: String,
    /// What that branch points to now; `None` for a new branch.
    pub old: Option<CommitId>,
}

/// The updates of the push that started this process.
pub fn read() -> Result<Vec<Update>> {
    let input = read_stdin()?;
    if !input.trim().is_empty() {
        return from_stdin(&input);
    }

    match from_manager() {
        Some(update) => Ok(vec![update]),
        None => Ok(Vec::new()),
    }
}

/// The name or URL of the remote, from git's argument or else from a hook manager.
pub fn destination(argument: Option<&str>) -> Option<String> {
    match argument {
        Some(remote) => Some(remote.to_owned()),
        None => env::variable(env::PRE_COMMIT_REMOTE_NAME),
    }
}

fn read_stdin() -> Result<String> {
    let stdin = std::io::stdin();

    if stdin.is_terminal() {
        if env::variable(env::PRE_COMMIT_LOCAL_BRANCH).is_some() {
            return Ok(String::new());
        }
        let error = Error::new("this command expects git's list of refs on stdin");
        return Err(error.hint("run `preflight check` to judge a branch by hand"));
    }

    let mut input = Vec::new();
    stdin
        .take(files::TEXT_LIMIT)
        .read_to_end(&mut input)
        .map_err(|error| Error::new(format!("cannot read the hook's input: {error}")))?;
    Ok(String::from_utf8_lossy(&input).into_owned())
}

/// Reads git's lines, which are `SOURCE NEW_ID REMOTE_REF OLD_ID`. Deletions are left out, and so
/// are tags and other refs that are not branches.
pub fn from_stdin(input: &str) -> Result<Vec<Update>> {
    let mut updates = Vec::new();

    for (index, line) in input.lines().enumerate() {
        let line = line.trim();
        if line.is_empty() {
            continue;
        }

        // The line is split from the right, since the source may hold spaces: `main@{1 hour ago}`.
        let fields: Vec<&str> = line.rsplitn(4, ' ').collect();
        let [old, remote_ref, new, source] = fields[..] else {
            return Err(malformed(index + 1, line));
        };
        if !is_object_id(old) || !is_object_id(new) {
            return Err(malformed(index + 1, line));
        }

        if let Some(branch) = remote_ref.strip_prefix(BRANCH_PREFIX)
            && let Some(commit) = commit_unless_zero(new)
        {
            updates.push(Update {
                source: source.to_owned(),
                revision: commit.to_string(),
                branch: branch.to_owned(),
                old: commit_unless_zero(old),
            });
        }
    }
    Ok(updates)
}

fn malformed(line_number: usize, line: &str) -> Error {
    let shown = text::shorten(line, 100);
    let cause = format!("line {line_number} of the hook's input is not what git sends: {shown}");

    Error::new(cause).hint("pass git's stdin on unchanged")
}

/// pre-commit and prek use up stdin, and describe the first pushed ref in variables.
fn from_manager() -> Option<Update> {
    let source = env::variable(env::PRE_COMMIT_LOCAL_BRANCH)?;
    let remote_ref = env::variable(env::PRE_COMMIT_REMOTE_BRANCH)?;
    let branch = remote_ref.strip_prefix(BRANCH_PREFIX)?.to_owned();

    // They set neither of these when the push includes a root commit.
    let revision = env::variable(env::PRE_COMMIT_TO_REF).unwrap_or_else(|| source.clone());
    let old = env::variable(env::PRE_COMMIT_FROM_REF).and_then(|id| commit_unless_zero(&id));

    Some(Update {
        source,
        revision,
        branch,
        old,
    })
}

/// Git writes an id of zeros for a ref that does not exist.
fn commit_unless_zero(id: &str) -> Option<CommitId> {
    if id.bytes().all(|digit| digit == b'0') {
        return None;
    }
    Some(CommitId::new(id))
}
