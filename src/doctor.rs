//! `preflight doctor`: what the gate would use, and what is wrong. It runs no suite.

use std::path::Path;

use serde::Serialize;

use crate::environment::Preparer;
use crate::error::{Error, Result};
use crate::gate::base::Base;
use crate::gate::policy_source::{PolicySource, project_directory};
use crate::gate::{Gate, check, siblings};
use crate::git::{self, Commit};
use crate::github::site::Site;
use crate::hooks::install;
use crate::policy::{self, Policy, Source};
use crate::python::environment::Environment;
use crate::python::layout;
use crate::render::output::Presentable;
use crate::render::{Block, Case, CaseResult, Document, Tone, prose, text, toned};
use crate::text::{count, some_of};

#[derive(Serialize)]
struct Item {
    topic: &'static str,
    ok: bool,
    detail: String,
    fix: Option<String>,
}

#[derive(Default, Serialize)]
pub struct Diagnosis {
    items: Vec<Item>,
}

impl Diagnosis {
    /// Records what was found or what went wrong, and gives the value for the topics that build on it.
    fn examine<T>(
        &mut self,
        topic: &'static str,
        found: Result<T>,
        describe: impl FnOnce(&T) -> String,
    ) -> Option<T> {
        self.items.push(match &found {
            Ok(value) => Item {
                topic,
                ok: true,
                detail: describe(value),
                fix: None,
            },
            Err(error) => Item {
                topic,
                ok: false,
                detail: error.to_string(),
                fix: error.next_step().map(str::to_owned),
            },
        });
        found.ok()
    }

    fn state(&mut self, topic: &'static str, found: Result<String>) {
        self.examine(topic, found, String::clone);
    }

    pub fn problems(&self) -> usize {
        self.items.iter().filter(|item| !item.ok).count()
    }
}

pub fn diagnose(gate: &Gate) -> Diagnosis {
    let (mut diagnosis, repo, options) = (Diagnosis::default(), gate.repo(), &gate.options);
    let (major, minor) = gate.store.git_version();
    let too_old = || {
        Error::new(format!("git {major}.{minor} cannot merge in memory"))
            .hint("install git 2.39 or later")
    };
    diagnosis.state(
        "git",
        if (major, minor) >= (2, 39) {
            Ok(format!("{major}.{minor}"))
        } else {
            Err(too_old())
        },
    );
    let base = Base::resolve(repo, options.base.as_deref(), options.offline);
    let base = diagnosis.examine("base", base, |base| {
        format!("`{}` at {}", base.name, git::short(&base.commit.id))
    });
    let head = repo.find("HEAD").ok().flatten();
    let policy = diagnosis
        .examine(
            "policy",
            policy_source(gate, base.as_ref(), head.as_ref()),
            |(_, words)| words.clone(),
        )
        .map(|(policy, _)| policy)
        .unwrap_or_default();
    if let Some(base) = &base {
        diagnosis.state("siblings", describe_siblings(gate, base, &policy));
    }
    if let Some(commit) = base.map(|base| base.commit).or(head.clone()) {
        let folder = |directory: &String| {
            if directory.is_empty() {
                "the top of the repository".to_owned()
            } else {
                format!("`{directory}`")
            }
        };
        if let Some(directory) = diagnosis.examine(
            "project",
            project_directory(&gate.store, &commit, &policy),
            folder,
        ) {
            let preparer = Preparer::open(
                &gate.store,
                &gate.cache,
                &policy,
                options.python.as_deref(),
                directory,
            );
            let commit = head.unwrap_or(commit);
            examine_python(
                &mut diagnosis,
                preparer,
                &policy,
                &commit,
                &gate.store.paths(&commit).unwrap_or_default(),
            );
        }
    }
    diagnosis.state("hooks", describe_hooks(gate));
    diagnosis.state("token", describe_token(gate));
    diagnosis.state(
        "cache",
        crate::cache::root().map(|root| format!("`{}`", root.display())),
    );
    diagnosis
}

