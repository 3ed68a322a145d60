//! The candidate of `preflight check [REF] [--dirty]`.

use super::Gate;
use super::change::Change;
use super::siblings;
use crate::error::{Error, Result};

/// Which state of the files is judged.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Content {
    Committed,
    /// The checkout as it stands, with what is not committed.
    Checkout,
}

pub fn local_candidate(gate: &Gate, revision: Option<&str>, content: Content) -> Result<Change> {
    let repo = gate.repo();
    let typed = revision.unwrap_or("HEAD");
    let commit = repo.require(typed)?;
    let branch = siblings::branch_named(repo, typed)?;

    let name = revision.or(branch.as_deref()).unwrap_or(typed).to_owned();
    let mut candidate = Change::local(&name, commit.id.clone(), branch);
    if content == Content::Committed {
        return Ok(candidate);
    }

    if repo.require("HEAD")? != commit {
        let cause = format!("--dirty judges the checkout, and `{typed}` is not checked out");
        return Err(Error::new(cause).hint("leave one of the two out"));
    }
    candidate.commit = gate.store.snapshot(&commit)?.id;
    candidate.as_candidate.push("--dirty".to_owned());

    Ok(candidate)
}
