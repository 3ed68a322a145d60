//! Installs and removes the shims, without ever losing a hook that was there.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::managers::Owner;
use crate::error::{Error, IoContext, Result};
use crate::git::Repo;
use crate::render::output::Presentable;
use crate::render::{Block, Case, CaseResult, Document, Tone, text, wire_name};
use crate::sys::{files, unix};
use crate::text::digest_bytes;

const SHIMS: [(&str, &str); 2] = [
    ("pre-push", include_str!("../../hooks/pre-push")),
    ("post-commit", include_str!("../../hooks/post-commit")),
];
/// Starts a shim's last line, which holds the checksum of the rest. Every release must recognise it.
const SEAL: &str = "# preflight shim ";
const EARLIER: &str = "before-preflight";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Installed,
    /// A shim that somebody changed.
    Edited,
    /// A shim that git passes over.
    NotExecutable,
    NotInstalled,
}

#[derive(Serialize)]
pub struct Hook {
    pub name: &'static str,
    pub state: State,
    /// The hook that was there before, and runs first.
    runs_first: Option<PathBuf>,
}

#[derive(Serialize)]
pub struct Status {
    pub folder: PathBuf,
    pub owner: Option<Owner>,
    pub hooks: Vec<Hook>,
}

fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

fn earlier(hook: &Path) -> PathBuf {
    hook.with_extension(EARLIER)
}

fn state_of(hook: &Path) -> State {
    let content = String::from_utf8_lossy(&std::fs::read(hook).unwrap_or_default()).into_owned();
    match content.rsplit_once(SEAL) {
        Some((body, seal)) if seal.trim() == digest_bytes(body.as_bytes()) => State::Installed,
        Some(_) => State::Edited,
        None => State::NotInstalled,
    }
}

pub fn status(repo: &Repo) -> Result<Status> {
    let asked = repo
        .git()
        .args(["rev-parse", "--path-format=absolute", "--git-path", "hooks"])
        .with_users_hooks()
        .bytes()?;
    let folder = unix::path_from_bytes(asked.trim_ascii_end());
    let hook = |(name, _): (&'static str, _)| Hook {
        name,
        state: match state_of(&folder.join(name)) {
            State::Installed if !unix::is_executable(&folder.join(name)) => State::NotExecutable,
            state => state,
        },
        runs_first: Some(earlier(&folder.join(name))).filter(|path| exists(path)),
    };
    Ok(Status {
        owner: Owner::of(repo, &folder)?,
        hooks: SHIMS.map(hook).into(),
        folder,
    })
}

impl Status {
    /// Checked for both hooks before either is touched.
    fn refuse_to_lose_anything(&self) -> Result<()> {
        for Hook {
            name,
            state,
            runs_first,
        } in &self.hooks
        {
            let hook = self.folder.join(name);
            let (hook_name, saved) = (hook.display(), earlier(&hook));
            if *state == State::Edited {
                return Err(Error::new(format!(
                    "{hook_name} was edited after preflight installed it"
                ))
                .hint(format!(
                    "move your lines to {}, delete the hook, and try again",
                    saved.display()
                )));
            }
            if *state == State::NotInstalled
                && exists(&hook)
                && runs_first.is_some()
                && (self.owner.is_none()
                    || state_of(&hook.with_extension("legacy")) != State::Installed)
                && std::fs::read(&hook).ok() != std::fs::read(&saved).ok()
            {
                return Err(Error::new(format!(
                    "{hook_name} was replaced, and {} still holds an older hook",
                    saved.display()
                ))
                .hint("merge the two into one, and try again"));
            }
        }
        Ok(())
    }
}

pub fn install(repo: &Repo) -> Result<Status> {
    let before = status(repo)?;
    if before.owner.is_some() {
        return Ok(before);
    }
    before.refuse_to_lose_anything()?;
    let binary = std::env::current_exe().at("find", "preflight".as_ref())?;
    for (name, template) in SHIMS {
        let hook = before.folder.join(name);
        let body = template.replace("@BINARY@", &binary.to_string_lossy().replace('\'', r"'\''"));
        // Written in full before the old hook is moved, so that a full disk changes nothing.
        let draft = hook.with_extension("preflight-new");
        files::save_script(
            &draft,
            format!("{body}{SEAL}{}\n", digest_bytes(body.as_bytes())).as_bytes(),
        )?;
        if exists(&hook) && state_of(&hook) == State::NotInstalled {
            set_aside(&hook)?;
        }
        std::fs::rename(&draft, &hook).at("write", &hook)?;
    }
    build_twin(&before.folder)?;
    status(repo)
}

