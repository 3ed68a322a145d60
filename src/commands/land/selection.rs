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
            let pull = gate.pull(number)?;
            if gate.options.base.is_none() {
                require_headed_for(base, &pull)?;
            }
            require_lower_parts(base, &pull, &pulls)?;
            pulls.push(number);
        } else if !siblings::is_glob(name) {
            siblings::local_change(repo, name)?;
        } else if siblings::matching_refs(repo, name)?.is_empty() {
            return Err(Error::new(format!("`{name}` matches no branch"))
                .hint("check the spelling, or fetch the branches first"));
        }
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

/// A pull request to another branch would bring that whole branch along.
fn require_headed_for(base: &str, pull: &Pull) -> Result<()> {
    if pull.targets(base) {
        return Ok(());
    }

    let number = pull.number;
    let cause = format!(
        "#{number} is a pull request to `{}`, not to `{base}`",
        pull.trunk()
    );
    Err(Error::new(cause).hint("say where it should land with --base"))
}

/// A stacked pull request brings along those below it, so they have to be named too.
fn require_lower_parts(base: &str, pull: &Pull, named_before: &[u64]) -> Result<()> {
    if pull.base.branch == base {
        return Ok(());
    }

    for lower in &pull.position.below {
        if !named_before.contains(&lower.number) {
            let cause = format!("#{} is stacked on #{}", pull.number, lower.number);
            return Err(Error::new(cause).hint("name the lower parts of the stack before it"));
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
