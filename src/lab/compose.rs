//! Turns a combination of changes into a commit, by merging them onto the base in memory.

use std::collections::{HashMap, HashSet};

use super::footprint::Footprint;
use super::stacks::Stacks;
use crate::blame::{ChangeId, Combination};
use crate::cache::JsonCache;
use crate::cache::key::{Fingerprint, Key};
use crate::error::Result;
use crate::git::store::{Edit, Merge, Store};
use crate::git::{Commit, CommitId, MergeCommit, TreeId};
use crate::policy::Prose;

/// From this many changes on, it pays to spare git the search through earlier merges.
const LARGE_WAVE: usize = 50;

/// What a merge does where both sides edit the same lines.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Style {
    /// It stops with a conflict, as git does.
    Plain,
    /// It keeps the lines of both.
    Union,
}

#[derive(Clone)]
pub struct Composer<'a> {
    store: &'a Store,
    pub base: Commit,
    /// The tip of each change, in the order of their ids.
    tips: Vec<CommitId>,
    /// A change that takes the base's place, as a push to the base does, and is not merged onto it.
    replacement: Option<ChangeId>,
    on_disk: JsonCache,
    /// The result of merging the second commit into the first.
    merged: HashMap<(CommitId, CommitId, Style), Merge>,
    footprints: HashMap<ChangeId, Footprint>,
    /// Read when it is first needed.
    stacks: Option<Stacks>,
    pub prose: Prose,
    /// In a large wave, the changes that touch no path which another one touches.
    independent: HashSet<ChangeId>,
}

impl<'a> Composer<'a> {
    pub fn new(
        store: &'a Store,
        base: Commit,
        tips: Vec<CommitId>,
        replacement: Option<ChangeId>,
    ) -> Self {
        Self {
            store,
            base,
            tips,
            replacement,
            on_disk: JsonCache::at(store.folder().join("merges")),
            merged: HashMap::new(),
            footprints: HashMap::new(),
            stacks: None,
            prose: Prose::default(),
            independent: HashSet::new(),
        }
    }

    pub fn tip(&self, change: ChangeId) -> &CommitId {
        &self.tips[change.position()]
    }

    /// Finds the independent ones among these changes. They are then merged first, so that trees
    /// which differ in a few conflicting changes share all their other merges.
    pub fn find_independent(&mut self, changes: &[ChangeId]) -> Result<()> {
        if changes.len() < LARGE_WAVE {
            return Ok(());
        }
        self.measure(changes)?;

        let paths_of =
            |change: &ChangeId| self.footprints[change].edits.iter().map(|edit| &edit.path);
        let mut editors: HashMap<&String, usize> = HashMap::new();
        for path in changes.iter().flat_map(paths_of) {
            *editors.entry(path).or_default() += 1;
        }

        let independent = changes
            .iter()
            .filter(|change| paths_of(change).all(|path| editors[path] == 1));
        self.independent = independent.copied().collect();
        Ok(())
    }

    pub fn is_independent(&self, change: ChangeId) -> bool {
        self.independent.contains(&change)
    }

    /// The tree that git's own merges give.
    pub fn compose(&mut self, combination: &Combination) -> Result<Merge> {
        self.merge_in_turn(combination, Style::Plain)
    }

    /// The same, but a conflict between changes that lies only in prose is settled by keeping both
    /// sides. Such a tree is for testing, and never lands.
    pub fn pack(&mut self, combination: &Combination) -> Result<Merge> {
        self.merge_in_turn(combination, Style::Union)
    }

    /// Keeps to one order, so that combinations with a common start share their merges.
    fn merge_in_turn(&mut self, combination: &Combination, in_prose: Style) -> Result<Merge> {
        let mut result = self.base.clone();
        let mut to_merge = combination.changes().to_vec();
        if let Some(replacement) = self.replacement
            && combination.contains(replacement)
        {
            result = self.store.repo.require(self.tip(replacement))?;
            to_merge.retain(|change| *change != replacement);
        }
        to_merge.sort_by_key(|change| change.position() > 0 && !self.is_independent(*change));

        for change in to_merge {
            let mut merge = self.merge_each(&result, &[change], Style::Plain)?.remove(0);
            if let Merge::Conflict(paths) = &merge
                && in_prose == Style::Union
                && result.id != self.base.id
                && paths.iter().all(|path| self.prose.includes(path))
            {
                merge = self.merge_each(&result, &[change], Style::Union)?.remove(0);
            }

            match merge {
                Merge::Clean(commit) => result = commit,
                failed => return Ok(failed),
            }
        }

        Ok(Merge::Clean(result))
    }

