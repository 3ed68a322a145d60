//! What is installed in a repository's hooks folder, as data and in words.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::managers::Owner;
use super::shim::{self, SHIMS, State};
use crate::error::Result;
use crate::git::Repo;
use crate::render::output::Presentable;
use crate::render::{Block, Case, CaseResult, Document, Line, Tone, text, wire_name};
use crate::sys::{files, unix};

#[derive(Serialize)]
pub struct Status {
    pub folder: PathBuf,
    /// Set if preflight must not write in the folder.
    pub owner: Option<Owner>,
    pub hooks: Vec<Hook>,
}

#[derive(Serialize)]
pub struct Hook {
    pub name: &'static str,
    pub state: State,
    /// The hook that was there before the shim.
    pub runs_first: Option<PathBuf>,
}

pub fn status(repo: &Repo) -> Result<Status> {
    let folder = hooks_folder(repo)?;
    let owner = Owner::of(repo, &folder)?;
    let hooks = SHIMS
        .iter()
        .map(|shim| Hook::read(&folder, shim.name))
        .collect();

    Ok(Status {
        folder,
        owner,
        hooks,
    })
}

fn hooks_folder(repo: &Repo) -> Result<PathBuf> {
    let answer = repo
        .git()
        .args(["rev-parse", "--path-format=absolute", "--git-path", "hooks"])
        .with_users_hooks()
        .bytes()?;

    Ok(unix::path_from_bytes(answer.trim_ascii_end()))
}

impl Hook {
    fn read(folder: &Path, name: &'static str) -> Self {
        let file = folder.join(name);

        let mut state = shim::state_of(&file);
        if state == State::Installed && !unix::is_executable(&file) {
            state = State::NotExecutable;
        }

        let earlier = shim::earlier_hook(&file);
        Self {
            name,
            state,
            runs_first: files::is_present(&earlier).then_some(earlier),
        }
    }

    /// Whether something other than a shim is in the hook's place.
    pub(super) fn is_foreign(&self, folder: &Path) -> bool {
        self.state == State::NotInstalled && files::is_present(&folder.join(self.name))
    }

    fn describe(&self, folder: &Path) -> Line {
        let mut line = text(wire_name(&self.state).replace('_', " "));

        if self.is_foreign(folder) {
            line = line.text("; your own hook is in place");
        }
        if let Some(earlier) = &self.runs_first {
            let name = files::name_of(earlier);
            line = line.text("; ").code(name).text(" runs first");
        }
        line
    }

    fn junit_case(&self) -> Case {
        let result = match self.state {
            State::Installed => CaseResult::Passed,
            state => CaseResult::Skipped {
                kind: wire_name(&state),
                message: String::new(),
            },
        };

        Case::new("hooks", self.name, result)
    }
}

impl Status {
    fn instructions(&self, owner: Owner) -> Document {
        let headline = text("preflight writes no hook here: ")
            .code(self.folder.to_string_lossy())
            .text(format!(" {}", owner.reason()));

        Document {
            blocks: vec![
                Block::Headline(Tone::Caution, headline),
                Block::Paragraph(text("To use it, add these lines:")),
                Block::Snippet(owner.lines_to_add(&self.folder)),
            ],
        }
    }
}

impl Presentable for Status {
    fn document(&self) -> Document {
        let is_installed = self.hooks.iter().all(|hook| hook.state == State::Installed);
        if !is_installed && let Some(owner) = self.owner {
            return self.instructions(owner);
        }

        let folder = self.folder.to_string_lossy();
        let headline = if is_installed {
            Block::Headline(Tone::Good, text("The hooks are installed in ").code(folder))
        } else {
            let line = text("The hooks are not installed in ").code(folder);
            Block::Headline(Tone::Caution, line)
        };

        let mut fields = Vec::new();
        for hook in &self.hooks {
            fields.push((hook.name, hook.describe(&self.folder)));
        }

        Document {
            blocks: vec![headline, Block::Fields(fields)],
        }
    }

    fn cases(&self) -> Vec<Case> {
        self.hooks.iter().map(Hook::junit_case).collect()
    }
}
