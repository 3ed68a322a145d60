//! The user's repository, read-only.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::command::Git;
use super::id::{Commit, CommitId};
use super::location::{Location, checkout_of_job};
use super::reader::{FileLookup, GixReader, ProgramReader, Reader, Ref, open_with_gix};
use super::worktree::{self, Worktree};
use crate::error::{Error, IoContext, Result};
use crate::sys::files;
use crate::sys::process::Process;

const SAFE_DIRECTORY: &str = "safe.directory";

/// Git that looks for a repository in this folder, and not above it.
fn git_confined_to(folder: &Path) -> Process {
    Process::new("git")
        .cwd(folder)
        .env("GIT_CEILING_DIRECTORIES", folder.parent().unwrap_or(folder))
}

pub struct Repo {
    /// The top of the checkout.
    pub root: PathBuf,
    /// The git folder of this worktree.
    pub git_dir: PathBuf,
    /// The git folder that all worktrees share, with the objects and the branches.
    pub common_dir: PathBuf,
    /// `sha1` or `sha256`.
    pub object_format: String,
    /// Settings for git commands, such as the header that authenticates a fetch.
    pub settings: Vec<(String, String)>,
    reader: Box<dyn Reader>,
    declared_hooks: OnceLock<Vec<String>>,
    worktrees: OnceLock<Vec<Worktree>>,
}

impl Repo {
    /// The repository of the current folder, or the one that a calling hook names.
    pub fn discover() -> Result<Self> {
        let trusted = checkout_of_job();
        let mut git = Process::inheriting("git");
        if let Some(folder) = &trusted {
            git = git.args(["-c", &format!("{SAFE_DIRECTORY}={folder}")]);
        }

        let Some(location) = Location::from_git(git)? else {
            return Err(
                Error::new("this folder is not in the checkout of a git repository")
                    .hint("run preflight from your project's checkout"),
            );
        };

        let gix = open_with_gix(&location.git_dir);
        let mut repo = Self::new(location, gix);
        if let Some(folder) = trusted {
            repo.settings.push((SAFE_DIRECTORY.to_owned(), folder));
        }
        Ok(repo)
    }

    /// Like [`Self::discover`], but a bare repository is opened through one of its worktrees.
    pub fn discover_any_checkout() -> Result<Self> {
        Self::discover().or_else(|no_checkout| {
            let worktrees = worktree::list(Git::at(Path::new("."))).unwrap_or_default();

            match worktrees.iter().find(|it| !it.is_bare && it.path.is_dir()) {
                Some(worktree) => Self::at(&worktree.path),
                None => Err(no_checkout),
            }
        })
    }

    /// The repository whose top is this very folder; never one further up.
    pub fn at(folder: &Path) -> Result<Self> {
        let root = folder.canonicalize().at("read", folder)?;

        if let Some(gix) = open_with_gix(&root) {
            if let Some(location) = Location::from_gix(&gix.to_thread_local(), &root) {
                return Ok(Self::new(location, Some(gix)));
            }
            log::debug!(
                "git reads {}, since gix sees no checkout there",
                root.display()
            );
        }

        match Location::from_git(git_confined_to(&root))? {
            Some(location) if location.root == root => Ok(Self::new(location, None)),
            _ => Err(Error::new("git does not take its .git for a repository")),
        }
    }

    /// The bare repository that this folder is, or that its `.git` names. It has no checkout, so
    /// only its refs and objects may be read.
    pub fn bare_at(folder: &Path) -> Result<Option<Self>> {
        let root = folder.canonicalize().at("read", folder)?;
        let Some(location) = Location::of_bare(git_confined_to(&root), &root)? else {
            return Ok(None);
        };

        let gix = open_with_gix(&location.git_dir);
        Ok(Some(Self::new(location, gix)))
    }

    /// The reader is gix if gix could open the repository, and otherwise the git program.
    fn new(location: Location, gix: Option<gix::ThreadSafeRepository>) -> Self {
        let reader: Box<dyn Reader> = match gix {
            Some(gix) => Box::new(GixReader::new(gix, &location)),
            None => Box::new(ProgramReader::new(&location)),
        };

        Self {
            root: location.root,
            git_dir: location.git_dir,
            common_dir: location.common_dir,
            object_format: location.object_format,
            settings: Vec::new(),
            reader,
            declared_hooks: OnceLock::new(),
            worktrees: OnceLock::new(),
        }
    }

