//! The user's repository, read-only.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::{Commit, CommitId, Git, TreeId};
use crate::error::{Error, IoContext, Result};
use crate::sys::process::Process;
use crate::sys::{files, unix};

const NO_REPOSITORY: &str = "this folder is not in the checkout of a git repository";

#[derive(Debug, Clone, Default)]
pub struct Worktree {
    pub path: PathBuf,
    pub head: CommitId,
    pub branch: Option<String>,
    pub is_bare: bool,
}

pub struct Repo {
    pub root: PathBuf,
    pub git_dir: PathBuf,
    pub common_dir: PathBuf,
    pub object_format: String,
    /// Settings for every git command, such as the header that authenticates a fetch.
    pub settings: Vec<(String, String)>,
    reader: Option<gix::ThreadSafeRepository>,
    worktrees: OnceLock<Vec<Worktree>>,
}

/// `None` where gix would be wrong: it lists no refs under reftable, and cannot fetch what a partial clone lacks.
fn open_with_gix(path: &Path) -> Option<gix::ThreadSafeRepository> {
    let mut options = gix::open::Options::default().bail_if_untrusted(true);
    // A hook's GIT_INDEX_FILE and GIT_WORK_TREE would point gix at another repository.
    options.permissions.env.git_prefix = gix::sec::Permission::Deny;
    let shared = gix::ThreadSafeRepository::open_opts(path, options).ok()?;
    let repo = shared.to_thread_local();
    let config = repo.config_snapshot();
    let is_reftable = config
        .string("extensions.refStorage")
        .is_some_and(|storage| storage != "files");
    let is_promisor = |name: String| {
        config
            .string(format!("remote.{name}.promisor").as_str())
            .is_some()
    };
    let is_partial = config.string("extensions.partialClone").is_some()
        || repo
            .remote_names()
            .iter()
            .map(ToString::to_string)
            .any(is_promisor);
    (!is_reftable && !is_partial).then_some(shared)
}

impl Repo {
    /// The repository of the current folder, or the one that a calling hook names.
    pub fn discover() -> Result<Self> {
        Self::locate(Process::inheriting("git"))
    }

    /// The repository whose top is this very folder; never one further up.
    pub fn at(folder: &Path) -> Result<Self> {
        let root = folder.canonicalize().at("read", folder)?;
        let by_gix = |shared: gix::ThreadSafeRepository| {
            let repo = shared.to_thread_local();
            let usual = root.join(".git");
            let is_real = |path: &Path| path == root || (path == usual && !usual.is_symlink());
            let real = |path: &Path| {
                if is_real(path) {
                    Some(path.to_owned())
                } else {
                    path.canonicalize().ok()
                }
            };
            let (git_dir, common_dir) = (real(repo.git_dir())?, real(repo.common_dir())?);
            let (object_format, is_here) = (
                repo.object_hash().to_string(),
                real(repo.workdir()?)? == root,
            );
            let (settings, worktrees) = Default::default();
            (is_here && repo.head().is_ok()).then(|| Self {
                root: root.clone(),
                git_dir,
                common_dir,
                object_format,
                settings,
                reader: Some(shared),
                worktrees,
            })
        };
        let by_git = || {
            Self::locate(
                Process::new("git")
                    .cwd(&root)
                    .env("GIT_CEILING_DIRECTORIES", root.parent().unwrap_or(&root)),
            )
        };
        match open_with_gix(&root)
            .and_then(by_gix)
            .map_or_else(by_git, Ok)
        {
            Ok(repo) if repo.root == root => Ok(repo),
            Err(error) if !error.to_string().starts_with(NO_REPOSITORY) => Err(error),
            _ => Err(Error::new("git does not take its .git for a repository")),
        }
    }

    fn locate(git: Process) -> Result<Self> {
        let questions = [
            "rev-parse",
            "--path-format=absolute",
            "--show-toplevel",
            "--git-dir",
            "--git-common-dir",
            "--show-object-format",
        ];
        let output = git.env("LC_ALL", "C").args(questions).output()?;
        let answers: Vec<_> = output
            .stdout
            .trim_ascii_end()
            .split(|byte| *byte == b'\n')
            .collect();
        let (true, [root, git_dir, common_dir, format]) =
            (output.status.success(), answers.as_slice())
        else {
            let said = String::from_utf8_lossy(&output.stderr);
            return Err(
                if said.contains("not a git repository")
                    || said.contains("must be run in a work tree")
                {
                    Error::new(NO_REPOSITORY).hint("run preflight from your project's checkout")
                } else {
                    Git::failure("rev-parse", &output).hint(
                        "preflight needs git 2.39 or later, and a repository that git can read",
                    )
                },
            );
        };
        let git_dir = unix::path_from_bytes(git_dir);
        Ok(Self {
            root: unix::path_from_bytes(root),
            reader: open_with_gix(&git_dir),
            git_dir,
            common_dir: unix::path_from_bytes(common_dir),
            object_format: String::from_utf8_lossy(format).into_owned(),
            settings: Vec::new(),
            worktrees: OnceLock::new(),
        })
    }

