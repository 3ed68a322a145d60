//! A failure with its blame, and the verdict that follows from all of them.

use serde::{Deserialize, Serialize};

use super::Subset;
use super::run::{Fault, FaultKind, Seen};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    PytestCollectionError,
    PureWarriorBug,
    CrossWaveInteraction,
    SiblingBug,
    Flaky,
    PreExistingDebt,
}

/// In order of precedence.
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

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Finding {
    pub id: String,
    pub class: Class,
    pub culprits: Subset,
    pub fault: Fault,
    pub log: Option<String>,
    /// The trees that the blame rests on, and what the test did on each.
    pub evidence: Vec<(Subset, Seen)>,
}

impl Finding {
    /// Fails on the base too, but in a way that could hide any new fault.
    pub fn is_inconclusive(&self) -> bool {
        self.class == Class::PreExistingDebt && self.fault.kind.is_coarse()
    }
}

/// The class of a failure that exactly these changes cause. Without a candidate, each change answers for itself.
pub fn classify(culprits: &[usize], kind: FaultKind, candidate: Option<usize>) -> Class {
    match culprits {
        [] => Class::PreExistingDebt,
        _ if candidate.is_some_and(|candidate| !culprits.contains(&candidate)) => Class::SiblingBug,
        [_] if matches!(kind, FaultKind::Collection | FaultKind::NothingRan) => {
            Class::PytestCollectionError
        }
        [_] => Class::PureWarriorBug,
        _ => Class::CrossWaveInteraction,
    }
}

/// What the policy makes of the findings.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Rules {
    pub strict: bool,
    /// Siblings that are newer than the candidate, where only the newest culprit is blocked.
    pub takes_the_blame: Vec<usize>,
    pub silenced_blocks: bool,
}

impl Rules {
    /// The verdict that this finding alone would give.
    pub fn verdict_of(&self, finding: &Finding) -> Verdict {
        let is_deferred = !self.strict
            && finding
                .culprits
                .iter()
                .any(|culprit| self.takes_the_blame.contains(culprit));
        match finding.class {
            Class::PytestCollectionError => Verdict::PytestCollectionError,
            Class::PureWarriorBug => Verdict::PureWarriorBug,
            Class::CrossWaveInteraction if !is_deferred => Verdict::CrossWaveInteraction,
            Class::SiblingBug if self.strict => Verdict::CrossWaveInteraction,
            Class::Flaky if self.strict => Verdict::PureWarriorBug,
            Class::PreExistingDebt => Verdict::PreExistingDebt,
            Class::CrossWaveInteraction | Class::SiblingBug | Class::Flaky => Verdict::Green,
        }
    }

    pub fn verdict(&self, findings: &[Finding]) -> Verdict {
        findings
            .iter()
            .map(|finding| self.verdict_of(finding))
            .min()
            .unwrap_or(Verdict::Green)
    }
}
