//! Looks at every worktree, without a test run and without the network.

use rayon::prelude::*;

use super::conflicts;
use super::report::{Overview, Row, Work};
use crate::blame::ChangeId;
use crate::blame::finding::Verdict;
use crate::error::{Error, Result};
use crate::gate::base::Base;
use crate::gate::change::{Change, Uncommitted};
use crate::gate::last_verdict::{LastVerdict, Situation};
use crate::gate::options::Options;
use crate::gate::policy_source::PolicySource;
use crate::gate::report::{Named, SCHEMA_VERSION};
use crate::gate::{Gate, siblings, worktrees};
use crate::git::store::Store;
use crate::git::{Repo, Worktree};
use crate::lab::compose::Composer;
use crate::policy::Source;

pub fn open_gate(mut repo: Repo, options: &Options) -> Result<Gate> {
    // Git would otherwise fetch the files that a partial clone lacks.
    repo.settings
        .push(("protocol.allow".to_owned(), "never".to_owned()));

    let options = Options {
        offline: true,
        ..options.clone()
    };
    Gate::open(repo, options)
}

pub fn take(gate: &Gate) -> Result<Overview> {
    let repo = gate.repo();
    let base = Base::resolve(repo, gate.options.base.as_deref(), gate.is_offline())?;

    let store = &gate.store;
    let mut examined: Vec<Examined> = repo
        .worktrees()?
        .par_iter()
        .filter(|worktree| !worktree.is_bare)
        .map(|worktree| examine(store, &base, worktree))
        .collect::<Result<_>>()?;
    examined.sort_by(|one, other| one.row.name.cmp(&other.row.name));

    let mut notes = Vec::from_iter(base.note_on_unpushed(repo)?);
    let mut changes = Vec::new();
    let mut rows = Vec::new();
    for worktree in examined {
        notes.extend(worktree.note);
        changes.push(worktree.change);
        rows.push(worktree.row);
    }

    if let Err(error) = compare(gate, &base, &changes, &mut rows) {
        notes.push(as_note("Conflicts and verdicts are unknown", error)?);
    }

    Ok(Overview {
        schema_version: SCHEMA_VERSION,
        base: Named {
            name: base.name,
            commit: base.commit.id,
            ..Named::default()
        },
        worktrees: rows,
        notes,
    })
}

/// Trouble with one part is no reason to hide the rest.
fn as_note(consequence: &str, error: Error) -> Result<String> {
    match error {
        Error::Failed { cause, .. } => Ok(format!("{consequence}: {cause}")),
        interrupted => Err(interrupted),
    }
}

/// What one worktree tells by itself.
struct Examined {
    /// Its files as they stand.
    change: Change,
    row: Row,
    note: Option<String>,
}

fn examine(store: &Store, base: &Base, worktree: &Worktree) -> Result<Examined> {
    let mut change = worktrees::change_of(&store.repo, worktree)?;
    let mut row = Row {
        name: change.name.clone(),
        path: worktree.path.display().to_string(),
        ahead: 0,
        dirty: 0,
        conflicts: Vec::new(),
        verdict: None,
        work: None,
        is_being_judged: false,
    };

    let counted = if worktree.has_commit() {
        row.ahead = store.repo.commits_ahead(&worktree.head, &base.commit.id)?;
        include_uncommitted(store, worktree, &mut change)
    } else {
        change.commit = base.commit.id.clone();
        Err(Error::new("its branch has no commit yet"))
    };

    let mut note = None;
    match counted {
        Ok(files) => row.dirty = files,
        Err(error) => {
            let consequence = format!("The uncommitted work in `{}` is left out", row.name);
            note = Some(as_note(&consequence, error)?);
            change.uncommitted = Uncommitted::LeftOut;

            if let Ok(paths) = store.repo.uncommitted_paths(&worktree.path) {
                row.dirty = paths.len();
            }
        }
    }

    Ok(Examined { change, row, note })
}

