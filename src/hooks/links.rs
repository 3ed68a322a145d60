//! The folder of links through which a shim starts the hook that was there before it.
//!
//! A hook may find its helpers by its own name and place, and installing a shim renames it. So a
//! second folder beside the hooks folder has a link to each file, and there the earlier hooks have
//! their old names.

use std::path::{Path, PathBuf};

use super::shim::{EARLIER_EXTENSION, SHIMS, earlier_hook};
use crate::error::{IoContext, Result};
use crate::sys::{files, unix};

fn links_folder(hooks_folder: &Path) -> PathBuf {
    hooks_folder.with_added_extension(EARLIER_EXTENSION)
}

/// Makes the links afresh. Without an earlier hook, none are needed.
pub fn rebuild(hooks_folder: &Path) -> Result<()> {
    remove(hooks_folder)?;

    let has_earlier_hook = SHIMS
        .iter()
        .any(|shim| files::is_present(&earlier_hook(&hooks_folder.join(shim.name))));
    if !has_earlier_hook {
        return Ok(());
    }

    // The hooks folder may be in the working copy, where the links would show up as untracked.
    let links = links_folder(hooks_folder);
    files::write(&links.join(".gitignore"), "*\n")?;

    // Relative links still work after the repository is moved.
    let way_back = Path::new("..").join(files::name_of(hooks_folder));

    for file in files::children(hooks_folder) {
        let name = files::name_of(&file);
        let is_shim = SHIMS.iter().any(|shim| shim.name == name);
        let target = if is_shim { earlier_hook(&file) } else { file };

        let link = links.join(&name);
        if files::is_present(&target) && !files::is_present(&link) {
            unix::symlink(way_back.join(files::name_of(&target)), &link).at("write", &link)?;
        }
    }
    Ok(())
}

/// Removes what preflight made. A file that a hook has written there stays, and so does its folder.
pub fn remove(hooks_folder: &Path) -> Result<()> {
    let links = links_folder(hooks_folder);

    for path in files::children(&links) {
        if path.is_symlink() || files::name_of(&path) == ".gitignore" {
            files::remove(&path)?;
        }
    }

    if files::is_present(&links)
        && let Err(error) = std::fs::remove_dir(&links)
    {
        log::debug!("{} stays: {error}", links.display());
    }
    Ok(())
}
