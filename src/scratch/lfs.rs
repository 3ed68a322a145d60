//! Makes sure that a scratch tree holds the content of its Git LFS files, and not their pointers.
//!
//! Tests that read a pointer fail. They would fail on the base too, so a real break would pass as
//! an old failure. Many settings make LFS leave a pointer in place, and a tree that is reused may
//! have one from an earlier run, so the files themselves are looked at.

use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::git::store::Store;
use crate::git::{Commit, Git, Repo, split_nul};
use crate::sys::{files, process, unix};

/// How a pointer starts.
const POINTER_START: &[u8] = b"version https://git-lfs.github.com/spec/";

/// LFS takes no larger file for a pointer.
const POINTER_SIZE_LIMIT: u64 = 1024;

/// These undo whatever tells LFS to pass over a file, whether in git's settings or `.lfsconfig`.
const SETTINGS_TO_GET_EVERY_FILE: [(&str, &str); 5] = [
    ("filter.lfs.process", "git-lfs filter-process"),
    ("filter.lfs.required", "true"),
    ("lfs.fetchinclude", ""),
    ("lfs.fetchexclude", ""),
    ("lfs.skipdownloaderrors", "false"),
];
const VARIABLES_THAT_SKIP_FILES: [&str; 2] =
    ["GIT_LFS_SKIP_SMUDGE", "GIT_LFS_SKIP_DOWNLOAD_ERRORS"];

/// Gives an error if a pointer has to stay. `git` makes commands with `tree` as their work tree.
pub fn replace_pointers(repo: &Repo, git: impl Fn() -> Git, tree: &Path) -> Result<()> {
    let pointers = find_pointers(git(), tree)?;
    if pointers.is_empty() {
        return Ok(());
    }
    if !is_set_up(repo)? {
        let error = Error::new("this project keeps files in Git LFS, which is not set up here");
        return Err(error.hint("install Git LFS and run `git lfs install`"));
    }

    check_out_again(git(), tree, &pointers).map_err(content_is_missing)?;

    match pointers.iter().find(|path| is_pointer(&tree.join(path))) {
        Some(path) => {
            let cause = format!("{} is still a pointer", path.display());
            Err(content_is_missing(Error::new(cause)))
        }
        None => Ok(()),
    }
}

/// Whether `commit` brings a pointer to content that this machine has not downloaded. No process
/// is started to find out.
pub fn brings_absent_content(store: &Store, base: &Commit, commit: &Commit) -> bool {
    let downloads = store.repo.common_dir.join("lfs/objects");

    store
        .small_new_files(base, commit, POINTER_SIZE_LIMIT)
        .iter()
        .filter_map(|content| place_of_content(content))
        .any(|place| !downloads.join(place).exists())
}

/// Where LFS keeps what a pointer stands for, among its downloads. `None` for any other file.
fn place_of_content(file: &[u8]) -> Option<PathBuf> {
    let fields = std::str::from_utf8(file.strip_prefix(POINTER_START)?).ok()?;
    let id = fields
        .lines()
        .find_map(|line| line.strip_prefix("oid sha256:"))?;

    Some([id.get(..2)?, id.get(2..4)?, id].iter().collect())
}

fn content_is_missing(error: Error) -> Error {
    error
        .within("cannot get the content of a file in Git LFS")
        .hint("check that it was pushed, and that `git lfs fetch` works")
}

/// Git is asked which files are in LFS, since any folder's `.gitattributes` can say so.
fn find_pointers(git: Git, tree: &Path) -> Result<Vec<PathBuf>> {
    let listing = git
        .env("GIT_LITERAL_PATHSPECS", "0")
        .args(["ls-files", "-z", "--", ":(attr:filter=lfs)"])
        .bytes()?;

    let paths = split_nul(&listing).map(unix::path_from_bytes);
    Ok(paths.filter(|path| is_pointer(&tree.join(path))).collect())
}

fn is_pointer(file: &Path) -> bool {
    let is_small_file = std::fs::symlink_metadata(file)
        .is_ok_and(|metadata| metadata.is_file() && metadata.len() <= POINTER_SIZE_LIMIT);

    is_small_file && std::fs::read(file).is_ok_and(|content| content.starts_with(POINTER_START))
}

fn check_out_again(mut git: Git, tree: &Path, paths: &[PathBuf]) -> Result<()> {
    for (key, value) in SETTINGS_TO_GET_EVERY_FILE {
        git = git.config(key, value);
    }
    for name in VARIABLES_THAT_SKIP_FILES {
        git = git.env(name, "0");
    }

    // Git would not write a file that it takes to be up to date.
    let mut input = Vec::new();
    for path in paths {
        files::remove(&tree.join(path))?;
        input.extend_from_slice(path.as_os_str().as_encoded_bytes());
        input.push(0);
    }

    git.args(["checkout-index", "--index", "-z", "--stdin"])
        .input(input)
        .bytes()?;
    Ok(())
}

fn is_set_up(repo: &Repo) -> Result<bool> {
    if process::find_program("git-lfs").is_none() {
        return Ok(false);
    }

    let filter_settings = repo
        .git()
        .args(["config", "--get-regexp", r"^filter\.lfs\."])
        .text_if_ok()?;
    Ok(filter_settings.is_some())
}
