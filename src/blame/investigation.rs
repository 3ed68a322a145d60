//! What the steps that place the blame have in common: the red run, and the experiments so far.

use super::change::{ChangeId, Combination};
use super::experiments::Experiments;
use super::finding::{Class, Evidence, Finding};
use super::lab::FullRun;
use super::run::{Run, Seen};
use super::suspect::Suspect;

/// A full run that has failures.
#[derive(Clone, Copy)]
pub struct RedRun<'a> {
    /// The change that is being judged. A batch has none.
    pub candidate: Option<ChangeId>,
    pub combination: &'a Combination,
    pub run: &'a FullRun,
}

pub struct Investigation<'a> {
    pub red: RedRun<'a>,
    pub experiments: Experiments<'a>,
}

impl Investigation<'_> {
    pub fn class_of(&self, suspect: &Suspect, culprits: &Combination) -> Class {
        Class::of(culprits, suspect.fault.kind, self.red.candidate)
    }

    /// `failing` is a run of just the culprits, and `evidence` is what their controls showed.
    pub fn finding(
        &self,
        suspect: &Suspect,
        culprits: Combination,
        failing: &Run,
        mut evidence: Vec<Evidence>,
    ) -> Finding {
        let mut fault = failing.fault(&suspect.id).unwrap_or(&suspect.fault);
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
