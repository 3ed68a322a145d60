//! How a command ended. The command line turns this into an exit code.

use crate::error::Error;

#[derive(Debug)]
pub enum Status {
    Passed,
    Blocked,
    /// The reports are written, but part of the answer is unknown.
    Undecided(Error),
}

impl Status {
    pub fn blocked_if(is_blocked: bool) -> Self {
        if is_blocked {
            Self::Blocked
        } else {
            Self::Passed
        }
    }
}