    /// Git in another folder, with this repository's settings.
    pub fn git_at(&self, folder: &Path) -> Git {
        self.settings
            .iter()
            .fold(Git::at(folder), |git, (key, value)| git.config(key, value))
    }

    pub fn git(&self) -> Git {
        self.git_at(&self.root)
            .env("GIT_DIR", &self.git_dir)
            .env("GIT_WORK_TREE", &self.root)
    }

    pub fn reader(&self) -> Option<gix::Repository> {
        self.reader
            .as_ref()
            .map(gix::ThreadSafeRepository::to_thread_local)
    }

    pub fn is_shallow(&self) -> bool {
        self.common_dir.join("shallow").exists()
    }

    pub fn find(&self, revision: &str) -> Result<Option<Commit>> {
        if let Some(repo) = self.reader() {
            let read = || {
                let commit = repo
                    .rev_parse_single(revision)
                    .ok()?
                    .object()
                    .ok()?
                    .peel_to_commit()
                    .ok()?;
                Some(Commit {
                    id: CommitId::new(commit.id.to_string()),
                    tree: TreeId::new(commit.tree_id().ok()?.to_string()),
                })
            };
            match read() {
                Some(commit) => return Ok(Some(commit)),
                // gix knows every full ref name; git gets the last word on other spellings.
                None if revision.starts_with("refs/") => return Ok(None),
                None => {}
            }
        }
        let verify = |spec: String| {
            self.git()
                .offline()
                .args(["rev-parse", "-q", "--verify", "--end-of-options", &spec])
                .text_if_ok()
        };
        let Some(id) = verify(format!("{revision}^{{commit}}"))? else {
            return Ok(None);
        };
        // Read from the commit, since a partial clone may lack the tree itself.
        let header = self.git().args(["cat-file", "commit", &id]).text()?;
        Ok(header
            .lines()
            .next()
            .and_then(|line| line.strip_prefix("tree "))
            .map(|tree| Commit {
                id: CommitId::new(id),
                tree: TreeId::new(tree),
            }))
    }

    /// Never fetches, not even in a partial clone.
    pub fn has_commit(&self, id: &CommitId) -> Result<bool> {
        match (self.reader(), gix::ObjectId::from_hex(id.as_bytes())) {
            (Some(repo), Ok(id)) => Ok(repo.find_commit(id).is_ok()),
            _ => Ok(self.find(id)?.is_some()),
        }
    }

    /// Like [`Self::find`], for a revision that the user named.
    pub fn require(&self, revision: &str) -> Result<Commit> {
        self.find(revision)?.ok_or_else(|| match revision {
            "HEAD" => {
                Error::new("the current branch has no commits yet").hint("make a first commit")
            }
            _ => Error::new(format!("`{revision}` names no commit in this repository"))
                .hint("check the spelling, or fetch it first"),
        })
    }

