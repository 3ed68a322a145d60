//! One run on one tree: pytest, then each discipline, each from a clean tree.

use crate::cache::key::Fingerprint;
use std::path::Path;

use super::{discipline, pytest};
use crate::blame::run::{Fault, FaultKind, Run, SETUP, Selection};
use crate::environment::{PreparedTree, Preparer, SetupFailure, Slot};
use crate::error::{Error, Result};
use crate::git::Commit;
use crate::policy::{Discipline, Policy};
use crate::sys::console::Progress;
use crate::text::{self, escape};

const DEFAULT_TIMEOUT: u64 = 1800;

pub struct Suite<'a> {
    pub preparer: Preparer<'a>,
    /// Stands for everything but the tree in a cache key.
    pub fingerprint: Fingerprint,
    pytest: Option<pytest::Settings>,
    disciplines: Vec<Discipline>,
    timeout: u64,
}

impl<'a> Suite<'a> {
    pub fn new(
        preparer: Preparer<'a>,
        policy: &Policy,
        user_args: &[String],
        timeout: Option<u64>,
    ) -> Result<Self> {
        let timeout = timeout
            .or(policy.pytest.timeout.map(u64::from))
            .unwrap_or(DEFAULT_TIMEOUT);
        let pytest = (!policy.pytest.is_off).then(|| pytest::Settings {
            directory: preparer.directory.clone(),
            policy_args: policy.pytest.args.clone(),
            user_args: user_args.to_vec(),
            timeout,
        });
        if pytest.is_some() {
            preparer.require_pytest()?;
        } else if policy.disciplines.is_empty() {
            return Err(Error::new(
                "the policy turns pytest off and has no disciplines, so there is nothing to run",
            )
            .hint("add `disciplines`"));
        }
        let fingerprint = Fingerprint::of(&(
            preparer.fingerprint(),
            &pytest,
            &policy.disciplines,
            timeout,
        ));
        Ok(Self {
            preparer,
            fingerprint,
            pytest,
            disciplines: policy.disciplines.clone(),
            timeout,
        })
    }

    pub fn run(
        &self,
        slot: &Slot,
        commit: &Commit,
        selection: Option<&Selection>,
        tree_name: &str,
    ) -> Result<Run> {
        let label = match selection {
            None => format!("full run on {tree_name}"),
            Some(selection) => format!(
                "{} on {tree_name}",
                text::count(selection.ids().len(), "test")
            ),
        };
        let wants = |is_own: &dyn Fn(&str) -> bool| {
            selection.is_none_or(|selection| selection.ids().iter().any(|id| is_own(id)))
        };
        let disciplines: Vec<_> = self
            .disciplines
            .iter()
            .filter(|discipline| wants(&|id| discipline::owns(discipline, id)))
            .collect();
        // A discipline always runs whole, so its rerun is as slow as a full run.
        let progress = Progress::start(&label, selection.is_none() || !disciplines.is_empty());
        let log = self.preparer.cache.new_log();
        let mut run = Run {
            is_fresh: true,
            log: Some(log.to_string_lossy().into_owned()),
            ..Run::default()
        };
        if let Some(settings) = &self.pytest
            && wants(&|id| {
                !self
                    .disciplines
                    .iter()
                    .any(|discipline| discipline::owns(discipline, id))
            })
            && let Some(stage) = self.prepare(slot, commit, &log, &mut run)?
        {
            pytest::Session {
                settings,
                stage: &stage,
                checkout: &self.preparer.store.repo.root,
                log: &log,
                progress: &progress,
            }
            .run(selection, &mut run)?;
        }
        for discipline in disciplines {
            if let Some(stage) = self.prepare(slot, commit, &log, &mut run)? {
                discipline::run(discipline, &stage, self.timeout, &log, &mut run)?;
            }
        }
        Ok(run)
    }

    /// `None` if `setup` fails, which is then the run's failure.
    fn prepare(
        &self,
        slot: &Slot,
        commit: &Commit,
        log: &Path,
        run: &mut Run,
    ) -> Result<Option<PreparedTree>> {
        if run.fault(SETUP).is_some() {
            return Ok(None);
        }
        let record = |SetupFailure(said)| {
            run.record_fault(SETUP, Fault::new(FaultKind::Unexplained, said), None)
        };
        Ok(self
            .preparer
            .prepare(slot, commit, self.timeout, log)?
            .map_err(record)
            .ok())
    }

    /// Checks the commit out where later runs leave it alone, and says how to run `id` there.
    pub fn keep(&self, commit: &Commit, id: &str) -> Result<Kept> {
        let slot = self.preparer.slot_to_keep(commit)?;
        let stage = self
            .preparer
            .prepare(&slot, commit, self.timeout, &self.preparer.cache.new_log())?
            .ok();
        let overlay = stage.and_then(|stage| stage.overlay);
        let quoted = |path: &Path| escape::shell(&path.to_string_lossy());
        let command = match (
            self.disciplines
                .iter()
                .find(|discipline| discipline::owns(discipline, id)),
            &self.pytest,
            overlay,
        ) {
            (Some(discipline), _, overlay) => {
                let path = overlay
                    .map(|overlay| {
                        format!(
                            "export PATH={}:\"$PATH\" && ",
                            quoted(&overlay.python().with_file_name(""))
                        )
                    })
                    .unwrap_or_default();
                format!("cd {} && {path}{}", quoted(&slot.tree), discipline.run)
            }
            (None, Some(settings), Some(overlay)) => {
                let args = escape::shell_line(
                    &[&settings.policy_args[..], &settings.user_args[..]].concat(),
                );
                format!(
                    "cd {} && {} -m pytest {args}",
                    quoted(&slot.tree.join(&settings.directory)),
                    quoted(&overlay.python())
                )
            }
            _ => format!("cd {}", quoted(&slot.tree)),
        };
        Ok(Kept {
            path: slot.tree.to_string_lossy().into_owned(),
            command: command.trim_end().to_owned(),
        })
    }
}

#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct Kept {
    pub path: String,
    pub command: String,
}
