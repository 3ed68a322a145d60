//! Gives a pull request the verdict that follows from the trees of a refresh.

use super::record::Alone;
use super::trees::Trees;
use crate::blame::finding::{Finding, Rules, Verdict};
use crate::blame::{ChangeId, Combination};
use crate::gate::change_set::ChangeSet;
use crate::gate::failures;
use crate::gate::report::{Report, Sibling, SiblingStatus};
use crate::policy::{Blocking, Policy};

const WHAT_A_PASS_MEANS: &str = "This change passed in a batch with the other open pull requests, \
    and has passed by itself before. It was not run by itself on this base.";

impl ChangeSet<'_> {
    /// Whether `change` is blocked by a failure of these culprits, as it would be in its own check.
    pub(in crate::gate) fn is_blocked_among(
        &self,
        change: ChangeId,
        culprits: &Combination,
        policy: &Policy,
    ) -> bool {
        let spares_older = policy.siblings.blocking == Blocking::Older && !self.is_strict(policy);

        culprits.without(change).iter().all(|partner| {
            let is_sibling = self.is_open(partner) && !self.change(change).is_queue_entry;
            is_sibling && !(spares_older && self.is_newer(partner, change))
        })
    }

    /// Whether a finding that names `change` among its culprits blocks it.
    pub(super) fn is_blocked_by(
        &self,
        change: ChangeId,
        finding: &Finding,
        policy: &Policy,
    ) -> bool {
        Rules::default().verdict_of(finding).blocks()
            && self.is_blocked_among(change, &finding.culprits, policy)
    }

    /// `None` if only an exact check can tell.
    pub(super) fn batch_verdict(
        &self,
        change: ChangeId,
        alone: Alone,
        trees: &Trees,
        policy: &Policy,
    ) -> Option<Report> {
        let mut blocking: Vec<&Finding> = trees
            .findings_against(change)
            .filter(|finding| self.is_blocked_by(change, finding, policy))
            .collect();
        blocking.sort_by_key(|finding| finding.class);

        if let Some(gravest) = blocking.first() {
            let verdict = Rules::default().verdict_of(gravest);
            let mut report = self.batch_report(change, verdict, &gravest.culprits);

            for finding in blocking {
                let mut failure = failures::describe(self, finding, Some(change));
                failure.blocks = true;
                report.failures.push(failure);
            }
            return Some(report);
        }

        // A green tree is not enough, since the change may lean on another one in it.
        let tree = trees.green_tree_of(change)?;
        if alone != Alone::Passed || !self.satisfies_strictness(change, tree, trees, policy) {
            return None;
        }

        let verdict = if trees.findings.iter().any(Finding::is_debt) {
            Verdict::PreExistingDebt
        } else {
            Verdict::Green
        };
        let mut report = self.batch_report(change, verdict, tree);
        report.tests = trees.tallies.get(tree).cloned();
        report.notes.push(WHAT_A_PASS_MEANS.to_owned());
        Some(report)
    }

    /// Under `strict`, a flaky test blocks, and so does a sibling that is red or does not merge.
    fn satisfies_strictness(
        &self,
        change: ChangeId,
        tree: &Combination,
        trees: &Trees,
        policy: &Policy,
    ) -> bool {
        if !self.is_strict(policy) {
            return true;
        }

        let holds_all_siblings = self
            .siblings_of(change)
            .all(|sibling| !self.is_open(sibling) || tree.contains(sibling));
        let is_unchanged_debt =
            |finding: &Finding| finding.is_debt() && !finding.fails_differently();
        holds_all_siblings && trees.findings.iter().all(is_unchanged_debt)
    }

    /// `tested` is the tree that the verdict rests on.
    fn batch_report(&self, change: ChangeId, verdict: Verdict, tested: &Combination) -> Report {
        let mut report = self.blank_report(change, verdict);
        report.in_batch = true;

        for sibling in self.siblings_of(change) {
            let (status, detail) = if tested.contains(sibling) {
                (SiblingStatus::Tested, "")
            } else {
                (SiblingStatus::Skipped, "not in the tree that decided")
            };
            report.siblings.push(Sibling {
                change: self.change(sibling).named(),
                status,
                detail: detail.to_owned(),
            });
        }

        report
    }
}
