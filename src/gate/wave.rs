//! `preflight wave`: which changes can land together, and why not the rest.

use std::time::Duration;

use super::blind_spots::{self, RunSummary};
use super::change::Change;
use super::change_set::ChangeSet;
use super::check::SharedLab;
use super::report::{SCHEMA_VERSION, TestList};
use super::shard::Shard;
use super::unjudged::Checked;
use super::wave_report::{ChangeStatus, WaveReport};
use super::{doubts, failures, fit, notes, placement, remarks, test_list, way_to_land};
use crate::blame::batch::{self, Batch, Exclusion, Question};
use crate::blame::finding::Finding;
use crate::blame::{ChangeId, Combination, Lab};
use crate::error::Result;
use crate::git::store::Merge;
use crate::lab::ScratchLab;
use crate::policy::{Policy, Silenced};
use crate::text;

impl<'a> ChangeSet<'a> {
    /// The changes that a shard answers for, each with the stamp that its verdict will have.
    pub fn stamped(&self, shard: Shard) -> Vec<(Change, String)> {
        let ids = self.in_shard(shard);
        ids.into_iter()
            .map(|id| (self.change(id).clone(), self.stamp(id)))
            .collect()
    }

    /// A change's number is that of its pull request, or else its position.
    pub(super) fn in_shard(&self, shard: Shard) -> Vec<ChangeId> {
        let number = |id: ChangeId| self.change(id).pull.unwrap_or(id.position() as u64 + 1);
        self.ids().filter(|id| shard.holds(number(*id))).collect()
    }

    /// With `each`, the changes of that shard also get the verdict that `check` would give them.
    pub fn wave(&mut self, each: Option<Shard>, tests: TestList) -> Result<WaveReport> {
        let policy = self.policy_source.policy()?;
        let mut report = WaveReport {
            schema_version: SCHEMA_VERSION,
            base: self.named_base(),
            notes: self.notes.clone(),
            is_each: each.is_some(),
            ..WaveReport::default()
        };

        let mut members = self.enter_changes(&mut report)?;
        if report.changes.is_empty() {
            report.notes.push(notes::about_no_change(self, &policy)?);
        } else {
            let note = notes::about_other_branches(self, &policy)?;
            report.notes.extend(note);
        }
        let conflicts = self.enter_conflicts(&members, &mut report)?;

        let mut to_check = each.map(|shard| self.in_shard(shard)).unwrap_or_default();
        to_check.retain(|change| self.change(*change).may_run());

        let mut shared = SharedLab::default();
        if !members.is_base() {
            members = fit::narrow_wave(self, shared.open(self, &policy)?, &members, &mut report)?;
            to_check.retain(|change| !report.changes[change.position()].is_unfit);
        }

        let mut suite_time = Duration::ZERO;
        if !members.is_base() {
            let lab = shared.open(self, &policy)?;
            let batch = batch::assemble(lab, &self.batch_question(&members, &to_check, &policy))?;
            if let Some(doubt) = &batch.doubt {
                return Err(doubts::describe(doubt, &policy));
            }

            if let Some(run) = lab.full_if_known(&batch.landable)? {
                suite_time = run.duration;

                let summary = RunSummary::of(&run);
                report.notes.extend(summary.note());
                report.tests = Some(summary.tally);
            }

            self.enter_batch(&mut report, &batch, &conflicts);
            report.proven_tree = Some(lab.commit(&batch.landable)?.tree);
            fit::explain_exclusions(lab, &batch.landable, &mut report)?;
            if self.is_strict(&policy) {
                report.hold_back_for_flaky_tests();
                if let Some(finding) = batch
                    .findings
                    .iter()
                    .find(|finding| finding.fails_differently())
                {
                    report.hold_all_back(&format!("{} fails differently", finding.id));
                }
            }
            report.notes.extend(notes::about_environment(
                self,
                &lab.suite.preparer,
                &policy,
                &members,
                None,
            )?);
            report
                .notes
                .extend(notes::about_debt(&batch.findings, batch.suite_size));
            report.notes.extend(blind_spots::about_debt(
                &batch.findings,
                &lab.suite.preparer,
            ));
            report.way_to_land = Some(way_to_land::of(self, &batch.landable));
            self.attach_trees(&mut report, lab, &batch, tests)?;
        }

        let mut unchecked = Vec::new();
        for change in to_check {
            if self.budget.allows(suite_time) {
                self.enter_verdict(&mut report, change, &mut shared)?;
            } else {
                unchecked.push(self.change(change).name.clone());
            }
        }
        report.notes.extend(notes::about_unchecked(&unchecked));

        report.runs = shared.counts();
        Ok(report)
    }

    /// Lists the pairs that do not merge in the report, and gives them. Each has its earlier change
    /// first.
    fn enter_conflicts(
        &mut self,
        members: &Combination,
        report: &mut WaveReport,
    ) -> Result<Vec<[ChangeId; 2]>> {
        let pairs = placement::pairs_of(members.changes());

        let mut conflicting = Vec::new();
        for (pair, merge) in pairs.iter().zip(self.composer.pairs(&pairs)?) {
            if let Some(Merge::Conflict(files)) = merge {
                let names = pair.map(|change| self.change(change).name.clone());
                report.conflicts.push(names);
                report.conflicting_files.push(files);
                conflicting.push(*pair);
            }
        }

        Ok(conflicting)
    }

