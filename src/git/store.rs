//! Preflight's own object folder. It borrows the user's objects, so merging writes nothing to their repository.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use gix::objs::Write;
use serde::{Deserialize, Serialize};

use super::{Commit, CommitId, Git, Repo, TreeId};
use crate::error::{Error, IoContext, Result};
use crate::sys::{self, files};
use crate::text;

const IDENTITY: &str = "preflight <preflight@localhost>";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Merge<T = Commit> {
    Clean(T),
    Conflict(Vec<String>),
    Unrelated,
}

impl<T> Merge<T> {
    pub fn clean(self) -> Option<T> {
        match self {
            Self::Clean(result) => Some(result),
            _ => None,
        }
    }
}

/// One path that differs between two trees.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Edit {
    /// Git's letter: `A`dded, `D`eleted, `M`odified or `T`ype changed.
    pub status: char,
    pub path: String,
}

pub struct Store {
    pub repo: Repo,
    folder: PathBuf,
    reads_attributes_from_commits: OnceLock<bool>,
}

impl Store {
    pub fn open(repo: Repo, folder: PathBuf) -> Result<Self> {
        let store = Self {
            repo,
            folder,
            reads_attributes_from_commits: OnceLock::new(),
        };
        let (alternates, borrowed) = (
            store.objects().join("info/alternates"),
            store.repo.common_dir.join("objects"),
        );
        let line = [borrowed.as_os_str().as_encoded_bytes(), b"\n"].concat();
        if std::fs::read(&alternates).ok().as_ref() != Some(&line) {
            files::replace(&alternates, false, |file| {
                std::io::Write::write_all(file, &line)
            })?;
        }
        Ok(store)
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn objects(&self) -> PathBuf {
        self.folder.join("objects")
    }

    /// Git with the user's configuration, writing its objects here.
    pub fn git(&self) -> Git {
        self.repo.git().env("GIT_OBJECT_DIRECTORY", self.objects())
    }

    /// Git on another folder and index. The user's filters (LFS) and lazy fetching apply; their sparse checkout does not.
    pub fn git_on(&self, folder: &Path, index: &Path) -> Git {
        let off = [
            "core.sparseCheckout",
            "index.sparse",
            "core.splitIndex",
            "core.untrackedCache",
            "core.ignoreStat",
            "submodule.recurse",
        ];
        let git = off.iter().fold(self.repo.git_at(folder), |git, key| {
            git.config(key, "false")
        });
        git.env("GIT_DIR", &self.repo.git_dir)
            .env("GIT_OBJECT_DIRECTORY", self.objects())
            .env("GIT_WORK_TREE", folder)
            .env("GIT_INDEX_FILE", index)
    }

    pub fn commit(&self, tree: &TreeId, parents: &[&CommitId], message: &str) -> Result<Commit> {
        let parents: String = parents.iter().map(|id| format!("parent {id}\n")).collect();
        let stamp = format!("{IDENTITY} {} +0000", sys::now());
        let body =
            format!("tree {tree}\n{parents}author {stamp}\ncommitter {stamp}\n\n{message}\n");
        let hash = if self.repo.object_format == "sha256" {
            gix::hash::Kind::Sha256
        } else {
            gix::hash::Kind::Sha1
        };
        let written = gix::odb::loose::Store::at(self.objects(), hash)
            .write_buf(gix::objs::Kind::Commit, body.as_bytes());
        let id = written
            .map_err(|error| std::io::Error::other(error.to_string()))
            .at("write to", &self.objects())?;
        Ok(Commit {
            id: CommitId::new(id.to_string()),
            tree: tree.clone(),
        })
    }

    /// The checkout as it stands, as a commit on top of `head`.
    pub fn snapshot(&self, head: &Commit) -> Result<Commit> {
        let draft = tempfile::tempdir_in(&self.folder).at("write to", &self.folder)?;
        let (own, index) = (self.repo.git_dir.join("index"), draft.path().join("index"));
        if let Ok(modified) = std::fs::metadata(&own).and_then(|meta| meta.modified()) {
            files::copy(&own, &index)?;
            // Git distrusts entries that are as new as the index, so the copy must not look newer.
            files::open_to_append(&index)?
                .set_modified(modified)
                .at("write", &index)?;
        }
        let git = || {
            self.git()
                .env("GIT_INDEX_FILE", &index)
                .config("core.splitIndex", "false")
        };
        // `git add` passes over the files that git was told not to look at.
        let entries = git().args(["ls-files", "-v", "-z"]).fields()?;
        let unwatched = entries
            .iter()
            .filter_map(|entry| entry.strip_prefix(['h', 's', 'S'])?.strip_prefix(' '));
        let present: String = unwatched
            .filter(|path| self.repo.root.join(path).exists())
            .flat_map(|path| [path, "\0"])
            .collect();
        for flag in ["--no-assume-unchanged", "--no-skip-worktree"]
            .iter()
            .filter(|_| !present.is_empty())
        {
            git()
                .args(["update-index", flag, "-z", "--stdin"])
                .input(present.clone())
                .bytes()?;
        }
        git().args(["add", "-A"]).bytes()?;
        if self.repo.root.join(".gitmodules").exists()
            && let Some(path) = git()
                .args([
                    "diff-files",
                    "--name-only",
                    "-z",
                    "--ignore-submodules=untracked",
                ])
                .fields()?
                .first()
        {
            return Err(Error::new(format!(
                "the submodule {path} has uncommitted edits, which --dirty cannot take in"
            ))
            .hint("commit them inside the submodule"));
        }
        self.commit(
            &TreeId::new(git().args(["write-tree"]).text()?),
            &[&head.id],
            "Uncommitted work",
        )
    }

    pub fn file(&self, commit: &Commit, path: &str) -> Result<Option<Vec<u8>>> {
        if let Some(answer) = self.repo.read_with_gix(commit, path) {
            return Ok(answer);
        }
        let answer = self
            .git()
            .args(["cat-file", "--batch", "--follow-symlinks"])
            .input(format!("{}:{path}\n", commit.tree))
            .bytes()?;
        let header_end = answer.iter().position(|byte| *byte == b'\n').unwrap_or(0);
        let is_blob = String::from_utf8_lossy(&answer[..header_end])
            .split(' ')
            .nth(1)
            == Some("blob");
        Ok(answer
            .get(header_end + 1..answer.len().saturating_sub(1))
            .filter(|_| is_blob)
            .map(<[u8]>::to_vec))
    }

    pub fn paths(&self, commit: &Commit) -> Result<Vec<String>> {
        self.git()
            .args(["ls-tree", "-r", "-z", "--name-only", &commit.tree])
            .fields()
    }

    /// What each of `trees` changes against `base`, from one git process.
    pub fn edits(&self, base: &TreeId, trees: &[&TreeId]) -> Result<Vec<Vec<Edit>>> {
        if trees.is_empty() {
            return Ok(Vec::new());
        }
        let pairs: String = trees
            .iter()
            .map(|tree| format!("{base} {tree}\n"))
            .collect();
        let listed = self
            .git()
            .args([
                "diff-tree",
                "--stdin",
                "-r",
                "-z",
                "--name-status",
                "--no-renames",
                "--ignore-submodules=none",
            ])
            .input(pairs)
            .fields()?;
        let mut all: Vec<Vec<Edit>> = Vec::new();
        let mut fields = listed.into_iter();
        while let Some(field) = fields.next() {
            // Git echoes each pair on a line of its own, before the next status letter.
            all.extend(field.matches('\n').map(|_| Vec::new()));
            if let (Some(status), Some(edits)) =
                (field.chars().last().filter(|c| *c != '\n'), all.last_mut())
            {
                edits.extend(fields.next().map(|path| Edit { status, path }));
            }
        }
        if all.len() == trees.len() {
            Ok(all)
        } else {
            Err(Error::new("git diff-tree left out an answer").hint("run `preflight cache clean`"))
        }
    }

    /// Merges each pair of commits in memory, as git would in a checkout of `base`, and gives the trees.
    pub fn merge(
        &self,
        base: &Commit,
        pairs: &[(&CommitId, &CommitId)],
    ) -> Result<Vec<Merge<TreeId>>> {
        let mut merges = Vec::with_capacity(pairs.len());
        while merges.len() < pairs.len() {
            let input: String = pairs[merges.len()..]
                .iter()
                .map(|(ours, theirs)| format!("{ours} {theirs}\n"))
                .collect();
            let output = self
                .git_with_attributes_of(base)?
                .args(["merge-tree", "--stdin", "--name-only", "--no-messages"])
                .input(input)
                .output()?;
            let answers = parse_merges(&output.stdout);
            let made_progress = !answers.is_empty();
            merges.extend(answers);
            // A pair without a merge base ends the batch.
            if String::from_utf8_lossy(&output.stderr).contains("unrelated histories") {
                merges.push(Merge::Unrelated);
            } else if !output.status.success() || !made_progress {
                return Err(Git::failure("merge-tree", &output)
                    .hint("preflight needs git 2.39 or later, and room in its cache folder"));
            }
        }
        Ok(merges)
    }

    /// Attributes such as `merge=union` must be the base's, whatever the user has checked out.
    fn git_with_attributes_of(&self, base: &Commit) -> Result<Git> {
        if *self
            .reads_attributes_from_commits
            .get_or_init(|| self.git_version() >= (2, 43))
        {
            return Ok(self.git().env("GIT_ATTR_SOURCE", &base.tree));
        }
        let folder = self.folder.join("attributes").join(base.tree.as_str());
        let done = folder.join(".complete");
        if !done.exists() {
            for path in self
                .paths(base)?
                .iter()
                .filter(|path| path.rsplit('/').next() == Some(".gitattributes"))
            {
                files::save(
                    &folder.join(path),
                    self.file(base, path)?.unwrap_or_default(),
                )?;
            }
            files::write(&done, "")?;
        }
        Ok(self.git_on(&folder, &folder.join(".no-index")))
    }

    /// Remembered for each git binary, which saves a process in the commit hook.
    pub fn git_version(&self) -> (u32, u32) {
        let binary = sys::process::find_program("git").map(|path| (files::stamp(&path), path));
        let memo = self.folder.join(format!("git-{}", text::digest(&binary)));
        let parse = |said: String| {
            let mut numbers = said
                .strip_prefix("git version ")?
                .split('.')
                .map(|part| part.parse().ok());
            Some((numbers.next()??, numbers.next()??))
        };
        let ask = || {
            let said = self.git().args(["version"]).text().ok()?;
            let _ = files::write(&memo, &said);
            parse(said)
        };
        std::fs::read_to_string(&memo)
            .ok()
            .and_then(parse)
            .or_else(ask)
            .unwrap_or_default()
    }
}

/// Each answer is a status (1 for clean), a tree, the conflicting paths and an empty field.
fn parse_merges(stdout: &[u8]) -> Vec<Merge<TreeId>> {
    let mut fields = stdout
        .split(|byte| *byte == 0)
        .map(|field| String::from_utf8_lossy(field).into_owned());
    let mut merges = Vec::new();
    while let (Some(status), Some(tree)) = (fields.next(), fields.next()) {
        let paths = fields
            .by_ref()
            .take_while(|path| !path.is_empty())
            .collect();
        merges.push(if status == "1" {
            Merge::Clean(TreeId::new(tree))
        } else {
            Merge::Conflict(paths)
        });
    }
    merges
}
