//! Checks the names of the changes. A mistake in one of them must not land the others without it.

use super::request::Selection;
use crate::error::{Error, Result};
use crate::gate::base::Base;
use crate::gate::change::Change;
use crate::gate::{Gate, release, siblings};
use crate::github::pulls::Pull;
use crate::sys::console;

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
        names.extend(checked_out_branches(gate, base)?);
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

fn checked_out_branches(gate: &Gate, base: &str) -> Result<Vec<String>> {
    let repo = gate.repo();

    let mut all = Vec::new();
    for worktree in repo.worktrees()? {
        if worktree.has_commit()
            && let Some(branch) = &worktree.branch
        {
            all.push(Change::local(
                branch,
                worktree.head.clone(),
                Some(branch.clone()),
            ));
        }
    }
    let wanted = without_other_releases(gate, base, all.clone())?;

    let mut names = Vec::new();
    for Change { name, .. } in all {
        if !wanted.iter().any(|change| change.name == name) {
            console::say(format!(
                "preflight: --all leaves out `{name}`, which is for another release than `{base}`; \
                 name it to land it"
            ));
        } else {
            let is_also_tag = repo.find(&format!("refs/tags/{name}"))?.is_some();
            names.push(unambiguous_name(&name, is_also_tag));
        }
    }

    names.sort();
    Ok(names)
}

/// Git would take the short name for a tag of that name, and `--sibling` takes `#12` for a pull
/// request.
fn unambiguous_name(branch: &str, is_also_tag: bool) -> String {
    if is_also_tag || siblings::pull_number(branch).is_some() {
        return format!("refs/heads/{branch}");
    }
    branch.to_owned()
}

/// A backport would bring its whole release branch into the default branch, and the other way round.
fn without_other_releases(gate: &Gate, base: &str, changes: Vec<Change>) -> Result<Vec<Change>> {
    let offline = true;
    let Some(default) = Base::by_default(gate.repo(), offline)? else {
        return Ok(changes);
    };

    let hooks = release::settings(gate, &default)?;
    release::headed_for(gate.repo(), base, &hooks, changes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_branch_is_not_taken_for_a_tag_or_a_pull_request() {
        assert_eq!(unambiguous_name("topic", false), "topic");
        assert_eq!(unambiguous_name("v1", true), "refs/heads/v1");
        assert_eq!(unambiguous_name("#12", false), "refs/heads/#12");
    }
}
