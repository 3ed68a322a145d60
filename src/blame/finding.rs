//! A failure with its blame, and the verdict that follows from all of them.

use serde::{Deserialize, Serialize};

use super::change::{ChangeId, Combination};
use super::fault::{Fault, FaultKind};
use super::run::Seen;
use super::test_id::TestId;

/// Whose a failure is, gravest first. The names are those of the JSON report.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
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
#[cfg_attr(test, derive(schemars::JsonSchema))]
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
    /// What the test said, if it failed there in another way.
    pub other_failure: Option<String>,
}

impl Evidence {
    pub fn new(combination: &Combination, seen: Seen) -> Self {
        Self {
            combination: combination.clone(),
            seen,
            other_failure: None,
        }
    }
}

/// How often a test failed in a number of like runs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FailureCount {
    pub failures: usize,
    pub runs: usize,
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
    /// The failure comes and goes. These are its counts on the red tree and on the control.
    Sampled {
        red: FailureCount,
        control: FailureCount,
    },
    /// Every run with the culprits is red, each time at another test.
    Wanders,
    /// The cause is old, but without the change the test says this instead.
    FailsDifferently { before: String },
    /// Without the change, the same failure has this id.
    Moved { from: TestId },
    /// The test never got to run, because of a fault that keeps this one from running too.
    SharesFault { with: TestId },
    /// The culprits fail the test only when they run the tests in the order of the red run.
    NeedsThisOrder,
    /// The base fails the test, this change mends it, and the culprits break it again.
    UndoesMend { by: ChangeId },
    /// The culprit is stacked on this change, which has the failure by itself.
    ComesFromBelow { lower: ChangeId },
    /// The culprits conflict in prose, so they cannot land as they were tested.
    CulpritsConflict,
    /// The base passed the test at this time, in seconds since the Unix epoch, and fails it now.
    BasePassedAt(i64),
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

    /// Whether it is of a tree that could never land, and so blocks nobody.
    pub fn is_moot(&self) -> bool {
        self.remarks.contains(&Remark::CulpritsConflict)
    }

    pub fn fails_differently(&self) -> bool {
        self.remarks
            .iter()
            .any(|remark| matches!(remark, Remark::FailsDifferently { .. }))
    }

    /// The lower change of a stack that the failure comes from, if there is one.
    pub fn lower_culprit(&self) -> Option<ChangeId> {
        self.remarks.iter().find_map(|remark| match remark {
            Remark::ComesFromBelow { lower } => Some(*lower),
            _ => None,
        })
    }
}

/// What the policy makes of the findings.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Rules {
    /// Everything blocks, apart from debt that fails just as it did.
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
            _ if finding.is_moot() => Verdict::Green,
            Class::PytestCollectionError => Verdict::PytestCollectionError,
            Class::PureWarriorBug => Verdict::PureWarriorBug,
            Class::CrossWaveInteraction if self.blocks_a_sibling_instead(finding) => Verdict::Green,
            Class::CrossWaveInteraction => Verdict::CrossWaveInteraction,
            Class::SiblingBug if self.strict => Verdict::CrossWaveInteraction,
            Class::Flaky if self.strict => Verdict::PureWarriorBug,
            Class::SiblingBug | Class::Flaky => Verdict::Green,
            Class::PreExistingDebt if self.strict && finding.fails_differently() => {
                Verdict::PureWarriorBug
            }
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