/// A second link leaves no moment without a hook; not every file system has them.
fn set_aside(hook: &Path) -> Result<()> {
    files::remove(&earlier(hook))?;
    std::fs::hard_link(hook, earlier(hook))
        .or_else(|_| std::fs::rename(hook, earlier(hook)))
        .at("move", hook)
}

/// A twin of the hooks folder, in which the earlier hooks have their own names. Hooks find their helpers by their
/// name and place, so it is as deep as the real one.
fn twin_of(folder: &Path) -> PathBuf {
    folder.with_added_extension(EARLIER)
}

/// What a hook has written there stays.
fn remove_twin(folder: &Path) -> Result<()> {
    let twin = twin_of(folder);
    let is_ours = |path: &PathBuf| path.is_symlink() || files::name_of(path) == ".gitignore";
    files::children(&twin)
        .into_iter()
        .filter(is_ours)
        .try_for_each(|path| files::remove(&path))?;
    let _ = std::fs::remove_dir(twin);
    Ok(())
}

fn build_twin(folder: &Path) -> Result<()> {
    remove_twin(folder)?;
    if SHIMS
        .iter()
        .all(|(name, _)| !exists(&earlier(&folder.join(name))))
    {
        return Ok(());
    }
    let twin = twin_of(folder);
    files::write(&twin.join(".gitignore"), "*\n")?;
    for path in files::children(folder) {
        let name = files::name_of(&path);
        let (link, target) = (
            twin.join(&name),
            if SHIMS.iter().any(|(shim, _)| *shim == name) {
                earlier(&path)
            } else {
                path
            },
        );
        if exists(&target) && !exists(&link) {
            unix::symlink(
                Path::new("..")
                    .join(files::name_of(folder))
                    .join(files::name_of(&target)),
                &link,
            )
            .at("write", &link)?;
        }
    }
    Ok(())
}

pub fn uninstall(repo: &Repo) -> Result<Status> {
    let before = status(repo)?;
    before.refuse_to_lose_anything()?;
    // pre-commit moves a hook that it finds to NAME.legacy, and goes on running it.
    for (name, _) in SHIMS {
        let (hook, saved) = (before.folder.join(name), earlier(&before.folder.join(name)));
        let shim = [hook.clone(), hook.with_extension("legacy")]
            .into_iter()
            .find(|path| state_of(path) == State::Installed);
        match shim.or_else(|| Some(hook).filter(|hook| !exists(hook))) {
            Some(place) if exists(&saved) => {
                std::fs::rename(&saved, &place).at("restore", &place)?
            }
            Some(place) => files::remove(&place)?,
            None => {}
        }
    }
    remove_twin(&before.folder)?;
    status(repo)
}

impl Presentable for Status {
    fn document(&self) -> Document {
        let folder = self.folder.to_string_lossy();
        let is_on = self.hooks.iter().all(|hook| hook.state == State::Installed);
        if let Some(owner) = self.owner.filter(|_| !is_on) {
            let headline = text("preflight writes no hook here: ")
                .code(folder)
                .text(format!(" {}", owner.reason()));
            return Document {
                blocks: vec![
                    Block::Headline(Tone::Caution, headline),
                    Block::Paragraph(text("To use it, add these lines:")),
                    Block::Snippet(owner.lines(&self.folder)),
                ],
            };
        }
        let headline = if is_on {
            Block::Headline(Tone::Good, text("The hooks are installed in ").code(folder))
        } else {
            Block::Headline(
                Tone::Caution,
                text("The hooks are not installed in ").code(folder),
            )
        };
        let field = |hook: &Hook| {
            let is_foreign =
                hook.state == State::NotInstalled && exists(&self.folder.join(hook.name));
            let state = text(wire_name(&hook.state).replace('_', " ")).text(if is_foreign {
                "; your own hook is in place"
            } else {
                ""
            });
            (
                hook.name,
                hook.runs_first.iter().fold(state, |line, path| {
                    line.text("; ")
                        .code(files::name_of(path))
                        .text(" runs first")
                }),
            )
        };
        Document {
            blocks: vec![
                headline,
                Block::Fields(self.hooks.iter().map(field).collect()),
            ],
        }
    }

    fn cases(&self) -> Vec<Case> {
        let result = |hook: &Hook| match hook.state {
            State::Installed => CaseResult::Passed,
            state => CaseResult::Skipped {
                kind: wire_name(&state),
                message: String::new(),
            },
        };
        self.hooks
            .iter()
            .map(|hook| Case::new("hooks", hook.name, result(hook)))
            .collect()
    }
}
