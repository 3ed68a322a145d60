//! The findings so far, so that no failure is investigated twice.

use std::collections::{HashMap, HashSet};

use super::change::Combination;
use super::fault::Fault;
use super::finding::{Class, Finding};
use super::test_id::TestId;

/// Holds a test once for each set of culprits that makes it fail.
#[derive(Default)]
pub struct Ledger {
    findings: Vec<Finding>,
    positions: HashMap<TestId, Vec<usize>>,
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
        self.findings_of(id).any(|known| {
            known.class != Class::Flaky
                && known.fault.kind.accounts_for(fault.kind)
                && combination.contains_all(&known.culprits)
        })
    }

    pub fn add(&mut self, finding: Finding) {
        let is_known = self
            .findings_of(&finding.id)
            .any(|known| known.class == finding.class && known.culprits == finding.culprits);
        if is_known {
            return;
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
