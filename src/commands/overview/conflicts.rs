//! Finds what the work in each worktree conflicts with: the base, and the other worktrees.

use super::report::Conflict;
use crate::blame::ChangeId;
use crate::error::Result;
use crate::gate::base::Base;
use crate::gate::change::Change;
use crate::gate::placement::pairs_of;
use crate::git::store::{Merge, Store};
use crate::lab::compose::Composer;

/// Gives one list for each of `changes`, which are those of `composer`.
pub fn find(
    store: &Store,
    composer: &mut Composer<'_>,
    base: &Base,
    changes: &[Change],
) -> Result<Vec<Vec<Conflict>>> {
    let ids: Vec<ChangeId> = (0..changes.len()).map(ChangeId::at).collect();

    let mut with_base = vec![Vec::new(); changes.len()];
    let mut with_work = Vec::new();
    for (&id, merge) in ids.iter().zip(composer.solos(&ids)?) {
        match merge {
            Merge::Clean(merged) if merged.tree == base.commit.tree => continue,
            Merge::Unrelated => continue,
            Merge::Clean(_) => {}
            Merge::Conflict(paths) => with_base[id.position()] = paths,
        }
        with_work.push(id);
    }

    // A change that does not merge with the base cannot meet another one on top of it.
    let merges_with_base = |id: &ChangeId| with_base[id.position()].is_empty();
    let (on_base, direct): (Vec<_>, Vec<_>) = pairs_of(&with_work)
        .into_iter()
        .partition(|pair| pair.iter().all(merges_with_base));

    let tip = |id: ChangeId| &changes[id.position()].commit;
    let tips: Vec<_> = direct
        .iter()
        .map(|&[one, other]| (tip(one), tip(other)))
        .collect();
    let mut merges = composer.pairs(&on_base)?;
    merges.extend(store.merge(&base.commit, &tips)?.into_iter().map(Some));

    let mut conflicts = vec![Vec::new(); changes.len()];
    for (list, files) in conflicts.iter_mut().zip(&with_base) {
        add(list, &base.name, files);
    }

    for (pair, merge) in on_base.iter().chain(&direct).zip(merges) {
        let Some(Merge::Conflict(mut files)) = merge else {
            continue;
        };
        let [one, other] = pair.map(ChangeId::position);

        // A change that started from a newer base only repeats the base's conflict.
        files.retain(|file| !with_base[one].contains(file) && !with_base[other].contains(file));
        add(&mut conflicts[one], &changes[other].name, &files);
        add(&mut conflicts[other], &changes[one].name, &files);
    }
    Ok(conflicts)
}

fn add(conflicts: &mut Vec<Conflict>, with: &str, files: &[String]) {
    if !files.is_empty() {
        conflicts.push(Conflict {
            with: with.to_owned(),
            files: files.to_vec(),
        });
    }
}
