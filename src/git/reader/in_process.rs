//! Reads a repository with gix, which is faster than starting git for each question.

use std::fmt::Display;
use std::path::Path;

use super::interface::{FileLookup, Reader, Ref};
use super::program::ProgramReader;
use crate::error::{Error, Result};
use crate::git::id::{Commit, CommitId, TreeId};
use crate::git::location::Location;

/// Opens a repository, unless it is of a kind for which gix would give wrong answers.
pub fn open_with_gix(path: &Path) -> Option<gix::ThreadSafeRepository> {
    // Without this, gix opens another user's repository and silently ignores its remotes.
    let mut options = gix::open::Options::default().bail_if_untrusted(true);
    // A hook's GIT_INDEX_FILE and GIT_WORK_TREE would point gix at another repository.
    options.permissions.env.git_prefix = gix::sec::Permission::Deny;

    let shared = match gix::ThreadSafeRepository::open_opts(path, options) {
        Ok(shared) => shared,
        Err(error) => {
            log::debug!(
                "git reads {}, since gix cannot open it: {error}",
                path.display()
            );
            return None;
        }
    };

    if let Some(reason) = reason_to_use_git(&shared.to_thread_local()) {
        log::debug!("git reads {}, since {reason}", path.display());
        return None;
    }
    Some(shared)
}

fn reason_to_use_git(repo: &gix::Repository) -> Option<&'static str> {
    let ref_storage = repo
        .config_snapshot()
        .string("extensions.refStorage")
        .map(|name| name.to_string());
    if ref_storage.is_some_and(|storage| storage != "files") {
        return Some("gix finds no refs in a reftable");
    }
    if is_partial_clone(repo) {
        return Some("gix cannot fetch what a partial clone lacks");
    }
    if repo.references().is_err() {
        return Some("gix cannot read its packed refs");
    }
    None
}

fn is_partial_clone(repo: &gix::Repository) -> bool {
    let config = repo.config_snapshot();
    if config.string("extensions.partialClone").is_some() {
        return true;
    }

    repo.remote_names().iter().any(|remote| {
        let key = format!("remote.{remote}.promisor");
        config.string(key.as_str()).is_some()
    })
}

pub struct GixReader {
    shared: gix::ThreadSafeRepository,
    /// For the revisions that people type, of which git knows more spellings than gix.
    program: ProgramReader,
}

impl GixReader {
    pub fn new(shared: gix::ThreadSafeRepository, location: &Location) -> Self {
        Self {
            shared,
            program: ProgramReader::new(location),
        }
    }

    fn repo(&self) -> gix::Repository {
        self.shared.to_thread_local()
    }

    fn resolve(&self, revision: &str) -> Option<Commit> {
        let repo = self.repo();
        let id = repo.rev_parse_single(revision).ok()?;
        let commit = id.object().ok()?.peel_to_commit().ok()?;
        let tree = commit.tree_id().ok()?;

        Some(Commit {
            id: CommitId::new(commit.id.to_string()),
            tree: TreeId::new(tree.to_string()),
        })
    }

    /// Gives `None` for a symlink, and for a merged tree, which only preflight's store holds.
    fn look_up_file(&self, commit: &Commit, path: &str) -> Option<FileLookup> {
        let repo = self.repo();
        let tree_id = gix::ObjectId::from_hex(commit.tree.as_bytes()).ok()?;
        let tree = repo.find_tree(tree_id).ok()?;

        let Some(entry) = tree.lookup_entry_by_path(path).ok()? else {
            return Some(FileLookup::Absent);
        };
        if !entry.mode().is_blob() {
            return None;
        }

        let blob = entry.object().ok()?;
        Some(FileLookup::Found(blob.detach().data))
    }
}

impl Reader for GixReader {
    fn find(&self, revision: &str) -> Result<Option<Commit>> {
        if let Some(commit) = self.resolve(revision) {
            return Ok(Some(commit));
        }

        // gix understands every full ref name, so this one does not exist.
        if revision.starts_with("refs/") {
            return Ok(None);
        }

        log::debug!("gix does not know the revision `{revision}`, so git is asked");
        self.program.find(revision)
    }

    fn has_commit(&self, id: &CommitId) -> Result<bool> {
        match gix::ObjectId::from_hex(id.as_bytes()) {
            Ok(full_id) => Ok(self.repo().find_commit(full_id).is_ok()),
            Err(_) => Ok(self.find(id)?.is_some()),
        }
    }

    fn refs(&self, prefix: &str) -> Result<Vec<Ref>> {
        let repo = self.repo();
        let all = repo.references().map_err(cannot_list_refs)?;

        // Like git, this passes over a ref that is broken.
        let mut refs = Vec::new();
        for reference in all.prefixed(prefix).map_err(cannot_list_refs)?.flatten() {
            if let Some(id) = reference.try_id() {
                refs.push(Ref {
                    full_name: reference.name().as_bstr().to_string(),
                    object: id.to_string(),
                });
            }
        }
        Ok(refs)
    }

    fn symbolic_target(&self, name: &str) -> Result<Option<String>> {
        let repo = self.repo();
        let Ok(reference) = repo.find_reference(name) else {
            return Ok(None);
        };

        let target = reference.target();
        Ok(target.try_name().map(|name| name.as_bstr().to_string()))
    }

    fn config(&self, key: &str) -> Result<Option<String>> {
        let repo = self.repo();
        let config = repo.config_snapshot();
        Ok(config.string(key).map(|value| value.to_string()))
    }

    fn remotes(&self) -> Result<Vec<String>> {
        let repo = self.repo();
        Ok(repo
            .remote_names()
            .iter()
            .map(ToString::to_string)
            .collect())
    }

    fn file(&self, commit: &Commit, path: &str) -> FileLookup {
        self.look_up_file(commit, path).unwrap_or_else(|| {
            log::debug!("gix cannot read {path} in {}, so git is asked", commit.id);
            FileLookup::Unknown
        })
    }

    fn gix(&self) -> Option<gix::Repository> {
        Some(self.repo())
    }
}

fn cannot_list_refs(error: impl Display) -> Error {
    Error::new(format!("cannot list the repository's refs: {error}")).hint("run `git fsck`")
}
