//! Has one change of a set judged among its siblings, and builds the report.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use super::change_set::{CANDIDATE, ChangeSet};
use super::placement::{self, Placement};
use super::report::{Report, SCHEMA_VERSION, Sibling, SiblingStatus, TestList};
use super::unjudged::{Checked, Unjudged};
use super::{blind_spots, doubts, failures, fit, notes, remarks, test_list, verdict_cache};
use crate::blame::check::{Judgement, Question};
use crate::blame::finding::{Class, Finding, Rules, Verdict};
use crate::blame::{ChangeId, Combination};
use crate::error::{Error, Result};
use crate::git::store::Merge;
use crate::lab::{RunCounts, ScratchLab};
use crate::policy::{Blocking, Policy, Silenced};
use crate::runner::suite::Kept;
use crate::text;

/// The labs in which changes are judged. Each is opened when it is first needed.
#[derive(Default)]
pub struct SharedLab<'a> {
    /// It serves every change that is judged under the base's policy, so that they share their runs.
    common: Option<ScratchLab<'a>>,
    /// Set if the change that was judged last needed a lab to itself.
    private: Option<ScratchLab<'a>>,
}

impl<'a> SharedLab<'a> {
    pub(super) fn open(
        &mut self,
        set: &ChangeSet<'a>,
        policy: &Policy,
    ) -> Result<&mut ScratchLab<'a>> {
        self.private = None;

        match &mut self.common {
            Some(lab) => Ok(lab),
            unopened => Ok(unopened.insert(set.open_lab(policy, None)?)),
        }
    }

    pub(super) fn last_used(&mut self) -> Option<&mut ScratchLab<'a>> {
        self.private.as_mut().or(self.common.as_mut())
    }

    pub(super) fn counts(&self) -> RunCounts {
        let lab = self.common.as_ref();
        lab.map(ScratchLab::counts).unwrap_or_default()
    }
}

impl<'a> ChangeSet<'a> {
    /// Judges the candidate that the set was prepared with.
    pub fn check_candidate(&mut self, tests: TestList) -> Result<Checked> {
        self.check_candidate_in(&mut SharedLab::default(), tests)
    }

    /// For a caller that needs the lab afterwards, to have the failures explained.
    pub fn check_candidate_in(
        &mut self,
        lab: &mut SharedLab<'a>,
        tests: TestList,
    ) -> Result<Checked> {
        let checked = self.check(CANDIDATE, lab, tests)?;
        self.remember_verdict(CANDIDATE, checked.verdict())?;

        Ok(checked)
    }

    /// Whether the candidate shares no history with the base, as a `gh-pages` branch does.
    pub fn candidate_is_unrelated(&mut self) -> Result<bool> {
        Ok(self.composer.solo(CANDIDATE)? == Merge::Unrelated)
    }

    /// Checks one of many changes, and takes all the time that this took out of the budget. An
    /// error costs only this change its verdict.
    pub(super) fn check_within_budget(
        &mut self,
        candidate: ChangeId,
        shared: &mut SharedLab<'a>,
    ) -> Result<Checked> {
        // The check books its own optional runs, which must not count twice.
        let budget_before = self.budget;
        let started = Instant::now();
        let outcome = self.check(candidate, shared, TestList::Omit);
        self.budget = budget_before;
        self.budget.spend(started.elapsed());

        match outcome {
            Err(error @ Error::Failed { .. }) => {
                let unjudged = Unjudged::new(self.change(candidate).named(), &error);
                Ok(Checked::Unjudged(Box::new(unjudged)))
            }
            other => other,
        }
    }

