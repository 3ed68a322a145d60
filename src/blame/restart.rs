//! Starts a judgement over when a run that it rests on turns out to be misleading.
//!
//! The lab remembers every run, so starting over repeats only the reasoning.

use super::change::Combination;
use super::lab::{Attempt, Lab};
use crate::error::{Error, Result};

/// How many runs one judgement may throw away.
const MOST_REPLACEMENTS: usize = 4;

/// Why a judgement stopped half-way.
pub enum Stop {
    /// A run of an earlier invocation disagrees with what happens now.
    StaleCache,
    /// Chance kept tests from running in this combination's first run. Another attempt ran them.
    CutShort {
        combination: Combination,
        better: Attempt,
    },
    Error(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

/// The result of any step that may find a run to be misleading.
pub type Step<T> = std::result::Result<T, Stop>;

/// Calls `judge` until no run misleads it.
pub fn until_sound<T>(
    lab: &mut dyn Lab,
    mut judge: impl FnMut(&mut dyn Lab) -> Step<T>,
) -> Result<T> {
    let mut uses_cache = true;
    let mut replacements = 0;

    loop {
        match judge(lab) {
            Ok(judgement) => return Ok(judgement),
            Err(Stop::Error(error)) => return Err(error),
            Err(Stop::StaleCache) if uses_cache => {
                uses_cache = false;
                lab.forget_earlier_runs();
            }
            Err(Stop::StaleCache) => {
                return Err(Error::new(
                    "a cached run was used after the cache was set aside",
                ));
            }
            Err(Stop::CutShort { .. }) if replacements == MOST_REPLACEMENTS => {
                let cause = "run after run was cut short by an import or a set-up that fails only sometimes";
                return Err(Error::new(cause).hint("mend it; -v lists the runs"));
            }
            Err(Stop::CutShort {
                combination,
                better,
            }) => {
                replacements += 1;
                lab.replace_first_run(&combination, better)?;
            }
        }
    }
}
