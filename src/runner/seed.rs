//! The number that all the randomness of one invocation's runs comes from.

use serde::{Deserialize, Serialize};

use crate::blame::run::Run;
use crate::git::TreeId;
use crate::sys::env;
use crate::sys::process::Process;

const HASH_SEED: &str = "PYTHONHASHSEED";

/// A control has to differ in nothing but the change, so every run of an invocation gets the same seed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seed(pub u32);

impl Seed {
    /// The same for every check on one base, so that trying again does not make a failure go away,
    /// and another whenever the base moves, so that no order or example stays untried for good.
    pub fn of_base(tree: &TreeId) -> Self {
        let digits = tree.get(..8).unwrap_or_default();
        Self(u32::from_str_radix(digits, 16).unwrap_or_default())
    }

    pub fn random() -> Self {
        Self(fastrand::u32(..))
    }

    /// Fixes the order of Python's sets in a child, unless the user has done so.
    pub fn fix_hashing(self, process: Process, run: &mut Run) -> Process {
        let users = env::variable(HASH_SEED).filter(|value| value != "random");
        let value = users.unwrap_or_else(|| self.0.to_string());

        run.seeds.insert(HASH_SEED.to_owned(), value.clone());
        process.env(HASH_SEED, value)
    }
}
