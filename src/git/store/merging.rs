//! Merges commits without a checkout. The merged trees go to the store.

use std::io::Write as _;
use std::path::{Path, PathBuf};

use super::Store;
use crate::error::Result;
use crate::git::command::Git;
use crate::git::id::{Commit, CommitId, TreeId};
use crate::git::merge_driver::MergeDriver;
use crate::git::plumbing::{self, Merge, Version};
use crate::sys::files;

/// From this version on, `git merge-tree` can take its attributes from `GIT_ATTR_SOURCE`.
const FIRST_GIT_WITH_ATTRIBUTE_SOURCE: Version = Version {
    major: 2,
    minor: 43,
};

impl Store {
    /// Merges each pair of commits in memory, as git would in a checkout of `base`.
    pub fn merge(
        &self,
        base: &Commit,
        pairs: &[(&CommitId, &CommitId)],
    ) -> Result<Vec<Merge<TreeId>>> {
        self.merge_all(|| self.git_with_attributes_of(base), pairs)
    }

    /// Like [`Self::merge`], but files with the attribute `merge=union` are merged like any text.
    pub fn merge_without_union(
        &self,
        base: &Commit,
        pairs: &[(&CommitId, &CommitId)],
    ) -> Result<Vec<Merge<TreeId>>> {
        // A configured driver takes the place of the built-in one of the same name.
        let git = || {
            let git = self.git_with_attributes_of(base)?;
            Ok(git.config("merge.union.driver", "git merge-file %A %O %B"))
        };
        self.merge_all(git, pairs)
    }

    /// Like [`Self::merge`], but where both sides edit the same lines of a file, both are kept.
    pub fn merge_by_union(
        &self,
        base: &Commit,
        pairs: &[(&CommitId, &CommitId)],
    ) -> Result<Vec<Merge<TreeId>>> {
        let attributes = self.folder.join("union-attributes");
        files::replace(&attributes, |file| file.write_all(b"* merge=union\n"))?;

        let git = || {
            let git = self.git_with_attributes_of(base)?;
            Ok(git.config("core.attributesFile", &attributes.to_string_lossy()))
        };
        self.merge_all(git, pairs)
    }

    fn merge_all(
        &self,
        git: impl Fn() -> Result<Git>,
        pairs: &[(&CommitId, &CommitId)],
    ) -> Result<Vec<Merge<TreeId>>> {
        let mut merges = Vec::with_capacity(pairs.len());
        while merges.len() < pairs.len() {
            let remaining = &pairs[merges.len()..];
            merges.extend(self.mending(|| Self::merge_batch(git()?, remaining))?);
        }
        Ok(merges)
    }

    /// Merges at least one pair. Git ends a batch at the first pair that has no merge base.
    fn merge_batch(git: Git, pairs: &[(&CommitId, &CommitId)]) -> Result<Vec<Merge<TreeId>>> {
        let mut input = String::new();
        for (ours, theirs) in pairs {
            input += &format!("{ours} {theirs}\n");
        }
        let output = git
            .args(["merge-tree", "--stdin", "--name-only", "--no-messages"])
            .input(input)
            .output()?;

        let mut merges = plumbing::parse_merges(&output.stdout);
        if String::from_utf8_lossy(&output.stderr).contains("unrelated histories") {
            merges.push(Merge::Unrelated);
        } else if !output.status.success() || merges.is_empty() {
            return Err(Git::failure("merge-tree", &output).hint(
                "preflight needs git 2.39 or later, and a cache folder that it can write to",
            ));
        }
        Ok(merges)
    }

    /// Attributes such as `merge=union` must be the base's, whatever the user has checked out.
    fn git_with_attributes_of(&self, base: &Commit) -> Result<Git> {
        if self.git_version() >= FIRST_GIT_WITH_ATTRIBUTE_SOURCE {
            return Ok(self.git().env("GIT_ATTR_SOURCE", &base.tree));
        }

        log::debug!("this git is older than 2.43, so it merges in a copy of the base's attributes");
        let folder = self.write_attribute_files(base)?;
        let mut git = self.git_on(&folder, &folder.join(".no-index"));

        for driver in self.merge_drivers()? {
            git = git.config(&driver.key, &driver.run_in(&self.repo.root, &folder));
        }
        Ok(git)
    }

    fn merge_drivers(&self) -> Result<&[MergeDriver]> {
        if let Some(known) = self.merge_drivers.get() {
            return Ok(known);
        }

        let configured = MergeDriver::configured(&self.repo)?;
        Ok(self.merge_drivers.get_or_init(|| configured))
    }

    /// Gives a folder that holds the `.gitattributes` files of a commit, and nothing else of it.
    fn write_attribute_files(&self, commit: &Commit) -> Result<PathBuf> {
        let folder = self.folder.join("attributes").join(commit.tree.as_str());
        let complete_marker = folder.join(".complete");
        if complete_marker.exists() {
            return Ok(folder);
        }

        for path in self.paths(commit)? {
            if Path::new(&path).ends_with(".gitattributes") {
                let content = self.file(commit, &path)?.unwrap_or_default();
                files::save(&folder.join(path), content)?;
            }
        }

        files::write(&complete_marker, "")?;
        Ok(folder)
    }
}