    /// One change merged onto the base.
    pub fn solo(&mut self, change: ChangeId) -> Result<Merge> {
        self.compose(&Combination::only(change))
    }

    /// The same for many changes, with one git process.
    pub fn solos(&mut self, changes: &[ChangeId]) -> Result<Vec<Merge>> {
        let mut to_merge = changes.to_vec();
        to_merge.retain(|change| Some(*change) != self.replacement);
        self.merge_each(&self.base.clone(), &to_merge, Style::Plain)?;

        changes.iter().map(|change| self.solo(*change)).collect()
    }

    /// Merges pairs of changes that each merge with the base. A pair that touches nothing in
    /// common is not merged, and gives `None`.
    pub fn pairs(&mut self, pairs: &[[ChangeId; 2]]) -> Result<Vec<Option<Merge<TreeId>>>> {
        self.measure(pairs.as_flattened())?;

        let mut positions = Vec::new();
        let mut commits = Vec::new();
        for (position, &[first, second]) in pairs.iter().enumerate() {
            let replaces_base = self.replacement == Some(first) || self.replacement == Some(second);
            if !replaces_base && !self.footprints[&first].meets(&self.footprints[&second]) {
                continue;
            }
            if let Merge::Clean(ours) = self.solo(first)? {
                positions.push(position);
                commits.push((ours.id, self.tip(second).clone()));
            }
        }

        let mut answers = vec![None; pairs.len()];
        for (position, merge) in positions.into_iter().zip(self.merge_pairs(&commits)?) {
            answers[position] = Some(merge);
        }

        Ok(answers)
    }

    /// There can be thousands of pairs, so they are cached as one value.
    fn merge_pairs(&self, commits: &[(CommitId, CommitId)]) -> Result<Vec<Merge<TreeId>>> {
        if commits.is_empty() {
            return Ok(Vec::new());
        }

        let key = Key::PairMerges {
            base_tree: &self.base.tree,
            pairs: &Fingerprint::of(&commits),
            is_shallow: self.store.repo.is_shallow(),
        };
        if let Some(known) = self.on_disk.get::<Vec<Merge<TreeId>>>(&key)
            && known.len() == commits.len()
        {
            return Ok(known);
        }

        let pairs: Vec<_> = commits
            .iter()
            .map(|(ours, theirs)| (ours, theirs))
            .collect();
        let merges = self.store.merge(&self.base, &pairs)?;
        self.on_disk.put(&key, &merges)?;

        Ok(merges)
    }

    /// What the change does to the base once it is merged.
    pub fn edits(&mut self, change: ChangeId) -> Result<&[Edit]> {
        self.measure(&[change])?;
        Ok(&self.footprints[&change].edits)
    }

    /// Makes sure that each of the changes has its footprint.
    fn measure(&mut self, changes: &[ChangeId]) -> Result<()> {
        let missing: Combination = changes
            .iter()
            .copied()
            .filter(|change| !self.footprints.contains_key(change))
            .collect();

        let solos = self.solos(missing.changes())?;
        let trees: Vec<&TreeId> = solos
            .iter()
            .map(|merge| match merge {
                Merge::Clean(commit) => &commit.tree,
                _ => &self.base.tree,
            })
            .collect();

        let edits = self.store.edits(&self.base.tree, &trees)?;
        for (change, edits) in missing.iter().zip(edits) {
            self.footprints.insert(change, Footprint::of(edits));
        }

        Ok(())
    }

