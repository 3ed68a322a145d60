//! Finds the other open changes.

use super::Gate;
use super::base::Base;
use super::change::{Change, Standing};
use super::pulls;
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::git::remote::{Remote, could_be_branch};
use crate::github::site::Site;
use crate::policy::{self, Source};
use crate::text;

/// Never includes the base or the candidate.
pub fn gather(
    gate: &Gate,
    base: &Base,
    policy: &policy::Siblings,
    candidate: Option<&mut Change>,
    notes: &mut Vec<String>,
) -> Result<Vec<Change>> {
    let (repo, mut candidate) = (gate.repo(), candidate);
    let mut found = Vec::new();
    for name in &gate.options.sibling {
        match name
            .strip_prefix('#')
            .and_then(|number| number.parse().ok())
        {
            Some(number) => found.push(pulls::change_of(&gate.pull(number)?, &gate.site()?)),
            None => found.extend(named(repo, name, notes)?),
        }
    }
    match source(gate, policy)? {
        _ if !gate.options.sibling.is_empty() => {}
        Source::Github => found = on_github(gate, base, policy, candidate.as_deref_mut(), notes)?,
        _ if gate.options.judges_every_pull => {
            found = on_github(gate, base, policy, None, notes)?;
            for change in found.iter_mut().filter(|change| change.may_run()) {
                change.standing = Standing::Ignored("pull requests are judged alone here".into());
            }
        }
        Source::Worktrees => found = in_worktrees(repo)?,
        Source::Auto | Source::None => {}
    }
    let mut siblings: Vec<Change> = Vec::new();
    for change in found {
        let is_base = change.name == base.name
            || (change.pull.is_none() && change.branch.is_some() && change.branch == base.branch);
        if !is_base
            && !candidate
                .as_deref()
                .is_some_and(|candidate| is_same(candidate, &change))
            && siblings.iter().all(|known| known.name != change.name)
        {
            siblings.push(change);
        }
    }
    Ok(siblings)
}

/// Where siblings are looked for; never `Auto`.
pub fn source(gate: &Gate, policy: &policy::Siblings) -> Result<Source> {
    Ok(match gate.options.siblings.unwrap_or(policy.source) {
        Source::Auto if Site::detect(Some(gate.repo()), false)?.is_some() => Source::Github,
        Source::Auto => Source::Worktrees,
        chosen => chosen,
    })
}

/// Also tells the candidate its own pull request, if it has one.
fn on_github(
    gate: &Gate,
    base: &Base,
    policy: &policy::Siblings,
    candidate: Option<&mut Change>,
    notes: &mut Vec<String>,
) -> Result<Vec<Change>> {
    let no_branch = || {
        Error::new(format!(
            "`{}` is not a branch, so no pull request is open to it",
            base.name
        ))
        .hint("name a branch with --base, or pass `--siblings none`")
    };
    let (site, mut open) = (
        gate.site()?,
        gate.open_pulls(Some(base.branch.as_deref().ok_or_else(no_branch)?), notes)?,
    );
    if let Some(candidate) = candidate {
        let by_branch = candidate
            .branch
            .as_deref()
            .map(|branch| pulls::of_branch(gate.repo(), &site, branch, None, &open))
            .transpose()?
            .flatten();
        let own = by_branch.or_else(|| {
            open.iter()
                .find(|pull| candidate.branch.is_none() && pull.head.sha == candidate.commit)
        });
        candidate.pull = candidate.pull.or(own.map(|pull| pull.number));
        open.retain(|pull| Some(pull.number) != candidate.pull);
    }
    Ok(pulls::siblings_among(&open, &site, policy))
}

fn is_same(candidate: &Change, other: &Change) -> bool {
    match (&candidate.branch, &other.branch) {
        _ if candidate.name == other.name
            || (candidate.pull.is_some() && candidate.pull == other.pull) =>
        {
            true
        }
        (Some(own), Some(branch)) => own == branch,
        _ => other.pull.is_none() && candidate.commit == other.commit,
    }
}

/// The branch that a revision names, without its remote. On someone else's remote, the same name is another branch.
pub fn branch_named(repo: &Repo, revision: &str) -> Result<Option<String>> {
    if matches!(revision, "HEAD" | "@") {
        return repo.current_branch();
    }
    let name = revision
        .trim_start_matches("refs/heads/")
        .trim_start_matches("refs/remotes/");
    if !could_be_branch(name) {
        return Ok(None);
    }
    if repo.find(&format!("refs/heads/{name}"))?.is_some() {
        return Ok(Some(name.to_owned()));
    }
    let Some((remote, branch)) = repo
        .find(&format!("refs/remotes/{name}"))?
        .and(name.split_once('/'))
    else {
        return Ok(None);
    };
    let is_own = remote == "origin"
        || Remote::of(repo)?.is_some_and(|usual| usual.name == remote)
        || repo
            .config(&format!("branch.{branch}.remote"))?
            .is_some_and(|tracked| tracked == remote);
    Ok(is_own.then(|| branch.to_owned()))
}

pub fn in_worktrees(repo: &Repo) -> Result<Vec<Change>> {
    let born = repo
        .worktrees()?
        .iter()
        .filter(|tree| tree.head.bytes().any(|digit| digit != b'0'));
    let mut changes: Vec<_> = born
        .filter_map(|tree| {
            Some(Change::local(
                tree.branch.as_ref()?,
                tree.head.clone(),
                tree.branch.clone(),
            ))
        })
        .collect();
    changes.sort_by(|one, other| one.name.cmp(&other.name));
    Ok(changes)
}

fn named(repo: &Repo, name: &str, notes: &mut Vec<String>) -> Result<Vec<Change>> {
    if !name.contains(['*', '?', '[']) {
        let commit = repo
            .require(name)
            .map_err(|error| error.within("--sibling"))?;
        return Ok(vec![Change::local(
            name,
            commit.id,
            branch_named(repo, name)?,
        )]);
    }
    let glob = text::name_glob(name)?;
    for (prefix, hidden) in [
        ("refs/heads/", "refs/heads/"),
        ("refs/remotes/", "refs/remotes/"),
        ("refs/", ""),
    ] {
        let mut changes = Vec::new();
        for (full, _) in repo.refs(prefix)? {
            let short = &full[hidden.len()..];
            if glob.is_match(short) && (!hidden.is_empty() || name.starts_with("refs/")) {
                changes.push(Change::local(
                    short,
                    repo.require(&full)?.id,
                    branch_named(repo, &full)?,
                ));
            }
        }
        if !changes.is_empty() {
            return Ok(changes);
        }
    }
    notes.push(format!("`--sibling {name}` matches no branch."));
    Ok(Vec::new())
}
