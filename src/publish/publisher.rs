//! Decides what to post about a commit, and when to leave what stands there.

use std::collections::HashMap;

use super::channel::Channel;
use super::error::{PublishError, PublishResult};
use super::freshness::Upstream;
use super::statement::{Pending, Statement, has_stamp};
use crate::error::Error;
use crate::gate::report::{Named, Report, stamp_of_base};
use crate::git::{self, CommitId, Repo};
use crate::github::check_runs::{self, Conclusion};
use crate::github::client::Client;
use crate::github::error::{ApiError, ApiResult};
use crate::github::statuses::{self, CommitStatus, State};
use crate::github::{comments, pulls};
use crate::render::workflow;
use crate::sys::console;

pub struct Publisher<'a> {
    client: &'a Client,
    upstream: Upstream<'a>,
    channels: Vec<Channel>,
    /// The statuses that were looked up or posted. `None` for a commit that was found to have none.
    known_statuses: HashMap<CommitId, Option<CommitStatus>>,
}

impl<'a> Publisher<'a> {
    pub fn new(client: &'a Client, repo: Option<&'a Repo>, channels: &[Channel]) -> Self {
        Self {
            client,
            upstream: Upstream { client, repo },
            channels: channels.to_vec(),
            known_statuses: HashMap::new(),
        }
    }

    /// Sets the status to `pending`.
    pub fn pending(&mut self, commit: &CommitId, reason: Pending) -> PublishResult<()> {
        self.post_status(commit, &Statement::pending(reason))?;
        Ok(())
    }

    /// Learns the commit's status, so that the same one is not posted again.
    pub fn learn_status(&mut self, commit: &CommitId) {
        if self.uses(Channel::Status) && git::is_object_id(commit) {
            self.status_of(commit);
        }
    }

    /// Posts a verdict, unless a later check has posted its own. A pass that may be out of date is
    /// posted as `pending`.
    pub fn verdict(&mut self, report: &Report) -> PublishResult<()> {
        let name = &report.candidate.name;
        let mut statement = Statement::verdict(report);
        let base_tip = self.upstream.tip_of(&report.base.name);

        let known_tip = base_tip.as_ref().ok().and_then(Option::as_ref);
        if self.is_overtaken(report, &statement, known_tip) {
            console::warn(format!(
                "{name} keeps its status, which comes from a later check"
            ));
            return Ok(());
        }

        if statement.status.state == State::Success
            && let Some(doubt) = self.reason_to_doubt(report, base_tip)?
        {
            console::warn(format!("{name} is not published as a success: {doubt}"));
            statement = Statement::out_of_date(&format!("{doubt}; run the check again"));
        }

        self.post_everywhere(&report.candidate, &statement)
    }

    pub fn no_verdict(&mut self, candidate: &Named, error: &Error) -> PublishResult<()> {
        self.post_everywhere(candidate, &Statement::no_verdict(error))
    }

    /// Withdraws the commit's verdict, unless its stamp starts with `stamp`.
    pub fn pending_if_stale(
        &mut self,
        commit: &CommitId,
        stamp: &str,
        reason: Pending,
    ) -> PublishResult<()> {
        if !git::is_object_id(commit) {
            return Ok(());
        }

        if self.uses(Channel::Status) && !self.has_current_status(commit, stamp) {
            self.pending(commit, reason)?;
        }
        if self.uses(Channel::Check) && self.has_stale_passing_check(commit, stamp) {
            check_runs::post(self.client, commit, &Statement::pending(reason).check_run())?;
        }

        Ok(())
    }

    /// For when the pull requests to `branch` could not be judged. No pass on an older base may
    /// stand then.
    pub fn withdraw_passes(&mut self, branch: &str) -> PublishResult<()> {
        let Some(tip) = self.upstream.tip_of(branch)? else {
            return Ok(());
        };
        let stamp = stamp_of_base(&tip);

        for pull in pulls::list(self.client, Some(branch))? {
            let head = &pull.head.sha;
            let may_have_passed = self
                .status_of(head)
                .is_none_or(|status| status.state == State::Success);

            if may_have_passed {
                self.pending_if_stale(head, &stamp, Pending::CheckFailed)?;
            }
        }

        Ok(())
    }

    fn uses(&self, channel: Channel) -> bool {
        self.channels.contains(&channel)
    }