    pub(super) fn check(
        &mut self,
        candidate: ChangeId,
        shared: &mut SharedLab<'a>,
        tests: TestList,
    ) -> Result<Checked> {
        let solo = match self.composer.solo(candidate)? {
            Merge::Clean(solo) => solo,
            Merge::Conflict(paths) => {
                return Ok(Checked::Judged(Box::new(
                    self.conflict_report(candidate, paths),
                )));
            }
            Merge::Unrelated => return Err(self.unrelated_histories(candidate)),
        };

        let chosen = self.policy_source.for_candidate(&self.gate.store, &solo)?;
        let policy = &chosen.policy;

        let mut placements = placement::place_siblings(self, candidate, &solo)?;
        let mut question = self.question(candidate, policy, &placements)?;

        let lab = if chosen.is_candidates_own || !self.is_open(candidate) {
            let private = self.open_lab(policy, Some(candidate))?;
            shared.private.insert(private)
        } else {
            shared.open(self, policy)?
        };
        let fit_notes = fit::narrow_check(self, lab, &mut question, &mut placements)?;
        let judged = verdict_cache::judge(lab, &question)?;
        let judgement = judged.judgement;
        self.budget.spend(judgement.optional_time);

        let mut report = self.report(&question, &judgement, &placements);
        report.notes.extend(chosen.note);
        report.notes.extend(fit_notes);
        report.notes.extend(fit::about_base(self, lab));
        let tested = Combination::only(candidate).with_all(&question.siblings);
        report.notes.extend(notes::about_environment(
            self,
            &lab.suite.preparer,
            policy,
            &tested,
            Some(candidate),
        )?);
        report
            .notes
            .extend(notes::about_debt(&judgement.findings, judgement.suite_size));
        report
            .notes
            .extend(remarks::notes(self, &judgement.findings));
        report.notes.extend(notes::about_check(&report));
        report.notes.extend(blind_spots::about_debt(
            &judgement.findings,
            &lab.suite.preparer,
        ));
        if let Some(run) = judged.first_run {
            report.notes.extend(run.note().filter(|_| !report.blocked));
            report.tests = Some(run.tally);
        }

        if self.gate.options.keep {
            report.kept = keep_gravest(lab, &question, &judgement)?;
        }
        report.runs = lab.counts();

        if let Some(doubt) = &judgement.doubt {
            let unjudged = Unjudged::with_findings(report, &doubts::describe(doubt, policy));
            return Ok(Checked::Unjudged(Box::new(unjudged)));
        }

        if tests == TestList::Include {
            report.cases = test_list::read(lab, &judgement.tested)?;
        }
        Ok(Checked::Judged(Box::new(report)))
    }

    fn unrelated_histories(&self, candidate: ChangeId) -> Error {
        let cause = format!(
            "`{}` and `{}` have unrelated histories",
            self.change(candidate).name,
            self.base.name
        );
        Error::new(cause).hint("name the branch that it should merge into with --base")
    }

    pub(super) fn question(
        &mut self,
        candidate: ChangeId,
        policy: &Policy,
        placements: &BTreeMap<ChangeId, Placement>,
    ) -> Result<Question> {
        let siblings: Vec<ChangeId> = placements
            .iter()
            .filter(|(_, placement)| matches!(placement, Placement::ToBeTested))
            .map(|(sibling, _)| *sibling)
            .collect();

        let mut newer_siblings = Vec::new();
        if policy.siblings.blocking == Blocking::Older {
            newer_siblings.extend(
                siblings
                    .iter()
                    .filter(|sibling| self.is_newer(**sibling, candidate)),
            );
        }

        Ok(Question {
            candidate,
            siblings,
            rules: Rules {
                strict: self.is_strict(policy),
                newer_siblings,
                silencing_blocks: policy.silenced == Silenced::Block,
            },
            contained: placements
                .iter()
                .filter(|(_, placement)| placement.adds_nothing())
                .map(|(sibling, _)| *sibling)
                .collect(),
            stop_when_blocked: self.gate.options.fail_fast,
            budget: self.budget,
        })
    }

    pub(super) fn blank_report(&self, candidate: ChangeId, verdict: Verdict) -> Report {
        Report {
            schema_version: SCHEMA_VERSION,
            verdict,
            blocked: verdict.blocks(),
            base: self.named_base(),
            candidate: self.change(candidate).named(),
            conflicts: Vec::new(),
            siblings: Vec::new(),
            failures: Vec::new(),
            silenced: Vec::new(),
            notes: self.notes.clone(),
            tests: None,
            runs: RunCounts::default(),
            seeds: BTreeMap::new(),
            stamp: self.stamp(candidate),
            in_batch: false,
            kept: None,
            cases: Vec::new(),
            explanations: None,
            blocking_findings: Vec::new(),
            command_to_explain: None,
        }
    }

