//! The paths that a change touches. Most pairs of changes have none in common, and need no merge.

use std::collections::BTreeSet;

use crate::git::store::Edit;

#[derive(Clone)]
pub struct Footprint {
    pub edits: Vec<Edit>,
    paths: BTreeSet<String>,
    /// Every folder above those paths.
    folders: BTreeSet<String>,
    /// Folders that lose a file. Git may take that for a renamed folder, and move the new files of
    /// another change along with it.
    vacated: BTreeSet<String>,
}

impl Footprint {
    pub fn of(edits: Vec<Edit>) -> Self {
        let mut paths = BTreeSet::new();
        let mut folders = BTreeSet::new();
        let mut vacated = BTreeSet::new();

        for edit in &edits {
            paths.insert(edit.path.clone());
            for (slash, _) in edit.path.match_indices('/') {
                let folder = &edit.path[..slash];
                folders.insert(folder.to_owned());
                if edit.status == 'D' {
                    vacated.insert(folder.to_owned());
                }
            }
        }

        Self {
            edits,
            paths,
            folders,
            vacated,
        }
    }

    /// Whether the two changes could conflict.
    pub fn meets(&self, other: &Self) -> bool {
        !self.paths.is_disjoint(&other.paths)
            || self.disturbs_folders_of(other)
            || other.disturbs_folders_of(self)
    }

    fn disturbs_folders_of(&self, other: &Self) -> bool {
        !self.paths.is_disjoint(&other.folders) || !self.vacated.is_disjoint(&other.folders)
    }
}
