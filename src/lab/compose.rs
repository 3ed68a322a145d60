//! Turns a subset of the changes into a commit, by merging them onto the base in memory.

use crate::cache::key::{Fingerprint, Key};
use std::collections::{BTreeSet, HashMap, HashSet};

use crate::cache::JsonCache;
use crate::error::Result;
use crate::git::store::{Edit, Merge, Store};
use crate::git::{Commit, CommitId, TreeId};

const LARGE_WAVE: usize = 50;

#[derive(Clone)]
pub struct Composer<'a> {
    store: &'a Store,
    pub base: Commit,
    changes: Vec<CommitId>,
    /// A change that replaces the base, as a push to the base does, and is not merged onto it.
    replacement: Option<usize>,
    remembered: JsonCache,
    merged: HashMap<(CommitId, CommitId), Merge>,
    footprints: HashMap<usize, Footprint>,
    entangled: Option<HashSet<CommitId>>,
}

impl<'a> Composer<'a> {
    pub fn new(
        store: &'a Store,
        base: Commit,
        changes: Vec<CommitId>,
        replacement: Option<usize>,
    ) -> Self {
        let remembered = JsonCache::at(store.folder().join("merges"));
        Self {
            store,
            base,
            changes,
            replacement,
            remembered,
            merged: HashMap::new(),
            footprints: HashMap::new(),
            entangled: None,
        }
    }

    /// Merges in index order, so that subsets with a common start share their merges.
    pub fn compose(&mut self, subset: &[usize]) -> Result<Merge> {
        let replacement = self.replacement.filter(|change| subset.contains(change));
        let mut tip = replacement.map_or_else(
            || Ok(self.base.clone()),
            |change| self.store.repo.require(&self.changes[change]),
        )?;
        for change in subset.iter().filter(|change| Some(**change) != replacement) {
            match self.merge_all(&tip, &[*change])?.remove(0) {
                Merge::Clean(commit) => tip = commit,
                failed => return Ok(failed),
            }
        }
        Ok(Merge::Clean(tip))
    }

    /// Each change merged onto the base by itself.
    pub fn alone(&mut self, changes: &[usize]) -> Result<Vec<Merge>> {
        let merged: Vec<_> = changes
            .iter()
            .copied()
            .filter(|change| Some(*change) != self.replacement)
            .collect();
        self.merge_all(&self.base.clone(), &merged)?;
        changes
            .iter()
            .map(|change| self.compose(&[*change]))
            .collect()
    }

    /// Merges pairs of changes that each merge alone. `None` stands for a pair that touches nothing in common.
    pub fn together(&mut self, pairs: &[(usize, usize)]) -> Result<Vec<Option<Merge<TreeId>>>> {
        self.measure(
            &pairs
                .iter()
                .flat_map(|(one, other)| [*one, *other])
                .collect::<Vec<_>>(),
        )?;
        let mut wanted = Vec::new();
        for (at, &(one, other)) in pairs.iter().enumerate() {
            let replaces = [Some(one), Some(other)].contains(&self.replacement);
            if (replaces || self.footprints[&one].meets(&self.footprints[&other]))
                && let Some(first) = self.compose(&[one])?.clean()
            {
                wanted.push((at, first.id, self.changes[other].clone()));
            }
        }
        let mut answers = vec![None; pairs.len()];
        if wanted.is_empty() {
            return Ok(answers);
        }
        let pairs_wanted = Fingerprint::of(&wanted);
        let key = Key::PairMerges {
            base_tree: &self.base.tree,
            pairs: &pairs_wanted,
            is_shallow: self.store.repo.is_shallow(),
        };
        let merges = match self.remembered.get::<Vec<Merge<TreeId>>>(&key) {
            Some(known) if known.len() == wanted.len() => known,
            _ => {
                let merges = self.store.merge(
                    &self.base,
                    &wanted
                        .iter()
                        .map(|(_, one, other)| (one, other))
                        .collect::<Vec<_>>(),
                )?;
                self.remembered.put(&key, &merges)?;
                merges
            }
        };
        for ((at, ..), merge) in wanted.iter().zip(merges) {
            answers[*at] = Some(merge);
        }
        Ok(answers)
    }

    /// What the change does to the base once merged.
    pub fn edits(&mut self, change: usize) -> Result<&[Edit]> {
        self.measure(&[change])?;
        Ok(&self.footprints[&change].edits)
    }

    fn measure(&mut self, changes: &[usize]) -> Result<()> {
        let missing: Vec<_> = changes
            .iter()
            .copied()
            .filter(|change| !self.footprints.contains_key(change))
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect();
        let alone = self.alone(&missing)?;
        let trees: Vec<_> = alone
            .into_iter()
            .map(|merge| merge.clean().unwrap_or_else(|| self.base.clone()).tree)
            .collect();
        let edits = self
            .store
            .edits(&self.base.tree, &trees.iter().collect::<Vec<_>>())?;
        self.footprints.extend(
            missing
                .into_iter()
                .zip(edits.into_iter().map(Footprint::of)),
        );
        Ok(())
    }

