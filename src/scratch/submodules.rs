//! Checks out the submodules of a scratch tree. Commits come from the user's copies where those
//! have them, and are fetched otherwise.

use std::path::{Component, Path, PathBuf};

use super::gitmodules::{Gitmodules, absolute_url};
use super::lfs;
use super::repository::{self, Metadata};
use crate::error::{Error, IoContext, Result};
use crate::git::store::Store;
use crate::git::{CommitId, Git, Repo};
use crate::sys::files;
use crate::text;

/// A submodule can contain itself, so the recursion needs an end.
const MAX_DEPTH: usize = 8;

/// How `git ls-files --stage` starts the line of a submodule.
const SUBMODULE_MODE: &str = "160000 ";

/// A file in a mirror, which says that its remote has answered at least once.
const REMOTE_HAS_ANSWERED: &str = "remote-has-answered";

/// The commit itself is at fault, not this machine or its network. The text says how.
pub struct BadSubmodule(pub String);

/// Whether the submodules could be checked out. That is a fact about the commit, and not an error.
pub type Outcome = std::result::Result<(), BadSubmodule>;

struct Submodule {
    name: String,
    path: String,
    url: String,
    commit: CommitId,
}

/// The user's own copy of a repository or submodule. Neither folder needs to exist.
struct UserCopy {
    checkout: PathBuf,
    git_dir: PathBuf,
}

pub fn check_out_all(store: &Store, tree: &Path) -> Result<Outcome> {
    let user_copy = UserCopy {
        checkout: store.repo.root.clone(),
        git_dir: store.repo.common_dir.clone(),
    };
    check_out_below(store, tree, &user_copy, 0)
}

fn check_out_below(store: &Store, tree: &Path, parent: &UserCopy, depth: usize) -> Result<Outcome> {
    if !tree.join(".gitmodules").is_file() {
        return Ok(Ok(()));
    }
    if depth > MAX_DEPTH {
        log::debug!("the submodules of {} are nested too deeply", tree.display());
        return Ok(Ok(()));
    }
    let Some(gitmodules) = Gitmodules::read(&store.repo, tree)? else {
        return Ok(Err(BadSubmodule("git cannot parse .gitmodules".to_owned())));
    };

    for submodule in list(&store.repo, tree, &gitmodules)? {
        let folder = tree.join(&submodule.path);
        let user_copy = UserCopy {
            checkout: parent.checkout.join(&submodule.path),
            git_dir: parent.git_dir.join("modules").join(&submodule.name),
        };

        let attempt = format!("cannot check out the submodule {}", submodule.path);
        let outcome = check_out(store, &submodule, &folder, &user_copy).map_err(|error| {
            error.within(&attempt).hint(
                "fetch its commit, for example with `git submodule update --init --recursive`",
            )
        })?;
        if let Err(BadSubmodule(reason)) = outcome {
            return Ok(Err(BadSubmodule(format!("{attempt}: {reason}"))));
        }

        if let Err(bad) = check_out_below(store, &folder, &user_copy, depth + 1)? {
            return Ok(Err(bad));
        }
    }
    Ok(Ok(()))
}

/// The submodules of `tree` that git would check out.
fn list(repo: &Repo, tree: &Path, gitmodules: &Gitmodules) -> Result<Vec<Submodule>> {
    let index_entries = repo
        .git_at(tree)
        .args(["ls-files", "-z", "--stage"])
        .fields()?;

    let mut submodules = Vec::new();
    for entry in &index_entries {
        let Some((commit, path)) = parse_gitlink(entry) else {
            continue;
        };
        let Some(name) = gitmodules.name_at(path) else {
            continue;
        };
        if !is_safe_name(name) || gitmodules.get(name, "update") == Some("none") {
            log::debug!("leaving the submodule {path} empty");
            continue;
        }

        submodules.push(Submodule {
            name: name.to_owned(),
            path: path.to_owned(),
            url: gitmodules.get(name, "url").unwrap_or_default().to_owned(),
            commit,
        });
    }
    Ok(submodules)
}

/// The commit and the path in a line of `git ls-files --stage`, if it is about a submodule.
fn parse_gitlink(entry: &str) -> Option<(CommitId, &str)> {
    let (details, path) = entry.strip_prefix(SUBMODULE_MODE)?.split_once('\t')?;
    let (commit, _stage) = details.split_once(' ')?;
    Some((CommitId::new(commit), path))
}

/// The name becomes part of a path, so it must not lead out of `.git/modules`.
fn is_safe_name(name: &str) -> bool {
    Path::new(name)
        .components()
        .all(|part| matches!(part, Component::Normal(_)))
}