/// Gives the number of files that differ from the worktree's last commit.
fn include_uncommitted(store: &Store, worktree: &Worktree, change: &mut Change) -> Result<usize> {
    if !worktree.path.is_dir() {
        return Err(Error::new("its folder is missing"));
    }

    worktrees::include_uncommitted_in(store, change)?;
    if change.uncommitted != Uncommitted::Included {
        return Ok(0);
    }

    let paths = store
        .git()
        .args(["diff-tree", "-r", "-z", "--name-only"])
        .args([&worktree.head, &change.commit])
        .fields()?;
    Ok(paths.len())
}

/// Fills in the conflicts and the verdicts. There is one row for each of `changes`.
fn compare(gate: &Gate, base: &Base, changes: &[Change], rows: &mut [Row]) -> Result<()> {
    let mut composer = composer_of(gate, base, changes);
    let conflicts = conflicts::find(&gate.store, &mut composer, base, changes)?;

    let open = worktrees::with_open_work(gate.repo(), base, changes)?;
    let mut open_ids: Vec<ChangeId> = (0..changes.len()).map(ChangeId::at).collect();
    open_ids.retain(|id| {
        let worktree = &changes[id.position()].worktree;
        open.iter().any(|change| change.worktree == *worktree)
    });

    for (position, (row, conflicts)) in rows.iter_mut().zip(conflicts).enumerate() {
        let change = &changes[position];
        row.conflicts = conflicts;

        if change.uncommitted == Uncommitted::LeftOut {
            continue;
        }

        let id = ChangeId::at(position);
        let among_siblings = Situation::of(&mut composer, id, change, &open_ids)?;
        row.verdict = verdict_that_holds(gate, base, change, &among_siblings)?;

        let solo = composer.solo(id)?.clean();
        let adds_nothing = solo.is_some_and(|merged| merged.tree == base.commit.tree);
        if open_ids.contains(&id)
            && !adds_nothing
            && let Some(folder) = &change.worktree
        {
            row.work = Some(Work {
                folder: folder.clone(),
                alone: Situation::of(&mut composer, id, change, &[])?,
                among_siblings,
            });
        }
    }
    Ok(())
}

fn composer_of<'a>(gate: &'a Gate, base: &Base, changes: &[Change]) -> Composer<'a> {
    let tips = changes.iter().map(|change| change.commit.clone()).collect();
    Composer::new(&gate.store, base.commit.clone(), tips, None)
}

/// A verdict counts if its siblings were the other worktrees, or those that the policy chooses.
fn verdict_that_holds(
    gate: &Gate,
    base: &Base,
    change: &Change,
    among_worktrees: &Situation,
) -> Result<Option<Verdict>> {
    let Some(last) = LastVerdict::on(gate, change) else {
        return Ok(None);
    };
    if last.situation == *among_worktrees {
        return Ok(Some(last.verdict));
    }

    match situation_by_policy(gate, base, change) {
        Ok(Some(situation)) if situation == last.situation => Ok(Some(last.verdict)),
        Ok(_) => Ok(None),
        Err(interrupted @ Error::Interrupted(_)) => Err(interrupted),
        Err(error) => {
            log::debug!("the siblings of {} are unknown: {error}", change.name);
            Ok(None)
        }
    }
}

/// The change among the pull requests as they were last seen, or alone if the policy says so.
/// `None` if the policy's siblings are the worktrees.
fn situation_by_policy(gate: &Gate, base: &Base, change: &Change) -> Result<Option<Situation>> {
    let policy = PolicySource::read(
        &gate.store,
        Some(&base.commit),
        gate.options.config.as_deref(),
    )?
    .policy()?;
    if siblings::source(gate, &policy.siblings)? == Source::Worktrees {
        return Ok(None);
    }

    let mut candidate = change.clone();
    let found = siblings::gather(gate, base, &policy, Some(&mut candidate), &mut Vec::new())?;

    let mut changes = vec![candidate];
    changes.extend(
        found
            .into_iter()
            .filter(|sibling| sibling.reason_to_skip().is_none()),
    );
    let ids: Vec<ChangeId> = (0..changes.len()).map(ChangeId::at).collect();

    let mut composer = composer_of(gate, base, &changes);
    Situation::of(&mut composer, ids[0], change, &ids[1..]).map(Some)
}
