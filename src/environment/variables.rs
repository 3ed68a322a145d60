//! Turns the environment variables that name tracked paths of the checkout to a scratch tree. A
//! test would otherwise start the checkout's `bin/tool` from `PATH`, and never see a change to it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::git::Commit;
use crate::git::store::Store;
use crate::sys::child_env;

/// These describe the user or the shell, even if they happen to name the checkout.
const PERSONAL_VARIABLES: [&str; 5] = ["HOME", "TMPDIR", "PWD", "OLDPWD", "_"];

/// A tree that holds only tracked files so far, and the base that it was merged onto.
pub struct Destination<'a> {
    pub store: &'a Store,
    pub base: &'a Commit,
    pub tree: &'a Path,
}

impl Destination<'_> {
    /// The variables that need another value in this tree.
    pub fn variables(&self) -> Result<BTreeMap<String, String>> {
        let checkouts = self.store.repo.checkouts()?;

        let mut changed = BTreeMap::new();
        for (name, value) in child_env::public_variables() {
            if PERSONAL_VARIABLES.contains(&name.as_str()) {
                continue;
            }

            let mut parts = Vec::new();
            for part in value.split(':') {
                let moved = self.moved(part, &checkouts)?;
                parts.push(moved.unwrap_or_else(|| part.to_owned()));
            }

            let new_value = parts.join(":");
            if new_value != value {
                log::debug!("{name} names the checkout, so it is turned to the tree");
                changed.insert(name, new_value);
            }
        }
        Ok(changed)
    }

    /// The same place in the tree, if `text` is the absolute path of something that git tracks.
    fn moved(&self, text: &str, checkouts: &[PathBuf]) -> Result<Option<String>> {
        let Some(path) = path_in_checkout(Path::new(text), checkouts) else {
            return Ok(None);
        };

        // What only the base tracks was deleted by a change, and has to be missed.
        let in_tree: PathBuf = self.tree.join(&path).components().collect();
        if !in_tree.exists() && !self.store.tracks(self.base, &path)? {
            return Ok(None);
        }

        // The slashes matter in an address such as `file:///path`.
        let leading_slashes = text.len() - text.trim_start_matches('/').len();
        let mut moved = "/".repeat(leading_slashes - 1) + &in_tree.to_string_lossy();
        if text.ends_with('/') {
            moved.push('/');
        }
        Ok(Some(moved))
    }
}

/// An absolute path as seen from the top of the checkout that holds it. The checkout may be spelled
/// through a link.
pub fn path_in_checkout(path: &Path, checkouts: &[PathBuf]) -> Option<String> {
    if !path.is_absolute() {
        return None;
    }

    let is_checkout = |folder: &&Path| {
        folder
            .canonicalize()
            .is_ok_and(|real| checkouts.contains(&real))
    };
    let top = path.ancestors().find(is_checkout)?;

    let inner: PathBuf = path.strip_prefix(top).ok()?.components().collect();
    if inner.iter().any(|name| name == "..") {
        return None;
    }
    Some(inner.to_str()?.to_owned())
}