    pub(super) fn batch_question(
        &self,
        members: &Combination,
        to_check: &[ChangeId],
        policy: &Policy,
    ) -> Question {
        let checked_members = to_check
            .iter()
            .copied()
            .filter(|change| members.contains(*change));
        Question {
            goal: batch::Goal::Land,
            changes: members.clone(),
            silencing_blocks: policy.silenced == Silenced::Block,
            wanted_later: checked_members.map(Combination::only).collect(),
        }
    }

    fn enter_batch(&self, report: &mut WaveReport, batch: &Batch, conflicts: &[[ChangeId; 2]]) {
        report.landable = self.names(&batch.landable, None);

        for (change, exclusion) in &batch.excluded {
            let entry = &mut report.changes[change.position()];
            match exclusion {
                Exclusion::Broken => {
                    let detail = self.describe_own_failures(*change, batch);
                    entry.set_status(ChangeStatus::Broken, detail);
                }
                Exclusion::Interacts(partners) => {
                    let partners = self.names(partners, None).join(" + ");
                    entry.set_status(ChangeStatus::Interacts, format!("fails with {partners}"));
                }
                Exclusion::Conflicts => {
                    let rivals = self.describe_rivals(*change, batch, conflicts);
                    entry.set_status(
                        ChangeStatus::ConflictsWithSibling,
                        format!("does not merge with {rivals}"),
                    );
                }
            }
        }

        for silencer in &batch.silencers {
            let entry = &mut report.changes[silencer.last().position()];
            entry.silenced = silencer
                .tests
                .iter()
                .map(|(id, _)| id.to_string())
                .collect();

            if !entry.silenced.is_empty() {
                entry.detail = format!("silences {}", text::some_of(&entry.silenced, 1));
            }
        }
        report.notes.extend(remarks::notes(self, &batch.findings));

        // A failure that comes from lower down in a stack is listed once, for the lower change.
        let is_listed_below = |finding: &Finding| {
            let is_its_own =
                |lower, other: &Finding| other.id == finding.id && other.culprits.is_only(lower);
            let lower = finding.lower_culprit();
            lower.is_some_and(|lower| batch.findings.iter().any(|other| is_its_own(lower, other)))
        };
        let mut findings: Vec<&Finding> = batch
            .findings
            .iter()
            .filter(|finding| !is_listed_below(finding))
            .collect();
        findings.sort_by_key(|finding| finding.class);
        for finding in findings {
            let mut failure = failures::describe(self, finding, None);
            failure.blocks = finding.is_blamed();
            report.failures.push(failure);
        }
    }

    fn describe_own_failures(&self, change: ChangeId, batch: &Batch) -> String {
        let findings = batch
            .findings
            .iter()
            .filter(|finding| finding.culprits.is_only(change));
        let (from_below, own): (Vec<&Finding>, Vec<&Finding>) =
            findings.partition(|finding| finding.lower_culprit().is_some());

        if own.is_empty()
            && let Some(lower) = from_below
                .first()
                .and_then(|finding| finding.lower_culprit())
        {
            return format!(
                "waits for {}, which it is stacked on",
                self.change(lower).name
            );
        }

        let ids: Vec<String> = own.iter().map(|finding| finding.id.to_string()).collect();
        format!("fails {}", text::some_of(&ids, 1))
    }

    /// The earlier members of the batch that a change does not merge with.
    fn describe_rivals(
        &self,
        change: ChangeId,
        batch: &Batch,
        conflicts: &[[ChangeId; 2]],
    ) -> String {
        let rivals: Combination = conflicts
            .iter()
            .filter(|[earlier, later]| *later == change && batch.landable.contains(*earlier))
            .map(|[earlier, _]| *earlier)
            .collect();

        if rivals.is_base() {
            return "the changes before it, taken together".to_owned();
        }
        text::some_of(&self.names(&rivals, None), 4)
    }

    fn attach_trees(
        &self,
        report: &mut WaveReport,
        lab: &mut ScratchLab<'a>,
        batch: &Batch,
        tests: TestList,
    ) -> Result<()> {
        if tests == TestList::Include && !batch.landable.is_base() {
            report.cases = test_list::read(lab, std::slice::from_ref(&batch.landable))?;
        }

        if self.gate.options.keep
            && let Some(finding) = batch
                .findings
                .iter()
                .find(|finding| !finding.culprits.is_base())
        {
            let commit = lab.commit(&finding.culprits)?;
            report.kept = Some(lab.suite.keep(&commit, &finding.id)?);
        }

        Ok(())
    }

    fn enter_verdict(
        &mut self,
        report: &mut WaveReport,
        change: ChangeId,
        shared: &mut SharedLab<'a>,
    ) -> Result<()> {
        match self.check_within_budget(change, shared)? {
            Checked::Judged(check) => {
                report.changes[change.position()].verdict = Some(check.verdict);
                report.checks.push(*check);
            }
            Checked::Unjudged(unjudged) => report.unjudged.push(*unjudged),
        }

        self.remember_verdict(change, report.changes[change.position()].verdict)
    }
}
