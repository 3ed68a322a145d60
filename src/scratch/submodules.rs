//! Fills a scratch tree's submodules, from the user's copies where they have the commit.

use std::path::{Component, Path};

use super::checkout::{Lender, make_repository, switch_files};
use crate::error::{Error, Result};
use crate::git::remote::Remote;
use crate::git::store::Store;
use crate::sys::files;
use crate::text;

const DEEPEST: usize = 8;

/// `checkout` and `git_dir` are the user's counterparts of `tree`; they need not exist.
pub fn populate(
    store: &Store,
    tree: &Path,
    checkout: &Path,
    git_dir: &Path,
    depth: usize,
) -> Result<()> {
    if !tree.join(".gitmodules").is_file() || depth > DEEPEST {
        return Ok(());
    }
    let git = || store.repo.git_at(tree);
    let listed = git()
        .args(["config", "-z", "--file", ".gitmodules", "--list"])
        .fields()?;
    let settings: Vec<_> = listed
        .iter()
        .filter_map(|entry| entry.strip_prefix("submodule.")?.split_once('\n'))
        .collect();
    for entry in git().args(["ls-files", "-z", "--stage"]).fields()? {
        let Some((commit, path)) = entry
            .strip_prefix("160000 ")
            .and_then(|rest| Some((rest.split(' ').next()?, rest.split_once('\t')?.1)))
        else {
            continue;
        };
        let Some(name) = settings
            .iter()
            .find_map(|(key, value)| key.strip_suffix(".path").filter(|_| *value == path))
        else {
            continue;
        };
        let setting = |key: &str| {
            settings
                .iter()
                .find(|(found, _)| *found == format!("{name}.{key}"))
                .map(|(_, value)| *value)
        };
        if !Path::new(name)
            .components()
            .all(|part| matches!(part, Component::Normal(_)))
            || setting("update") == Some("none")
        {
            continue;
        }
        let module = Submodule {
            store,
            name,
            commit,
            url: setting("url").unwrap_or_default(),
        };
        let (own_checkout, shared_git_dir) =
            (checkout.join(path), git_dir.join("modules").join(name));
        let lenders = [
            shared_git_dir.clone(),
            store.repo.git_dir.join("modules").join(name),
            own_checkout.join(".git"),
        ];
        module.check_out(&tree.join(path), &lenders).map_err(|error| {
            error
                .within(format!("cannot check out the submodule {path}"))
                .hint("fetch its commit, for example with `git submodule update --init --recursive`")
        })?;
        populate(
            store,
            &tree.join(path),
            &own_checkout,
            &shared_git_dir,
            depth + 1,
        )?;
    }
    Ok(())
}

struct Submodule<'a> {
    store: &'a Store,
    name: &'a str,
    commit: &'a str,
    url: &'a str,
}

impl Submodule<'_> {
    fn check_out(&self, tree: &Path, lenders: &[std::path::PathBuf]) -> Result<()> {
        let repo = &self.store.repo;
        let mirror = self
            .store
            .folder()
            .join("submodules")
            .join(text::digest(&(self.name, self.url)));
        let git = || repo.git_at(&mirror).env("GIT_DIR", &mirror);
        if !mirror.join("HEAD").exists() {
            files::create_folder(&mirror)?;
            git()
                .args([
                    "init",
                    "-q",
                    "--bare",
                    "--template=",
                    &format!("--object-format={}", repo.object_format),
                ])
                .bytes()?;
        }
        let borrowed: String = lenders
            .iter()
            .map(|folder| folder.join("objects"))
            .filter(|objects| objects.is_dir())
            .map(|objects| format!("{}\n", objects.display()))
            .collect();
        files::save(&mirror.join("objects/info/alternates"), borrowed)?;
        let has_commit = || git().args(["cat-file", "-e", self.commit]).text_if_ok();
        if has_commit()?.is_none() {
            let configured = repo.config(&format!("submodule.{}.url", self.name))?;
            // As in git itself, a URL that a commit supplies may not use local or exotic transports.
            let from_user = if configured.is_some() { "1" } else { "0" };
            let url = configured.map_or_else(|| self.absolute_url(), Ok)?;
            let fetch = |refspec: &str| {
                git()
                    .env("GIT_PROTOCOL_FROM_USER", from_user)
                    .args(["fetch", "-q", "--no-tags", "--", &url, refspec])
                    .bytes()
            };
            fetch(self.commit).or_else(|_| fetch("+refs/heads/*:refs/heads/*"))?;
            has_commit()?
                .ok_or_else(|| Error::new(format!("its remote has no commit {}", self.commit)))?;
        }
        files::remove(tree)?;
        let draft = tempfile::tempdir_in(&mirror).map_err(|error| Error::new(error.to_string()))?;
        let index = draft.path().join("index");
        switch_files(
            || {
                repo.git_at(tree)
                    .env("GIT_DIR", &mirror)
                    .env("GIT_WORK_TREE", tree)
                    .env("GIT_INDEX_FILE", &index)
            },
            self.commit,
            tree,
        )?;
        let shallow = lenders
            .iter()
            .map(|folder| folder.join("shallow"))
            .find(|file| file.exists())
            .unwrap_or_default();
        let lender = Lender {
            objects: mirror.join("objects"),
            object_format: repo.object_format.clone(),
            tags: Vec::new(),
            shallow,
            user: Vec::new(),
        };
        make_repository(tree, self.commit, &index, &lender)
    }

    /// A relative URL starts from the project's own.
    fn absolute_url(&self) -> Result<String> {
        if !self.url.starts_with("./") && !self.url.starts_with("../") {
            return Ok(self.url.to_owned());
        }
        let own = Remote::of(&self.store.repo)?
            .map(|remote| remote.url())
            .transpose()?
            .flatten();
        let mut url = own
            .unwrap_or_else(|| self.store.repo.root.to_string_lossy().into_owned())
            .trim_end_matches('/')
            .to_owned();
        for part in self.url.split('/').filter(|part| *part != ".") {
            match (part, url.rfind(['/', ':'])) {
                ("..", Some(at)) => url.truncate(at + usize::from(url[at..].starts_with(':'))),
                _ if url.ends_with(':') => url += part,
                _ => url = format!("{url}/{part}"),
            }
        }
        Ok(url)
    }
}
