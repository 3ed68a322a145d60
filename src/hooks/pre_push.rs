//! Runs the gate on each commit that a push sends to a branch.

use std::io::{IsTerminal, Read};
use std::time::{Duration, Instant};

use super::pushed::{self, Update};
use super::{own_pull, policy_for, warm};
use crate::error::{Error, Result};
use crate::gate::base::Base;
use crate::gate::change::Change;
use crate::gate::change_set::{ChangeSet, Landing};
use crate::gate::report::Report;
use crate::gate::report::TestList;
use crate::gate::{Gate, siblings};
use crate::git::remote::Remote;

use crate::git::{Commit, Repo};
use crate::github::site::Address;
use crate::policy::Source;
use crate::render::output::Presentable;
use crate::render::{Document, terminal};
use crate::sys::{self, console, files};

/// Long enough for a server to drop an idle SSH connection.
const SLOW: Duration = Duration::from_secs(10);
const BYPASS: &str = "`git push --no-verify` pushes without the gate";

/// Whether the push may go ahead. `destination` is the remote's name, or its URL.
pub fn run(destination: Option<&str>) -> Result<bool> {
    let judged = read_updates().and_then(|updates| {
        if updates.is_empty() {
            Ok(true)
        } else {
            judge_all(&updates, destination)
        }
    });
    judged.map_err(|error| {
        let next_step = error
            .next_step()
            .map_or_else(|| BYPASS.to_owned(), |step| format!("{step}; {BYPASS}"));
        error
            .within("the push is refused, for want of a verdict")
            .hint(next_step)
    })
}

fn read_updates() -> Result<Vec<Update>> {
    let mut input = Vec::new();
    if !std::io::stdin().is_terminal() {
        std::io::stdin()
            .take(files::TEXT_LIMIT)
            .read_to_end(&mut input)
            .map_err(|error| Error::new(format!("cannot read the hook's input: {error}")))?;
    } else if sys::variable("PRE_COMMIT_LOCAL_BRANCH").is_none() {
        return Err(
            Error::new("this command expects git's list of refs on stdin")
                .hint("run `preflight check` to judge a branch by hand"),
        );
    }
    let input = String::from_utf8_lossy(&input);
    if input.trim().is_empty() {
        Ok(pushed::from_manager(sys::variable).into_iter().collect())
    } else {
        pushed::from_stdin(&input)
    }
}

fn judge_all(updates: &[Update], destination: Option<&str>) -> Result<bool> {
    let (gate, started) = (
        Gate::open(Repo::discover()?, super::options(false))?,
        Instant::now(),
    );
    let destination = destination
        .map(str::to_owned)
        .or_else(|| sys::variable("PRE_COMMIT_REMOTE_NAME"));
    let push = Push {
        gate: &gate,
        destination: destination.as_deref(),
    };
    let mut plans: Vec<Plan> = Vec::new();
    for update in updates {
        let is_new = |plan: &Plan| {
            !plans.iter().any(|known| {
                (&known.commit, &known.base.commit, known.landing)
                    == (&plan.commit, &plan.base.commit, plan.landing)
            })
        };
        plans.extend(push.plan(update)?.filter(is_new));
    }
    if !plans.is_empty() {
        warm::make_way(
            &gate.cache,
            &plans
                .iter()
                .map(|plan| plan.commit.tree.as_str())
                .collect::<Vec<_>>(),
        )?;
    }
    for plan in plans {
        let mut change_set =
            ChangeSet::prepare(&gate, plan.base, Some(plan.candidate), plan.landing)?;
        if change_set.candidate_is_unrelated()? {
            continue;
        }
        let report = change_set.check_candidate(TestList::Omit)?.into_report()?;
        console::print_aside(&terminal::render(&what_to_show(&report)));
        if report.blocked {
            console::say(format!("\npreflight: the push is refused. {BYPASS}."));
            return Ok(false);
        }
    }
    if started.elapsed() > SLOW {
        console::say(
            "preflight: if the server hung up meanwhile, push again: the result is cached, so that is instant.",
        );
    }
    Ok(true)
}

/// A pass gets its two lines, and its notes.
fn what_to_show(report: &Report) -> Document {
    let mut document = report.document();
    if !report.blocked {
        document.blocks.truncate(2);
        document.notes(&report.notes);
    }
    document
}

struct Plan {
    candidate: Change,
    commit: Commit,
    base: Base,
    landing: Landing,
}

struct Push<'a> {
    gate: &'a Gate,
    destination: Option<&'a str>,
}