fn policy_source(
    gate: &Gate,
    base: Option<&Base>,
    head: Option<&Commit>,
) -> Result<(Policy, String)> {
    let (file, policy_source) = (
        policy::FILE,
        PolicySource::read(
            &gate.store,
            base.map(|base| &base.commit),
            gate.options.config.as_deref(),
        )?,
    );
    // An edit that is not committed yet would only fail later.
    let has_own = !matches!(policy_source, PolicySource::Given(_))
        && Policy::in_folder(&gate.repo().root).map(|_| gate.repo().root.join(file).exists())?;
    let chosen = head
        .map(|head| policy_source.for_candidate(&gate.store, head))
        .transpose()?;
    Ok(match (&policy_source, chosen) {
        (PolicySource::Given(policy), _) => (policy.clone(), "the file given with --config".into()),
        (PolicySource::Base { policy, .. }, _) => {
            (policy.clone(), format!("`{file}` as it is on the base"))
        }
        (_, Some(chosen)) if chosen.is_candidates_own => {
            (chosen.policy, chosen.note.unwrap_or_default())
        }
        _ if has_own => (
            policy_source.policy()?,
            format!("the defaults: `{file}` counts once it is committed"),
        ),
        _ => (
            policy_source.policy()?,
            format!("the defaults: there is no `{file}`"),
        ),
    })
}

fn describe_siblings(gate: &Gate, base: &Base, policy: &Policy) -> Result<String> {
    let source = match siblings::source(gate, &policy.siblings)? {
        _ if !gate.options.sibling.is_empty() => "--sibling".to_owned(),
        Source::Github => format!("the open pull requests of {}", gate.site()?.repository),
        Source::Worktrees => "the other worktrees".to_owned(),
        Source::Auto | Source::None => return Ok("turned off".into()),
    };
    let mut candidate = check::local_candidate(gate, None, false).ok();
    let found = siblings::gather(
        gate,
        base,
        &policy.siblings,
        candidate.as_mut(),
        &mut Vec::new(),
    )?;
    let names: Vec<_> = found
        .iter()
        .map(|change| {
            format!(
                "`{}`{}",
                change.name,
                if change.reason_to_skip().is_some() {
                    " (skipped)"
                } else {
                    ""
                }
            )
        })
        .collect();
    Ok(if names.is_empty() {
        format!("none among {source}")
    } else {
        format!("{} from {source}: {}", names.len(), some_of(&names, 8))
    })
}

fn examine_python(
    diagnosis: &mut Diagnosis,
    preparer: Result<Preparer<'_>>,
    policy: &Policy,
    commit: &Commit,
    paths: &[String],
) {
    let describe = |preparer: &Preparer<'_>| match (
        &policy.setup,
        &preparer.interpreter,
        &preparer.environment,
    ) {
        (Some(command), ..) => format!("each tree's own `.venv`, built by `{command}`"),
        (_, Some(interpreter), Some(environment)) => {
            format!(
                "{} at `{}`, from {}",
                environment.version_text(),
                interpreter.path.display(),
                interpreter.source
            )
        }
        _ => "none".to_owned(),
    };
    let Some(preparer) = diagnosis.examine("python", preparer, describe) else {
        return;
    };
    diagnosis.state("tests", describe_tests(&preparer, policy, paths));
    if let Some(environment) = preparer
        .environment
        .as_ref()
        .filter(|_| !policy.pytest.is_off)
    {
        diagnosis.state(
            "imports",
            describe_imports(environment, &preparer, commit, paths),
        );
    }
    let carried: Vec<_> = preparer
        .carried
        .paths()
        .map(|path| format!("`{path}`"))
        .collect();
    let missing = |pattern: &String| {
        Error::new(format!(
            "`carry` names `{pattern}`, which the checkout does not have"
        ))
        .hint("create the file, or take it out of the policy")
    };
    let listed = if carried.is_empty() {
        "none".to_owned()
    } else {
        some_of(&carried, 5)
    };
    diagnosis.state(
        "carried",
        preparer
            .carried
            .unmatched
            .first()
            .map(missing)
            .map_or(Ok(listed), Err),
    );
}

fn describe_tests(preparer: &Preparer<'_>, policy: &Policy, paths: &[String]) -> Result<String> {
    let mut runners: Vec<_> = policy
        .disciplines
        .iter()
        .map(|discipline| format!("the discipline `{}`", discipline.name))
        .collect();
    if !policy.pytest.is_off {
        preparer.require_pytest()?;
        // pytest's settings can make a test of any file, so only a folder without Python is sure to have none.
        if !paths
            .iter()
            .any(|path| Path::new(path).starts_with(&preparer.directory) && path.ends_with(".py"))
        {
            return Err(Error::new("no Python file is committed in the project's folder")
                .hint("commit the tests, correct `pytest.directory`, or use `pytest: false` with disciplines"));
        }
        let version = preparer
            .environment
            .as_ref()
            .and_then(|environment| environment.pytest.as_deref());
        runners.insert(0, format!("pytest {}", version.unwrap_or("from `setup`")));
    }
    if runners.is_empty() {
        return Err(Error::new("`pytest: false` leaves nothing to run").hint("add a discipline"));
    }
    Ok(runners.join("; "))
}