    /// Merges each of the changes into `ours`, separately.
    fn merge_each(
        &mut self,
        ours: &Commit,
        changes: &[ChangeId],
        style: Style,
    ) -> Result<Vec<Merge>> {
        let tips: Vec<CommitId> = changes
            .iter()
            .map(|change| self.tip(*change).clone())
            .collect();
        let unknown: Vec<&CommitId> = tips
            .iter()
            .filter(|theirs| !self.recall(&ours.id, theirs, style))
            .collect();

        let stand_in = match unknown[..] {
            [theirs] => self.stand_in_for(ours, theirs)?,
            _ => ours.id.clone(),
        };
        let pairs: Vec<_> = unknown.iter().map(|theirs| (&stand_in, *theirs)).collect();
        let trees = self.merge_trees(&pairs, style)?;

        for (theirs, tree) in unknown.into_iter().zip(trees) {
            let merge = match tree {
                Merge::Clean(tree) => {
                    let again = || self.merge_trees(&[(&ours.id, theirs)], style).map(drop);
                    Merge::Clean(MergeCommit::make(
                        self.store, &self.base, ours, theirs, &tree, again,
                    )?)
                }
                Merge::Conflict(paths) => Merge::Conflict(paths),
                Merge::Unrelated => Merge::Unrelated,
            };
            self.on_disk
                .put(&self.key(&ours.id, theirs, style), &merge)?;

            let merge = merge.map(|made| made.commit);
            self.merged
                .insert((ours.id.clone(), theirs.clone(), style), merge);
        }

        Ok(tips
            .into_iter()
            .map(|theirs| self.merged[&(ours.id.clone(), theirs, style)].clone())
            .collect())
    }

    fn merge_trees(
        &self,
        pairs: &[(&CommitId, &CommitId)],
        style: Style,
    ) -> Result<Vec<Merge<TreeId>>> {
        match style {
            Style::Plain => self.store.merge(&self.base, pairs),
            Style::Union => self.store.merge_by_union(&self.base, pairs),
        }
    }

    fn key<'k>(&'k self, ours: &'k CommitId, theirs: &'k CommitId, style: Style) -> Key<'k> {
        Key::Merge {
            base_tree: &self.base.tree,
            ours,
            theirs,
            is_shallow: self.store.repo.is_shallow(),
            is_by_union: style == Style::Union,
        }
    }

    /// Whether this merge is known. One that is only on disk is loaded.
    fn recall(&mut self, ours: &CommitId, theirs: &CommitId, style: Style) -> bool {
        let pair = (ours.clone(), theirs.clone(), style);
        if self.merged.contains_key(&pair) {
            return true;
        }

        let Some(merge) = self
            .on_disk
            .get::<Merge<MergeCommit>>(&self.key(ours, theirs, style))
        else {
            return false;
        };
        if let Merge::Clean(made) = &merge
            && !made.is_whole(self.store)
        {
            log::debug!("an earlier merge of {theirs} has lost objects, so it is made again");
            return false;
        }

        self.merged.insert(pair, merge.map(|made| made.commit));
        true
    }

    /// Git looks for each merge base through all the merges before it, which takes quadratic time
    /// in a large wave. A change that shares no new commit with another has the same merge base
    /// with a commit that holds the same files and sits directly on the base.
    fn stand_in_for(&mut self, ours: &Commit, theirs: &CommitId) -> Result<CommitId> {
        let is_worthwhile =
            self.tips.len() >= LARGE_WAVE && self.replacement.is_none() && ours.id != self.base.id;
        if !is_worthwhile || self.stacks()?.shares_commits(theirs) {
            return Ok(ours.id.clone());
        }

        Ok(self
            .store
            .commit(&ours.tree, &[&self.base.id], "Short cut")?
            .id)
    }

    /// Whether `upper` brings all the commits of `lower` along, and more.
    pub fn contains(&mut self, upper: ChangeId, lower: ChangeId) -> Result<bool> {
        let (upper, lower) = (self.tip(upper).clone(), self.tip(lower).clone());
        Ok(self.stacks()?.contains(&upper, &lower))
    }

    fn stacks(&mut self) -> Result<&Stacks> {
        let stacks = match self.stacks.take() {
            Some(stacks) => stacks,
            None => Stacks::read(self.store, &self.base.id, &self.tips)?,
        };

        Ok(self.stacks.insert(stacks))
    }
}