impl Push<'_> {
    /// `None` for a branch that the policy ignores.
    fn plan(&self, update: &Update) -> Result<Option<Plan>> {
        let repo = self.gate.repo();
        let commit = repo.require(&update.revision)?;
        let local_branch = siblings::branch_named(repo, &update.source)?;
        let name = local_branch
            .clone()
            .unwrap_or_else(|| update.branch.clone());
        let mut candidate = Change {
            as_candidate: vec![
                local_branch
                    .clone()
                    .unwrap_or_else(|| commit.id.to_string()),
            ],
            ..Change::local(&name, commit.id.clone(), Some(name.clone()))
        };
        let mut base = self.fetching(|offline| Base::by_default(repo, offline))?;
        let policy = policy_for(self.gate, base.as_ref(), &commit)?;
        if policy.hooks.ignores(&update.branch) {
            return Ok(None);
        }
        // The default branch may be the head of a pull request too, as to a release branch.
        let is_to_base = base.as_ref().is_some_and(|base| base.name == update.branch)
            && self.goes_to_base_remote()?;
        if base.is_some()
            && !is_to_base
            && siblings::source(self.gate, &policy.siblings)? == Source::Github
        {
            let open = self.gate.open_pulls(None, &mut Vec::new())?;
            let own = own_pull(self.gate, &update.branch, self.destination, &open)?;
            candidate.pull = own.map(|pull| pull.number);
            // A branch that has no pull request, and that others want to merge into, is a base itself.
            let target = own
                .or_else(|| open.iter().find(|pull| pull.base.branch == update.branch))
                .map(|pull| &pull.base.branch);
            if let Some(target) =
                target.filter(|target| base.as_ref().is_some_and(|base| base.name != **target))
            {
                base = Some(self.fetching(|offline| Base::resolve(repo, Some(target), offline))?);
            }
        }
        let (base, landing) = match base {
            Some(base) => self.landing(update, base)?,
            None => (Base::branch(&update.branch, commit.clone()), Landing::First),
        };
        // With nothing on the remote, the commit itself says where the project is.
        let base = if landing == Landing::First {
            Base {
                commit: commit.clone(),
                ..base
            }
        } else {
            base
        };
        Ok(Some(Plan {
            candidate,
            commit,
            base,
            landing,
        }))
    }

    fn fetching<T>(&self, resolve: impl Fn(bool) -> Result<T>) -> Result<T> {
        match resolve(self.gate.is_offline()) {
            Err(error @ Error::Failed { .. }) if !self.gate.is_offline() => {
                resolve(true).inspect(|_| self.gate.go_offline(&error))
            }
            resolved => resolved,
        }
    }

    /// Also under another name, or another spelling of its URL.
    fn goes_to_base_remote(&self) -> Result<bool> {
        let repo = self.gate.repo();
        let Some((remote, destination)) = Remote::of(repo)?
            .zip(self.destination)
            .filter(|(remote, destination)| remote.name != *destination)
        else {
            return Ok(true);
        };
        let place = |name: &str| {
            let url = repo
                .config(&format!("remote.{name}.url"))?
                .unwrap_or_else(|| name.to_owned());
            let folder = repo.root.join(url.trim_start_matches("file://"));
            Ok::<_, Error>(
                Address::parse(&url).ok_or_else(|| folder.canonicalize().unwrap_or(folder)),
            )
        };
        Ok(place(&remote.name)? == place(destination)?)
    }

    fn landing(&self, update: &Update, base: Base) -> Result<(Base, Landing)> {
        let repo = self.gate.repo();
        let remote = Remote::of(repo)?;
        let is_published = remote
            .as_ref()
            .map(|remote| remote.last_seen(&base.name))
            .transpose()?
            .flatten()
            .is_some();
        if update.branch == base.name && (!is_published || self.goes_to_base_remote()?) {
            // A hook manager names the fork point, not the old tip, so the fetched tip comes first.
            let old = if is_published {
                Some(base.commit.clone())
            } else {
                update
                    .old
                    .as_deref()
                    .map(|old| repo.find(old))
                    .transpose()?
                    .flatten()
            };
            return Ok(old.map_or((base.clone(), Landing::First), |commit| {
                (Base { commit, ..base }, Landing::Replace)
            }));
        }
        let has_no_branch = |destination: &str| {
            repo.git()
                .args(["ls-remote", "--heads", "--", destination])
                .text_if_ok()
                .map(|heads| heads.is_some_and(|heads| heads.is_empty()))
        };
        let is_first = !is_published
            && update.old.is_none()
            && self
                .destination
                .map(has_no_branch)
                .transpose()?
                .unwrap_or(false);
        Ok((
            base,
            if is_first {
                Landing::First
            } else {
                Landing::Merge
            },
        ))
    }
}
