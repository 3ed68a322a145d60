//! All the runners that a policy asks for. Each of them gets a clean tree.

use std::path::Path;
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::discipline::DisciplineRunner;
use super::interface::{Job, Runner};
use super::pytest::{Pytest, Settings, arguments};
use super::seed::Seed;
use crate::blame::fault::{Fault, FaultKind};
use crate::blame::run::{ProcessId, Run};
use crate::blame::{RunnerId, Selection, TestId};
use crate::cache::key::Fingerprint;
use crate::environment::{Preparer, Project, SetupFailure, Slot};
use crate::error::{Error, Result};
use crate::git::Commit;
use crate::policy::Policy;
use crate::sys;
use crate::sys::console::{Progress, WithoutTerminal};
use crate::text::escape;

const DEFAULT_TIMEOUT: u64 = 1800;

pub struct Suite<'a> {
    pub preparer: Preparer<'a>,
    /// Stands for all that a result depends on, apart from the tree.
    pub fingerprint: Fingerprint,
    runners: Vec<Box<dyn Runner>>,
    /// The limit for each process of a full run, in seconds.
    pub timeout: u64,
    pub seed: Seed,
}

/// A tree that was left on disk for a person to look at.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Kept {
    pub path: String,
    pub command: String,
}

impl<'a> Suite<'a> {
    /// `user_args` are for pytest. A `timeout` wins over the policy's.
    pub fn new(
        preparer: Preparer<'a>,
        policy: &Policy,
        user_args: &[String],
        timeout: Option<u64>,
        seed: Seed,
    ) -> Result<Self> {
        let policy_timeout = policy.pytest.timeout.map(u64::from);
        let timeout = timeout.or(policy_timeout).unwrap_or(DEFAULT_TIMEOUT);

        let runners = choose_runners(&preparer, policy, user_args)?;
        let settings: Vec<Fingerprint> =
            runners.iter().map(|runner| runner.fingerprint()).collect();
        let fingerprint = Fingerprint::of(&(preparer.fingerprint(), settings, timeout));

        Ok(Self {
            preparer,
            fingerprint,
            runners,
            timeout,
            seed,
        })
    }

    /// Runs the selected tests, or all of them, on a commit. People see `label` meanwhile.
    pub fn run(
        &self,
        slot: &Slot,
        commit: &Commit,
        selection: Option<&Selection>,
        timeout: u64,
        label: &str,
    ) -> Result<Run> {
        let started = Instant::now();
        let progress = self.announce(selection, label);
        let log = self.preparer.cache.new_log();

        let mut run = Run::default();
        run.log = Some(log.to_string_lossy().into_owned());

        let projects = self.preparer.projects.on(self.preparer.store, commit)?;
        let are_several = self.preparer.projects.are_several();
        for runner in &self.runners {
            let Some(project) = self.project_of(runner.as_ref(), &projects) else {
                continue;
            };
            let share = selection.map(|selection| selection.of_runner(runner.id()));
            if share.as_ref().is_some_and(|share| share.ids().is_empty()) {
                continue;
            }

            let tree = match self
                .preparer
                .prepare(slot, commit, &project, self.timeout, &log)?
            {
                Ok(tree) => tree,
                Err(SetupFailure(said)) => {
                    let fault = Fault::new(FaultKind::Unexplained, said);
                    run.record_fault(TestId::setup(), fault, ProcessId::default());
                    break;
                }
            };

            let job = Job {
                tree: &tree,
                selection: share.as_ref(),
                timeout,
                seed: self.seed,
                log: &log,
                progress: &progress,
            };
            runner.run(&job, &mut run)?;

            let has_results = run.results_of(runner.id()).next().is_some();
            if are_several && runner.project().is_some() && has_results {
                run.projects.push((runner.id(), project.folder));
            }
        }

        let is_set_up = !run.has(&TestId::setup());
        if are_several && is_set_up && selection.is_none() && run.projects.is_empty() {
            let fault = Fault::new(FaultKind::NothingRan, "no test ran in any project");
            let id = TestId::suite(RunnerId::Suite(0));
            run.record_fault(id, fault, ProcessId::default());
        }

        run.duration = started.elapsed();
        run.ended_at = sys::now();
        Ok(run)
    }

