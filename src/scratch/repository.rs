//! Turns a folder into a git repository at one commit. A scratch tree and each of its submodules
//! are made this way.

use std::path::{Path, PathBuf};

use super::refs::Refs;
use crate::error::Result;
use crate::git::{CommitId, Git};
use crate::sys::files;

/// What a scratch repository takes over from the repository that it stands for.
#[derive(Default)]
pub struct Metadata {
    /// The object folder that it reads through git's alternates.
    pub objects: PathBuf,
    pub object_format: String,
    pub user_name: Option<String>,
    pub user_email: Option<String>,
    pub refs: Refs,
    pub shallow_file: Option<PathBuf>,
}

/// The file that lists where a shallow clone's history ends, if `git_dir` is one.
pub fn shallow_file(git_dir: &Path) -> Option<PathBuf> {
    let file = git_dir.join("shallow");
    file.exists().then_some(file)
}

/// Leaves exactly the files of `commit` in `tree`. `git` makes commands with that work tree.
pub fn switch_files(git: impl Fn() -> Git, commit: &CommitId, tree: &Path) -> Result<()> {
    files::create_folder(tree)?;
    files::remove(&tree.join(".git"))?;

    // Zero workers means one for each core.
    git()
        .config("checkout.workers", "0")
        .args(["read-tree", "--reset", "-u", commit.as_str()])
        .bytes()?;
    git().args(["clean", "-ffdxq"]).bytes()?;
    Ok(())
}

/// Writes the `.git` folder of `tree`, with a detached `HEAD` and a copy of `index`.
///
/// It is only a few small files. `git init` would also copy in the user's templates and hooks.
pub fn create(tree: &Path, commit: &CommitId, index: &Path, metadata: &Metadata) -> Result<()> {
    let git_dir = tree.join(".git");
    files::write(&git_dir.join("config"), config_file(metadata))?;
    files::write(&git_dir.join("HEAD"), format!("{commit}\n"))?;

    let mut alternates = metadata.objects.as_os_str().as_encoded_bytes().to_vec();
    alternates.push(b'\n');
    files::write(&git_dir.join("objects/info/alternates"), alternates)?;

    files::write(&git_dir.join("packed-refs"), metadata.refs.packed())?;
    for (name, target) in &metadata.refs.remote_heads {
        files::write(&git_dir.join(name), format!("ref: {target}\n"))?;
    }
    files::create_folder(&git_dir.join("refs/heads"))?;

    if let Some(shallow_file) = &metadata.shallow_file {
        files::copy(shallow_file, &git_dir.join("shallow"))?;
    }
    files::copy(index, &git_dir.join("index"))
}

fn config_file(metadata: &Metadata) -> String {
    let mut config = String::from("[core]\nbare = false\n");

    let format = &metadata.object_format;
    if format == "sha1" {
        config += "repositoryformatversion = 0\n";
    } else {
        config += "repositoryformatversion = 1\n";
        config += &format!("[extensions]\nobjectformat = {format}\n");
    }

    if let Some(name) = &metadata.user_name {
        config += &format!("[user]\nname = {}\n", quoted(name));
    }
    if let Some(email) = &metadata.user_email {
        config += &format!("[user]\nemail = {}\n", quoted(email));
    }
    config
}

/// A value as git's configuration files spell it.
fn quoted(value: &str) -> String {
    let escaped = value
        .replace('\\', r"\\")
        .replace('"', "\\\"")
        .replace('\n', " ");
    format!("\"{escaped}\"")
}
