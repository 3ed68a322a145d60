//! Decides what must be added to an environment for it to fit a tree. It starts no process.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::declarations::{Declarations, Inclusion, IndexOption, Requirement, Role};
use super::differences::Differences;
use crate::python::packages::{EntryPoint, Inventory, Standing};
use crate::text;

/// All that decides what a layer holds, apart from the environment under it.
#[derive(Debug, Default, PartialEq, Eq, Serialize)]
pub struct Needs {
    /// The requirements that the environment does not satisfy.
    pub wanted: BTreeSet<String>,
    /// Those that it does satisfy. The installer gets them too, so that it keeps these packages
    /// working with the new ones.
    pub kept: BTreeSet<String>,
    /// Limits on whatever else the installer adds or replaces.
    pub constraints: BTreeSet<String>,
    /// The names of the wanted packages that come from a URL.
    pub from_urls: BTreeSet<String>,
    /// All entry points of each installed project that has other ones in the tree.
    pub entry_points: BTreeMap<String, BTreeSet<EntryPoint>>,
    pub own_names: BTreeSet<String>,
    pub index_options: Vec<IndexOption>,
}

impl Needs {
    /// Names what is lacking, for a message.
    pub fn describe(&self) -> String {
        let mut items = Vec::new();
        for requirement in &self.wanted {
            // A URL may hold a password, and a marker is long.
            let end = requirement.find(['@', ';']).unwrap_or(requirement.len());
            let start = if requirement[..end].contains("://") {
                "a URL"
            } else {
                requirement[..end].trim_end()
            };
            items.push(format!("`{start}`"));
        }
        for project in self.entry_points.keys() {
            items.push(format!("other entry points of `{project}`"));
        }
        text::some_of(&items, 4)
    }
}

/// One project's environment, and the declarations that explain what is in it.
pub struct Situation {
    pub inventory: Inventory,
    pub base: Declarations,
    /// What the environment was presumably installed from.
    pub checkout: Declarations,
    /// Without pytest, nothing says that the environment was made for this project.
    pub runs_pytest: bool,
}

impl Situation {
    /// `None` if the environment fits the tree.
    pub fn needs(&self, tree: &Declarations, differences: &Differences) -> Option<Needs> {
        let mut needs = Needs {
            entry_points: self.entry_points(tree, differences),
            ..Needs::default()
        };

        for requirement in &tree.requirements {
            if !tree.own_names.contains(&requirement.name) {
                self.sort_into(&mut needs, requirement, tree, differences);
            }
        }

        if needs.wanted.is_empty() {
            let entry_points = needs.entry_points;
            return (!entry_points.is_empty()).then(|| Needs {
                entry_points,
                ..Needs::default()
            });
        }

        needs.own_names = tree.own_names.clone();
        needs.index_options = tree.index_options.clone();
        Some(needs)
    }

    fn sort_into(
        &self,
        needs: &mut Needs,
        requirement: &Requirement,
        tree: &Declarations,
        differences: &Differences,
    ) {
        let standing = self.standing(requirement);
        if standing == Standing::Inapplicable || !self.is_followed(requirement, tree) {
            return;
        }

        // A pin does not ask for its package, but holds if something else does.
        if requirement.role == Role::Pin && standing == Standing::Missing {
            needs.constraints.insert(requirement.without_extras());
            return;
        }

        if standing == Standing::Met {
            // The installer cannot see where an installed package came from, and would fetch it again.
            if requirement.is_url() {
                return;
            }
            if self.is_required(requirement) {
                needs.kept.insert(requirement.text.clone());
            } else {
                needs.constraints.insert(requirement.without_extras());
            }
            return;
        }

        let is_taken_as_met = standing == Standing::Unknown
            && self
                .checkout
                .requirements
                .iter()
                .any(|declared| declared.text == requirement.text);
        if differences.packages.contains(&requirement.name) && !is_taken_as_met {
            let exact = locked_url(requirement, tree).unwrap_or(requirement);
            needs.wanted.insert(exact.text.clone());
            if exact.is_url() {
                needs.from_urls.insert(exact.name.clone());
            }
        }
    }

    fn standing(&self, requirement: &Requirement) -> Standing {
        self.inventory.standing(&requirement.text)
    }

    /// Whether every install that the tests run with must have it.
    fn is_required(&self, requirement: &Requirement) -> bool {
        let is_owner_installed = match &requirement.owner {
            Some(owner) => self.inventory.versions.contains_key(owner),
            None => self.runs_pytest,
        };
        requirement.role == Role::Required && is_owner_installed
    }