fn describe_imports(
    environment: &Environment,
    preparer: &Preparer<'_>,
    commit: &Commit,
    paths: &[String],
) -> Result<String> {
    let modules: Vec<_> = environment
        .modules
        .iter()
        .map(|(name, place)| format!("`{name}` from `{place}`"))
        .collect();
    if !modules.is_empty() {
        return Ok(format!(
            "redirected to the scratch tree: {}",
            some_of(&modules, 6)
        ));
    }
    let (project, source) = (
        Path::new(&preparer.directory),
        Path::new(&preparer.directory).join("src"),
    );
    let is_package = |path: &String| {
        path.ends_with("/__init__.py") && Path::new(path).ancestors().nth(2) == Some(&source)
    };
    let is_setting = |path: &&String| {
        layout::file_name(path) == "conftest.py"
            || layout::PROJECT_MARKERS
                .iter()
                .any(|marker| project.join(marker) == Path::new(path))
    };
    let sets_path = |path: &String| {
        let content = String::from_utf8_lossy(
            &preparer
                .store
                .file(commit, path)
                .ok()
                .flatten()
                .unwrap_or_default(),
        )
        .into_owned();
        content.contains("pythonpath") || content.contains("sys.path")
    };
    let is_reachable = crate::sys::variable("PYTHONPATH").is_some()
        || paths
            .iter()
            .any(|path| Path::new(path) == source.join("__init__.py"))
        || paths.iter().filter(is_setting).any(sets_path);
    if paths.iter().any(is_package) && !is_reachable {
        return Err(Error::new(
            "the project is in `src` and is not installed, so its tests cannot import it",
        )
        .hint("run `pip install -e .` with this interpreter, or name another with --python"));
    }
    Ok("the project is not installed, so it is imported from the tree".into())
}

fn describe_hooks(gate: &Gate) -> Result<String> {
    let status = install::status(gate.repo())?;
    let installed = status
        .hooks
        .iter()
        .filter(|hook| {
            matches!(
                hook.state,
                install::State::Installed | install::State::Edited
            )
        })
        .count();
    match (installed, status.owner) {
        (0, Some(owner)) => Ok(format!(
            "the folder {}; `preflight hooks install` prints the lines to add",
            owner.reason()
        )),
        (0, None) => Ok("not installed; `preflight hooks install` adds them".into()),
        _ if installed < status.hooks.len() => {
            Err(Error::new("only one of the two hooks is installed")
                .hint("run `preflight hooks install`"))
        }
        _ => Ok(format!("installed in `{}`", status.folder.display())),
    }
}

fn describe_token(gate: &Gate) -> Result<String> {
    let Some(site) = Site::detect(Some(gate.repo()), false)? else {
        return Ok("not needed: the remote is not on GitHub".into());
    };
    let anonymous = "none, which allows 60 calls an hour on a public repository; set GITHUB_TOKEN or run `gh auth login`";
    Ok(site.token()?.map_or_else(
        || anonymous.to_owned(),
        |(_, source)| format!("from {source}, sent only to `{}`", site.api),
    ))
}

impl Presentable for Diagnosis {
    fn document(&self) -> Document {
        let headline = match self.problems() {
            0 => Block::Headline(Tone::Good, text("The gate is ready to run")),
            number => Block::Headline(
                Tone::Bad,
                text(format!("{} to mend", count(number, "problem"))),
            ),
        };
        let fields = self.items.iter().flat_map(|item| {
            let detail = if item.ok {
                prose(&item.detail)
            } else {
                toned(Tone::Bad, "problem:")
                    .text(" ")
                    .then(prose(&item.detail))
            };
            [(item.topic, detail)]
                .into_iter()
                .chain(item.fix.as_ref().map(|fix| ("  fix", prose(fix))))
        });
        Document {
            blocks: vec![headline, Block::Fields(fields.collect())],
        }
    }

    fn cases(&self) -> Vec<Case> {
        let result = |item: &Item| {
            if item.ok {
                CaseResult::Passed
            } else {
                CaseResult::Failure {
                    kind: "problem".into(),
                    message: item.detail.clone(),
                }
            }
        };
        self.items
            .iter()
            .map(|item| Case::new("doctor", item.topic, result(item)))
            .collect()
    }
}
