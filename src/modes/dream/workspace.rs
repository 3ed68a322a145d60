//! The folder that a dream examines, with its settings and its git history.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use globset::GlobSet;

use super::git_query::git_at;
use super::issue::Check;
use super::layout::{Layout, as_prefix};
use super::project_files;
use crate::error::{Error, Result};
use crate::git::Git;
use crate::policy::{self, Policy};
use crate::text::{path_glob, path_globs};

pub struct Workspace {
    pub root: PathBuf,
    pub(super) policy: policy::Dream,
    /// The files that git does not ignore.
    pub(super) project_files: Vec<String>,
    pub(super) layout: Layout,
    /// The entries of `dream.roots` that lead to no folder.
    pub(super) missing_roots: Vec<String>,
    /// The checks that `dream.off` names.
    pub(super) turned_off: Vec<Check>,
    ignored: GlobSet,
}

impl Workspace {
    pub fn open(root: &Path) -> Result<Self> {
        if !root.is_dir() {
            let cause = format!("the workspace {} is not a folder", root.display());
            return Err(Error::new(cause).hint("check --workspace"));
        }

        let root = root
            .canonicalize()
            .map_err(|error| Error::new(format!("cannot read {}: {error}", root.display())))?;
        let policy = Policy::dream_in(&root)?;
        let project_files = project_files::list(&root);

        let ignored = path_globs(&policy.ignore).map_err(|error| error.within("dream.ignore"))?;

        let mut turned_off = Vec::new();
        for name in &policy.off {
            turned_off.push(Check::named(name).map_err(|error| error.within("dream.off"))?);
        }

        let mut declared_roots = Vec::new();
        let mut missing_roots = Vec::new();
        for pattern in &policy.roots {
            let folders = folders_matching(&root, pattern, &project_files)?;
            if folders.is_empty() {
                missing_roots.push(pattern.clone());
            }
            declared_roots.extend(folders);
        }

        Ok(Self {
            layout: Layout::new(&declared_roots, &project_files),
            root,
            policy,
            project_files,
            missing_roots,
            turned_off,
            ignored,
        })
    }

    /// Whether a path from the root leads to a file or a folder.
    pub(super) fn has(&self, path: impl AsRef<Path>) -> bool {
        self.root.join(path).exists()
    }

    /// Whether `dream.ignore` covers a path from the root.
    pub(super) fn ignores(&self, path: &str) -> bool {
        self.ignored.is_match(path)
    }

    pub(super) fn is_on(&self, check: Check) -> bool {
        !self.turned_off.contains(&check)
    }

    pub(super) fn git(&self) -> Git {
        git_at(&self.root)
    }
}

/// The folders that one entry of `dream.roots` stands for.
fn folders_matching(root: &Path, pattern: &str, project_files: &[String]) -> Result<Vec<String>> {
    // A folder's own name may have characters that mean something in a pattern.
    if root.join(pattern).is_dir() {
        return Ok(vec![pattern.to_owned()]);
    }

    let glob = path_glob(as_prefix(pattern).trim_end_matches('/'))
        .map_err(|error| error.within("dream.roots"))?
        .compile_matcher();

    let mut folders = BTreeSet::new();
    for path in project_files {
        for (slash, _) in path.match_indices('/') {
            folders.insert(&path[..slash]);
        }
    }

    folders.retain(|folder| glob.is_match(folder));
    Ok(folders.into_iter().map(str::to_owned).collect())
}
