//! A failure with its blame, and the verdict that follows from all of them.

use serde::{Deserialize, Serialize};

use super::change::{ChangeId, Combination};
use super::fault::{Fault, FaultKind};
use super::run::Seen;
use super::test_id::TestId;

/// Whose a failure is, gravest first. The names are those of the JSON report.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    /// One change keeps tests from loading.
    PytestCollectionError,
    /// One change breaks the test by itself.
    PureWarriorBug,
    /// Several changes break the test together.
    CrossWaveInteraction,
    /// Siblings break the test without the candidate.
    SiblingBug,
    /// The test passed when it was run again on the same tree.
    Flaky,
    /// The base fails the test too.
    PreExistingDebt,
}

impl Class {
    /// The class of a failure that exactly these changes cause. Where there is no candidate, as in
    /// a batch, every change answers for itself.
    pub fn of(culprits: &Combination, kind: FaultKind, candidate: Option<ChangeId>) -> Self {
        if culprits.is_base() {
            Self::PreExistingDebt
        } else if candidate.is_some_and(|candidate| !culprits.contains(candidate)) {
            Self::SiblingBug
        } else if culprits.size() > 1 {
            Self::CrossWaveInteraction
        } else if kind.is_of_collection() {
            Self::PytestCollectionError
        } else {
            Self::PureWarriorBug
        }
    }

    /// Whether the class says that the failure happens without the change that is being judged.
    pub fn is_inherited(self) -> bool {
        matches!(self, Self::PreExistingDebt | Self::SiblingBug)
    }
}

/// Gravest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    MergeConflict,
    PytestCollectionError,
    PureWarriorBug,
    CrossWaveInteraction,
    PreExistingDebt,
    Green,
}

impl Verdict {
    pub fn blocks(self) -> bool {
        self < Self::PreExistingDebt
    }
}

/// What a test did on one combination.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Evidence {
    pub combination: Combination,
    pub seen: Seen,
}

impl Evidence {
    pub fn new(combination: &Combination, seen: Seen) -> Self {
        Self {
            combination: combination.clone(),
            seen,
        }
    }
}

/// What a reader must be told about a finding, beyond the runner's own message.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Remark {
    /// No test runs, with or without the change.
    NothingRuns,
    /// The test did not fail. The change stops it from running, and the policy forbids that.
    Silenced,
    /// The culprits added the test, and it passes only sometimes.
    NewAndUnsteady,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Finding {
    pub id: TestId,
    pub class: Class,
    /// The changes that make the test fail together, and stop doing so if any one is left out.
    pub culprits: Combination,
    pub fault: Fault,
    pub log: Option<String>,
    /// The experiments that the blame rests on.
    pub evidence: Vec<Evidence>,
    pub remarks: Vec<Remark>,
}

impl Finding {
    pub fn is_debt(&self) -> bool {
        self.class == Class::PreExistingDebt
    }

    /// Whether some change has to answer for it.
    pub fn is_blamed(&self) -> bool {
        !matches!(self.class, Class::Flaky | Class::PreExistingDebt)
    }
}

/// What the policy makes of the findings.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Rules {
    /// Everything but debt blocks.
    pub strict: bool,
    /// An interaction with one of these siblings blocks that sibling, and not the candidate.
    pub newer_siblings: Vec<ChangeId>,
    /// Stopping a test from running counts as breaking it.
    pub silencing_blocks: bool,
}

impl Rules {
    /// The verdict that this finding alone would give.
    pub fn verdict_of(&self, finding: &Finding) -> Verdict {
        match finding.class {
            Class::PytestCollectionError => Verdict::PytestCollectionError,
            Class::PureWarriorBug => Verdict::PureWarriorBug,
            Class::CrossWaveInteraction if self.blocks_a_sibling_instead(finding) => Verdict::Green,
            Class::CrossWaveInteraction => Verdict::CrossWaveInteraction,
            Class::SiblingBug if self.strict => Verdict::CrossWaveInteraction,
            Class::Flaky if self.strict => Verdict::PureWarriorBug,
            Class::SiblingBug | Class::Flaky => Verdict::Green,
            Class::PreExistingDebt => Verdict::PreExistingDebt,
        }
    }

    fn blocks_a_sibling_instead(&self, finding: &Finding) -> bool {
        !self.strict
            && finding
                .culprits
                .iter()
                .any(|culprit| self.newer_siblings.contains(&culprit))
    }

    pub fn verdict(&self, findings: &[Finding]) -> Verdict {
        let gravest = findings
            .iter()
            .map(|finding| self.verdict_of(finding))
            .min();
        gravest.unwrap_or(Verdict::Green)
    }
}
