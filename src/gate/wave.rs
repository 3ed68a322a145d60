//! `preflight wave`: which changes can land together, and why not the rest.

use std::str::FromStr;

use super::change::Change;
use super::change_set::ChangeSet;
use super::notes;
use super::report::TestList;
use super::report::{SCHEMA_VERSION, tree_cases};
use super::unjudged::Unjudged;
use super::wave_report::{ChangeStatus, Entry, WaveReport};
use crate::blame::batch::{self, Batch, Exclusion};
use crate::blame::finding::Class;
use crate::error::{Error, Result};
use crate::git::store::Merge;
use crate::lab::{Bench, RunCounts};
use crate::policy::{self, Policy, Silenced};
use crate::text;

/// One of several jobs that share the work of `--each`.
#[derive(Debug, Clone, Copy)]
pub struct Shard {
    index: u64,
    of: u64,
}

impl Shard {
    pub const WHOLE: Self = Self { index: 0, of: 1 };
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        let numbers = text
            .split_once('/')
            .and_then(|(index, of)| Some((index.trim().parse().ok()?, of.trim().parse().ok()?)));
        numbers
            .filter(|(index, of)| *of > 0 && index <= of)
            .map(|(index, of)| Self { index, of })
            .ok_or_else(|| "expected K/N with K from 1 to N, such as 2/4".into())
    }
}

impl<'a> ChangeSet<'a> {
    /// The changes that a shard answers for, by pull request number or else by position.
    fn in_shard(&self, shard: Shard) -> Vec<usize> {
        let number = |change: usize| self.changes[change].pull.unwrap_or(change as u64 + 1);
        (0..self.changes.len())
            .filter(|change| number(*change) % shard.of == shard.index % shard.of)
            .collect()
    }

    /// The changes that a shard answers for, each with the stamp that its verdict will have.
    pub fn stamped(&self, shard: Shard) -> Vec<(Change, String)> {
        self.in_shard(shard)
            .into_iter()
            .map(|at| (self.changes[at].clone(), self.stamp(at)))
            .collect()
    }

    /// With `each`, that shard's changes also get the verdict of `check`.
    pub fn wave(&mut self, each: Option<Shard>, tests: TestList) -> Result<WaveReport> {
        let with_cases = tests == TestList::Include;
        let policy = self.policy()?;
        let mut report = WaveReport {
            schema_version: SCHEMA_VERSION,
            base: self.named_base(),
            notes: self.notes.clone(),
            is_each: each.is_some(),
            ..WaveReport::default()
        };
        let members = self.enter_changes(&mut report, &policy)?;
        let pairs: Vec<_> = members
            .iter()
            .enumerate()
            .flat_map(|(at, one)| members[at + 1..].iter().map(|other| (*one, *other)))
            .collect();
        let merges = self.composer.together(&pairs)?;
        let conflicts: Vec<_> = pairs
            .into_iter()
            .zip(merges)
            .filter(|(_, merge)| matches!(merge, Some(Merge::Conflict(_))))
            .map(|(pair, _)| pair)
            .collect();
        report.conflicts = conflicts
            .iter()
            .map(|(one, other)| [*one, *other].map(|change| self.changes[change].name.clone()))
            .collect();
        let judged: Vec<usize> = each
            .map(|shard| self.in_shard(shard))
            .into_iter()
            .flatten()
            .filter(|change| self.changes[*change].may_run())
            .collect();
        let mut shared = None;
        if !members.is_empty() {
            let bench = shared.insert(self.bench(&policy)?);
            let solos = judged
                .iter()
                .filter(|change| members.contains(change))
                .map(|change| vec![*change]);
            let mut must_not_silence = Vec::new();
            for &change in members
                .iter()
                .filter(|_| policy.silenced == Silenced::Block)
            {
                must_not_silence.extend(self.edits_tests(change)?.then_some(change));
            }
            let batch = batch::assemble(bench, &members, &must_not_silence, solos.collect())?;
            self.enter_batch(&mut report, &batch, &conflicts);
            if self.gate.options.strict || policy.strict {
                report.hold_back_for_flaky_tests();
            }
            let edits = notes::edits_by(&mut self.composer, &self.changes, &members)?;
            report.notes.extend(notes::about_environment(
                &bench.suite.preparer,
                &policy,
                &edits,
            ));
            report
                .notes
                .extend(notes::about_debt(&batch.findings, batch.suite_size));
            self.attach_trees(&mut report, bench, &batch, with_cases)?;
        }
        for change in judged {
            self.enter_verdict(&mut report, change, &mut shared)?;
        }
        report.runs = shared.map_or_else(RunCounts::default, |bench| bench.counts);
        Ok(report)
    }

