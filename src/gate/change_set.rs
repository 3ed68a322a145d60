//! A base and its changes, ready to be merged and run.

use std::collections::BTreeSet;
use std::path::Path;

use super::Gate;
use super::base::Base;
use super::change::Change;
use super::policy_source::{PolicySource, project_directory};
use super::report::{Failure, Named, Observation, stamp_of_base};
use super::{notes, siblings};
use crate::blame::finding::Finding;
use crate::environment::Preparer;
use crate::error::Result;
use crate::lab::compose::Composer;
use crate::lab::suite::Suite;
use crate::lab::{Bench, Names};
use crate::policy::Policy;
use crate::python::layout;
use crate::text::{digest, escape};

/// How the candidate meets the base.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Landing {
    Merge,
    /// It becomes the base's new tip, as in a push to the base.
    Replace,
    /// There is no base yet.
    First,
}

pub struct ChangeSet<'a> {
    pub gate: &'a Gate,
    pub base: Base,
    /// The candidate, if there is one, comes first.
    pub changes: Vec<Change>,
    pub landing: Landing,
    pub notes: Vec<String>,
    pub composer: Composer<'a>,
    pub(super) policy_source: PolicySource,
}

impl<'a> ChangeSet<'a> {
    pub fn prepare(
        gate: &'a Gate,
        base: Base,
        mut candidate: Option<Change>,
        landing: Landing,
    ) -> Result<Self> {
        let (options, mut notes) = (&gate.options, Vec::new());
        let policy_source = PolicySource::read(
            &gate.store,
            Some(&base.commit).filter(|_| landing != Landing::First),
            options.config.as_deref(),
        )?;
        if options.offline {
            notes.push("Offline: the base and the siblings are as they were last seen.".to_owned());
        }
        let wanted = policy_source.policy().unwrap_or_default().siblings;
        let siblings = if landing == Landing::First {
            Vec::new()
        } else {
            siblings::gather(gate, &base, &wanted, candidate.as_mut(), &mut notes)?
        };
        let has_candidate = candidate.is_some();
        let mut changes: Vec<Change> = candidate.into_iter().chain(siblings).collect();
        gate.fetch_heads(&mut changes, has_candidate)?;
        let merged = changes
            .iter()
            .skip(usize::from(landing != Landing::Merge))
            .filter(|change| change.may_run());
        base.ensure_history(
            gate.repo(),
            &merged
                .map(|change| change.commit.as_str())
                .collect::<Vec<_>>(),
            gate.is_offline(),
        )?;
        let commits = changes.iter().map(|change| change.commit.clone()).collect();
        let composer = Composer::new(
            &gate.store,
            base.commit.clone(),
            commits,
            (landing != Landing::Merge).then_some(0),
        );
        Ok(Self {
            gate,
            base,
            changes,
            landing,
            notes,
            composer,
            policy_source,
        })
    }

    pub fn policy(&self) -> Result<Policy> {
        self.policy_source.policy()
    }

