//! Decides what to post about a commit, and when to leave what stands there.

use std::collections::HashMap;

use super::channel::Channel;
use super::error::{PublishError, PublishResult};
use super::freshness::{Upstream, newer_base};
use super::history::History;
use super::statement::{self, Pending, Statement, has_stamp, partners_in};
use crate::error::Error;
use crate::gate::change::Change;
use crate::gate::refresh::{Alone, Standing};
use crate::gate::report::{Named, Report, stamp_of_base};
use crate::gate::unjudged::Checked;
use crate::git::{self, CommitId, Repo};
use crate::github::check_runs::{self, Conclusion};
use crate::github::client::Client;
use crate::github::error::{ApiError, ApiResult};
use crate::github::statuses::{self, CommitStatus, State};
use crate::github::{comments, pulls, stacks};
use crate::render::workflow;
use crate::sys::console;

pub struct Publisher<'a> {
    client: &'a Client,
    upstream: Upstream<'a>,
    channels: Vec<Channel>,
    /// What was read about each commit, and posted on it since.
    histories: HashMap<CommitId, History>,
}

impl<'a> Publisher<'a> {
    pub fn new(client: &'a Client, repo: Option<&'a Repo>, channels: &[Channel]) -> Self {
        Self {
            client,
            upstream: Upstream {
                client,
                repo,
                listing: None,
            },
            channels: channels.to_vec(),
            histories: HashMap::new(),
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
            self.history_of(commit);
        }
    }

    /// Withdraws a stale pass. A failure stands until there is something new to say.
    pub fn begin_refresh(&mut self, change: &Change, stamp: &str) -> PublishResult<()> {
        let commit = &change.commit;
        if !change.may_run() {
            return self.pending_if_stale(commit, stamp, Pending::ForkNotRun);
        }

        let history = self.history_of(commit);
        let record = history.record(stamp);
        match history.state() {
            Some(State::Success) if record.standing == Standing::Stale => {
                self.pending(commit, Pending::CheckingAgain)?;
            }
            // This is said now, since after the batch it could overwrite the verdict of its own job.
            None | Some(State::Pending) if record.alone == Alone::Unknown => {
                self.waiting(commit, stamp)?;
            }
            _ => {}
        }

        self.withdraw_stale_check(commit, stamp, Pending::CheckingAgain)
    }

    /// Says that the batch could give the commit no verdict.
    pub fn waiting(&mut self, commit: &CommitId, stamp: &str) -> PublishResult<()> {
        if self.history_of(commit).record(stamp).standing == Standing::Stale {
            self.post_status(commit, &Statement::waiting(stamp))?;
        }
        Ok(())
    }

