//! Which changes have new commits in common, as those of a stack do.

use std::collections::{HashMap, HashSet};

use crate::error::Result;
use crate::git::CommitId;
use crate::git::store::Store;

#[derive(Clone, Default)]
pub struct Stacks {
    /// The tips that reach a commit which another tip reaches.
    sharing: HashSet<CommitId>,
    /// Each pair is a tip, and another tip among its ancestors.
    stacked: HashSet<(CommitId, CommitId)>,
}

impl Stacks {
    pub fn read(store: &Store, base: &CommitId, tips: &[CommitId]) -> Result<Self> {
        let mut revisions = format!("^{base}\n");
        for tip in tips {
            revisions += &format!("{tip}\n");
        }

        let list = ["rev-list", "--parents", "--ignore-missing", "--stdin"];
        let history = store.git().args(list).input(revisions).text()?;
        Ok(Self::of(tips, &history))
    }

    /// Each line of `history` holds a commit that the base lacks, and its parents.
    fn of(tips: &[CommitId], history: &str) -> Self {
        let parents_of: HashMap<&str, &str> = history
            .lines()
            .map(|line| line.split_once(' ').unwrap_or((line, "")))
            .collect();
        let tip_at: HashMap<&str, &CommitId> = tips.iter().map(|tip| (tip.as_str(), tip)).collect();

        let mut stacks = Self::default();
        let mut reached_from: HashMap<&str, usize> = HashMap::new();
        for (position, tip) in tips.iter().enumerate() {
            let mut pending = vec![tip.as_str()];
            while let Some(commit) = pending.pop() {
                let Some(parents) = parents_of.get(commit) else {
                    continue;
                };
                match reached_from.insert(commit, position) {
                    Some(same) if same == position => continue,
                    Some(other) => stacks.sharing.extend([tip.clone(), tips[other].clone()]),
                    None => {}
                }

                if let Some(&lower) = tip_at.get(commit).filter(|lower| **lower != tip) {
                    stacks.stacked.insert((tip.clone(), lower.clone()));
                }
                pending.extend(parents.split(' '));
            }
        }

        stacks
    }

    pub fn shares_commits(&self, tip: &CommitId) -> bool {
        self.sharing.contains(tip)
    }

    pub fn contains(&self, upper: &CommitId, lower: &CommitId) -> bool {
        self.stacked.contains(&(upper.clone(), lower.clone()))
    }
}
