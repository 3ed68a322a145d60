//! The findings so far, so that no failure is investigated twice.

use std::collections::{HashMap, HashSet};

use super::change::Combination;
use super::doubt::Doubt;
use super::fault::Fault;
use super::finding::{Class, Finding, Remark};
use super::signature::{LineCounts, TextForm};
use super::test_id::TestId;

/// Holds a test once for each set of culprits that makes it fail.
#[derive(Default)]
pub struct Ledger {
    findings: Vec<Finding>,
    positions: HashMap<TestId, Vec<usize>>,
    /// The positions of the findings whose failure shows at another test in each run.
    wandering: Vec<usize>,
    /// The first failure that could be neither blamed nor excused.
    doubt: Option<Doubt>,
}

impl Ledger {
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    fn findings_of(&self, id: &TestId) -> impl Iterator<Item = &Finding> {
        let positions = self.positions.get(id).into_iter().flatten();
        positions.map(|position| &self.findings[*position])
    }

    /// Whether the combination holds a known cause of this failure.
    pub fn explains(&self, id: &TestId, fault: &Fault, combination: &Combination) -> bool {
        let wandering = self.wandering.iter().map(|at| &self.findings[*at]);
        let mut causes = self
            .findings_of(id)
            .chain(wandering)
            .filter(|known| {
                known.class != Class::Flaky
                    && known.fault.signature.cause == fault.signature.cause
                    && combination.contains_all(&known.culprits)
            })
            .peekable();

        if causes.peek().is_none() {
            return false;
        }
        if fault.signature.form == TextForm::Message {
            return true;
        }

        let mut known_lines = LineCounts::default();
        for known in causes {
            known_lines.unite(&LineCounts::of(&known.fault.signature.text));
        }
        LineCounts::of(&fault.signature.text)
            .gained_over(&known_lines)
            .is_empty()
    }

    pub fn raise(&mut self, doubt: Doubt) {
        self.doubt.get_or_insert(doubt);
    }

    /// Why the findings cannot add up to a pass, if they cannot.
    pub fn doubt(&self) -> Option<Doubt> {
        self.doubt
            .clone()
            .or_else(|| Doubt::about_debt(&self.findings))
    }

    pub fn add(&mut self, finding: Finding) {
        let is_known = self.findings_of(&finding.id).any(|known| {
            known.class == finding.class
                && known.culprits == finding.culprits
                && known.fault.signature.cause == finding.fault.signature.cause
        });
        if is_known {
            return;
        }

        if finding.remarks.contains(&Remark::Wanders) {
            self.wandering.push(self.findings.len());
        }
        self.positions
            .entry(finding.id.clone())
            .or_default()
            .push(self.findings.len());
        self.findings.push(finding);
    }

    /// A test whose failure was blamed on someone in the end is not also called flaky.
    pub fn into_findings(mut self) -> Vec<Finding> {
        let blamed: HashSet<TestId> = self
            .findings
            .iter()
            .filter(|finding| finding.class != Class::Flaky)
            .map(|finding| finding.id.clone())
            .collect();

        self.findings
            .retain(|finding| finding.class != Class::Flaky || !blamed.contains(&finding.id));
        self.findings
    }
}
