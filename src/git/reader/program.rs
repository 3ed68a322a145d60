//! Reads a repository through the git program, which understands every kind of repository.

use std::path::PathBuf;

use super::interface::{FileLookup, Reader, Ref};
use crate::error::Result;
use crate::git::command::Git;
use crate::git::id::{Commit, CommitId, TreeId};
use crate::git::location::Location;

pub struct ProgramReader {
    root: PathBuf,
    git_dir: PathBuf,
}

impl ProgramReader {
    pub fn new(location: &Location) -> Self {
        Self {
            root: location.root.clone(),
            git_dir: location.git_dir.clone(),
        }
    }

    fn git(&self) -> Git {
        Git::at(&self.root)
            .env("GIT_DIR", &self.git_dir)
            .env("GIT_WORK_TREE", &self.root)
            .offline()
    }
}

impl Reader for ProgramReader {
    fn find(&self, revision: &str) -> Result<Option<Commit>> {
        let id = self
            .git()
            .args(["rev-parse", "-q", "--verify", "--end-of-options"])
            .args([format!("{revision}^{{commit}}")])
            .text_if_ok()?;
        let Some(id) = id else {
            return Ok(None);
        };

        // The tree's id is read from the commit, since a partial clone may lack the tree itself.
        let commit = self.git().args(["cat-file", "commit", &id]).text()?;
        let first_line = commit.lines().next().unwrap_or_default();
        let Some(tree) = first_line.strip_prefix("tree ") else {
            return Ok(None);
        };

        Ok(Some(Commit {
            id: CommitId::new(id),
            tree: TreeId::new(tree),
        }))
    }

    fn has_commit(&self, id: &CommitId) -> Result<bool> {
        Ok(self.find(id)?.is_some())
    }

    fn refs(&self, prefix: &str) -> Result<Vec<Ref>> {
        let format = "--format=%(refname) %(objectname) %(symref)";
        let listing = self.git().args(["for-each-ref", format, prefix]).text()?;

        let mut refs = Vec::new();
        for line in listing.lines() {
            // A symbolic ref has a third column.
            let columns: Vec<&str> = line.split_whitespace().collect();
            if let [name, id] = columns[..] {
                refs.push(Ref {
                    full_name: name.to_owned(),
                    object: id.to_owned(),
                });
            }
        }
        Ok(refs)
    }

    fn symbolic_target(&self, name: &str) -> Result<Option<String>> {
        self.git().args(["symbolic-ref", "-q", name]).text_if_ok()
    }

    fn config(&self, key: &str) -> Result<Option<String>> {
        self.git().args(["config", "--get", key]).text_if_ok()
    }

    fn remotes(&self) -> Result<Vec<String>> {
        let listing = self.git().args(["remote"]).text()?;
        Ok(listing.lines().map(str::to_owned).collect())
    }

    fn file(&self, _commit: &Commit, _path: &str) -> FileLookup {
        FileLookup::Unknown
    }

    fn gix(&self) -> Option<gix::Repository> {
        None
    }
}
