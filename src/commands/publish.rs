//! `preflight publish`: puts saved reports on GitHub, and runs nobody's code.

use std::path::PathBuf;

use super::status::Status;
use crate::error::{Error, Result};
use crate::gate::unjudged::Unjudged;
use crate::gate::wave_report::Entry;
use crate::git::Repo;
use crate::github::client::Client;
use crate::github::retry::Retries;
use crate::github::site::Site;
use crate::github::{event, git_auth};
use crate::publish::saved::SavedReports;
use crate::publish::{Channel, Pending, PublishResult, Publisher};
use crate::render::output::Output;

/// Each of `paths` is a report or a folder of them. Without `channels`, the reports are only shown.
pub fn run(paths: &[PathBuf], channels: &[Channel], output: &Output) -> Result<Status> {
    let saved = SavedReports::load(paths)?;
    refuse_unfit(&saved)?;

    let published = publish_all(&saved, channels);
    output.deliver("publish", &saved, published.is_err())?;

    match published {
        Ok(()) => Ok(Status::Passed),
        Err(error) => Ok(Status::Undecided(error.within("could not publish"))),
    }
}

fn refuse_unfit(saved: &SavedReports) -> Result<()> {
    if saved.is_only_a_batch() {
        return Err(Error::new("the report holds no verdict on any change")
            .hint("make it with `preflight wave --each`"));
    }

    // A fork's run wrote the report, and must not get to set the status of another commit.
    if let Some(head) = event::head_of_triggering_run()?
        && !saved.is_only_about(&head)
    {
        return Err(Error::new(format!(
            "the report is about another commit than {head}, which the finished run was for"
        )));
    }

    Ok(())
}

/// Tries every report, even after one has failed, and gives the first failure.
fn publish_all(saved: &SavedReports, channels: &[Channel]) -> Result<()> {
    if channels.is_empty() {
        return Ok(());
    }

    let repo = open_repository()?;
    let client = Client::new(Site::require(repo.as_ref())?, Retries::FULL)?;
    let mut publisher = Publisher::new(&client, repo.as_ref(), channels);
    let mut outcomes = Vec::new();

    for report in saved.verdicts() {
        publisher.learn_status(&report.candidate.commit);
        outcomes.push(publisher.verdict(report).map_err(Error::from));
    }
    for unjudged in saved.unjudged() {
        outcomes.push(publish_unjudged(&mut publisher, unjudged));
    }
    for entry in saved.unchecked() {
        outcomes.push(withdraw_if_stale(&mut publisher, entry).map_err(Error::from));
    }

    outcomes.into_iter().collect()
}

/// A job that only publishes needs no checkout.
fn open_repository() -> Result<Option<Repo>> {
    match Repo::discover() {
        Ok(mut repo) => {
            git_auth::authenticate_fetches(&mut repo)?;
            Ok(Some(repo))
        }
        Err(error) => {
            log::debug!("publishing without a repository: {error}");
            Ok(None)
        }
    }
}

fn publish_unjudged(publisher: &mut Publisher<'_>, unjudged: &Unjudged) -> Result<()> {
    let candidate = &unjudged.candidate;
    let error = unjudged.as_error();

    // The run failed before it knew its candidates, so no commit can be given the error.
    if candidate.commit.is_empty() {
        if let Some(branch) = &unjudged.branch {
            publisher.withdraw_passes(branch)?;
        }
        return Err(error);
    }

    publisher.learn_status(&candidate.commit);
    publisher.no_verdict(candidate, &error)?;
    Ok(())
}

/// A change that got no verdict must not keep a status from before the base or a sibling moved.
fn withdraw_if_stale(publisher: &mut Publisher<'_>, entry: &Entry) -> PublishResult<()> {
    let reason = if entry.is_untrusted {
        Pending::ForkNotRun
    } else if entry.is_unfit {
        Pending::Unfit
    } else {
        Pending::ShardMissing
    };

    publisher.pending_if_stale(&entry.change.commit, &entry.stamp, reason)
}
