//! The points in which some trees' declarations differ. Only these are held against an environment,
//! since in all others it serves each tree as well as it serves a plain run of pytest.

use std::collections::BTreeSet;

use serde::Serialize;

use super::declarations::Declarations;
use crate::python::packages::EntryPoint;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Differences {
    /// By normalized name.
    pub packages: BTreeSet<String>,
    /// Those that not every tree has.
    pub entry_points: BTreeSet<EntryPoint>,
    /// The files that cannot be parsed in some tree, and are not the same in all.
    pub malformed: BTreeSet<String>,
}

impl Differences {
    /// Takes in how `other` differs from `base`.
    pub fn add(&mut self, base: &Declarations, other: &Declarations) {
        for requirement in base.requirements.symmetric_difference(&other.requirements) {
            // The code of the repository's own packages comes from the tree.
            let is_own = base.own_names.contains(&requirement.name)
                && other.own_names.contains(&requirement.name);
            if !is_own {
                self.packages.insert(requirement.name.clone());
            }
        }

        for inclusion in base.inclusions.symmetric_difference(&other.inclusions) {
            for declared in [base, other] {
                let lists = declared.lists_brought_by(inclusion);
                for requirement in &declared.requirements {
                    if lists.contains(requirement.list.as_str()) {
                        self.packages.insert(requirement.name.clone());
                    }
                }
            }
        }

        let entry_points = base.entry_points.symmetric_difference(&other.entry_points);
        self.entry_points.extend(entry_points.cloned());

        let malformed = base.malformed.symmetric_difference(&other.malformed);
        self.malformed
            .extend(malformed.map(|(path, _)| path.clone()));
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Whether the trees differ in the entry point with this one's name.
    pub fn concern(&self, point: &EntryPoint) -> bool {
        self.entry_points.iter().any(|other| {
            (&other.project, &other.group, &other.name)
                == (&point.project, &point.group, &point.name)
        })
    }
}

/// The packages that `base` asks for and `other` does not.
pub fn removed_packages(base: &Declarations, other: &Declarations) -> BTreeSet<String> {
    if !other.malformed.is_empty() {
        return BTreeSet::new();
    }

    let gone = base.requirements.difference(&other.requirements);
    gone.map(|requirement| requirement.name.clone())
        .filter(|name| !name.is_empty() && base.asks_for(name) && !other.asks_for(name))
        .collect()
}
