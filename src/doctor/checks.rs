//! Examines each thing that the gate relies on. A problem does not end the examination: only the
//! topics that depend on it are left out.

use super::diagnosis::Diagnosis;
use super::{dependencies, python};
use crate::cache;
use crate::environment::dependencies::Installing;
use crate::environment::{self, Preparer, Projects};
use crate::error::{Error, Result};
use crate::gate::base::Base;
use crate::gate::candidate::{Content, local_candidate};
use crate::gate::policy_source::PolicySource;
use crate::gate::{Gate, siblings};
use crate::git::{self, Commit};
use crate::github::site::{Hosts, Site};
use crate::hooks::shim::State;
use crate::hooks::status;
use crate::policy::{FILE, Policy, Source};
use crate::python::layout;
use crate::text::some_of;

/// The oldest git that works.
const OLDEST_GIT: git::Version = git::Version {
    major: 2,
    minor: 39,
};

pub fn diagnose(gate: &Gate) -> Diagnosis {
    let mut diagnosis = Diagnosis::default();
    diagnosis.record("git", describe_git(gate));

    let base = examine_base(&mut diagnosis, gate);
    let base_commit = base.as_ref().map(|base| &base.commit);

    // A repository without commits has been reported with the base.
    let head = gate.repo().find("HEAD").unwrap_or_default();

    let policy = examine_policy(&mut diagnosis, gate, base_commit, head.as_ref());
    if let Some(base) = &base {
        diagnosis.record("siblings", describe_siblings(gate, base, &policy));
    }

    // The projects are those of the base and of HEAD, which holds the user's own work.
    if let Some(commit) = base_commit.or(head.as_ref())
        && let Some(projects) =
            examine_projects(&mut diagnosis, gate, commit, head.as_slice(), &policy)
    {
        let flag = gate.options.python.as_deref();
        let base = environment::Base::without_branch(commit);
        match Preparer::open(&gate.store, &gate.cache, &policy, flag, projects, base) {
            Ok(mut preparer) => {
                let head = head.as_ref().unwrap_or(commit);
                python::examine(&mut diagnosis, &preparer, &policy, head);

                let installing = Installing::of(&policy, gate.is_offline());
                let finding =
                    dependencies::describe(&mut preparer, &policy, installing, commit, head);
                diagnosis.record("packages", finding);
            }
            Err(error) => diagnosis.record_problem("python", &error),
        }
    }

    diagnosis.record("hooks", describe_hooks(gate));
    diagnosis.record("token", describe_token(gate));
    diagnosis.record("cache", describe_cache());
    diagnosis
}

fn describe_git(gate: &Gate) -> Result<String> {
    let version = gate.store.git_version();
    if version < OLDEST_GIT {
        let error = Error::new(format!("git {version} cannot merge in memory"));
        return Err(error.hint("install git 2.39 or later"));
    }
    Ok(version.to_string())
}

fn examine_base(diagnosis: &mut Diagnosis, gate: &Gate) -> Option<Base> {
    let options = &gate.options;
    match Base::resolve(gate.repo(), options.base.as_deref(), options.offline) {
        Ok(base) => {
            let detail = format!("`{}` at {}", base.name, git::short(&base.commit.id));
            diagnosis.record_ok("base", detail);
            Some(base)
        }
        Err(error) => {
            diagnosis.record_problem("base", &error);
            None
        }
    }
}

/// Gives the default policy if the real one has a problem, so that the rest can be examined.
fn examine_policy(
    diagnosis: &mut Diagnosis,
    gate: &Gate,
    base: Option<&Commit>,
    head: Option<&Commit>,
) -> Policy {
    match find_policy(gate, base, head) {
        Ok(found) => {
            diagnosis.record_ok("policy", found.origin);
            found.policy
        }
        Err(error) => {
            diagnosis.record_problem("policy", &error);
            Policy::default()
        }
    }
}

struct FoundPolicy {
    policy: Policy,
    /// Says where it comes from.
    origin: String,
}

