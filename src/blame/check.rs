//! Judges one candidate: first alone on the base, then together with its siblings.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::budget::Budget;
use super::change::{ChangeId, Combination};
use super::doubt::Doubt;
use super::explain::explain;
use super::fault::{Fault, FaultKind};
use super::finding::{Class, Evidence, Finding, Remark, Rules};
use super::investigation::RedRun;
use super::lab::{Attempt, Lab};
use super::ledger::Ledger;
use super::planner::Planner;
use super::restart::{self, Step};
use super::run::{Run, Seen};
use super::test_id::{RunnerId, TestId};
use super::{early, known_red, siblings, silenced, stacks};
use crate::error::Result;

#[derive(Debug, Clone, Serialize)]
pub struct Question {
    pub candidate: ChangeId,
    /// The siblings that merge with the candidate.
    pub siblings: Vec<ChangeId>,
    pub rules: Rules,
    /// Open changes that add nothing to the candidate, since it may be stacked on them.
    pub contained: Combination,
    /// Stop as soon as the candidate is blocked. That changes no pass, so it is in no cache key.
    #[serde(skip)]
    pub stop_when_blocked: bool,
    /// A judgement that this cuts short is not cached.
    #[serde(skip)]
    pub budget: Budget,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Judgement {
    pub findings: Vec<Finding>,
    /// Set if nothing blocks, and yet the candidate cannot be passed.
    pub doubt: Option<Doubt>,
    /// The combinations that were run in full, starting with the candidate alone.
    pub tested: Vec<Combination>,
    /// The siblings that the budget left untested.
    pub unreached: Vec<ChangeId>,
    /// How long the optional runs took.
    #[serde(skip)]
    pub optional_time: Duration,
    pub silenced: Vec<TestId>,
    pub suite_size: usize,
    /// The seeds of the candidate's own run, by what they are for.
    pub seeds: BTreeMap<String, String>,
}

pub fn judge(lab: &mut dyn Lab, question: &Question) -> Result<Judgement> {
    restart::until_sound(lab, |lab| {
        let check = Check {
            lab,
            question,
            ledger: Ledger::default(),
            judgement: Judgement::default(),
        };
        check.run()
    })
}

/// The full runs that are needed if each is green.
pub fn forecast(lab: &mut dyn Lab, question: &Question) -> Result<Vec<Combination>> {
    let planner = Planner::new(question.candidate, &question.siblings);
    forecast_from(lab, question, &planner)
}

fn forecast_from(
    lab: &mut dyn Lab,
    question: &Question,
    planner: &Planner,
) -> Result<Vec<Combination>> {
    let suite_time = lab.suite_time().unwrap_or_default();

    let mut combinations = vec![Combination::only(question.candidate)];
    combinations.extend(planner.forecast(lab, question.budget, suite_time)?);
    if may_silence(lab, question)? {
        combinations.push(Combination::BASE);
    }

    Ok(combinations)
}

/// An edit to the source can silence tests too. That is worth a run only where it would block.
fn may_silence(lab: &mut dyn Lab, question: &Question) -> Result<bool> {
    if question.rules.silencing_blocks {
        return Ok(true);
    }

    Ok(lab.edits_tests(question.candidate)? && lab.base_can_run()?)
}

struct Check<'a> {
    lab: &'a mut dyn Lab,
    question: &'a Question,
    ledger: Ledger,
    judgement: Judgement,
}

