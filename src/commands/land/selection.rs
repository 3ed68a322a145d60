//! Checks the names of the changes. A mistake in one of them must not land the others without it.

use super::request::Selection;
use crate::error::{Error, Result};
use crate::gate::{Gate, siblings};
use crate::git::Repo;
use crate::github::pulls::Pull;

/// The names to judge, in the form that `--sibling` takes. There is at least one.
pub fn names(gate: &Gate, selection: &Selection, base: &str) -> Result<Vec<String>> {
    let repo = gate.repo();

    let mut pulls = Vec::new();
    for name in &selection.names {
        if let Some(number) = siblings::pull_number(name) {
            pulls.push(gate.pull(number)?);
        } else if !siblings::is_glob(name) {
            siblings::local_change(repo, name)?;
        } else if siblings::matching_refs(repo, name)?.is_empty() {
            return Err(Error::new(format!("`{name}` matches no branch"))
                .hint("check the spelling, or fetch the branches first"));
        }
    }
    if gate.options.base.is_none() {
        require_headed_for(base, &pulls)?;
    }

    let mut names = selection.names.clone();
    if selection.all_worktrees {
        names.extend(checked_out_branches(repo)?);
    }

    if names.is_empty() {
        return Err(Error::new("no change is named")
            .hint("name branches, globs or '#N', or pass --all for the worktrees' branches"));
    }
    Ok(names)
}

/// A pull request to another branch would bring that whole branch along. That is meant only if the
/// branch is one of the named pull requests.
fn require_headed_for(base: &str, pulls: &[Pull]) -> Result<()> {
    for pull in pulls {
        let target = &pull.base.branch;
        let is_stacked = pulls
            .iter()
            .any(|lower| lower.number != pull.number && lower.head.branch == *target);

        if !pull.targets(base) && !is_stacked {
            let number = pull.number;
            let cause = format!("#{number} is a pull request to `{target}`, not to `{base}`");
            return Err(Error::new(cause).hint("say where it should land with --base"));
        }
    }
    Ok(())
}

fn checked_out_branches(repo: &Repo) -> Result<Vec<String>> {
    let mut names = Vec::new();

    for worktree in repo.worktrees()? {
        if !worktree.has_commit() {
            continue;
        }
        let Some(branch) = &worktree.branch else {
            continue;
        };

        // Git would take the short name for the tag.
        if repo.find(&format!("refs/tags/{branch}"))?.is_some() {
            names.push(format!("refs/heads/{branch}"));
        } else {
            names.push(branch.clone());
        }
    }

    names.sort();
    Ok(names)
}