fn check_out(
    store: &Store,
    submodule: &Submodule,
    folder: &Path,
    user_copy: &UserCopy,
) -> Result<Outcome> {
    // Git keeps a submodule's objects with the main worktree, with a linked worktree, or in the
    // submodule's own folder.
    let git_dirs = [
        user_copy.git_dir.clone(),
        store.repo.git_dir.join("modules").join(&submodule.name),
        user_copy.checkout.join(".git"),
    ];
    let mirror = Mirror::open(store, submodule, &git_dirs)?;
    if !mirror.has_commit(&submodule.commit)?
        && let Err(bad) = mirror.fetch(submodule)?
    {
        return Ok(Err(bad));
    }

    let index_folder = tempfile::tempdir_in(&mirror.git_dir).at("write in", &mirror.git_dir)?;
    let index = index_folder.path().join("index");
    let git = || {
        store
            .repo
            .git_at(folder)
            .env("GIT_DIR", &mirror.git_dir)
            .env("GIT_WORK_TREE", folder)
            .env("GIT_INDEX_FILE", &index)
    };
    files::remove(folder)?;
    repository::switch_files(git, &submodule.commit, folder)?;
    lfs::replace_pointers(&store.repo, git, folder)?;

    let metadata = Metadata {
        objects: mirror.git_dir.join("objects"),
        object_format: store.repo.object_format.clone(),
        shallow_file: git_dirs
            .iter()
            .find_map(|git_dir| repository::shallow_file(git_dir)),
        ..Metadata::default()
    };
    repository::create(folder, &submodule.commit, &index, &metadata)?;
    Ok(Ok(()))
}

/// A bare repository in the cache for one submodule. It reads the objects of the user's copies,
/// and receives what has to be fetched, so that those copies are never changed.
struct Mirror<'a> {
    superproject: &'a Repo,
    git_dir: PathBuf,
}

impl<'a> Mirror<'a> {
    fn open(store: &'a Store, submodule: &Submodule, user_git_dirs: &[PathBuf]) -> Result<Self> {
        let name = text::digest(&(&submodule.name, &submodule.url));
        let mirror = Self {
            superproject: &store.repo,
            git_dir: store.folder().join("submodules").join(name),
        };

        if !mirror.git_dir.join("HEAD").exists() {
            files::create_folder(&mirror.git_dir)?;
            let object_format = format!("--object-format={}", store.repo.object_format);
            mirror
                .git()
                .args(["init", "-q", "--bare", "--template=", &object_format])
                .bytes()?;
        }

        let mut alternates = String::new();
        for git_dir in user_git_dirs {
            let objects = git_dir.join("objects");
            if objects.is_dir() {
                alternates += &format!("{}\n", objects.display());
            }
        }
        files::save(&mirror.git_dir.join("objects/info/alternates"), alternates)?;

        Ok(mirror)
    }

    fn git(&self) -> Git {
        self.superproject
            .git_at(&self.git_dir)
            .env("GIT_DIR", &self.git_dir)
    }

    fn has_commit(&self, commit: &CommitId) -> Result<bool> {
        let answer = self
            .git()
            .args(["cat-file", "-e", commit.as_str()])
            .text_if_ok()?;
        Ok(answer.is_some())
    }

    fn fetch(&self, submodule: &Submodule) -> Result<Outcome> {
        let url_key = format!("submodule.{}.url", submodule.name);
        let configured_url = self.superproject.config(&url_key)?;

        // As in git itself, only a URL that the user configured may use local or unusual
        // transports. One that a commit supplies may not.
        let is_from_user = configured_url.is_some();
        let from_user = if is_from_user { "1" } else { "0" };
        let url = match configured_url {
            Some(url) => url,
            None => absolute_url(self.superproject, &submodule.url)?,
        };
        let fetch = |refspec: &str| {
            self.git()
                .env("GIT_PROTOCOL_FROM_USER", from_user)
                .args(["fetch", "-q", "--no-tags", "--", &url, refspec])
                .bytes()
        };

        // Not every server lets a client ask for a commit by its id.
        let commit = &submodule.commit;
        let fetched = fetch(commit).or_else(|_| {
            log::debug!("cannot fetch {commit} by its id; fetching all branches");
            fetch("+refs/heads/*:refs/heads/*")
        });

        // A remote that is known to work is only out of reach, which is no fault of the commit.
        let marker = self.git_dir.join(REMOTE_HAS_ANSWERED);
        let is_known_to_work = is_from_user || marker.exists();
        match fetched {
            Ok(_) => files::write(&marker, "")?,
            Err(error) if error.is_full_disk() => return Err(error),
            Err(Error::Failed { cause, .. }) if !is_known_to_work => {
                return Ok(Err(BadSubmodule(cause)));
            }
            Err(error) => return Err(error),
        }

        if !self.has_commit(commit)? {
            let reason = format!("its remote has no commit {commit}");
            return Ok(Err(BadSubmodule(reason)));
        }
        Ok(Ok(()))
    }
}
