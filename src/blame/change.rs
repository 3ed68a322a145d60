//! Changes, and the combinations of them that are tested.

use serde::{Deserialize, Serialize};

/// One of the changes that are being judged. Changes are merged in the order of their ids.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ChangeId(usize);

impl ChangeId {
    /// The change at this position in the caller's list.
    pub const fn at(position: usize) -> Self {
        Self(position)
    }

    pub fn position(self) -> usize {
        self.0
    }
}

/// The base with some changes merged into it. The empty combination is the base itself.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Combination(Vec<ChangeId>);

impl Combination {
    pub const BASE: Self = Self(Vec::new());

    pub fn only(change: ChangeId) -> Self {
        Self(vec![change])
    }

    /// The changes, in ascending order.
    pub fn changes(&self) -> &[ChangeId] {
        &self.0
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = ChangeId> + '_ {
        self.0.iter().copied()
    }

    pub fn size(&self) -> usize {
        self.0.len()
    }

    pub fn is_base(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_only(&self, change: ChangeId) -> bool {
        self.0 == [change]
    }

    pub fn contains(&self, change: ChangeId) -> bool {
        self.0.binary_search(&change).is_ok()
    }

    pub fn contains_all(&self, other: &Self) -> bool {
        other.iter().all(|change| self.contains(change))
    }

    pub fn with(&self, change: ChangeId) -> Self {
        self.with_all(&[change])
    }

    pub fn with_all(&self, changes: &[ChangeId]) -> Self {
        self.iter().chain(changes.iter().copied()).collect()
    }

    pub fn without(&self, change: ChangeId) -> Self {
        self.iter().filter(|other| *other != change).collect()
    }

    /// The combinations that must not fail if these changes are to be blamed: the base, and each
    /// combination that lacks one of the changes.
    pub fn controls(&self) -> Vec<Self> {
        let mut controls = Vec::new();
        if self.size() > 1 {
            controls.push(Self::BASE);
        }
        for change in self.iter().rev() {
            controls.push(self.without(change));
        }

        controls
    }
}

impl FromIterator<ChangeId> for Combination {
    fn from_iter<I: IntoIterator<Item = ChangeId>>(changes: I) -> Self {
        let mut sorted: Vec<ChangeId> = changes.into_iter().collect();
        sorted.sort_unstable();
        sorted.dedup();

        Self(sorted)
    }
}
