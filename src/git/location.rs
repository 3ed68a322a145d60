//! Finds the folders of a repository.

use std::path::{Path, PathBuf};

use super::command::{Git, mentions_any};
use crate::error::{Error, Result};
use crate::sys::process::Process;
use crate::sys::{env, unix};

const NO_CHECKOUT_MESSAGES: [&str; 2] = ["not a git repository", "must be run in a work tree"];

/// Where a checkout and its repository are. All paths are absolute and free of symlinks.
pub struct Location {
    pub root: PathBuf,
    pub git_dir: PathBuf,
    pub common_dir: PathBuf,
    pub object_format: String,
}

impl Location {
    /// Asks the git program. Gives `None` if it does not run in the checkout of a repository.
    pub fn from_git(git: Process) -> Result<Option<Self>> {
        let output = git
            .env("LC_ALL", "C")
            .args(["rev-parse", "--path-format=absolute"])
            .args(["--show-toplevel", "--git-dir", "--git-common-dir"])
            .arg("--show-object-format")
            .output()?;

        if output.status.success()
            && let Some(location) = Self::parse(&output.stdout)
        {
            return Ok(Some(location));
        }

        let stderr = String::from_utf8_lossy(&output.stderr);
        if mentions_any(&stderr, &NO_CHECKOUT_MESSAGES) {
            return Ok(None);
        }
        Err(Git::failure("rev-parse", &output)
            .hint("preflight needs git 2.39 or later, and a repository that git can read"))
    }

    /// Asks the git program, which runs in `root`. Gives `None` unless it finds a bare repository.
    pub fn of_bare(git: Process, root: &Path) -> Result<Option<Self>> {
        let output = git
            .args(["rev-parse", "--path-format=absolute"])
            .args(["--is-bare-repository", "--git-dir", "--git-common-dir"])
            .arg("--show-object-format")
            .output()?;

        let Some(other_lines) = output.stdout.strip_prefix(b"true") else {
            return Ok(None);
        };
        let root = root.as_os_str().as_encoded_bytes();
        Ok(Self::parse(&[root, other_lines].concat()))
    }

    fn parse(stdout: &[u8]) -> Option<Self> {
        let lines: Vec<&[u8]> = stdout
            .trim_ascii_end()
            .split(|byte| *byte == b'\n')
            .collect();
        let [root, git_dir, common_dir, object_format] = lines[..] else {
            return None;
        };

        Some(Self {
            root: unix::path_from_bytes(root),
            git_dir: unix::path_from_bytes(git_dir),
            common_dir: unix::path_from_bytes(common_dir),
            object_format: String::from_utf8_lossy(object_format).into_owned(),
        })
    }

    /// Asks gix, which saves a process. Gives `None` unless `root` is the top of a sound checkout.
    pub fn from_gix(repo: &gix::Repository, root: &Path) -> Option<Self> {
        let work_tree = resolve(repo.workdir()?, root)?;
        if work_tree != root || repo.head().is_err() {
            return None;
        }

        Some(Self {
            root: work_tree,
            git_dir: resolve(repo.git_dir(), root)?,
            common_dir: resolve(repo.common_dir(), root)?,
            object_format: repo.object_hash().to_string(),
        })
    }
}

/// Resolves symlinks. `root` has none, so the usual paths are spared the system calls, which add
/// up in a sweep of many repositories.
fn resolve(path: &Path, root: &Path) -> Option<PathBuf> {
    let is_plain_git_folder = path == root.join(".git") && !path.is_symlink();
    if path == root || is_plain_git_folder {
        return Some(path.to_owned());
    }
    path.canonicalize().ok()
}

/// The top of the repository; outside one, the current folder. It needs no working git.
pub fn project_root() -> Result<PathBuf> {
    let here = std::env::current_dir()
        .map_err(|error| Error::new(format!("cannot read the current folder: {error}")))?;
    let top = here.ancestors().find(|folder| folder.join(".git").exists());

    Ok(top.unwrap_or(&here).to_owned())
}

/// The checkout that a workflow's job runs in, which is trusted whoever owns it. In a container it
/// belongs to the runner's user, and git refuses it unless `safe.directory` names it.
pub fn checkout_of_job() -> Option<String> {
    env::variable(env::GITHUB_ACTIONS)?;
    let workspace = Path::new(&env::variable(env::GITHUB_WORKSPACE)?)
        .canonicalize()
        .ok()?;

    let root = project_root()
        .ok()
        .filter(|root| root.starts_with(workspace))?;
    Some(root.to_string_lossy().into_owned())
}
