//! What the steps that place the blame have in common: the red run, and the experiments so far.

use super::change::{ChangeId, Combination};
use super::experiments::Experiments;
use super::finding::{Class, Evidence, Finding};
use super::lab::{FullRun, Lab};
use super::memory::Steadiness;
use super::restart::Step;
use super::run::{Run, Seen};
use super::search::Hunch;
use super::suspect::Suspect;
use super::test_id::TestId;

/// A full run that has failures.
#[derive(Clone, Copy)]
pub struct RedRun<'a> {
    /// The change that is being judged. A batch has none.
    pub candidate: Option<ChangeId>,
    /// Further changes in the run, which count as part of the base.
    pub floor: &'a Combination,
    pub combination: &'a Combination,
    pub run: &'a FullRun,
}

impl<'a> RedRun<'a> {
    pub fn new(
        candidate: Option<ChangeId>,
        combination: &'a Combination,
        run: &'a FullRun,
    ) -> Self {
        static NO_FLOOR: Combination = Combination::BASE;

        Self {
            candidate,
            floor: &NO_FLOOR,
            combination,
            run,
        }
    }
}

pub struct Investigation<'a> {
    pub red: RedRun<'a>,
    pub experiments: Experiments<'a>,
}

impl<'a> Investigation<'a> {
    pub fn new(lab: &'a mut dyn Lab, red: RedRun<'a>, suspects: &[Suspect]) -> Self {
        let experiments = Experiments::new(lab, ids_of(suspects)).on_top_of(red.floor);
        Self { red, experiments }
    }

    pub fn class_of(&self, suspect: &Suspect, culprits: &Combination) -> Class {
        Class::of(culprits, suspect.fault.kind, self.red.candidate)
    }

    /// The candidate is the first change to be suspected.
    pub fn hunch(&mut self) -> Step<Option<Hunch>> {
        let red = self.red;
        let Some(candidate) = red.candidate.filter(|id| red.combination.contains(*id)) else {
            return Ok(None);
        };

        let mut others = Vec::new();
        for sibling in red.combination.without(candidate).iter() {
            if !self.experiments.lab.contains(sibling, candidate)? {
                others.push(sibling);
            }
        }

        Ok(Some(Hunch {
            change: candidate,
            others: others.into_iter().collect(),
        }))
    }

    /// The red tree without what is being judged: without the candidate, or else the base.
    pub fn main_control(&mut self) -> Step<Combination> {
        Ok(self.hunch()?.map(|hunch| hunch.others).unwrap_or_default())
    }

    pub fn steadiness(&self, suspect: &Suspect) -> Steadiness {
        let remembered = self.experiments.lab.steadiness(&suspect.id);
        if self.experiments.gave_both_results_alone(suspect) {
            return remembered.max(Steadiness::Unsteady);
        }

        remembered
    }

    /// Notes that the test was seen to fail and to pass on this combination.
    pub fn remember_unsteady(&mut self, suspect: &Suspect, combination: &Combination) -> Step<()> {
        let steadiness = if self.experiments.with_floor(combination).is_base() {
            Steadiness::UnsteadyOnBase
        } else {
            Steadiness::Unsteady
        };

        let ids = std::slice::from_ref(&suspect.id);
        Ok(self.experiments.lab.remember_unsteady(ids, steadiness)?)
    }

    /// What a run of a control says about the suspect.
    pub fn observe(
        &mut self,
        suspect: &Suspect,
        control: &Combination,
        run: &Run,
    ) -> Step<Evidence> {
        let mut evidence = Evidence::new(control, run.seen(&suspect.id));

        if suspect.is_a_family() && suspect.passes_in(run) {
            evidence.seen = Seen::Passed;
        } else if !suspect.fails_in(run) {
            evidence.other_failure = run.fault(&suspect.id).map(|fault| fault.message.clone());
        }

        // A file that loads and a command that succeeds leave no result.
        if evidence.seen == Seen::Absent && !suspect.is_a_test() {
            let tree = self.experiments.with_floor(control);
            if suspect.id.is_whole_runner()
                || self.experiments.lab.has_file(&tree, file_of(suspect))?
            {
                evidence.seen = Seen::Passed;
            }
        }

        Ok(evidence)
    }

    /// `failing` is a run of just the culprits, and `evidence` is what their controls showed.
    pub fn finding(
        &self,
        suspect: &Suspect,
        culprits: Combination,
        failing: &Run,
        mut evidence: Vec<Evidence>,
    ) -> Finding {
        let mut fault = suspect.fault_in(failing).unwrap_or(&suspect.fault);
        let mut log = &failing.log;

        // Debt is shown as it fails with the change, since that is the code that the reader has.
        // If the base's failure is too coarse to be an excuse, it is the one that matters.
        if culprits.is_base() && !fault.kind.is_coarse() {
            fault = &suspect.fault;
            log = &self.red.run.log;
        }

        evidence.push(Evidence::new(&culprits, Seen::Failed));
        Finding {
            id: suspect.id.clone(),
            class: Class::of(&culprits, fault.kind, self.red.candidate),
            culprits,
            fault: fault.clone(),
            log: log.clone(),
            evidence,
            remarks: Vec::new(),
        }
    }
}

/// An id is relative to its project, and the fault's file to the repository.
fn file_of(suspect: &Suspect) -> &str {
    let group = suspect.id.group();
    let file = suspect.fault.file.as_deref();
    file.filter(|file| file.ends_with(group)).unwrap_or(group)
}

pub fn ids_of(suspects: &[Suspect]) -> Vec<TestId> {
    suspects.iter().map(|suspect| suspect.id.clone()).collect()
}
