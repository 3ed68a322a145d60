//! The tags and branches of a scratch repository. Tests use them to find the project's version, or
//! to compare the tree with the base.

use std::collections::BTreeMap;

use crate::error::Result;
use crate::git::{Commit, Ref, Repo};

const USUAL_BRANCHES: [&str; 2] = ["main", "master"];

/// The commit that the changes in a tree were merged into.
#[derive(Debug, Clone)]
pub struct Base {
    /// `None` for a tag or a bare commit.
    pub branch: Option<String>,
    pub commit: Commit,
}

impl Base {
    pub fn without_branch(commit: &Commit) -> Self {
        Self {
            branch: None,
            commit: commit.clone(),
        }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Refs {
    pub tags: Vec<Ref>,
    /// The commit of each local and remote-tracking branch, by its full name.
    pub branches: BTreeMap<String, String>,
    /// The branch that each remote's `HEAD` points to, both by their full names.
    pub remote_heads: BTreeMap<String, String>,
}

impl Refs {
    /// The tags and default branches as the user has them, and the base's branch at the base. Other
    /// branches are left out, because no test can rely on them.
    pub fn of(repo: &Repo, base: &Base) -> Result<Self> {
        let mut refs = Self {
            tags: repo.refs("refs/tags/")?,
            ..Self::default()
        };

        let mut default_branches = USUAL_BRANCHES.map(String::from).to_vec();
        let mut prefixes = vec!["refs/heads/".to_owned()];
        for remote in repo.remotes()? {
            let prefix = format!("refs/remotes/{remote}/");
            let head = format!("{prefix}HEAD");

            if let Some(target) = repo.symbolic_target(&head)?
                && let Some(branch) = target.strip_prefix(&prefix)
            {
                default_branches.push(branch.to_owned());
                refs.remote_heads.insert(head, target);
            }
            prefixes.push(prefix);
        }

        for prefix in &prefixes {
            for branch in &default_branches {
                let name = format!("{prefix}{branch}");
                if let Some(commit) = repo.find(&name)? {
                    refs.branches.insert(name, commit.id.to_string());
                }
            }

            // The user's own copy of this branch may be behind the base, or ahead of it.
            if let Some(branch) = &base.branch {
                let name = format!("{prefix}{branch}");
                refs.branches.insert(name, base.commit.id.to_string());
            }
        }
        Ok(refs)
    }

    /// The content of git's `packed-refs` file.
    pub fn packed(&self) -> String {
        let mut lines = String::new();
        for (name, commit) in &self.branches {
            lines += &format!("{commit} {name}\n");
        }
        for tag in &self.tags {
            lines += &format!("{} {}\n", tag.object, tag.full_name);
        }
        lines
    }
}
