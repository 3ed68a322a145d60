//! How a child process ended, and what it said last.

use std::fmt;
use std::path::Path;
use std::process::ExitStatus;

use super::unix;
use crate::error::{Error, Result, mentions_full_disk};
use crate::text;

/// A disk with fewer free bytes is taken for full, once a command has said that one is.
const LEAST_FREE_SPACE: u64 = 64 << 20;

/// How a child process ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Code(i32),
    Signal(i32),
    /// It was stopped after this many seconds.
    TimedOut(u64),
}

impl Exit {
    pub fn success(self) -> bool {
        self == Self::Code(0)
    }

    pub fn timed_out(self) -> bool {
        matches!(self, Self::TimedOut(_))
    }
}

impl From<ExitStatus> for Exit {
    fn from(status: ExitStatus) -> Self {
        match status.code() {
            Some(code) => Self::Code(code),
            None => Self::Signal(unix::ending_signal(status).unwrap_or(0)),
        }
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code(code) => write!(out, "exited with code {code}"),
            Self::Signal(signal) => write!(out, "was killed by signal {signal}"),
            Self::TimedOut(seconds) => write!(out, "timed out after {seconds} s"),
        }
    }
}

/// How a supervised command ended, with the last of its output.
pub struct Ended {
    pub exit: Exit,
    pub stdout: String,
    pub stderr: String,
}

impl Ended {
    /// The last lines of both streams, for a message.
    pub fn last_words(&self) -> String {
        let both = format!("{}\n{}", self.stdout.trim_end(), self.stderr);
        text::last_lines(&both, 20)
    }

    pub fn mentions_full_disk(&self) -> bool {
        mentions_full_disk(&self.stdout) || mentions_full_disk(&self.stderr)
    }

    /// Tests that fail for want of room would fail on the base too, and hide a break there. The
    /// words alone prove nothing, since a test may only act out a full disk.
    pub(super) fn require_room(&self, own_folder: Option<&Path>) -> Result<()> {
        if !self.mentions_full_disk() {
            return Ok(());
        }

        let temporary = std::env::temp_dir();
        for folder in [temporary.as_path()].into_iter().chain(own_folder) {
            if unix::free_space(folder).is_some_and(|free| free < LEAST_FREE_SPACE) {
                let cause = format!("the disk of {} filled up during a run", folder.display());
                return Err(Error::full_disk(cause));
            }
        }
        Ok(())
    }
}
