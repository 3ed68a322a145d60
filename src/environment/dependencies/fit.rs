//! What it takes for one tree to run with its own dependencies.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::layer::Layer;
use crate::error::Error;
use crate::text;

/// The layers that make the user's environments fit a tree.
#[derive(Clone, Default)]
pub struct Fit {
    /// By the folder of the project. A project whose environment fits has none.
    pub layers: BTreeMap<String, Arc<Layer>>,
    /// Why the tree lacks something that every tree of the invocation declares, but that the
    /// checkout does not.
    pub shortfall: Option<String>,
}

impl Fit {
    /// Stands for what the layers hold. `None` if there are none.
    pub fn fingerprint(&self) -> Option<String> {
        if self.layers.is_empty() {
            return None;
        }

        let mut contents = Vec::new();
        for (project, layer) in &self.layers {
            contents.push((project, layer.fingerprint()));
        }
        Some(text::digest(&contents))
    }

    /// Names each thing that the layers bring, for a note.
    pub fn additions(&self) -> Vec<String> {
        let mut additions = Vec::new();
        for addition in self.layers.values().flat_map(|layer| layer.additions()) {
            if !additions.contains(&addition) {
                additions.push(addition);
            }
        }
        additions
    }
}

/// A tree that cannot be given what it declares. Running it would prove nothing.
#[derive(Debug, Clone)]
pub struct Unfit {
    /// Words that follow the tree's name, such as "needs `semver==3`, and …".
    pub cause: String,
    /// A `setup` command that suits the project.
    pub setup: String,
}

impl Unfit {
    /// `tree` is what people call the tree.
    pub fn error(&self, tree: &str) -> Error {
        Error::new(format!("{tree} {}", self.cause)).hint(format!(
            "mend that, or have each tree build its own environment with `setup: {}` in {}",
            self.setup,
            crate::policy::FILE
        ))
    }

    /// The cause without what an installer said.
    pub fn summary(&self) -> &str {
        text::first_line(&self.cause).trim_end_matches(':')
    }
}