    /// The project whose environment a runner gets. `None` if it is not among a tree's `projects`.
    fn project_of(&self, runner: &dyn Runner, projects: &[Project]) -> Option<Project> {
        let Some(folder) = runner.project() else {
            return Some(self.preparer.projects.home());
        };
        projects
            .iter()
            .find(|project| project.folder == folder)
            .cloned()
    }

    /// Away from a terminal only slow runs are announced. A runner that cannot select tests makes
    /// a targeted run as slow as a full one.
    fn announce(&self, selection: Option<&Selection>, label: &str) -> Progress {
        let without_terminal = if selection.is_some_and(|selection| self.can_select(selection)) {
            WithoutTerminal::Silent
        } else {
            WithoutTerminal::Announce
        };
        Progress::start(label, without_terminal)
    }

    /// Whether every runner can narrow its run to its share of the selection.
    pub fn can_select(&self, selection: &Selection) -> bool {
        self.runners.iter().all(|runner| {
            let share = selection.of_runner(runner.id());
            share.ids().is_empty() || runner.can_select(&share)
        })
    }

    /// The runners that read more than the tree, so that their earlier results cannot be used.
    pub fn uncacheable_runners(&self) -> Vec<RunnerId> {
        let runners = self.runners.iter().filter(|runner| !runner.is_cacheable());
        runners.map(|runner| runner.id()).collect()
    }

    fn runner(&self, id: RunnerId) -> Option<&dyn Runner> {
        self.runners
            .iter()
            .map(Box::as_ref)
            .find(|runner| runner.id() == id)
    }

    /// Checks the commit out where later runs leave it alone, and says how to run `id` there.
    pub fn keep(&self, commit: &Commit, id: &TestId) -> Result<Kept> {
        let slot = self.preparer.slot_to_keep(commit)?;
        let log = self.preparer.cache.new_log();

        let runner = self.runner(id.runner());
        let projects = self.preparer.projects.on(self.preparer.store, commit)?;
        let project = runner
            .and_then(|runner| self.project_of(runner, &projects))
            .unwrap_or_else(|| self.preparer.projects.home());
        let prepared = self
            .preparer
            .prepare(&slot, commit, &project, self.timeout, &log)?;

        let command = match (runner, prepared) {
            (Some(runner), Ok(tree)) => runner.command_for_people(&tree),
            _ => None,
        };

        Ok(Kept {
            path: slot.tree.to_string_lossy().into_owned(),
            command: command.unwrap_or_else(|| enter(&slot.tree)),
        })
    }
}

fn choose_runners(
    preparer: &Preparer<'_>,
    policy: &Policy,
    user_args: &[String],
) -> Result<Vec<Box<dyn Runner>>> {
    let mut runners: Vec<Box<dyn Runner>> = Vec::new();

    if !policy.pytest.is_off {
        preparer.require_pytest()?;
        let projects = &preparer.projects;
        for (number, folder) in (0..=u16::MAX).zip(&projects.folders) {
            let checkout = preparer.store.repo.root.clone();
            let Some(user_args) =
                arguments::for_project(user_args, folder, &projects.folders, &checkout)
            else {
                continue;
            };

            let settings = Settings {
                directory: folder.clone(),
                ids_start_at_top: projects.ids_start_at_top,
                policy_args: policy.pytest.args.clone(),
                is_one_of_several: projects.are_several(),
                user_args,
            };
            runners.push(Box::new(Pytest::new(
                RunnerId::Suite(number),
                settings,
                checkout,
            )));
        }
    }

    for (number, discipline) in (0..=u16::MAX).zip(&policy.disciplines) {
        let id = RunnerId::Discipline(number);
        runners.push(Box::new(DisciplineRunner::new(id, discipline.clone())));
    }

    if runners.is_empty() {
        let cause =
            "the policy turns pytest off and has no disciplines, so there is nothing to run";
        return Err(Error::new(cause).hint("add `disciplines`"));
    }
    Ok(runners)
}

fn enter(folder: &Path) -> String {
    format!("cd {}", escape::shell(&folder.to_string_lossy()))
}