    /// Git in another folder, with this repository's settings.
    pub fn git_at(&self, folder: &Path) -> Git {
        let mut git = Git::at(folder).knowing_hooks(self.declared_hooks());
        for (key, value) in &self.settings {
            git = git.config(key, value);
        }
        git
    }

    /// The names of the hooks that the configuration declares, as far as gix can read it.
    fn declared_hooks(&self) -> &[String] {
        self.declared_hooks.get_or_init(|| {
            let Some(repo) = self.reader() else {
                return Vec::new();
            };

            let config = repo.config_snapshot();
            let sections = config.sections_by_name("hook").into_iter().flatten();
            sections
                .filter_map(|section| Some(section.header().subsection_name()?.to_string()))
                .collect()
        })
    }

    /// Git in this checkout.
    pub fn git(&self) -> Git {
        self.git_at(&self.root)
            .env("GIT_DIR", &self.git_dir)
            .env("GIT_WORK_TREE", &self.root)
    }

    /// The repository as gix sees it, or `None` if only the git program reads it correctly.
    pub fn reader(&self) -> Option<gix::Repository> {
        self.reader.gix()
    }

    pub fn is_shallow(&self) -> bool {
        self.common_dir.join("shallow").exists()
    }

    /// The commit that a revision names, if there is one.
    pub fn find(&self, revision: &str) -> Result<Option<Commit>> {
        self.reader.find(revision)
    }

    /// Never fetches, not even in a partial clone.
    pub fn has_commit(&self, id: &CommitId) -> Result<bool> {
        self.reader.has_commit(id)
    }

    /// Like [`Self::find`], for a revision that the user named.
    pub fn require(&self, revision: &str) -> Result<Commit> {
        if let Some(commit) = self.find(revision)? {
            return Ok(commit);
        }

        if revision == "HEAD" {
            return Err(
                Error::new("the current branch has no commits yet").hint("make a first commit")
            );
        }
        Err(
            Error::new(format!("`{revision}` names no commit in this repository"))
                .hint("check the spelling, or fetch it first"),
        )
    }

    /// The refs under `prefix`, in name order.
    pub fn refs(&self, prefix: &str) -> Result<Vec<Ref>> {
        let mut refs = self.reader.refs(prefix)?;
        refs.sort();
        Ok(refs)
    }

    /// The full name of the ref that a symbolic ref points to.
    pub fn symbolic_target(&self, name: &str) -> Result<Option<String>> {
        self.reader.symbolic_target(name)
    }

    /// `None` on a detached HEAD.
    pub fn current_branch(&self) -> Result<Option<String>> {
        let Some(target) = self.symbolic_target("HEAD")? else {
            return Ok(None);
        };
        Ok(target.strip_prefix("refs/heads/").map(str::to_owned))
    }

    pub fn config(&self, key: &str) -> Result<Option<String>> {
        self.reader.config(key)
    }

    pub fn remotes(&self) -> Result<Vec<String>> {
        self.reader.remotes()
    }

    pub(super) fn look_up_file(&self, commit: &Commit, path: &str) -> FileLookup {
        self.reader.file(commit, path)
    }

    /// The main worktree comes first.
    pub fn worktrees(&self) -> Result<&[Worktree]> {
        if let Some(known) = self.worktrees.get() {
            return Ok(known);
        }

        let listed = self.list_worktrees_again()?;
        Ok(self.worktrees.get_or_init(|| listed))
    }

    /// The worktrees as they are now, where [`Self::worktrees`] has them as they were at first.
    pub fn list_worktrees_again(&self) -> Result<Vec<Worktree>> {
        worktree::list(self.git())
    }

    /// This worktree, then the main one if that is another.
    pub fn checkouts(&self) -> Result<Vec<PathBuf>> {
        let mut checkouts = vec![self.root.clone()];

        let is_linked_worktree = self.git_dir != self.common_dir;
        if is_linked_worktree
            && let Some(main) = self.worktrees()?.first()
            && !main.is_bare
            && main.path.is_dir()
        {
            checkouts.push(main.path.clone());
        }
        Ok(checkouts)
    }

