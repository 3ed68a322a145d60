//! Installs and removes the shims, without ever losing a hook that was there.

use std::fs;
use std::path::{Path, PathBuf};

use super::links;
use super::shim::{self, SHIMS, Shim, State, earlier_hook};
use super::status::{Hook, Status, status};
use crate::error::{Error, IoContext, Result};
use crate::git::Repo;
use crate::render::output::Output;
use crate::sys::files;

#[derive(Debug, Clone, Copy)]
pub enum Request {
    Install,
    Uninstall,
    Status,
}

/// Does what was asked in the current repository, and reports what is installed afterwards.
pub fn run(request: Request, output: &Output) -> Result<()> {
    let repo = Repo::discover()?;

    match request {
        Request::Install => install(&repo)?,
        Request::Uninstall => uninstall(&repo)?,
        Request::Status => {}
    }

    output.deliver("hooks", &status(&repo)?, false)
}

pub fn install(repo: &Repo) -> Result<()> {
    let before = status(repo)?;

    // In a folder that is somebody else's, the report gives the lines to add.
    if before.owner.is_some() {
        return Ok(());
    }
    ensure_nothing_is_lost(&before)?;

    let binary = std::env::current_exe().at("find", Path::new("preflight"))?;
    for shim in &SHIMS {
        install_shim(shim, &before.folder, &binary)?;
    }

    links::rebuild(&before.folder)
}

fn install_shim(shim: &Shim, folder: &Path, binary: &Path) -> Result<()> {
    let hook = folder.join(shim.name);

    // The shim is written in full before the old hook is moved, so that a full disk changes nothing.
    let draft = hook.with_extension("preflight-new");
    files::save_script(&draft, shim.script(binary).as_bytes())?;

    if files::is_present(&hook) && shim::state_of(&hook) == State::NotInstalled {
        keep_as_earlier_hook(&hook)?;
    }

    fs::rename(&draft, &hook).at("write", &hook)
}

fn keep_as_earlier_hook(hook: &Path) -> Result<()> {
    let earlier = earlier_hook(hook);

    // The user may have turned the shim off with a link to their own hook, which is the only copy.
    if let (Ok(script), Ok(kept)) = (hook.canonicalize(), earlier.canonicalize())
        && script == kept
        && hook.is_symlink()
    {
        return Ok(());
    }
    files::remove(&earlier)?;

    // With a hard link there is no moment without a hook, but not every file system has them.
    if let Err(error) = fs::hard_link(hook, &earlier) {
        log::debug!("cannot link {}, so it is moved: {error}", hook.display());
        fs::rename(hook, &earlier).at("move", hook)?;
    }
    Ok(())
}

fn uninstall(repo: &Repo) -> Result<()> {
    let before = status(repo)?;
    ensure_nothing_is_lost(&before)?;

    for shim in &SHIMS {
        uninstall_shim(&before.folder.join(shim.name))?;
    }

    links::remove(&before.folder)
}

fn uninstall_shim(hook: &Path) -> Result<()> {
    let Some(place) = place_of_shim(hook) else {
        return Ok(());
    };

    let earlier = earlier_hook(hook);
    if files::is_present(&earlier) {
        fs::rename(&earlier, &place).at("restore", &place)
    } else {
        files::remove(&place)
    }
}

/// Where the shim is, or was until it was deleted. `None` if another hook has replaced it.
fn place_of_shim(hook: &Path) -> Option<PathBuf> {
    if shim::state_of(hook) == State::Installed {
        return Some(hook.to_owned());
    }
    if let Some(moved) = shim_moved_by_pre_commit(hook) {
        return Some(moved);
    }
    if !files::is_present(hook) {
        return Some(hook.to_owned());
    }
    None
}

/// pre-commit moves a hook that it finds to `NAME.legacy`, and goes on running it.
fn shim_moved_by_pre_commit(hook: &Path) -> Option<PathBuf> {
    let legacy = hook.with_extension("legacy");
    let is_shim = shim::state_of(&legacy) == State::Installed;

    is_shim.then_some(legacy)
}

/// Checks both hooks before either is touched.
fn ensure_nothing_is_lost(status: &Status) -> Result<()> {
    for hook in &status.hooks {
        let file = status.folder.join(hook.name);
        let earlier = earlier_hook(&file);

        if hook.state == State::Edited {
            let cause = format!("{} was edited after preflight installed it", file.display());
            return Err(Error::new(cause).hint(format!(
                "move your lines to {}, delete the hook, and try again",
                earlier.display()
            )));
        }

        if has_two_hooks_of_the_user(status, hook) {
            let cause = format!(
                "{} was replaced, and {} still holds an older hook",
                file.display(),
                earlier.display()
            );
            return Err(Error::new(cause).hint("merge the two into one, and try again"));
        }
    }
    Ok(())
}

/// Whether the shim was overwritten with a hook that differs from the one which it had set aside.
/// There is only room to keep one of the two.
fn has_two_hooks_of_the_user(status: &Status, hook: &Hook) -> bool {
    let Some(earlier) = &hook.runs_first else {
        return false;
    };
    if !hook.is_foreign(&status.folder) {
        return false;
    }

    let file = status.folder.join(hook.name);
    if status.owner.is_some() && shim_moved_by_pre_commit(&file).is_some() {
        return false;
    }

    fs::read(&file).ok() != fs::read(earlier).ok()
}
