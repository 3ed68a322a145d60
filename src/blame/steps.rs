//! Takes a group of failures through the experiments that place their blame.
//!
//! Each failure goes through these steps, cheapest first, until one of them settles it:
//!
//! 1. `excuse.rs`: a full run of the base is at hand, and it has the failure too.
//! 2. `alone.rs`: the test fails by itself, so targeted runs can find the culprits.
//! 3. `recurrence.rs`: does the failure come back on the same tree, among the other tests?
//!    - Always: `context.rs` finds the culprits.
//!    - No, but another takes its place each time: `wandering.rs` does.
//!    - Not always: `chance.rs` calls it flaky, unless a change made it so.
//!
//! A failure that turns out to be inherited is then compared word for word, in `difference.rs`.

use super::change::Combination;
use super::context::{self, Trial};
use super::difference::{self, Difference};
use super::doubt::Doubt;
use super::finding::{Finding, Remark};
use super::investigation::{Investigation, RedRun, ids_of};
use super::lab::{Attempt, Lab, Purpose};
use super::recurrence::{self, Recurrence};
use super::restart::Step;
use super::suspect::{RandomIds, Suspect};
use super::{alone, chance, excuse, wandering};

#[derive(Default)]
pub struct Placed {
    pub findings: Vec<Finding>,
    /// One for each failure that could be neither blamed nor excused.
    pub doubts: Vec<Doubt>,
}

impl Placed {
    pub fn extend(&mut self, other: Self) {
        self.findings.extend(other.findings);
        self.doubts.extend(other.doubts);
    }
}

pub fn place_blame(lab: &mut dyn Lab, red: RedRun<'_>, suspects: Vec<Suspect>) -> Step<Placed> {
    let mut group = Group {
        investigation: Investigation::new(lab, red, &suspects),
        placed: Placed::default(),
        waiting: suspects,
    };

    while !group.waiting.is_empty() {
        let suspects = std::mem::take(&mut group.waiting);
        let suspects = group.try_known_base(suspects)?;
        let suspects = group.try_alone(suspects)?;
        group.try_in_context(suspects)?;
    }

    Ok(group.placed)
}

/// Each of the `try_` steps gives the suspects that it could not settle.
struct Group<'a> {
    investigation: Investigation<'a>,
    placed: Placed,
    /// The suspects that have to start from the first step.
    waiting: Vec<Suspect>,
}

impl Group<'_> {
    fn try_known_base(&mut self, suspects: Vec<Suspect>) -> Step<Vec<Suspect>> {
        let mut unsettled = Vec::new();
        for suspect in suspects {
            match excuse::by_known_base(&mut self.investigation, &suspect)? {
                Some(finding) => self.enter(&suspect, finding)?,
                None => unsettled.push(suspect),
            }
        }

        Ok(unsettled)
    }

    fn try_alone(&mut self, suspects: Vec<Suspect>) -> Step<Vec<Suspect>> {
        if suspects.iter().all(|suspect| suspect.id.needs_full_run()) {
            return Ok(suspects);
        }

        let red = self.investigation.red;
        let experiments = &mut self.investigation.experiments;
        let rerun = experiments.alone(red.combination, Attempt::FIRST)?;
        let mut random_ids = RandomIds::default();
        let suspects: Vec<Suspect> = suspects
            .into_iter()
            .filter_map(|suspect| random_ids.steady_suspect(suspect, red.run, &rerun))
            .collect();

        let findings = alone::place_blame(&mut self.investigation, &suspects)?;
        let mut unsettled = Vec::new();
        for (suspect, finding) in suspects.into_iter().zip(findings) {
            match finding {
                Some(finding) => self.enter(&suspect, finding)?,
                None => unsettled.push(suspect),
            }
        }

        Ok(unsettled)
    }

    fn try_in_context(&mut self, suspects: Vec<Suspect>) -> Step<()> {
        let red = self.investigation.red;
        let experiments = &mut self.investigation.experiments;
        experiments.narrow_context_to(ids_of(&suspects));
        let mut random_ids = RandomIds::default();

        for suspect in suspects {
            // Only failing subtests are recorded, so this may be the first sign that a label varies.
            let suspect = if suspect.id.is_subtest() {
                let experiments = &mut self.investigation.experiments;
                let attempt = Purpose::Reproduce.first_attempt();
                let rerun = experiments.in_context(red.combination, &suspect, attempt)?;
                random_ids.steady_suspect(suspect, red.run, &rerun)
            } else {
                Some(suspect)
            };

            if let Some(suspect) = suspect {
                self.settle_in_context(suspect)?;
            }
        }

        Ok(())
    }

    fn settle_in_context(&mut self, mut suspect: Suspect) -> Step<()> {
        let investigation = &mut self.investigation;

        if recurrence::keeps_failing_in_context(investigation, &mut suspect)? {
            let trial = context::choose_trial(investigation, &suspect)?;
            if let Some(finding) = context::place_blame(investigation, &suspect, trial)? {
                return self.enter(&suspect, finding);
            }
        }

        match recurrence::in_full_runs(investigation, &suspect)? {
            Recurrence::NotAlways => {}
            Recurrence::Always => {
                if let Some(finding) =
                    context::place_blame(investigation, &suspect, Trial::FullRuns)?
                {
                    return self.enter(&suspect, finding);
                }
            }
            Recurrence::Elsewhere => match wandering::place_blame(investigation, &suspect)? {
                wandering::Outcome::PassedAfterAll => {}
                wandering::Outcome::Blamed(finding) => {
                    self.placed.findings.push(*finding);
                    return Ok(());
                }
                wandering::Outcome::Unsettled => {
                    let doubt = Doubt::about_wandering(investigation.red.run, &suspect.id);
                    self.placed.doubts.push(doubt);
                    return Ok(());
                }
            },
        }

        match chance::judge(investigation, &suspect)? {
            Some(finding) => self.placed.findings.push(finding),
            None => {
                let run = investigation.red.run;
                let doubt = Doubt::about_counterexample(run, &suspect.id, &suspect.fault);
                self.placed.doubts.push(doubt);
            }
        }
        Ok(())
    }

    /// An excuse covers only what the control shows, so whatever else the failure says is sent back
    /// to the first step.
    fn enter(&mut self, suspect: &Suspect, mut finding: Finding) -> Step<()> {
        if !finding.class.is_inherited() {
            self.placed.findings.push(finding);
            return Ok(());
        }

        match difference::between(&mut self.investigation, suspect, &finding.culprits)? {
            Difference::None => {}
            Difference::OtherText(before) => {
                finding.fault = suspect.fault.clone();
                finding.remarks.push(Remark::FailsDifferently { before });
            }
            Difference::NewLines(rest) => {
                self.waiting.push(*rest);
                if finding.is_debt() {
                    return Ok(());
                }
            }
        }

        if finding.is_debt()
            && let Some(base) = self
                .investigation
                .experiments
                .full_if_known(&Combination::BASE)?
            && let Some(time) = base.passed_earlier_at(&finding.id)
        {
            finding.remarks.push(Remark::BasePassedAt(time));
        }

        self.placed.findings.push(finding);
        Ok(())
    }
}
