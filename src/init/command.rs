//! Looks at the repository, and writes the proposal where nothing is in its way.

use std::path::Path;

use super::proposal::{Proposal, propose};
use super::report::{InitReport, Part, PartState};
use super::sources::Sources;
use super::workflow::ActionName;
use crate::environment::Projects;
use crate::error::Result;
use crate::gate::Gate;
use crate::gate::base::Base;
use crate::gate::options::Options;
use crate::git::Repo;
use crate::hooks::shim::State;
use crate::hooks::{install, status};
use crate::policy::{self, Policy};
use crate::sys::files;

const WORKFLOWS: &str = ".github/workflows";
const WORKFLOW: &str = ".github/workflows/preflight.yml";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Show,
    Write,
}

pub struct Request {
    pub mode: Mode,
    pub action: ActionName,
}

pub fn run(request: &Request) -> Result<InitReport> {
    let gate = Gate::discover(Options::default())?;
    let root = &gate.repo().root;
    let proposal = examine(&gate, &request.action)?;

    let workflow_path = existing_workflow(root).unwrap_or_else(|| WORKFLOW.to_owned());
    let mut workflow = file_part("workflow", root, &workflow_path, Some(proposal.workflow));
    let mut policy = file_part("policy", root, policy::FILE, proposal.policy);
    let mut hooks = hooks_part(gate.repo())?;

    let mut notes = proposal.notes;
    if workflow.state == PartState::Proposed && request.action.is_placeholder() {
        notes.push(
            "The workflow names the Action as `OWNER/preflight`. Put the account that hosts it in \
             place of `OWNER` before you push, or give the whole name with `--action`."
                .to_owned(),
        );
    }

    if hooks.state == PartState::Proposed {
        notes.push(
            "The hook `pre-push` checks each push, and refuses one that does not pass. The hook \
             `post-commit` says when a commit conflicts with other work."
                .to_owned(),
        );
    }

    if request.mode == Mode::Write {
        // The hooks come first, since they are the likeliest to be refused.
        if hooks.state == PartState::Proposed {
            install::install(gate.repo())?;
            hooks.state = PartState::Written;
        }
        write_file(root, &mut workflow)?;
        write_file(root, &mut policy)?;
    }

    Ok(InitReport {
        schema_version: 1,
        parts: vec![workflow, policy, hooks],
        notes,
    })
}

/// Makes the proposal for the files as they stand, committed or not.
fn examine(gate: &Gate, action: &ActionName) -> Result<Proposal> {
    let repo = gate.repo();
    let work = gate.store.snapshot(&repo.root, &repo.require("HEAD")?)?;
    let policy = Policy::in_folder(&repo.root)?;
    let projects = Projects::find(&gate.store, &gate.cache, &policy, &work, &[])?;

    let paths = gate.store.paths(&work)?;
    let read = |path: &str| {
        let text = files::read_text(&repo.root.join(path)).ok()??;
        Some(text.normalized())
    };
    let sources = Sources {
        paths: &paths,
        read: &read,
    };

    propose(&sources, &projects.folders, &base_branch(repo)?, action)
}

fn base_branch(repo: &Repo) -> Result<String> {
    let offline = true;
    if let Some(branch) = Base::by_default(repo, offline)?.and_then(|base| base.branch) {
        return Ok(branch);
    }
    Ok(repo.current_branch()?.unwrap_or_else(|| "main".to_owned()))
}

/// A workflow that uses the Action, under whatever name. A second one would post every status twice.
fn existing_workflow(root: &Path) -> Option<String> {
    let uses_the_action = |line: &str| {
        let step = line.trim_start_matches([' ', '-']);
        step.starts_with("uses:") && step.contains("/preflight@")
    };

    for file in files::children(&root.join(WORKFLOWS)) {
        if let Ok(Some(text)) = files::read_text(&file)
            && text.raw.lines().any(uses_the_action)
        {
            return Some(format!("{WORKFLOWS}/{}", files::name_of(&file)));
        }
    }
    None
}

fn file_part(name: &'static str, root: &Path, path: &str, content: Option<String>) -> Part {
    let state = if files::is_present(&root.join(path)) {
        PartState::Exists
    } else if content.is_some() {
        PartState::Proposed
    } else {
        PartState::NotNeeded
    };

    Part {
        name,
        path: path.to_owned(),
        state,
        content,
    }
}

fn hooks_part(repo: &Repo) -> Result<Part> {
    let status = status::status(repo)?;
    let is_installed = |hook: &status::Hook| matches!(hook.state, State::Installed | State::Edited);

    let mut content = None;
    let state = if status.hooks.iter().all(is_installed) {
        PartState::Exists
    } else if let Some(owner) = status.owner {
        content = Some(owner.lines_to_add(&status.folder));
        PartState::ByHand
    } else {
        PartState::Proposed
    };

    let folder = &status.folder;
    let path = folder.strip_prefix(&repo.root).unwrap_or(folder);
    Ok(Part {
        name: "hooks",
        path: path.display().to_string(),
        state,
        content,
    })
}

fn write_file(root: &Path, part: &mut Part) -> Result<()> {
    if part.state == PartState::Proposed
        && let Some(content) = &part.content
    {
        files::save(&root.join(&part.path), content)?;
        part.state = PartState::Written;
    }
    Ok(())
}
