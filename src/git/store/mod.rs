//! preflight's own object folder. It borrows the user's objects, so that merging writes nothing to
//! their repository.

mod merging;

use std::collections::BTreeMap;
use std::io::{self, Write as _};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use gix::objs::Write as _;

use super::command::Git;
use super::id::{Commit, CommitId, TreeId};
use super::merge_driver::MergeDriver;
use super::objects::Objects;
use super::plumbing::{self, Version};
pub use super::plumbing::{Edit, Merge};
use super::reader::FileLookup;
use super::repo::Repo;
use super::snapshot::Snapshot;
use crate::cache::JsonCache;
use crate::cache::key::Key;
use crate::error::{Error, IoContext, Result};
use crate::sys::{self, files};
use crate::text;

const IDENTITY: &str = "preflight <preflight@localhost>";

/// Settings that suit the user's checkout, but would leave another one incomplete or stale.
const CHECKOUT_SETTINGS: [&str; 6] = [
    "core.sparseCheckout",
    "index.sparse",
    "core.splitIndex",
    "core.untrackedCache",
    "core.ignoreStat",
    "submodule.recurse",
];

/// The id of each file's content, by path.
pub type Listing = BTreeMap<String, String>;

pub struct Store {
    pub repo: Repo,
    folder: PathBuf,
    database: Objects,
    git_version: OnceLock<Version>,
    merge_drivers: OnceLock<Vec<MergeDriver>>,
}

impl Store {
    pub fn open(repo: Repo, folder: PathBuf) -> Result<Self> {
        let hash = if repo.object_format == "sha256" {
            gix::hash::Kind::Sha256
        } else {
            gix::hash::Kind::Sha1
        };

        let store = Self {
            repo,
            database: Objects::new(folder.join("objects"), hash),
            folder,
            git_version: OnceLock::new(),
            merge_drivers: OnceLock::new(),
        };

        store.borrow_users_objects()?;
        Ok(store)
    }