    pub fn preparer(&self, policy: &Policy) -> Result<Preparer<'a>> {
        let gate = self.gate;
        Preparer::open(
            &gate.store,
            &gate.cache,
            policy,
            gate.options.python.as_deref(),
            self.directory(policy)?,
        )
    }

    fn directory(&self, policy: &Policy) -> Result<String> {
        project_directory(&self.gate.store, &self.base.commit, policy)
    }

    /// Whether the change could stop an existing test from running.
    pub(super) fn edits_tests(&mut self, change: usize) -> Result<bool> {
        let Some(solo) = self
            .composer
            .compose(&[change])?
            .clean()
            .filter(|_| self.landing != Landing::First)
        else {
            return Ok(false);
        };
        notes::could_silence(
            &self.gate.store,
            &self.base.commit,
            &solo,
            self.composer.edits(change)?,
        )
    }

    /// The project's folder is found on the base, so a change that puts tests elsewhere would pass without them.
    pub(super) fn tests_out_of_reach(
        &mut self,
        change: usize,
        policy: &Policy,
    ) -> Result<Option<String>> {
        let added = self
            .composer
            .edits(change)?
            .iter()
            .filter(|edit| edit.status == 'A');
        let tests: Vec<String> = added
            .map(|edit| edit.path.clone())
            .filter(|path| layout::is_test_module(path))
            .collect();
        if tests.is_empty() || policy.pytest.directory.is_some() {
            return Ok(None);
        }
        let directory = self.directory(policy)?;
        let outside = tests
            .iter()
            .find(|path| !Path::new(path).starts_with(&directory));
        Ok(outside.map(|path| {
            format!("puts `{path}` outside `{directory}`, the folder that pytest runs in")
        }))
    }

    pub fn bench(&self, policy: &Policy) -> Result<Bench<'a>> {
        let options = &self.gate.options;
        let suite = Suite::new(
            self.preparer(policy)?,
            policy,
            &options.pytest_args,
            options.timeout.map(u64::from),
        )?;
        let base = Some(self.base.name.clone()).filter(|_| self.landing != Landing::First);
        let names = Names {
            base,
            changes: self
                .changes
                .iter()
                .map(|change| change.name.clone())
                .collect(),
        };
        Ok(Bench::new(
            self.composer.clone(),
            suite,
            names,
            options.jobs.or(policy.jobs).map_or(1, usize::from),
            !options.no_cache,
        ))
    }

    pub fn named_base(&self) -> Named {
        Named {
            name: self.base.name.clone(),
            commit: self.base.commit.id.clone(),
            ..Named::default()
        }
    }

    pub fn named(&self, change: usize) -> Named {
        self.changes[change].named()
    }

    /// Siblings that are skipped have no part in a verdict, so their moves do not make it stale.
    pub fn stamp(&self, candidate: usize) -> String {
        let siblings = self
            .changes
            .iter()
            .enumerate()
            .filter(|(at, change)| *at != candidate && change.reason_to_skip().is_none());
        let commits: BTreeSet<_> = siblings.map(|(_, change)| &change.commit).collect();
        stamp_of_base(&self.base.commit.id) + &digest(&commits)[..6]
    }

    pub fn runs_forks(&self) -> bool {
        self.changes
            .iter()
            .any(|change| change.is_fork && change.may_run())
    }

    /// The candidate first, then the others in their order.
    pub fn names(&self, changes: &[usize], candidate: Option<usize>) -> Vec<String> {
        let mut ordered = changes.to_vec();
        ordered.sort_by_key(|change| Some(*change) != candidate);
        ordered
            .into_iter()
            .map(|change| self.changes[change].name.clone())
            .collect()
    }

    pub fn failure(&self, finding: &Finding, candidate: Option<usize>, blocks: bool) -> Failure {
        let observe = |(tree, result): &(Vec<usize>, _)| Observation {
            changes: self.names(tree, candidate),
            result: *result,
        };
        Failure {
            id: finding.id.clone(),
            class: finding.class,
            culprits: self.names(&finding.culprits, candidate),
            file: finding.fault.file.clone(),
            line: finding.fault.line,
            message: finding.fault.message.clone(),
            blocks,
            evidence: finding.evidence.iter().map(observe).collect(),
            log: finding.log.clone(),
            reproduce: self.command_for(&finding.culprits, candidate),
        }
    }

    /// The command that judges just these changes again, and keeps the tree.
    fn command_for(&self, culprits: &[usize], candidate: Option<usize>) -> Option<String> {
        let first = candidate
            .filter(|candidate| culprits.is_empty() || culprits.contains(candidate))
            .or(culprits.first().copied())?;
        let mut words = vec!["preflight".to_owned(), "check".to_owned()];
        words.extend(self.changes[first].as_candidate.iter().cloned());
        // Where the base is replaced, the fork point keeps its dropped commits out of the merge.
        let fork = || {
            self.gate
                .repo()
                .merge_base(&self.base.commit.id, &self.changes[0].commit)
                .ok()
                .flatten()
        };
        let base = if self.landing == Landing::Merge {
            Some(self.base.name.clone())
        } else {
            fork().map(|id| id.to_string())
        };
        words.extend(["--base".to_owned(), base?]);
        let others: Vec<_> = culprits
            .iter()
            .filter(|change| **change != first)
            .flat_map(|change| ["--sibling".to_owned(), self.changes[*change].name.clone()])
            .collect();
        words.extend(if others.is_empty() {
            vec!["--siblings".to_owned(), "none".to_owned()]
        } else {
            others
        });
        words.push("--keep".to_owned());
        words.extend(self.gate.options.repeatable());
        Some(escape::shell_line(&words))
    }
}
