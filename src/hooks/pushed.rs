//! What a push sends, as git or a hook manager tells it.

use crate::error::{Error, Result};
use crate::git::is_object_id;
use crate::text;

/// A commit on its way to a branch of the remote.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Update {
    /// As the user typed it, or the full name of a local branch.
    pub source: String,
    pub revision: String,
    pub branch: String,
    /// What the remote's branch points to now; `None` for a new branch.
    pub old: Option<String>,
}

fn unless_zero(id: &str) -> Option<String> {
    id.bytes().any(|digit| digit != b'0').then(|| id.to_owned())
}

/// Git's lines. Tags, deletions and other refs are left out.
pub fn from_stdin(input: &str) -> Result<Vec<Update>> {
    let mut updates = Vec::new();
    for (at, line) in input
        .lines()
        .map(str::trim)
        .enumerate()
        .filter(|(_, line)| !line.is_empty())
    {
        // From the right, since the first field may hold spaces: `main@{1 hour ago}`.
        match line.rsplitn(4, ' ').collect::<Vec<_>>()[..] {
            [old, target, new, source] if is_object_id(old) && is_object_id(new) => {
                let update = |(branch, revision): (&str, String)| Update {
                    source: source.to_owned(),
                    revision,
                    branch: branch.to_owned(),
                    old: unless_zero(old),
                };
                updates.extend(
                    target
                        .strip_prefix("refs/heads/")
                        .zip(unless_zero(new))
                        .map(update),
                );
            }
            _ => {
                let cause = format!(
                    "line {} of the hook's input is not what git sends: {}",
                    at + 1,
                    text::shorten(line, 100)
                );
                return Err(Error::new(cause).hint("pass git's stdin on unchanged"));
            }
        }
    }
    Ok(updates)
}

/// pre-commit and prek swallow stdin, and describe the first pushed ref in variables.
pub fn from_manager(variable: impl Fn(&str) -> Option<String>) -> Option<Update> {
    let source = variable("PRE_COMMIT_LOCAL_BRANCH")?;
    Some(Update {
        // Left out for a root commit.
        revision: variable("PRE_COMMIT_TO_REF").unwrap_or_else(|| source.clone()),
        branch: variable("PRE_COMMIT_REMOTE_BRANCH")?
            .strip_prefix("refs/heads/")?
            .to_owned(),
        old: variable("PRE_COMMIT_FROM_REF")
            .as_deref()
            .and_then(unless_zero),
        source,
    })
}
