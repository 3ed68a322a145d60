//! Writes the uncommitted state of a checkout as a tree, without touching the user's index.

use std::path::Path;

use super::command::Git;
use super::id::TreeId;
use super::repo::Repo;
use crate::error::{Error, IoContext, Result};
use crate::sys::files;

pub struct Snapshot<'a> {
    pub repo: &'a Repo,
    /// The object folder that receives the tree and its files.
    pub objects: &'a Path,
    /// A free path for a copy of the user's index.
    pub index: &'a Path,
    /// The worktrees inside this one, which are left out.
    pub inner_worktrees: &'a [&'a Path],
}

impl Snapshot<'_> {
    pub fn write_tree(&self) -> Result<TreeId> {
        self.copy_index()?;
        self.clear_skip_flags()?;

        // Without `--sparse`, git passes over an edit outside a sparse checkout's folders.
        self.git().args(["add", "-A", "--sparse"]).bytes()?;
        self.leave_out_inner_worktrees()?;
        self.refuse_edited_submodules()?;

        let tree = self.git().args(["write-tree"]).text()?;
        Ok(TreeId::new(tree))
    }

    fn git(&self) -> Git {
        self.repo
            .git()
            .env("GIT_OBJECT_DIRECTORY", self.objects)
            .env("GIT_INDEX_FILE", self.index)
            .config("core.splitIndex", "false")
    }

    fn copy_index(&self) -> Result<()> {
        let original = self.repo.git_dir.join("index");
        let Ok(modified) = std::fs::metadata(&original).and_then(|meta| meta.modified()) else {
            return Ok(());
        };

        // Git rereads the files that are as new as the index. A copy with a later date would make
        // it miss an edit from that same moment.
        files::copy(&original, self.index)?;
        let copy = files::open_to_append(self.index)?;
        copy.set_modified(modified).at("write", self.index)
    }

    /// `git add` passes over files that are marked assume-unchanged or skip-worktree. Those that
    /// are absent keep their mark, so that a sparse checkout does not look like a deletion.
    fn clear_skip_flags(&self) -> Result<()> {
        let mut marked_paths = String::new();
        for entry in self.git().args(["ls-files", "-v", "-z"]).fields()? {
            if let Some(("h" | "s" | "S", path)) = entry.split_once(' ')
                && self.repo.root.join(path).exists()
            {
                marked_paths.push_str(path);
                marked_paths.push('\0');
            }
        }
        if marked_paths.is_empty() {
            return Ok(());
        }

        for flag in ["--no-assume-unchanged", "--no-skip-worktree"] {
            self.git()
                .args(["update-index", flag, "-z", "--stdin"])
                .input(marked_paths.as_str())
                .bytes()?;
        }
        Ok(())
    }

    /// `git add` has taken them for new submodules.
    fn leave_out_inner_worktrees(&self) -> Result<()> {
        if self.inner_worktrees.is_empty() {
            return Ok(());
        }

        self.git()
            .args(["update-index", "--force-remove", "--"])
            .args(self.inner_worktrees)
            .bytes()?;
        Ok(())
    }

    /// A tree names only a submodule's commit, so edits inside it would go untested.
    fn refuse_edited_submodules(&self) -> Result<()> {
        if !self.repo.root.join(".gitmodules").exists() {
            return Ok(());
        }

        // After `git add`, nothing else can still differ from the index.
        let edited = self
            .git()
            .args(["diff-files", "--name-only", "-z"])
            .args(["--ignore-submodules=untracked"])
            .fields()?;
        let Some(path) = edited.first() else {
            return Ok(());
        };

        let cause =
            format!("the submodule {path} has uncommitted edits, which --dirty cannot take in");
        Err(Error::new(cause).hint("commit them inside the submodule"))
    }
}
