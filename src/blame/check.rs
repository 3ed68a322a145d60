//! Judges one candidate: first alone on the base, then together with its siblings.

use serde::{Deserialize, Serialize};

use super::change::{ChangeId, Combination};
use super::doubt::Doubt;
use super::explain::explain;
use super::fault::{Fault, FaultKind};
use super::finding::{Class, Evidence, Finding, Remark, Rules};
use super::investigation::RedRun;
use super::lab::{Attempt, FullRun, Lab};
use super::ledger::Ledger;
use super::planner::{Planner, Trouble};
use super::run::{Run, Seen};
use super::silenced;
use super::stale::{self, Step};
use super::test_id::{RunnerId, TestId};
use crate::error::Result;

#[derive(Debug, Clone, Serialize)]
pub struct Question {
    pub candidate: ChangeId,
    /// The siblings that merge with the candidate.
    pub siblings: Vec<ChangeId>,
    pub rules: Rules,
    /// The candidate edits tests or their settings, so the base is run to see what it silences.
    pub may_silence: bool,
    /// Stop as soon as the candidate is blocked. That changes no pass, so it is in no cache key.
    #[serde(skip)]
    pub stop_when_blocked: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Judgement {
    pub findings: Vec<Finding>,
    /// Set if nothing blocks, and yet the candidate cannot be passed.
    pub doubt: Option<Doubt>,
    /// The combinations that were run in full, starting with the candidate alone.
    pub tested: Vec<Combination>,
    pub silenced: Vec<TestId>,
    pub suite_size: usize,
}

pub fn judge(lab: &mut dyn Lab, question: &Question) -> Result<Judgement> {
    stale::retry_without_cache(lab, |lab| {
        let check = Check {
            lab,
            question,
            ledger: Ledger::default(),
            judgement: Judgement::default(),
        };
        check.run()
    })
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
        self.anticipate(&planner)?;

        let solo = self.lab.full(&alone, Attempt::FIRST)?;
        self.judgement.suite_size = solo.size();
        if let Some(doubt) = Doubt::about_arguments(&solo) {
            self.judgement.doubt = Some(doubt);
            return Ok(self.judgement);
        }

        self.explain(&alone, &solo)?;
        if solo.ran_no_test() {
            let findings = self.ledger.into_findings();
            self.judgement.findings = blocked_for_running_nothing(findings, &alone, &solo);
            return Ok(self.judgement);
        }

        self.raise(Doubt::about_run(&solo));
        self.compare_with_base(&solo)?;

        while !self.can_stop()
            && let Some(combination) = planner.next(self.lab)?
        {
            let trouble = self.test_with_siblings(&combination, &solo)?;
            planner.record(&combination, &trouble);
        }

        Ok(self.conclude())
    }

    fn anticipate(&mut self, planner: &Planner) -> Result<()> {
        if self.question.stop_when_blocked {
            return Ok(());
        }

        let mut combinations = vec![Combination::only(self.question.candidate)];
        combinations.extend(planner.forecast(self.lab)?);
        if self.question.may_silence {
            combinations.push(Combination::BASE);
        }

        self.lab.anticipate(&combinations)
    }

    /// Gives the sets of culprits that it found.
    fn explain(&mut self, combination: &Combination, run: &FullRun) -> Step<Vec<Combination>> {
        self.judgement.tested.push(combination.clone());

        let red = RedRun {
            candidate: Some(self.question.candidate),
            combination,
            run,
        };
        explain(self.lab, &mut self.ledger, red)
    }

    /// Looks for tests that the base runs and the candidate does not.
    fn compare_with_base(&mut self, solo: &Run) -> Step<()> {
        if !self.question.may_silence {
            if solo.has_failures()
                && let Some(base) = self.lab.full_if_known(&Combination::BASE)?
            {
                self.raise(Doubt::about_reports(solo, &base));
            }
            return Ok(());
        }
        if self.can_stop() {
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

    /// A sibling that breaks or silences a test could hide what another sibling does to the
    /// candidate, so the planner is told to test the others without it.
    fn test_with_siblings(&mut self, combination: &Combination, solo: &Run) -> Step<Trouble> {
        let candidate = self.question.candidate;
        let run = self.lab.full(combination, Attempt::FIRST)?;

        let mut trouble = Trouble::default();
        for culprits in self.explain(combination, &run)? {
            let siblings = culprits.without(candidate);
            if !siblings.is_base() {
                trouble.groups.push(siblings);
            }
        }
        if !trouble.groups.is_empty() {
            trouble.tests_went_missing = solo.counted_tests().any(|id| !run.counts(id));
            return Ok(trouble);
        }

        trouble.groups =
            silenced::silencing_siblings(self.lab, candidate, combination, solo, &run)?;

        let has_new_failure = run.failures().any(|(id, _)| solo.fault(id).is_none());
        let is_incomplete = run.not_run() > 0 || (run.ran_no_test() && !has_new_failure);
        if is_incomplete && trouble.groups.is_empty() {
            self.raise(Doubt::about_run(&run));
        }

        Ok(trouble)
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

    fn conclude(mut self) -> Judgement {
        if self.is_blocked() {
            self.judgement.doubt = None;
        } else {
            self.raise(Doubt::about_debt(self.ledger.findings()));
        }

        self.judgement.findings = self.ledger.into_findings();
        self.judgement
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