impl Check<'_> {
    fn run(mut self) -> Step<Judgement> {
        let alone = Combination::only(self.question.candidate);
        let mut planner = Planner::new(self.question.candidate, &self.question.siblings);
        if self.question.stop_when_blocked {
            for finding in early::own_bugs(self.lab, self.question.candidate)? {
                self.ledger.add(finding);
            }
            if self.is_blocked() {
                return self.conclude();
            }
        } else {
            self.recall_red_siblings(&mut planner)?;
            let combinations = forecast_from(self.lab, self.question, &planner)?;
            self.lab.anticipate(&combinations)?;
        }

        let solo = self.lab.full(&alone, Attempt::FIRST)?;
        self.judgement.suite_size = solo.size();
        self.judgement.seeds = solo.seeds.clone();
        if let Some(doubt) = Doubt::about_arguments(&solo) {
            self.judgement.doubt = Some(doubt);
            return Ok(self.judgement);
        }

        self.judgement.tested.push(alone.clone());
        let red = RedRun::new(Some(self.question.candidate), &alone, &solo);
        explain(self.lab, &mut self.ledger, red)?;
        if solo.ran_no_test() {
            let findings = self.ledger.into_findings();
            self.judgement.findings = blocked_for_running_nothing(findings, &alone, &solo);
            return Ok(self.judgement);
        }

        self.raise(Doubt::about_run(&solo));
        self.look_for_report_gaps(&solo)?;
        self.look_for_silenced_tests()?;
        if self.question.stop_when_blocked && !self.is_blocked() {
            self.recall_red_siblings(&mut planner)?;
        }

        self.test_with_siblings(&mut planner, solo.duration)?;
        self.conclude()
    }

    fn test_with_siblings(&mut self, planner: &mut Planner, suite_time: Duration) -> Step<()> {
        let mut budget = self.question.budget;

        while !self.can_stop() {
            let rival = planner.next_rival(self.lab)?;
            let Some(combination) = planner.next(self.lab)? else {
                break;
            };

            if let Some(rival) = rival
                && self.lab.full_if_known(&combination)?.is_none()
            {
                if !budget.allows(suite_time) {
                    planner.leave_out(rival);
                    self.judgement.unreached.push(rival);
                    continue;
                }

                let time = self.lab.full(&combination, Attempt::FIRST)?.duration;
                budget.spend(time);
                self.judgement.optional_time += time;
            }

            self.judgement.tested.push(combination.clone());
            let candidate = self.question.candidate;
            let trouble = siblings::test(self.lab, &mut self.ledger, candidate, &combination)?;
            planner.record(&combination, &trouble);
        }

        Ok(())
    }

    /// Siblings that are still as red as they were need no full run to be found again. One that has
    /// also clashed with the candidate stays in, so that a repeated check gives the same verdict.
    fn recall_red_siblings(&mut self, planner: &mut Planner) -> Step<()> {
        let candidate = self.question.candidate;
        let everyone = Combination::only(candidate).with_all(&self.question.siblings);
        let (own, of_siblings): (Vec<_>, Vec<_>) = self
            .lab
            .red_among(&everyone)
            .into_iter()
            .partition(|red| red.culprits.contains(candidate));

        for red in of_siblings {
            let clashes = |sibling| own.iter().any(|own| own.culprits.contains(sibling));
            if red.culprits.iter().any(clashes) {
                continue;
            }

            let findings = known_red::see_again(self.lab, Some(candidate), &red)?;
            match red.culprits.changes() {
                _ if findings.is_empty() => {}
                [sibling] => planner.leave_out(*sibling),
                _ => planner.set_aside(&red.culprits),
            }
            for finding in findings {
                self.ledger.add(finding);
            }
        }

        Ok(())
    }

    fn look_for_report_gaps(&mut self, solo: &Run) -> Step<()> {
        if solo.explained_exits.is_empty() || self.is_blocked() {
            return Ok(());
        }

        let base = self.lab.full(&Combination::BASE, Attempt::FIRST)?;
        let candidate = Combination::only(self.question.candidate);
        let deleted_files = self.lab.files_deleted_by(&candidate)?;
        self.raise(Doubt::about_reports(solo, &base, &deleted_files));

        Ok(())
    }

    fn look_for_silenced_tests(&mut self) -> Step<()> {
        if self.can_stop() || !may_silence(self.lab, self.question)? {
            return Ok(());
        }

        for finding in silenced::findings_against(self.lab, self.question.candidate)? {
            self.judgement.silenced.push(finding.id.clone());
            if self.question.rules.silencing_blocks {
                self.ledger.add(finding);
            }
        }

        Ok(())
    }

    /// The first doubt is the one that is reported.
    fn raise(&mut self, doubt: Option<Doubt>) {
        if self.judgement.doubt.is_none() {
            self.judgement.doubt = doubt;
        }
    }

    fn is_blocked(&self) -> bool {
        self.question.rules.verdict(self.ledger.findings()).blocks()
    }

    fn can_stop(&self) -> bool {
        self.question.stop_when_blocked && self.is_blocked()
    }

    fn conclude(mut self) -> Step<Judgement> {
        if self.is_blocked() {
            self.judgement.doubt = None;
        } else {
            self.raise(self.ledger.doubt());
        }

        let mut findings = self.ledger.into_findings();
        known_red::remember(self.lab, &findings)?;
        stacks::trace_down_stacks(self.lab, &self.question.contained, &mut findings)?;

        self.judgement.findings = findings;
        Ok(self.judgement)
    }
}

/// A candidate on which no test runs is blocked, even if the base runs none either.
fn blocked_for_running_nothing(
    mut findings: Vec<Finding>,
    alone: &Combination,
    solo: &Run,
) -> Vec<Finding> {
    if findings
        .iter()
        .any(|finding| finding.class == Class::PytestCollectionError)
    {
        return findings;
    }

    let id = TestId::suite(RunnerId::Suite(0));
    findings.retain(|finding| finding.id != id);

    let first_failure = solo.failures().next();
    let message = first_failure.map_or("", |(_, fault)| &fault.message);
    findings.push(Finding {
        id,
        class: Class::PytestCollectionError,
        culprits: alone.clone(),
        fault: Fault::new(FaultKind::NothingRan, message),
        log: solo.log.clone(),
        evidence: vec![
            Evidence::new(&Combination::BASE, Seen::NotRun),
            Evidence::new(alone, Seen::NotRun),
        ],
        remarks: vec![Remark::NothingRuns],
    });

    findings
}