    /// Full ref names under `prefix`, in name order, with the objects that they point to.
    pub fn refs(&self, prefix: &str) -> Result<Vec<(String, String)>> {
        let read = |repo: gix::Repository| {
            let platform = repo.references().ok()?;
            let direct = |found: gix::Reference<'_>| {
                Some((
                    found.name().as_bstr().to_string(),
                    found.try_id()?.to_string(),
                ))
            };
            Some(
                platform
                    .prefixed(prefix)
                    .ok()?
                    .flatten()
                    .filter_map(direct)
                    .collect::<Vec<_>>(),
            )
        };
        let mut refs = match self.reader().and_then(read) {
            Some(refs) => refs,
            None => {
                let listed = self
                    .git()
                    .args([
                        "for-each-ref",
                        "--format=%(refname) %(objectname) %(symref)",
                        prefix,
                    ])
                    .text()?;
                let direct = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
                    [name, id] => Some((name.to_owned(), id.to_owned())),
                    _ => None,
                };
                listed.lines().filter_map(direct).collect()
            }
        };
        refs.sort();
        Ok(refs)
    }

    /// The full name of the ref that a symbolic ref points to.
    pub fn symbolic_target(&self, name: &str) -> Result<Option<String>> {
        match self.reader() {
            Some(repo) => Ok(repo
                .find_reference(name)
                .ok()
                .and_then(|found| Some(found.target().try_name()?.as_bstr().to_string()))),
            None => self.git().args(["symbolic-ref", "-q", name]).text_if_ok(),
        }
    }

    pub fn current_branch(&self) -> Result<Option<String>> {
        Ok(self
            .symbolic_target("HEAD")?
            .and_then(|name| Some(name.strip_prefix("refs/heads/")?.to_owned())))
    }

    pub fn config(&self, key: &str) -> Result<Option<String>> {
        match self.reader() {
            Some(repo) => Ok(repo
                .config_snapshot()
                .string(key)
                .map(|value| value.to_string())),
            None => self.git().args(["config", "--get", key]).text_if_ok(),
        }
    }

    pub fn remotes(&self) -> Result<Vec<String>> {
        match self.reader() {
            Some(repo) => Ok(repo
                .remote_names()
                .iter()
                .map(ToString::to_string)
                .collect()),
            None => Ok(self
                .git()
                .args(["remote"])
                .text()?
                .lines()
                .map(str::to_owned)
                .collect()),
        }
    }

    /// `Some(None)` if gix can tell that the commit has no such file, and `None` if git must be asked.
    pub(super) fn read_with_gix(&self, commit: &Commit, path: &str) -> Option<Option<Vec<u8>>> {
        let repo = self.reader()?;
        let tree = repo
            .find_tree(gix::ObjectId::from_hex(commit.tree.as_bytes()).ok()?)
            .ok()?;
        match tree.lookup_entry_by_path(path).ok()? {
            Some(entry) if entry.mode().is_blob() => Some(Some(entry.object().ok()?.detach().data)),
            Some(_) => None,
            None => Some(None),
        }
    }

    /// The main worktree comes first.
    pub fn worktrees(&self) -> Result<&[Worktree]> {
        if let Some(known) = self.worktrees.get() {
            return Ok(known);
        }
        let mut trees: Vec<Worktree> = Vec::new();
        for field in self
            .git()
            .args(["worktree", "list", "--porcelain", "-z"])
            .fields()?
        {
            match (
                field.split_once(' ').unwrap_or((&field, "")),
                trees.last_mut(),
            ) {
                (("worktree", path), _) => trees.push(Worktree {
                    path: path.into(),
                    ..Worktree::default()
                }),
                (("HEAD", id), Some(tree)) => tree.head = CommitId::new(id),
                (("branch", name), Some(tree)) => {
                    tree.branch = name.strip_prefix("refs/heads/").map(str::to_owned)
                }
                (("bare", _), Some(tree)) => tree.is_bare = true,
                _ => {}
            }
        }
        Ok(self.worktrees.get_or_init(|| trees))
    }

    /// This worktree, then the main one if that is another.
    pub fn checkouts(&self) -> Result<Vec<PathBuf>> {
        let mut homes = vec![self.root.clone()];
        if self.git_dir != self.common_dir {
            homes.extend(
                self.worktrees()?
                    .first()
                    .filter(|main| !main.is_bare && main.path.is_dir())
                    .map(|main| main.path.clone()),
            );
        }
        Ok(homes)
    }

    /// The folder name of the main worktree, which some suites expect to be run in.
    pub fn name(&self) -> Result<String> {
        Ok(self
            .checkouts()?
            .last()
            .map(|home| files::name_of(home))
            .filter(|name| !name.is_empty())
            .unwrap_or_else(|| "project".into()))
    }

    pub fn merge_base(&self, one: &str, other: &str) -> Result<Option<CommitId>> {
        let found = self.git().args(["merge-base", one, other]).text_if_ok()?;
        Ok(found.map(CommitId::new))
    }

    pub fn is_dirty(&self, count_untracked: bool) -> Result<bool> {
        let untracked = if count_untracked {
            "--untracked-files=normal"
        } else {
            "--untracked-files=no"
        };
        Ok(!self
            .git()
            .args(["status", "--porcelain", untracked])
            .bytes()?
            .is_empty())
    }
}
