//! Tells the modules that a build generated from those that an install still has although the
//! project deleted them. Both are installed and not in the checkout, but git once tracked the latter.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::cache::Cache;
use crate::cache::key::{Fingerprint, Key};
use crate::error::Result;
use crate::git::Commit;
use crate::git::store::Store;
use crate::python::environment::Environment;
use crate::python::layout;

/// Leaves only real build products in the environment's lists of them.
pub fn forget(
    environment: &mut Environment,
    store: &Store,
    cache: &Cache,
    base: &Commit,
) -> Result<()> {
    let mut deleted = BTreeSet::new();
    let mut doubtful = BTreeMap::new();

    for path in environment.built.keys().chain(environment.generated.keys()) {
        if store.tracks(base, path)? {
            deleted.insert(path.clone());
        } else if path.ends_with(".py") && !layout::is_build_product(path) {
            doubtful.insert(import_path(path, &environment.roots), path.clone());
        }
    }

    if !doubtful.is_empty() {
        let names: Vec<&str> = doubtful.keys().map(String::as_str).collect();
        let key = Key::OnceTracked {
            question: &Fingerprint::of(&(&names, environment.fingerprint())),
        };

        let tracked = match cache.facts().get(&key) {
            Some(known) => known,
            None => {
                let found = once_tracked(store, &names)?;
                cache.facts().put(&key, &found)?;
                found
            }
        };
        for (name, path) in &doubtful {
            if tracked.iter().any(|old| Path::new(old).ends_with(name)) {
                deleted.insert(path.clone());
            }
        }
    }

    environment.built.retain(|path, _| !deleted.contains(path));
    environment
        .generated
        .retain(|path, _| !deleted.contains(path));
    Ok(())
}

/// A module's path without the folder that it is imported from, which may have been another once.
fn import_path(path: &str, roots: &[String]) -> String {
    let below_roots = roots
        .iter()
        .filter_map(|root| path.strip_prefix(root.as_str())?.strip_prefix('/'));
    let shortest = below_roots.min_by_key(|rest| rest.len());
    shortest.unwrap_or(path).to_owned()
}

/// The paths that end with one of `names`, and that any commit of the repository has added.
fn once_tracked(store: &Store, names: &[&str]) -> Result<Vec<String>> {
    let patterns = names.iter().map(|name| format!(":(glob)**/{name}"));

    store
        .repo
        .git()
        .config("log.follow", "false")
        .args(["log", "--branches", "--remotes", "--full-history", "--root"])
        .args(["--format=", "--name-only", "-z", "--no-show-signature"])
        .args(["--no-renames", "--diff-filter=A", "--"])
        .args(patterns)
        .fields()
}
