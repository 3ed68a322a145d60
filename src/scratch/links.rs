//! Makes symlinks lead from a scratch tree to what they lead to from the user's checkout.

use std::fs;
use std::path::{Component, Path, PathBuf};

use super::slot::Slot;
use crate::error::{Error, IoContext, Result};
use crate::git::Commit;
use crate::git::store::Store;
use crate::sys::{files, unix};

/// The file in a slot that lists the rewritten links, each followed by a zero byte.
const REWRITTEN: &str = "rewritten-links";

/// Rewrites the tracked links that leave the repository, or that name it by its absolute path.
pub fn retarget_tracked(store: &Store, base: &Commit, slot: &Slot) -> Result<()> {
    let checkouts = store.repo.checkouts()?;

    let mut rewritten = Vec::new();
    for path in tracked_links(store, slot)? {
        let link = slot.tree.join(&path);

        // With `core.symlinks` off, git writes a plain file.
        let Ok(target) = fs::read_link(&link) else {
            continue;
        };

        let mut new_target = target_in_tree(&path, &target, &checkouts, &slot.tree);

        // What the base tracks and the tree lacks was deleted by a change, and has to be missed.
        for checkout in &checkouts {
            if let Ok(inner) = new_target.strip_prefix(checkout)
                && store.tracks(base, &inner.to_string_lossy())?
            {
                new_target = slot.tree.join(inner);
            }
        }

        if new_target != target {
            files::remove(&link)?;
            unix::symlink(new_target, &link).at("create", &link)?;

            rewritten.extend(path.as_os_str().as_encoded_bytes());
            rewritten.push(0);
        }
    }
    if rewritten.is_empty() {
        return files::remove(&slot.path(REWRITTEN));
    }
    files::write(&slot.path(REWRITTEN), &rewritten)?;

    // The tree must still look clean to a test that asks git.
    store
        .repo
        .git_at(&slot.tree)
        .args(["update-index", "--assume-unchanged", "-z", "--stdin"])
        .input(rewritten)
        .bytes()?;
    Ok(())
}

/// Undoes [`retarget_tracked`], so that a commit made from the tree has the links as they were.
pub fn restore_tracked(store: &Store, slot: &Slot) -> Result<()> {
    let Ok(rewritten) = fs::read(slot.path(REWRITTEN)) else {
        return Ok(());
    };

    store
        .git_on(&slot.tree, &slot.index())
        .args(["checkout-index", "--force", "-z", "--stdin"])
        .input(rewritten)
        .bytes()?;
    Ok(())
}

fn tracked_links(store: &Store, slot: &Slot) -> Result<Vec<PathBuf>> {
    let index = gix::index::File::at(slot.index(), store.hash(), true, Default::default())
        .map_err(|error| Error::new(format!("cannot read a scratch tree's index: {error}")))?;

    let mut paths = Vec::new();
    for entry in index.entries() {
        if entry.mode == gix::index::entry::Mode::SYMLINK {
            paths.push(unix::path_from_bytes(entry.path(&index)));
        }
    }
    Ok(paths)
}

/// What the link at `path`, relative to the top, must hold in `tree` if it holds `target` in a
/// checkout. If it leads out of the repository, the first checkout from which it works is used.
pub fn target_in_tree(path: &Path, target: &Path, checkouts: &[PathBuf], tree: &Path) -> PathBuf {
    let from_top = path.parent().unwrap_or(path).join(target);
    if stays_inside(&from_top) {
        return target.to_owned();
    }

    let places: Vec<PathBuf> = checkouts
        .iter()
        .map(|checkout| without_dots(&checkout.join(&from_top)))
        .collect();
    let existing = places.iter().find(|place| place.exists());
    let Some(place) = existing.or(places.first()) else {
        return target.to_owned();
    };

    // It may lead back in. What the tree lacks there is ignored, and only the checkout has it.
    for checkout in checkouts {
        if let Ok(inner) = place.strip_prefix(checkout)
            && tree.join(inner).exists()
        {
            return tree.join(inner);
        }
    }
    place.clone()
}

/// Whether a path never leaves the folder that it starts in.
fn stays_inside(path: &Path) -> bool {
    let mut depth = 0_usize;
    for part in path.components() {
        match part {
            Component::Normal(_) => depth += 1,
            Component::CurDir => {}
            Component::ParentDir if depth > 0 => depth -= 1,
            Component::ParentDir | Component::RootDir | Component::Prefix(_) => return false,
        }
    }
    true
}

/// Resolves each `..` of an absolute path without asking the disk, which may lack its folders.
fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(part);
        }
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_link_that_leaves_the_repository_gets_another_target() {
        let tree = tempfile::tempdir().unwrap();
        files::write(&tree.path().join("data/a"), "").unwrap();
        let own_data = tree.path().join("data");
        let checkouts = [PathBuf::from("/work/app")];

        for (path, target, expected) in [
            ("tests/data", "../data", Path::new("../data")),
            ("common", "../common", Path::new("/work/common")),
            ("a/b/c", "../../../../srv/c", Path::new("/srv/c")),
            ("hosts", "/etc/hosts", Path::new("/etc/hosts")),
            ("back", "../app/data", &own_data),
            ("absolute", "/work/app/data", &own_data),
            ("ignored", "/work/app/big", Path::new("/work/app/big")),
        ] {
            let found = target_in_tree(Path::new(path), Path::new(target), &checkouts, tree.path());
            assert_eq!(found, expected, "{path}");
        }
    }
}
