//! Tells whether a run of some hunks shows the failure that is being explained.

use crate::blame::fault::{Fault, FaultKind};
use crate::blame::finding::{Finding, Remark};
use crate::blame::run::{Run, Seen};
use crate::blame::suspect::Suspect;
use crate::blame::{Selection, TestId};

const MOST_RUNS: usize = 60;
/// Each run that shows a hang has to wait for its time limit.
const MOST_RUNS_OF_A_HANG: usize = 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Reproduced,
    /// A test fails in another way, or cannot be loaded.
    OtherTrouble,
    Clean,
}

/// How many runs one explanation may take.
pub fn most_runs(finding: &Finding) -> usize {
    if finding.fault.kind == FaultKind::Timeout {
        MOST_RUNS_OF_A_HANG
    } else {
        MOST_RUNS
    }
}

/// Whether one run is enough to tell if some hunks cause the failure.
pub fn can_be_cut(finding: &Finding) -> bool {
    !finding.remarks.iter().any(|remark| {
        matches!(
            remark,
            Remark::NothingRuns
                | Remark::Silenced
                | Remark::NewAndUnsteady
                | Remark::Sampled { .. }
                | Remark::Wanders
                | Remark::UndoesMend { .. }
        )
    })
}

/// The test, and those that ran before it in the same process of a full run.
pub fn tests_leading_to(id: &TestId, full: &Run) -> Option<Selection> {
    if id.needs_full_run() {
        return None;
    }
    let process = full.result(&id.parent())?.process;
    let position = full.position(&id.parent())?;

    let ids = full.sequence_up_to(position, id.runner(), process);
    Some(Selection::InContext(ids.into()))
}

/// Failures that share their culprits and their cause.
pub struct Symptom(Vec<Sign>);

struct Sign {
    suspect: Suspect,
    /// Set if the failure has to keep these words too.
    text: Option<String>,
    /// The test is red in another way without some culprit, so that is not held against a side.
    is_red_anyway: bool,
}

impl Symptom {
    /// The failures that show in `whole`, a run with all the hunks. `None` unless the first does.
    pub fn seen_in(whole: &Run, findings: &[&Finding]) -> Option<Self> {
        let (first, others) = findings.split_first()?;

        let mut signs = vec![Sign::seen_in(whole, first)?];
        signs.extend(others.iter().filter_map(|it| Sign::seen_in(whole, it)));
        Some(Self(signs))
    }

    pub fn effect_in(&self, run: &Run) -> Effect {
        if self.0.iter().all(|sign| sign.shows_in(run)) {
            Effect::Reproduced
        } else if self.0.iter().any(|sign| sign.is_troubled_in(run)) {
            Effect::OtherTrouble
        } else {
            Effect::Clean
        }
    }

    /// The first of the failures, as the run shows it.
    pub fn fault_in<'r>(&self, run: &'r Run) -> Option<&'r Fault> {
        self.0.first()?.suspect.fault_in(run)
    }
}

impl Sign {
    fn seen_in(whole: &Run, finding: &Finding) -> Option<Self> {
        let suspect = Suspect::new(&finding.id, &finding.fault);
        let text = &suspect.fault_in(whole)?.signature.text;

        // A lone culprit has no other side to be checked against. Half of it can fail the same
        // assertion for a reason of its own, and only the words tell that apart.
        let keeps_text = finding.culprits.size() == 1 && *text == finding.fault.signature.text;

        let is_red_anyway = finding.evidence.iter().any(|evidence| {
            evidence.combination != finding.culprits
                && matches!(evidence.seen, Seen::Failed | Seen::NotRun)
        });

        Some(Self {
            text: keeps_text.then(|| text.clone()),
            suspect,
            is_red_anyway,
        })
    }

    fn shows_in(&self, run: &Run) -> bool {
        let Some(fault) = self.suspect.fault_in(run) else {
            return false;
        };

        let wanted = self.text.as_ref();
        wanted.is_none_or(|text| *text == fault.signature.text)
    }

    fn is_troubled_in(&self, run: &Run) -> bool {
        if self.is_red_anyway {
            return self.shows_in(run);
        }

        matches!(run.seen(&self.suspect.id), Seen::Failed | Seen::NotRun)
    }
}