/// The policy that a check of HEAD would follow.
fn find_policy(gate: &Gate, base: Option<&Commit>, head: Option<&Commit>) -> Result<FoundPolicy> {
    let source = PolicySource::read(&gate.store, base, gate.options.config.as_deref())?;
    if let PolicySource::Given(policy) = source {
        let origin = "the file given with --config".to_owned();
        return Ok(FoundPolicy { policy, origin });
    }

    // A mistake in the checkout's file does not count until it is committed, but is best found now.
    let checkout = &gate.repo().root;
    Policy::in_folder(checkout)?;

    if let Some(head) = head {
        let chosen = source.for_candidate(&gate.store, head)?;
        if chosen.is_candidates_own {
            return Ok(FoundPolicy {
                policy: chosen.policy,
                origin: chosen.note.unwrap_or_default(),
            });
        }
    }

    let origin = if matches!(source, PolicySource::Base { .. }) {
        format!("`{FILE}` as it is on the base")
    } else if checkout.join(FILE).exists() {
        format!("the defaults: `{FILE}` counts once it is committed")
    } else {
        format!("the defaults: there is no `{FILE}`")
    };
    let policy = source.policy()?;
    Ok(FoundPolicy { policy, origin })
}

fn describe_siblings(gate: &Gate, base: &Base, policy: &Policy) -> Result<String> {
    let source = if gate.options.sibling.is_empty() {
        match siblings::source(gate, &policy.siblings)? {
            Source::Github => format!("the open pull requests of {}", gate.site()?.repository),
            Source::Worktrees => "the other worktrees".to_owned(),
            Source::Auto | Source::None => return Ok("turned off".into()),
        }
    } else {
        "--sibling".to_owned()
    };

    // The siblings can be listed even if HEAD is no candidate.
    let mut candidate = local_candidate(gate, None, Content::Committed).ok();
    let mut notes = Vec::new();
    let found = siblings::gather(gate, base, policy, candidate.as_mut(), &mut notes)?;
    if found.is_empty() {
        return Ok(format!("none among {source}"));
    }

    let mut names = Vec::new();
    for change in &found {
        match change.reason_to_skip() {
            Some(_) => names.push(format!("`{}` (skipped)", change.name)),
            None => names.push(format!("`{}`", change.name)),
        }
    }
    let listed = some_of(&names, 8);
    Ok(format!("{} from {source}: {listed}", names.len()))
}

fn examine_projects(
    diagnosis: &mut Diagnosis,
    gate: &Gate,
    base: &Commit,
    changed: &[Commit],
    policy: &Policy,
) -> Option<Projects> {
    match Projects::find(&gate.store, &gate.cache, policy, base, changed) {
        Ok(projects) => {
            let folders: Vec<String> = projects
                .folders
                .iter()
                .map(|folder| layout::describe_folder(folder))
                .collect();
            let mut detail = folders.join(", ");
            if !projects.left_out.is_empty() {
                let samples = some_of(&projects.left_out, 5);
                detail += &format!("; left out as examples or fixtures: {samples}");
            }

            diagnosis.record_ok("project", detail);
            Some(projects)
        }
        Err(error) => {
            diagnosis.record_problem("project", &error);
            None
        }
    }
}

fn describe_hooks(gate: &Gate) -> Result<String> {
    let status = status::status(gate.repo())?;
    let installed = status
        .hooks
        .iter()
        .filter(|hook| matches!(hook.state, State::Installed | State::Edited))
        .count();

    if installed == 0 {
        return Ok(match status.owner {
            Some(owner) => format!(
                "the folder {}; `preflight hooks install` prints the lines to add",
                owner.reason()
            ),
            None => "not installed; `preflight hooks install` adds them".into(),
        });
    }

    if installed < status.hooks.len() {
        return Err(Error::new("only one of the two hooks is installed")
            .hint("run `preflight hooks install`"));
    }
    Ok(format!("installed in `{}`", status.folder.display()))
}

fn describe_token(gate: &Gate) -> Result<String> {
    let Some(site) = Site::detect(Some(gate.repo()), Hosts::OnlyGithub)? else {
        return Ok("not needed: the remote is not on GitHub".into());
    };

    match site.token()? {
        Some(token) => Ok(format!(
            "from {}, sent only to `{}`",
            token.source, site.api
        )),
        None => Ok(
            "none, which allows 60 calls an hour on a public repository; \
                    set GITHUB_TOKEN or run `gh auth login`"
                .into(),
        ),
    }
}

fn describe_cache() -> Result<String> {
    Ok(format!("`{}`", cache::root()?.display()))
}
