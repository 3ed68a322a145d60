//! Finds the other pull requests that the candidate's check has shown to be blocked.

use super::change_set::{CANDIDATE, ChangeSet};
use super::pulls;
use super::report::{Named, Report};
use crate::blame::finding::Class;
use crate::blame::{ChangeId, Combination};
use crate::error::Result;
use crate::github::pulls::Pull;

/// A sibling whose own check would now fail.
pub struct BlockedPartner {
    pub change: Named,
    /// The names of the other culprits.
    pub fails_with: Vec<String>,
}

impl ChangeSet<'_> {
    /// `pull` is the candidate. It blocks nobody unless it counts as their sibling.
    pub fn blocked_partners(&self, pull: &Pull, report: &Report) -> Result<Vec<BlockedPartner>> {
        let policy = self.policy_source.policy().unwrap_or_default();
        let site = self.gate.site()?;

        let as_sibling = pulls::siblings_among(std::slice::from_ref(pull), &site, &policy.siblings);
        if as_sibling
            .iter()
            .any(|change| change.reason_to_skip().is_some())
        {
            return Ok(Vec::new());
        }

        let mut blocked: Vec<BlockedPartner> = Vec::new();
        for failure in &report.failures {
            if failure.class != Class::CrossWaveInteraction {
                continue;
            }
            let is_culprit = |id: &ChangeId| failure.culprits.contains(&self.change(*id).name);
            let culprits: Combination = self.ids().filter(is_culprit).collect();

            for partner in culprits.without(CANDIDATE).iter() {
                let change = self.change(partner).named();
                let is_listed = blocked.iter().any(|known| known.change.name == change.name);

                if !is_listed
                    && change.pull_request.is_some()
                    && self.is_blocked_among(partner, &culprits, &policy)
                {
                    let fails_with = self.names(&culprits.without(partner), None);
                    blocked.push(BlockedPartner { change, fails_with });
                }
            }
        }
        Ok(blocked)
    }
}