    /// One listing tells of every pull request whether it has moved. If the listing fails, each is
    /// asked about by itself.
    pub fn list_pulls_again(&mut self) {
        self.upstream.listing = stacks::list(self.client).ok();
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

    /// Posts how a check ended, with a verdict or without.
    pub fn checked(&mut self, checked: &Checked) -> PublishResult<()> {
        match checked {
            Checked::Judged(report) => self.verdict(report),
            Checked::Unjudged(unjudged) => {
                self.no_verdict(&unjudged.candidate, &unjudged.as_error())
            }
        }
    }

    pub fn no_verdict(&mut self, candidate: &Named, error: &Error) -> PublishResult<()> {
        self.post_everywhere(candidate, &Statement::no_verdict(error))
    }

    /// Withdraws the commit's verdict, unless its stamp starts with `stamp`. A head that failed by
    /// itself keeps that failure.
    pub fn pending_if_stale(
        &mut self,
        commit: &CommitId,
        stamp: &str,
        reason: Pending,
    ) -> PublishResult<()> {
        if !git::is_object_id(commit) {
            return Ok(());
        }

        if self.uses(Channel::Status) && self.has_status_to_withdraw(commit, stamp) {
            self.pending(commit, reason)?;
        }
        self.withdraw_stale_check(commit, stamp, reason)
    }

    fn withdraw_stale_check(
        &self,
        commit: &CommitId,
        stamp: &str,
        reason: Pending,
    ) -> PublishResult<()> {
        if self.uses(Channel::Check) && self.has_stale_passing_check(commit, stamp)? {
            check_runs::post(self.client, commit, &Statement::pending(reason).check_run())?;
        }
        Ok(())
    }

    /// For when the pull requests to `branch` could not be judged. No pass on an older base may
    /// stand then, so each is tried even after one has failed.
    pub fn withdraw_passes(&mut self, branch: &str) -> PublishResult<()> {
        let Some(tip) = self.upstream.tip_of(branch)? else {
            return Ok(());
        };
        let stamp = stamp_of_base(&tip);

        let mut outcomes = Vec::new();
        for pull in stacks::list(self.client)? {
            if !pull.targets(branch) {
                continue;
            }
            let head = &pull.head.sha;
            let state = self.history_of(head).state();
            let may_have_passed = state.is_none_or(|state| state == State::Success);

            if may_have_passed {
                outcomes.push(self.pending_if_stale(head, &stamp, Pending::CheckFailed));
            }
        }

        outcomes.into_iter().collect()
    }

    fn uses(&self, channel: Channel) -> bool {
        self.channels.contains(&channel)
    }

    /// Asks GitHub at most once for each commit.
    pub(super) fn history_of(&mut self, commit: &CommitId) -> &History {
        let has_only_check_runs = self.uses(Channel::Check) && !self.uses(Channel::Status);

        self.histories.entry(commit.clone()).or_insert_with(|| {
            if has_only_check_runs {
                History::of_check_runs(self.client, commit)
            } else {
                History::of_statuses(self.client, commit)
            }
        })
    }

    /// The pull requests that the commit's status says it fails with.
    pub(super) fn partners_of(&mut self, commit: &CommitId) -> Vec<u64> {
        match self.history_of(commit).latest() {
            Some(status) => partners_in(&status.description),
            None => Vec::new(),
        }
    }

    fn known_status(&self, commit: &CommitId) -> Option<&CommitStatus> {
        self.histories.get(commit)?.latest()
    }

    fn has_status_to_withdraw(&mut self, commit: &CommitId, stamp: &str) -> bool {
        let record = self.history_of(commit).record(stamp);
        record.standing == Standing::Stale && record.alone != Alone::Failed
    }

    /// Whether the report's head and base are still those of its pull request.
    pub(super) fn is_up_to_date(&self, report: &Report) -> ApiResult<bool> {
        let base_tip = self.upstream.tip_of(&report.base.name);
        Ok(self.reason_to_doubt(report, base_tip)?.is_none())
    }

    fn has_stale_passing_check(&self, commit: &CommitId, stamp: &str) -> ApiResult<bool> {
        let Some(run) = check_runs::latest(self.client, commit)? else {
            return Ok(false);
        };

        Ok(run.conclusion == Some(Conclusion::Success) && !has_stamp(run.title(), stamp))
    }

    /// Whether posting the statement would overwrite the status of a later check.
    fn is_overtaken(
        &mut self,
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
        if says_the_same || !self.could_be_overtaken(report, base_tip) {
            return false;
        }

        self.histories.remove(commit);
        let latest = self.history_of(commit).latest().cloned();
        latest.is_some_and(|status| self.upstream.is_later(&status, report, base_tip))
    }

    /// Whether it is worth a request to read the commit's status again.
    fn could_be_overtaken(&mut self, report: &Report, base_tip: Option<&CommitId>) -> bool {
        if newer_base(report, base_tip).is_some() {
            return true;
        }
        // A sibling that this run did not know cannot undo a block.
        if report.blocked {
            return false;
        }

        let Some(new_heads) = self.upstream.heads_unknown_to(report) else {
            return true;
        };
        let Some(number) = report.candidate.pull_request else {
            return true;
        };
        new_heads
            .iter()
            .any(|head| self.partners_of(head).contains(&number))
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
    pub(super) fn post_everywhere(
        &mut self,
        candidate: &Named,
        statement: &Statement,
    ) -> PublishResult<()> {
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
        let mut status = statement.status.clone();
        if !self.uses(Channel::Status) || self.known_status(commit) == Some(&status) {
            return Ok(());
        }

        if status.state == State::Success && self.history_of(commit).has_room_for_one_at_most() {
            status = statement::out_of_room();
            console::warn(&status.description);
        }

        statuses::post(self.client, commit, &status, workflow::run_url())?;
        if let Some(history) = self.histories.get_mut(commit) {
            history.add(status);
        }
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