    /// The folder name of the main worktree, which some suites expect to be run in.
    pub fn name(&self) -> Result<String> {
        let checkouts = self.checkouts()?;
        let main = checkouts.last().unwrap_or(&self.root);

        // A checkout at `/` has no name.
        let name = files::name_of(main);
        if name.is_empty() {
            return Ok("project".to_owned());
        }
        Ok(name)
    }

    pub fn merge_base(&self, one: &str, other: &str) -> Result<Option<CommitId>> {
        let found = self.git().args(["merge-base", one, other]).text_if_ok()?;
        Ok(found.map(CommitId::new))
    }

    /// Whether `commit` is `tip` or one of its ancestors.
    pub fn contains(&self, tip: &CommitId, commit: &CommitId) -> Result<bool> {
        Ok(tip == commit || self.merge_base(tip, commit)?.as_ref() == Some(commit))
    }

    /// The local branches that have a commit which `base` lacks, in name order.
    pub fn branches_ahead_of(&self, base: &CommitId) -> Result<Vec<String>> {
        let listed = self
            .git()
            .args(["for-each-ref", "--format=%(refname:lstrip=2)"])
            .args(["--no-merged", base, "refs/heads/"])
            .text()?;
        Ok(listed.lines().map(str::to_owned).collect())
    }

    /// How many commits `tip` has that `base` lacks.
    pub fn commits_ahead(&self, tip: &CommitId, base: &CommitId) -> Result<usize> {
        if tip == base {
            return Ok(0);
        }

        let range = format!("{base}..{tip}");
        let count = self.git().args(["rev-list", "--count", &range]).text()?;
        count
            .parse()
            .map_err(|_| Error::new(format!("git rev-list counted `{count}` commits")))
    }

    /// What this worktree had checked out before a rebase or a bisection that is still going on.
    /// For a branch, that is its short name.
    pub fn interrupted_branch(&self) -> Option<String> {
        let records = [
            "rebase-merge/head-name",
            "rebase-apply/head-name",
            "BISECT_START",
        ];
        let name = records
            .iter()
            .find_map(|record| std::fs::read_to_string(self.git_dir.join(record)).ok())?;

        Some(name.trim().trim_start_matches("refs/heads/").to_owned())
    }

    /// Another worktree of this repository, with the same settings.
    pub fn open_worktree(&self, folder: &Path) -> Result<Self> {
        let mut worktree = Self::at(folder)?;
        if worktree.common_dir != self.common_dir {
            let cause = format!("{} now holds another repository", folder.display());
            return Err(Error::new(cause).hint("remove the worktree from `git worktree list`"));
        }

        worktree.settings = self.settings.clone();
        Ok(worktree)
    }

    /// The worktrees that lie inside the one at `folder`, as paths from there. Git takes them for
    /// untracked files, but they are not that worktree's work.
    pub fn worktrees_inside(&self, folder: &Path) -> Result<Vec<&Path>> {
        let paths = self.worktrees()?.iter().map(|worktree| &worktree.path);

        Ok(paths
            .filter(|path| *path != folder)
            .filter_map(|path| path.strip_prefix(folder).ok())
            .collect())
    }

    /// The files that are edited or untracked in the worktree at `folder`.
    pub fn uncommitted_paths(&self, folder: &Path) -> Result<Vec<String>> {
        let git = if folder == self.root {
            self.git()
        } else {
            self.open_worktree(folder)?.git()
        };
        let entries = git
            .args(["status", "--porcelain", "-z", "--no-renames"])
            .args(["--untracked-files=all"])
            .fields()?;

        // Each entry is two letters, a space and the path.
        let inside = self.worktrees_inside(folder)?;
        let paths = entries.iter().filter_map(|entry| entry.get(3..));
        Ok(paths
            .filter(|path| !inside.contains(&Path::new(path)))
            .map(str::to_owned)
            .collect())
    }

    /// Whether tracked files have edits that are not committed.
    pub fn has_uncommitted_edits(&self) -> Result<bool> {
        let changes = self
            .git()
            .args(["status", "--porcelain", "--untracked-files=no"])
            .bytes()?;
        Ok(!changes.is_empty())
    }
}
