//! Publishing during a check, where a failure costs a warning and never the verdict.

use super::channel::Channel;
use super::error::{PublishError, PublishResult};
use super::history::History;
use super::publisher::Publisher;
use crate::error::{Error, Result};
use crate::gate::Gate;
use crate::gate::refresh::Record;
use crate::git::CommitId;
use crate::github::client::Client;
use crate::sys::console;

pub struct BestEffort<'a> {
    /// `None` if nothing is to be published.
    publisher: Option<Publisher<'a>>,
    has_warned: bool,
    first_failure: Option<Error>,
}

impl<'a> BestEffort<'a> {
    pub fn new(gate: &'a Gate, channels: &[Channel]) -> Result<Self> {
        let mut publisher = None;

        if !channels.is_empty() {
            if gate.options.offline {
                return Err(Error::new("--offline cannot publish").hint("pass `--publish none`"));
            }
            publisher = Some(Publisher::new(gate.github()?, Some(gate.repo()), channels));
        }

        Ok(Self {
            publisher,
            has_warned: false,
            first_failure: None,
        })
    }

    /// For a job that could not open its repository.
    pub fn without_repository(client: &'a Client, channels: &[Channel]) -> Self {
        Self {
            publisher: Some(Publisher::new(client, None, channels)),
            has_warned: false,
            first_failure: None,
        }
    }

    pub fn is_publishing(&self) -> bool {
        self.publisher.is_some()
    }

    /// What the commit's statuses say. A job that leaves publishing to another one needs that too.
    pub fn record_of(&mut self, gate: &Gate, commit: &CommitId, stamp: &str) -> Record {
        if let Some(publisher) = &mut self.publisher {
            return publisher.history_of(commit).record(stamp);
        }

        if !gate.is_offline()
            && let Ok(client) = gate.github()
        {
            return History::of_statuses(client, commit).record(stamp);
        }
        Record::default()
    }

    /// Runs `publish` if there is any channel to publish in. Only the first failure is warned of.
    pub fn attempt(&mut self, publish: impl FnOnce(&mut Publisher<'a>) -> PublishResult<()>) {
        if let Some(publisher) = &mut self.publisher
            && let Err(error) = publish(publisher)
        {
            self.note_failure(error);
        }
    }

    /// The first failure that was not for want of a permission.
    pub fn into_failure(self) -> Option<Error> {
        self.first_failure
    }

    fn note_failure(&mut self, error: PublishError) {
        let is_denial = error.is_denial();
        let error = Error::from(error);

        // The command notices an interruption by itself.
        if matches!(error, Error::Interrupted(_)) {
            return;
        }

        if !self.has_warned {
            self.has_warned = true;
            let mut step = error.next_step().unwrap_or("try again").to_owned();
            if is_denial {
                step = format!("a fork's token is read-only; otherwise {step}");
            }
            console::warn(format!("could not publish: {error}\n  {step}"));
        }

        if !is_denial && self.first_failure.is_none() {
            self.first_failure = Some(error);
        }
    }
}