    /// Asks GitHub at most once for each commit.
    fn status_of(&mut self, commit: &CommitId) -> Option<&CommitStatus> {
        self.known_statuses
            .entry(commit.clone())
            .or_insert_with(|| statuses::current(self.client, commit))
            .as_ref()
    }

    fn known_status(&self, commit: &CommitId) -> Option<&CommitStatus> {
        self.known_statuses.get(commit)?.as_ref()
    }

    fn has_current_status(&mut self, commit: &CommitId, stamp: &str) -> bool {
        self.status_of(commit)
            .is_some_and(|status| has_stamp(&status.description, stamp))
    }

    fn has_stale_passing_check(&self, commit: &CommitId, stamp: &str) -> bool {
        match check_runs::latest(self.client, commit) {
            Ok(Some(run)) => {
                run.conclusion == Some(Conclusion::Success) && !has_stamp(run.title(), stamp)
            }
            Ok(None) => false,
            Err(error) => {
                log::debug!("taking {commit} to have no check run: {error}");
                false
            }
        }
    }

    /// Whether posting the statement would overwrite the status of a later check.
    fn is_overtaken(
        &self,
        report: &Report,
        statement: &Statement,
        base_tip: Option<&CommitId>,
    ) -> bool {
        let commit = &report.candidate.commit;
        if !self.uses(Channel::Status) || !git::is_object_id(commit) {
            return false;
        }

        let says_the_same = self
            .known_status(commit)
            .is_some_and(|known| known.description == statement.status.description);
        !says_the_same && self.upstream.has_later_status(report, base_tip)
    }

    /// Why a pass may no longer hold. Being unable to find out is such a reason too.
    fn reason_to_doubt(
        &self,
        report: &Report,
        base_tip: ApiResult<Option<CommitId>>,
    ) -> ApiResult<Option<String>> {
        let moved = base_tip.and_then(|tip| self.upstream.what_moved(report, tip.as_ref()));

        match moved {
            Ok(None) => Ok(None),
            Ok(Some(moved)) => Ok(Some(format!("{moved} moved during the check"))),
            Err(interrupted @ ApiError::Interrupted(_)) => Err(interrupted),
            Err(error) => Ok(Some(format!(
                "cannot tell whether the head or the base moved ({error})"
            ))),
        }
    }

    /// Tries every channel, even after one has failed, and gives the first failure.
    fn post_everywhere(&mut self, candidate: &Named, statement: &Statement) -> PublishResult<()> {
        let commit = &candidate.commit;
        if !git::is_object_id(commit) {
            return Err(PublishError::NotACommit(commit.clone()));
        }

        let status = self.post_status(commit, statement);
        let check = self.post_check(commit, statement);
        let comment = self.post_comment(candidate, statement);

        status?;
        check?;
        comment?;
        Ok(())
    }

    fn post_status(&mut self, commit: &CommitId, statement: &Statement) -> ApiResult<()> {
        let status = &statement.status;
        if !self.uses(Channel::Status) || self.known_status(commit) == Some(status) {
            return Ok(());
        }

        statuses::post(self.client, commit, status, workflow::run_url())?;
        self.known_statuses
            .insert(commit.clone(), Some(status.clone()));

        Ok(())
    }

    fn post_check(&self, commit: &CommitId, statement: &Statement) -> ApiResult<()> {
        if !self.uses(Channel::Check) {
            return Ok(());
        }

        check_runs::post(self.client, commit, &statement.check_run())
    }

    fn post_comment(&self, candidate: &Named, statement: &Statement) -> ApiResult<()> {
        if !self.uses(Channel::Comment) {
            return Ok(());
        }
        let Some(number) = candidate.pull_request else {
            return Ok(());
        };
        let commit = &candidate.commit;

        let existing = comments::find_own(self.client, number)?;
        let has_news = match &existing {
            Some(comment) => !comment.starts_with(&statement.comment_marker(commit)),
            None => statement.deserves_comment,
        };
        if !has_news {
            return Ok(());
        }

        // A verdict on an older head, or a forged report, must not write on this pull request.
        if pulls::get(self.client, number)?.head.sha != *commit {
            return Ok(());
        }

        let body = statement.comment_body(commit);
        match existing {
            Some(comment) => comments::edit(self.client, &comment, &body),
            None => comments::post(self.client, number, &body),
        }
    }
}