    fn conflict_report(&self, candidate: ChangeId, conflicts: Vec<String>) -> Report {
        let mut report = self.blank_report(candidate, Verdict::MergeConflict);
        report.conflicts = conflicts;

        for sibling in self.siblings_of(candidate) {
            report.siblings.push(Sibling {
                change: self.change(sibling).named(),
                status: SiblingStatus::Skipped,
                detail: "the candidate does not merge".to_owned(),
            });
        }

        report
    }

    fn report(
        &self,
        question: &Question,
        judgement: &Judgement,
        placements: &BTreeMap<ChangeId, Placement>,
    ) -> Report {
        let rules = &question.rules;
        let has_conflicting_sibling = placements
            .values()
            .any(|placement| matches!(placement, Placement::Conflicting { .. }));

        let mut report;
        if rules.strict && has_conflicting_sibling {
            report = self.blank_report(question.candidate, Verdict::MergeConflict);
            report.conflicts = conflicting_paths(placements);
        } else {
            report = self.blank_report(question.candidate, rules.verdict(&judgement.findings));
        }

        for finding in gravest_first(&judgement.findings, rules) {
            let mut failure = failures::describe(self, finding, Some(question.candidate));
            failure.blocks = rules.verdict_of(finding).blocks();
            if failure.blocks {
                report.blocking_findings.push(finding.clone());
            }
            report.failures.push(failure);
        }
        if let Some(gravest) = report.blocking_findings.first() {
            report.command_to_explain =
                failures::command_to_explain(self, gravest, question.candidate);
        }

        for (&sibling, placement) in placements {
            let (status, detail) = sibling_status(sibling, placement, judgement);
            report.siblings.push(Sibling {
                change: self.change(sibling).named(),
                status,
                detail,
            });
        }

        report.seeds = judgement.seeds.clone();
        report.silenced = judgement.silenced.iter().map(ToString::to_string).collect();
        report
    }
}

fn gravest_first<'f>(findings: &'f [Finding], rules: &Rules) -> Vec<&'f Finding> {
    let mut sorted: Vec<&Finding> = findings
        .iter()
        .filter(|finding| !finding.is_moot())
        .collect();
    sorted.sort_by_key(|finding| (rules.verdict_of(finding), finding.class));

    sorted
}

fn conflicting_paths(placements: &BTreeMap<ChangeId, Placement>) -> Vec<String> {
    let mut all = BTreeSet::new();
    for placement in placements.values() {
        if let Placement::Conflicting { paths, .. } = placement {
            all.extend(paths.iter().cloned());
        }
    }

    all.into_iter().collect()
}

fn sibling_status(
    sibling: ChangeId,
    placement: &Placement,
    judgement: &Judgement,
) -> (SiblingStatus, String) {
    match placement {
        Placement::LeftOut { status, detail } => return (*status, detail.clone()),
        Placement::Conflicting { status, paths } => {
            return (*status, placement::describe_conflicts(paths));
        }
        Placement::ToBeTested => {}
    }

    let own_failures: Vec<String> = judgement
        .findings
        .iter()
        .filter(|finding| finding.class == Class::SiblingBug && finding.culprits.is_only(sibling))
        .map(|finding| finding.id.to_string())
        .collect();

    if !own_failures.is_empty() {
        (
            SiblingStatus::Broken,
            format!("fails {} by itself", text::some_of(&own_failures, 1)),
        )
    } else if judgement
        .tested
        .iter()
        .any(|combination| combination.contains(sibling))
    {
        (SiblingStatus::Tested, String::new())
    } else if judgement.unreached.contains(&sibling) {
        let detail = "conflicts with other siblings, and the budget left no time for another tree";
        (SiblingStatus::Skipped, detail.to_owned())
    } else {
        (
            SiblingStatus::Skipped,
            "the check ended before its turn".to_owned(),
        )
    }
}

/// Keeps the tree of the gravest failure. One that no change is blamed for is shown on the
/// candidate's own tree.
fn keep_gravest(
    lab: &mut ScratchLab<'_>,
    question: &Question,
    judgement: &Judgement,
) -> Result<Option<Kept>> {
    let Some(&finding) = gravest_first(&judgement.findings, &question.rules).first() else {
        return Ok(None);
    };

    let commit = if finding.culprits.is_base() {
        lab.commit(&Combination::only(question.candidate))?
    } else {
        lab.commit(&finding.culprits)?
    };
    Ok(Some(lab.suite.keep(&commit, &finding.id)?))
}