    fn merge_all(&mut self, ours: &Commit, changes: &[usize]) -> Result<Vec<Merge>> {
        let pairs: Vec<_> = changes
            .iter()
            .map(|change| (ours.id.clone(), self.changes[*change].clone()))
            .collect();
        let (base, is_shallow) = (self.base.clone(), self.store.repo.is_shallow());

        let mut unknown = Vec::new();
        for pair in &pairs {
            if !self.merged.contains_key(pair) {
                match self.remembered.get(&Key::Merge {
                    base_tree: &base.tree,
                    ours: &pair.0,
                    theirs: &pair.1,
                    is_shallow,
                }) {
                    Some(merge) => drop(self.merged.insert(pair.clone(), merge)),
                    None => unknown.push(pair),
                }
            }
        }
        let side = match unknown[..] {
            [(_, theirs)] if ours.id != base.id && self.stands_alone(theirs)? => {
                self.store.commit(&ours.tree, &[&base.id], "Short cut")?.id
            }
            _ => ours.id.clone(),
        };
        let trees = self.store.merge(
            &base,
            &unknown
                .iter()
                .map(|(_, theirs)| (&side, theirs))
                .collect::<Vec<_>>(),
        )?;
        for (pair, tree) in unknown.into_iter().zip(trees) {
            let merge = match tree {
                Merge::Clean(tree) => Merge::Clean(self.store.commit(
                    &tree,
                    &[&pair.0, &pair.1],
                    "Trial merge",
                )?),
                Merge::Conflict(paths) => Merge::Conflict(paths),
                Merge::Unrelated => Merge::Unrelated,
            };
            self.remembered.put(
                &Key::Merge {
                    base_tree: &base.tree,
                    ours: &pair.0,
                    theirs: &pair.1,
                    is_shallow,
                },
                &merge,
            )?;
            self.merged.insert(pair.clone(), merge);
        }
        Ok(pairs.iter().map(|pair| self.merged[pair].clone()).collect())
    }

    /// Git looks for each merge base through all the trial merges before it, which takes quadratic time in a large
    /// wave. A change that shares no new commit with another has the same merge base without them.
    fn stands_alone(&mut self, commit: &CommitId) -> Result<bool> {
        if self.changes.len() < LARGE_WAVE || self.replacement.is_some() {
            return Ok(false);
        }
        if self.entangled.is_none() {
            let revisions = format!(
                "^{}\n{}\n",
                self.base.id,
                self.changes
                    .iter()
                    .map(CommitId::as_str)
                    .collect::<Vec<_>>()
                    .join("\n")
            );
            let history = self
                .store
                .git()
                .args(["rev-list", "--parents", "--ignore-missing", "--stdin"])
                .input(revisions)
                .text()?;
            self.entangled = Some(sharing_commits(&self.changes, &history));
        }
        Ok(self
            .entangled
            .as_ref()
            .is_some_and(|entangled| !entangled.contains(commit)))
    }
}

/// The tips that reach a commit which another one reaches. Each line of `history` is a commit and its parents.
fn sharing_commits(tips: &[CommitId], history: &str) -> HashSet<CommitId> {
    let parents: HashMap<&str, &str> = history
        .lines()
        .map(|line| line.split_once(' ').unwrap_or((line, "")))
        .collect();
    let (mut owners, mut sharing) = (HashMap::new(), HashSet::new());
    for (at, tip) in tips.iter().enumerate() {
        let mut pending = vec![tip.as_str()];
        while let Some(commit) = pending.pop() {
            let Some(above) = parents.get(commit) else {
                continue;
            };
            match owners.insert(commit, at) {
                None => pending.extend(above.split(' ')),
                Some(owner) if owner != at => sharing.extend([tip.clone(), tips[owner].clone()]),
                Some(_) => {}
            }
        }
    }
    sharing
}

/// The paths that a change touches, which spares most pairs a merge.
#[derive(Clone)]
struct Footprint {
    edits: Vec<Edit>,
    paths: BTreeSet<String>,
    /// Every folder above those paths.
    folders: BTreeSet<String>,
    /// Folders that lose a file; git may take that for a renamed folder and move others' new files.
    vacated: BTreeSet<String>,
}

impl Footprint {
    fn of(edits: Vec<Edit>) -> Self {
        let above = |edit: &Edit| {
            edit.path
                .match_indices('/')
                .map(|(at, _)| edit.path[..at].to_owned())
                .collect::<Vec<_>>()
        };
        Self {
            paths: edits.iter().map(|edit| edit.path.clone()).collect(),
            folders: edits.iter().flat_map(above).collect(),
            vacated: edits
                .iter()
                .filter(|edit| edit.status == 'D')
                .flat_map(above)
                .collect(),
            edits,
        }
    }

    fn meets(&self, other: &Self) -> bool {
        let reaches = |one: &Self, other: &Self| {
            !one.paths.is_disjoint(&other.folders) || !one.vacated.is_disjoint(&other.folders)
        };
        !self.paths.is_disjoint(&other.paths) || reaches(self, other) || reaches(other, self)
    }
}