    /// Lists every change, and gives those that are in the running for the batch.
    fn enter_changes(&mut self, report: &mut WaveReport, policy: &Policy) -> Result<Vec<usize>> {
        let open: Vec<usize> = (0..self.changes.len())
            .filter(|change| self.changes[*change].reason_to_skip().is_none())
            .collect();
        self.composer.alone(&open)?;
        let mut members = Vec::new();
        for change in 0..self.changes.len() {
            let (status, detail) = match self.changes[change].reason_to_skip() {
                Some(reason) => (ChangeStatus::Skipped, reason.to_owned()),
                None => match self.composer.compose(&[change])? {
                    Merge::Unrelated => (
                        ChangeStatus::Skipped,
                        "shares no history with the base".to_owned(),
                    ),
                    Merge::Conflict(paths) => (
                        ChangeStatus::ConflictsWithBase,
                        format!("in {}", text::some_of(&paths, 3)),
                    ),
                    Merge::Clean(merged) if merged.tree == self.base.commit.tree => (
                        ChangeStatus::AlreadyMerged,
                        "adds nothing to the base".to_owned(),
                    ),
                    Merge::Clean(_)
                        if let Some(reason) = self.tests_out_of_reach(change, policy)? =>
                    {
                        (ChangeStatus::Skipped, reason)
                    }
                    Merge::Clean(merged) => {
                        match self.policy_source.for_candidate(&self.gate.store, &merged) {
                            Err(Error::Failed { cause, .. }) => (ChangeStatus::Broken, cause),
                            chosen => {
                                let note = format!(
                                    "{} edits `{}`. The base's version was used.",
                                    self.changes[change].name,
                                    policy::FILE
                                );
                                report.notes.extend(chosen?.note.map(|_| note));
                                members.push(change);
                                (ChangeStatus::Landable, String::new())
                            }
                        }
                    }
                },
            };
            report.changes.push(Entry {
                change: self.named(change),
                status,
                verdict: None,
                is_untrusted: !self.changes[change].may_run(),
                stamp: self.stamp(change),
                detail,
            });
        }
        Ok(members)
    }

    fn enter_batch(&self, report: &mut WaveReport, batch: &Batch, conflicts: &[(usize, usize)]) {
        report.landable = self.names(&batch.landable, None);
        for (change, why) in &batch.excluded {
            let entry = &mut report.changes[*change];
            (entry.status, entry.detail) = match why {
                Exclusion::Broken => {
                    let ids: Vec<_> = batch
                        .findings
                        .iter()
                        .filter(|finding| finding.culprits == [*change])
                        .map(|finding| &finding.id)
                        .collect();
                    (
                        ChangeStatus::Broken,
                        format!("fails {}", text::some_of(&ids, 1)),
                    )
                }
                Exclusion::Interacts(partners) => (
                    ChangeStatus::Interacts,
                    format!("fails with {}", self.names(partners, None).join(" + ")),
                ),
                Exclusion::Conflicts => {
                    let rivals: Vec<usize> = conflicts
                        .iter()
                        .filter(|(one, other)| other == change && batch.landable.contains(one))
                        .map(|(one, _)| *one)
                        .collect();
                    let rivals = if rivals.is_empty() {
                        "the changes before it, taken together".to_owned()
                    } else {
                        text::some_of(&self.names(&rivals, None), 4)
                    };
                    (
                        ChangeStatus::ConflictsWithSibling,
                        format!("does not merge with {rivals}"),
                    )
                }
            };
        }
        let mut findings: Vec<_> = batch.findings.iter().collect();
        findings.sort_by_key(|finding| finding.class);
        report.failures = findings
            .into_iter()
            .map(|finding| {
                self.failure(
                    finding,
                    None,
                    !matches!(finding.class, Class::Flaky | Class::PreExistingDebt),
                )
            })
            .collect();
    }

    fn attach_trees(
        &self,
        report: &mut WaveReport,
        bench: &mut Bench<'a>,
        batch: &Batch,
        with_cases: bool,
    ) -> Result<()> {
        if with_cases && !batch.landable.is_empty() {
            report.cases = tree_cases(bench, std::slice::from_ref(&batch.landable))?;
        }
        if let Some(finding) = batch
            .findings
            .iter()
            .find(|finding| self.gate.options.keep && !finding.culprits.is_empty())
        {
            let commit = bench.commit(&finding.culprits)?;
            report.kept = Some(bench.suite.keep(&commit, &finding.id)?);
        }
        Ok(())
    }

    /// One change without a verdict does not cost the others theirs.
    fn enter_verdict(
        &mut self,
        report: &mut WaveReport,
        change: usize,
        shared: &mut Option<Bench<'a>>,
    ) -> Result<()> {
        match self.check(change, shared, false) {
            Ok(check) => {
                report.changes[change].verdict = Some(check.verdict);
                report.checks.push(check);
            }
            Err(error @ Error::Failed { .. }) => report
                .unjudged
                .push(Unjudged::new(self.named(change), &error)),
            Err(interrupted) => return Err(interrupted),
        }
        Ok(())
    }
}
