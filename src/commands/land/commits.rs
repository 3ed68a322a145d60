//! Writes the commits of a landing, as the user.

use super::message::{Original, merge_message, squash_message};
use super::request::Style;
use crate::error::{Error, Result};
use crate::gate::merges::MergeStep;
use crate::git::store::Store;
use crate::git::{Commit, CommitId, Git, Repo, TreeId};

/// Fails if git would refuse to commit because it does not know who the user is.
pub fn require_identity(repo: &Repo) -> Result<()> {
    for identity in ["GIT_COMMITTER_IDENT", "GIT_AUTHOR_IDENT"] {
        if repo.git().args(["var", identity]).text_if_ok()?.is_none() {
            return Err(Error::new(
                "git has no identity to commit with: your name or email is unknown",
            )
            .hint("set `user.name` and `user.email` with `git config`"));
        }
    }
    Ok(())
}

pub struct Committer<'a> {
    store: &'a Store,
    style: Style,
    signs: bool,
}

impl<'a> Committer<'a> {
    pub fn new(store: &'a Store, style: Style) -> Result<Self> {
        // `git commit-tree` does not read this setting by itself.
        let signs = store
            .git()
            .args(["config", "--type=bool", "--default=false", "commit.gpgSign"])
            .text()?;

        Ok(Self {
            store,
            style,
            signs: signs == "true",
        })
    }

    /// Commits one step after the other on top of `base`, in the store. Gives the last commit, with
    /// the tree that git finds in it.
    pub fn commit_each(&self, base: &Commit, steps: &[MergeStep]) -> Result<Commit> {
        let mut tip = base.clone();
        let mut on_base = vec![&base.id];

        for step in steps {
            if !self.is_needless(&tip, step)? {
                let id = match self.style {
                    Style::Merge => self.merge_commit(&tip.id, step)?,
                    Style::Squash => self.squashed_commit(&tip.id, step, &on_base)?,
                };
                tip = Commit {
                    id,
                    tree: step.tree.clone(),
                };
            }
            on_base.push(&step.change.commit);
        }

        let tree_of_tip = format!("{}^{{tree}}", tip.id);
        let tree = self.store.git().args(["rev-parse", &tree_of_tip]).text()?;
        Ok(Commit {
            id: tip.id,
            tree: TreeId::new(tree),
        })
    }

    /// Whether an earlier change has already brought this one along, as the top of a stack does.
    fn is_needless(&self, tip: &Commit, step: &MergeStep) -> Result<bool> {
        if step.tree != tip.tree {
            return Ok(false);
        }

        match self.style {
            Style::Squash => Ok(true),
            // Without a merge commit, git would not count a branch with the same edits as merged.
            Style::Merge => {
                let question = ["merge-base", "--is-ancestor", &step.change.commit, &tip.id];
                Ok(self.store.git().args(question).text_if_ok()?.is_some())
            }
        }
    }

    fn merge_commit(&self, parent: &CommitId, step: &MergeStep) -> Result<CommitId> {
        let parents = [parent, &step.change.commit];
        self.write(
            self.store.git(),
            step,
            &parents,
            &merge_message(&step.change),
        )
    }

    /// `on_base` are the commits whose history has landed, and so is not this change's own.
    fn squashed_commit(
        &self,
        parent: &CommitId,
        step: &MergeStep,
        on_base: &[&CommitId],
    ) -> Result<CommitId> {
        let originals = self.own_commits(&step.change.commit, on_base)?;

        let mut git = self.store.git();
        if let Some(first) = originals.first() {
            git = git
                .env("GIT_AUTHOR_NAME", &first.name)
                .env("GIT_AUTHOR_EMAIL", &first.email)
                .env("GIT_AUTHOR_DATE", format!("@{}", first.date));
        }

        let message = squash_message(&step.change, &originals);
        self.write(git, step, &[parent], &message)
    }

    /// The commits of a change that are not merges, oldest first.
    fn own_commits(&self, tip: &CommitId, on_base: &[&CommitId]) -> Result<Vec<Original>> {
        let entries = self
            .store
            .git()
            .args(["log", "-z", "--topo-order", "--reverse", "--no-merges"])
            .args(["--no-show-signature", "--encoding=UTF-8", "--date=raw"])
            .args([Original::FORMAT, "--stdin"])
            .input(range(tip, on_base))
            .fields()?;

        Ok(entries
            .iter()
            .filter_map(|entry| Original::parse(entry))
            .collect())
    }

    fn write(
        &self,
        git: Git,
        step: &MergeStep,
        parents: &[&CommitId],
        message: &str,
    ) -> Result<CommitId> {
        let mut git = git
            .config("i18n.commitEncoding", "UTF-8")
            .args(["commit-tree", &step.tree]);
        for parent in parents {
            git = git.args(["-p", parent]);
        }

        let mut attempt = "commit";
        if self.signs {
            git = git.args(["-S"]);
            attempt = "sign the commit of";
        }

        let id = git.input(message).text();
        id.map(CommitId::new)
            .map_err(|error| error.within(format!("cannot {attempt} `{}`", step.change.name)))
    }

    /// Gives the user's repository the new commits and the files that merging made, so that it
    /// does not depend on the cache.
    pub fn copy_to_repository(
        &self,
        tip: &Commit,
        base: &Commit,
        steps: &[MergeStep],
    ) -> Result<()> {
        let mut present = vec![&base.id];
        present.extend(steps.iter().map(|step| &step.change.commit));
        let new_commits = range(&tip.id, &present);

        // `--local` leaves out the objects that the store only borrows from the repository.
        let pack = self
            .store
            .git()
            .args(["pack-objects", "--quiet", "--revs", "--local", "--stdout"])
            .input(new_commits.as_str())
            .bytes()?;

        let repo = &self.store.repo;
        repo.git()
            .args(["unpack-objects", "-q"])
            .input(pack)
            .bytes()?;

        // Git makes the same check before it lets a fetch or a push move a branch.
        repo.git()
            .args(["rev-list", "--objects", "--quiet", "--stdin"])
            .input(new_commits)
            .bytes()?;
        Ok(())
    }
}

/// Input for git that means the history of `tip` without that of the `excluded`.
fn range(tip: &CommitId, excluded: &[&CommitId]) -> String {
    let mut lines = format!("{tip}\n");
    for commit in excluded {
        lines += &format!("^{commit}\n");
    }
    lines
}
