//! Starts a judgement over when a cached run turns out to be out of date.

use super::lab::Lab;
use crate::error::{Error, Result};

/// Why a judgement stopped half-way.
pub enum Stop {
    /// A run of an earlier invocation disagrees with what happens now.
    StaleCache,
    Error(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

/// The result of any step that may find the cache to be out of date.
pub type Step<T> = std::result::Result<T, Stop>;

/// Calls `judge`, and calls it once more without the cache if the cache misled it.
pub fn retry_without_cache<T>(
    lab: &mut dyn Lab,
    mut judge: impl FnMut(&mut dyn Lab) -> Step<T>,
) -> Result<T> {
    let mut outcome = judge(lab);
    if let Err(Stop::StaleCache) = outcome {
        lab.forget_earlier_runs();
        outcome = judge(lab);
    }

    match outcome {
        Ok(judgement) => Ok(judgement),
        Err(Stop::Error(error)) => Err(error),
        Err(Stop::StaleCache) => Err(Error::new(
            "a cached run was used after the cache was set aside",
        )),
    }
}