    fn borrow_users_objects(&self) -> Result<()> {
        let users_objects = self.repo.common_dir.join("objects");
        let mut line = users_objects.into_os_string().into_encoded_bytes();
        line.push(b'\n');

        let alternates = self.objects().join("info/alternates");
        if std::fs::read(&alternates).is_ok_and(|current| current == line) {
            return Ok(());
        }
        files::replace(&alternates, |file| file.write_all(&line))
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn objects(&self) -> PathBuf {
        self.database.folder().to_owned()
    }

    pub fn hash(&self) -> gix::hash::Kind {
        self.database.hash()
    }

    pub(super) fn database(&self) -> &Objects {
        &self.database
    }

    /// Does `work`, and does it once more if it may have failed on files that a power cut emptied.
    /// Looking for those beforehand would slow down every command.
    fn mending<T>(&self, work: impl Fn() -> Result<T>) -> Result<T> {
        match work() {
            Err(Error::Failed { .. }) if self.database.remove_emptied()? => work(),
            outcome => outcome,
        }
    }

    /// Git with the user's configuration, writing its objects here.
    pub fn git(&self) -> Git {
        self.repo.git().env("GIT_OBJECT_DIRECTORY", self.objects())
    }

    /// Git on another folder and index. The user's filters (such as LFS) and lazy fetching apply,
    /// but their sparse checkout does not.
    pub fn git_on(&self, folder: &Path, index: &Path) -> Git {
        let mut git = self.repo.git_at(folder);
        for setting in CHECKOUT_SETTINGS {
            git = git.config(setting, "false");
        }

        git.env("GIT_DIR", &self.repo.git_dir)
            .env("GIT_OBJECT_DIRECTORY", self.objects())
            .env("GIT_WORK_TREE", folder)
            .env("GIT_INDEX_FILE", index)
    }

    /// Writes a commit directly, which needs neither a process nor the user's identity.
    pub fn commit(&self, tree: &TreeId, parents: &[&CommitId], message: &str) -> Result<Commit> {
        self.commit_as(None, tree, parents, message)
    }

    /// `author` is given as `Name <address>`. Without one, the commit is preflight's.
    pub(super) fn commit_as(
        &self,
        author: Option<&str>,
        tree: &TreeId,
        parents: &[&CommitId],
        message: &str,
    ) -> Result<Commit> {
        let signature = format!("{} {} +0000", author.unwrap_or(IDENTITY), sys::now());
        let mut body = format!("tree {tree}\n");
        for parent in parents {
            body += &format!("parent {parent}\n");
        }
        body += &format!("author {signature}\ncommitter {signature}\n\n{message}\n");

        let id = self.write_object(gix::objs::Kind::Commit, body.as_bytes())?;
        Ok(Commit {
            id: CommitId::new(id),
            tree: tree.clone(),
        })
    }

    /// Gives the object's id.
    pub(super) fn write_object(&self, kind: gix::objs::Kind, content: &[u8]) -> Result<String> {
        let id = gix::odb::loose::Store::at(self.objects(), self.database.hash())
            .write_buf(kind, content)
            .map_err(io::Error::other)
            .at("write to", &self.objects())?;

        Ok(id.to_string())
    }

    /// The worktree at `folder` as it stands, as a commit on top of its `head`. If nothing is
    /// uncommitted, that is `head` itself.
    pub fn snapshot(&self, folder: &Path, head: &Commit) -> Result<Commit> {
        let tree = self.snapshot_tree(folder, head)?;
        if tree == head.tree {
            return Ok(head.clone());
        }

        // The same work always gets the same commit, so that its merges are found in the cache.
        let known = JsonCache::at(self.folder.join("snapshots"));
        let key = Key::Snapshot {
            head: &head.id,
            tree: &tree,
        };
        if let Some(commit) = known.get::<Commit>(&key)
            && self.database.has(&commit.id)
        {
            return Ok(commit);
        }

        let mut author = None;
        if let Some(name) = self.repo.config("user.name")?
            && let Some(email) = self.repo.config("user.email")?
        {
            let clean = |text: &str| text.replace(['<', '>', '\n'], "");
            author = Some(format!("{} <{}>", clean(&name), clean(&email)));
        }

        let commit = self.commit_as(author.as_deref(), &tree, &[&head.id], "Uncommitted work")?;
        known.put(&key, &commit)?;
        Ok(commit)
    }

    fn snapshot_tree(&self, folder: &Path, head: &Commit) -> Result<TreeId> {
        let checkout = if folder == self.repo.root {
            &self.repo
        } else {
            &self.repo.open_worktree(folder)?
        };

        let temporary = tempfile::tempdir_in(&self.folder).at("write to", &self.folder)?;
        let snapshot = Snapshot {
            repo: checkout,
            objects: &self.objects(),
            index: &temporary.path().join("index"),
            inner_worktrees: &self.repo.worktrees_inside(folder)?,
        };

        let tree = self.mending(|| snapshot.write_tree())?;
        let is_whole = self.database.new_in(&tree, &[&head.tree]).is_some();
        if !is_whole && self.database.remove_emptied()? {
            return snapshot.write_tree();
        }
        Ok(tree)
    }

    /// For a commit of the user's or of preflight's own.
    pub fn tree_of(&self, commit: &CommitId) -> Result<TreeId> {
        let revision = format!("{commit}^{{tree}}");
        let tree = self.git().args(["rev-parse", &revision]).text()?;

        Ok(TreeId::new(tree))
    }

    /// The first parent of a commit of the user's or of preflight's own.
    pub fn parent_of(&self, commit: &CommitId) -> Result<CommitId> {
        let revision = format!("{commit}^");
        let parent = self.git().args(["rev-parse", &revision]).text()?;

        Ok(CommitId::new(parent))
    }

    /// The content of a file in a commit. Symlinks within the commit are followed.
    pub fn file(&self, commit: &Commit, path: &str) -> Result<Option<Vec<u8>>> {
        match self.repo.look_up_file(commit, path) {
            FileLookup::Found(content) => Ok(Some(content)),
            FileLookup::Absent => Ok(None),
            FileLookup::Unknown => self.file_from_git(commit, path),
        }
    }

    /// The same as text, which is empty if there is no such file. Bytes that are not UTF-8 are
    /// replaced.
    pub fn text(&self, commit: &Commit, path: &str) -> Result<String> {
        let bytes = self.file(commit, path)?.unwrap_or_default();
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    fn file_from_git(&self, commit: &Commit, path: &str) -> Result<Option<Vec<u8>>> {
        let answer = self
            .git()
            .args(["cat-file", "--batch", "--follow-symlinks"])
            .input(format!("{}:{path}\n", commit.tree))
            .bytes()?;
        Ok(plumbing::parse_blob(&answer))
    }

    /// The size in bytes of what [`Self::file`] would give, without reading it. 0 if there is none.
    pub fn file_size(&self, commit: &Commit, path: &str) -> Result<u64> {
        if let Some(size) = self.database.file_size(&commit.tree, path) {
            return Ok(size);
        }

        let answer = self
            .git()
            .args([
                "cat-file",
                "--batch-check=%(objectsize)",
                "--follow-symlinks",
            ])
            .input(format!("{}:{path}\n", commit.tree))
            .text()?;
        Ok(answer.trim().parse().unwrap_or(0))
    }

    /// Whether a commit has a file or a folder at `path`.
    pub fn tracks(&self, commit: &Commit, path: &str) -> Result<bool> {
        if let Some(answer) = self.database.has_path(&commit.tree, path) {
            return Ok(answer);
        }

        log::debug!("gix cannot read the tree of {}, so git is asked", commit.id);
        let listed = self
            .git()
            .env("GIT_LITERAL_PATHSPECS", "1")
            .args(["ls-tree", &commit.tree, "--", path])
            .bytes()?;
        Ok(!listed.is_empty())
    }

    /// The contents of the files of at most `limit` bytes that `commit` adds to `base`, or edits.
    pub fn small_new_files(&self, base: &Commit, commit: &Commit, limit: u64) -> Vec<Vec<u8>> {
        self.database
            .small_files_new_in(&commit.tree, &base.tree, limit)
    }

    /// Whether `id` is the id of a file with this content.
    pub fn is_id_of(&self, id: &str, content: &[u8]) -> bool {
        gix::objs::compute_hash(self.hash(), gix::objs::Kind::Blob, content)
            .is_ok_and(|computed| computed == id)
    }

    /// The paths of all files in a commit.
    pub fn paths(&self, commit: &Commit) -> Result<Vec<String>> {
        self.git()
            .args(["ls-tree", "-r", "-z", "--name-only", &commit.tree])
            .fields()
    }

    /// The id of each file's content in a commit, by path.
    pub fn blobs(&self, commit: &Commit) -> Result<Listing> {
        let entries = self
            .git()
            .args(["ls-tree", "-r", "-z", &commit.tree])
            .fields()?;

        // An entry is a mode, a type and an id, then a tab and the path.
        let mut blobs = BTreeMap::new();
        for entry in &entries {
            if let Some((details, path)) = entry.split_once('\t')
                && let Some((_, id)) = details.rsplit_once(' ')
            {
                blobs.insert(path.to_owned(), id.to_owned());
            }
        }
        Ok(blobs)
    }

    /// What each of `trees` changes against `base`, from one git process.
    pub fn edits(&self, base: &TreeId, trees: &[&TreeId]) -> Result<Vec<Vec<Edit>>> {
        if trees.is_empty() {
            return Ok(Vec::new());
        }

        let mut input = String::new();
        for tree in trees {
            input += &format!("{base} {tree}\n");
        }
        let fields = self.mending(|| {
            self.git()
                .args(["diff-tree", "--stdin", "-r", "-z", "--name-status"])
                .args(["--no-renames", "--ignore-submodules=none"])
                .input(input.as_str())
                .fields()
        })?;

        let edits = plumbing::parse_edits(fields);
        if edits.len() != trees.len() {
            return Err(
                Error::new("git diff-tree left out an answer").hint("run `preflight cache clean`")
            );
        }
        Ok(edits)
    }

    /// The version of git, or 0.0 if git does not tell.
    pub fn git_version(&self) -> Version {
        *self.git_version.get_or_init(|| {
            self.find_git_version().unwrap_or_else(|| {
                log::debug!("git does not tell its version, so it is taken to be old");
                Version::default()
            })
        })
    }

    /// The answer is saved for each git binary, which spares the commit hook a process.
    fn find_git_version(&self) -> Option<Version> {
        let binary = sys::process::find_program("git").map(|path| (files::stamp(&path), path));
        let saved = self.folder.join(format!("git-{}", text::digest(&binary)));

        if let Ok(answer) = std::fs::read_to_string(&saved)
            && let Some(version) = plumbing::parse_version(&answer)
        {
            return Some(version);
        }

        let answer = self.git().args(["version"]).text().ok()?;
        if let Err(error) = files::write(&saved, &answer) {
            log::debug!("git's version is not saved: {error}");
        }
        plumbing::parse_version(&answer)
    }
}