    /// Whether the environment would have the requirement, had it been installed from the tree.
    /// A project may have lists that this environment ignores, such as one for its documentation,
    /// or one with the oldest versions that it supports.
    fn is_followed(&self, requirement: &Requirement, tree: &Declarations) -> bool {
        if requirement.role == Role::Pin {
            return true;
        }

        let mut rivals = tree.requirements.iter().filter(|other| {
            other.name == requirement.name
                && other.list != requirement.list
                && other.role != Role::Pin
        });

        // The tested project's own choice of a version wins over a neighbour's.
        if requirement.owner.is_some()
            && requirement.is_exact()
            && rivals
                .clone()
                .any(|other| other.owner.is_none() && other.is_exact())
        {
            return false;
        }
        if self.is_required(requirement) || self.is_newly_included(&requirement.list, tree) {
            return true;
        }

        if self.standing(requirement) == Standing::Missing {
            return self.is_in_use(&requirement.list);
        }
        rivals.next().is_none()
            || (self.is_in_use(&requirement.list) && !self.was_never_met(requirement))
    }

    /// The environment lacks a list that one of its lists has only just taken in.
    fn is_newly_included(&self, list: &str, tree: &Declarations) -> bool {
        let is_new = |inclusion: &&Inclusion| {
            !self.base.inclusions.contains(inclusion)
                || !self.checkout.inclusions.contains(inclusion)
        };

        // An extra such as `all` only gathers others, so nothing shows that it is installed.
        let is_installed = |list: &str| {
            members(&self.base, list).any(|member| !tree.own_names.contains(&member.name))
                && self.is_in_use(list)
        };

        tree.inclusions.iter().filter(is_new).any(|inclusion| {
            is_installed(&inclusion.list) && tree.lists_brought_by(inclusion).contains(list)
        })
    }

    /// Judges by the packages that both the base and the checkout have in the list. A list without
    /// any counts as used, since leaving out what tests need would get an innocent change blamed.
    fn is_in_use(&self, list: &str) -> bool {
        let in_checkout: BTreeSet<&String> = members(&self.checkout, list)
            .map(|member| &member.name)
            .collect();

        let mut installed = 0;
        let mut missing = 0;
        for member in members(&self.base, list).filter(|member| in_checkout.contains(&member.name))
        {
            match self.standing(member) {
                Standing::Inapplicable => {}
                Standing::Missing => missing += 1,
                _ if member.name == "pytest" => return true,
                _ => installed += 1,
            }
        }
        installed >= missing
    }

    /// Whether the list already asked for another version of the package than the installed one.
    fn was_never_met(&self, requirement: &Requirement) -> bool {
        [&self.base, &self.checkout].into_iter().all(|declared| {
            members(declared, &requirement.list).any(|earlier| {
                earlier.name == requirement.name && self.standing(earlier) == Standing::Unmet
            })
        })
    }

    /// An entry point in which no trees differ stays as it is installed. A build may have added it.
    fn entry_points(
        &self,
        tree: &Declarations,
        differences: &Differences,
    ) -> BTreeMap<String, BTreeSet<EntryPoint>> {
        let projects: BTreeSet<&String> = differences
            .entry_points
            .iter()
            .map(|point| &point.project)
            .collect();

        let mut changed = BTreeMap::new();
        for project in projects {
            if !self.inventory.versions.contains_key(project) {
                continue;
            }

            let mut installed = self.inventory.entry_points.clone();
            installed.retain(|point| point.project == *project);

            let mut wanted = installed.clone();
            wanted.retain(|point| !differences.concern(point));
            for point in &tree.entry_points {
                if point.project == *project && differences.concern(point) {
                    wanted.insert(point.clone());
                }
            }

            if wanted != installed {
                changed.insert(project.clone(), wanted);
            }
        }
        changed
    }
}

fn members<'a>(declared: &'a Declarations, list: &'a str) -> impl Iterator<Item = &'a Requirement> {
    declared
        .requirements
        .iter()
        .filter(move |requirement| requirement.list == list)
}

/// Installers refuse two URLs for one package. The lock file's names the commit, so it is preferred.
fn locked_url<'a>(requirement: &Requirement, tree: &'a Declarations) -> Option<&'a Requirement> {
    tree.requirements
        .iter()
        .filter(|pin| pin.name == requirement.name && pin.role == Role::Pin && pin.is_url())
        .max_by_key(|pin| pin.list.contains("lock"))
}

#[cfg(test)]
mod tests;
