//! Checks a commit out into a slot. The tree is a repository of its own, so that the git commands
//! of a test cannot change the user's.

use super::refs::Refs;
use super::repository::{self, Metadata};
use super::slot::Slot;
use super::{lfs, links, submodules};
use crate::error::Result;
use crate::git::Commit;
use crate::git::store::Store;
use crate::sys::files;

/// Makes the slot's tree hold exactly the files of `commit` and its submodules.
pub fn check_out(
    store: &Store,
    base: &Commit,
    commit: &Commit,
    refs: &Refs,
    slot: &Slot,
) -> Result<submodules::Outcome> {
    write_files(store, commit, slot)?;
    lfs::replace_pointers(
        &store.repo,
        || store.git_on(&slot.tree, &slot.index()),
        &slot.tree,
    )?;

    let metadata = metadata_of(store, refs)?;
    repository::create(&slot.tree, &commit.id, &slot.index(), &metadata)?;
    links::retarget_tracked(store, base, slot)?;

    submodules::check_out_all(store, &slot.tree)
}

fn write_files(store: &Store, commit: &Commit, slot: &Slot) -> Result<()> {
    let index = slot.index();
    let git = || store.git_on(&slot.tree, &index);

    // A run that was killed may have left git's lock behind.
    files::remove(&index.with_extension("lock"))?;

    let Err(error) = repository::switch_files(git, &commit.id, &slot.tree) else {
        return Ok(());
    };

    // A test can leave something that git cannot clean, such as a read-only folder.
    log::debug!("making {} anew: {error}", slot.tree.display());
    files::remove(&slot.tree)?;
    files::remove(&index)?;
    repository::switch_files(git, &commit.id, &slot.tree)
}

fn metadata_of(store: &Store, refs: &Refs) -> Result<Metadata> {
    let repo = &store.repo;

    Ok(Metadata {
        objects: store.objects(),
        object_format: repo.object_format.clone(),
        user_name: repo.config("user.name")?,
        user_email: repo.config("user.email")?,
        refs: refs.clone(),
        shallow_file: repository::shallow_file(&repo.common_dir),
    })
}
