//! Publishing during a check, where a failure costs a warning and never the verdict.

use super::channel::Channel;
use super::error::{PublishError, PublishResult};
use super::publisher::Publisher;
use crate::error::{Error, Result};
use crate::gate::Gate;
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
            let step = error.next_step().unwrap_or("try again");
            console::warn(format!(
                "could not publish: {error}\n  a fork's token is read-only; otherwise {step}"
            ));
        }

        if !is_denial && self.first_failure.is_none() {
            self.first_failure = Some(error);
        }
    }
}
