//! Passes on to other pull requests what one pull request's check found out about them.
//!
//! No workflow starts for a pull request when its sibling is pushed. Without this, one side of an
//! interaction would keep its pass until the next refresh, or its failure after the other's fix.

use super::error::PublishResult;
use super::publisher::Publisher;
use super::statement::Statement;
use crate::gate::partners::BlockedPartner;
use crate::gate::refresh::Alone;
use crate::gate::report::{Report, SiblingStatus};
use crate::git::CommitId;
use crate::github::statuses::State;

impl Publisher<'_> {
    /// Tries every partner, even after one has failed. One that has no status yet gets one from its
    /// own job.
    pub fn block_partners(
        &mut self,
        report: &Report,
        partners: &[BlockedPartner],
    ) -> PublishResult<()> {
        if partners.is_empty() || !self.is_up_to_date(report)? {
            return Ok(());
        }

        let mut outcomes = Vec::new();
        for partner in partners {
            let history = self.history_of(&partner.change.commit);
            let is_unblocked = matches!(history.state(), Some(State::Success | State::Pending));

            if is_unblocked || history.is_lost {
                let statement = Statement::blocked_by_sibling(&partner.fails_with);
                outcomes.push(self.post_everywhere(&partner.change, &statement));
            }
        }
        outcomes.into_iter().collect()
    }

    /// Passes those that were blocked only by the candidate's previous head, and are green with
    /// the new one.
    pub fn release_partners(
        &mut self,
        report: &Report,
        previous_head: &CommitId,
    ) -> PublishResult<()> {
        if report.blocked {
            return Ok(());
        }
        let former_partners = self.partners_of(previous_head);

        for sibling in &report.siblings {
            let change = &sibling.change;
            let was_partner = change
                .pull_request
                .is_some_and(|it| former_partners.contains(&it));
            let is_culprit = report
                .failures
                .iter()
                .any(|it| it.culprits.contains(&change.name));
            if !was_partner || is_culprit || sibling.status != SiblingStatus::Tested {
                continue;
            }

            let blockers = self.partners_of(&change.commit);
            if blockers == report.candidate.pull_request.as_slice()
                && self.history_of(&change.commit).alone() == Alone::Passed
                && self.is_up_to_date(report)?
            {
                self.post_everywhere(change, &Statement::passed_with_sibling(report))?;
            }
        }
        Ok(())
    }
}
