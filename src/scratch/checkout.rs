//! Checks a commit out as a repository of its own, so that a test's git commands cannot reach the user's.

use std::path::{Path, PathBuf};

use super::submodules;
use crate::error::{Error, Result};
use crate::git::store::Store;
use crate::git::{Commit, Git};
use crate::sys::{files, process};

/// What a scratch repository borrows.
pub struct Lender {
    pub objects: PathBuf,
    pub object_format: String,
    pub tags: Vec<(String, String)>,
    pub shallow: PathBuf,
    pub user: Vec<(&'static str, String)>,
}

/// The index is kept outside the tree, where no test can tamper with what it says is clean.
pub fn check_out(store: &Store, commit: &Commit, tree: &Path, index: &Path) -> Result<()> {
    let repo = &store.repo;
    files::remove(&index.with_extension("lock"))?;
    let switch = || switch_files(|| store.git_on(tree, index), &commit.id, tree);
    // A test can leave a tree that git cannot clean, such as a read-only folder.
    switch().or_else(|_| {
        files::remove(tree)?;
        files::remove(index)?;
        switch()
    })?;
    require_lfs_if_used(store, commit)?;
    let mut user = Vec::new();
    for key in ["name", "email"] {
        user.extend(
            repo.config(&format!("user.{key}"))?
                .map(|value| (key, value)),
        );
    }
    let tags = repo.refs("refs/tags/")?;
    let lender = Lender {
        objects: store.objects(),
        object_format: repo.object_format.clone(),
        tags,
        shallow: repo.common_dir.join("shallow"),
        user,
    };
    make_repository(tree, &commit.id, index, &lender)?;
    submodules::populate(store, tree, &repo.root, &repo.common_dir, 0)
}

pub fn switch_files(git: impl Fn() -> Git, commit: &str, tree: &Path) -> Result<()> {
    files::create_folder(tree)?;
    files::remove(&tree.join(".git"))?;
    git()
        .config("checkout.workers", "0")
        .args(["read-tree", "--reset", "-u", commit])
        .bytes()?;
    git().args(["clean", "-ffdxq"]).bytes().map(drop)
}

/// Written by hand: it is a few small files, and no template or hook of the user's gets in.
pub fn make_repository(tree: &Path, commit: &str, index: &Path, lender: &Lender) -> Result<()> {
    let git_dir = tree.join(".git");
    let mut config = match lender.object_format.as_str() {
        "sha1" => "[core]\nrepositoryformatversion = 0\nbare = false\n".to_owned(),
        format => format!(
            "[core]\nrepositoryformatversion = 1\nbare = false\n[extensions]\nobjectformat = {format}\n"
        ),
    };
    for (key, value) in &lender.user {
        config += &format!(
            "[user]\n{key} = \"{}\"\n",
            value
                .replace('\\', r"\\")
                .replace('"', "\\\"")
                .replace('\n', " ")
        );
    }
    files::write(&git_dir.join("config"), config)?;
    files::write(&git_dir.join("HEAD"), format!("{commit}\n"))?;
    files::write(
        &git_dir.join("objects/info/alternates"),
        [lender.objects.as_os_str().as_encoded_bytes(), b"\n"].concat(),
    )?;
    files::write(
        &git_dir.join("packed-refs"),
        lender
            .tags
            .iter()
            .map(|(name, id)| format!("{id} {name}\n"))
            .collect::<String>(),
    )?;
    files::create_folder(&git_dir.join("refs/heads"))?;
    if lender.shallow.exists() {
        files::copy(&lender.shallow, &git_dir.join("shallow"))?;
    }
    files::copy(index, &git_dir.join("index"))
}

/// Without Git LFS the tests would read pointer files, and fail on the base too, which would pass as debt.
fn require_lfs_if_used(store: &Store, commit: &Commit) -> Result<()> {
    let attributes = store.file(commit, ".gitattributes")?.unwrap_or_default();
    let uses_lfs = String::from_utf8_lossy(&attributes)
        .lines()
        .any(|line| !line.starts_with('#') && line.contains("filter=lfs"));
    if uses_lfs
        && (process::find_program("git-lfs").is_none()
            || store
                .repo
                .git()
                .args(["config", "--get-regexp", r"^filter\.lfs\."])
                .text_if_ok()?
                .is_none())
    {
        return Err(
            Error::new("this project keeps files in Git LFS, which is not set up here")
                .hint("install Git LFS and run `git lfs install`"),
        );
    }
    Ok(())
}
