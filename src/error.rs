//! Why a command has no result. A blocked change is a result, not an error.

use std::fmt::Display;
use std::io;
use std::path::Path;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    /// Something went wrong. The user is shown the cause and, if there is one, the next step.
    #[error("{cause}")]
    Failed {
        cause: String,
        next_step: Option<String>,
    },
    /// preflight was told to stop by the signal with this number.
    #[error("interrupted")]
    Interrupted(i32),
}

impl Error {
    /// If the cause quotes the system's words for a full disk, the next step is to free some space.
    pub fn new(cause: impl Into<String>) -> Self {
        let cause = cause.into();
        let next_step = mentions_full_disk(&cause).then(|| FREE_SPACE.to_owned());

        Self::Failed { cause, next_step }
    }

    pub fn full_disk(cause: impl Into<String>) -> Self {
        Self::new(cause).hint(FREE_SPACE)
    }

    /// A full disk says nothing about a change, so it must end the command.
    pub fn is_full_disk(&self) -> bool {
        self.next_step()
            .is_some_and(|step| step.starts_with(FREE_SPACE))
    }

    /// Says what the user can do about it. For a full disk, that is already known.
    pub fn hint(self, step: impl Into<String>) -> Self {
        if self.is_full_disk() {
            return self;
        }
        self.with_next_step(step.into())
    }

    /// Adds a further way out to the next step.
    pub fn or_hint(self, alternative: &str) -> Self {
        let step = match self.next_step() {
            Some(first) => format!("{first}; {alternative}"),
            None => alternative.to_owned(),
        };
        self.with_next_step(step)
    }

    fn with_next_step(self, step: String) -> Self {
        match self {
            Self::Failed { cause, .. } => Self::Failed {
                cause,
                next_step: Some(step),
            },
            interrupted => interrupted,
        }
    }

    /// Puts what was being attempted in front of the cause.
    pub fn within(self, attempt: impl Display) -> Self {
        match self {
            Self::Failed { cause, next_step } => Self::Failed {
                cause: format!("{attempt}: {cause}"),
                next_step,
            },
            interrupted => interrupted,
        }
    }

    pub fn next_step(&self) -> Option<&str> {
        match self {
            Self::Failed { next_step, .. } => next_step.as_deref(),
            Self::Interrupted(_) => None,
        }
    }
}

const FREE_SPACE: &str =
    "the disk is full, so free some space; `preflight cache clean` empties preflight's share";

/// How C libraries and git say that a disk, or the user's share of it, is full.
const FULL_DISK_MESSAGES: [&str; 4] = [
    "No space left on device",
    "Disk quota exceeded",
    "Disc quota exceeded",
    "Out of diskspace",
];

pub fn mentions_full_disk(text: &str) -> bool {
    FULL_DISK_MESSAGES
        .iter()
        .any(|message| text.contains(message))
}

pub trait IoContext<T> {
    /// Names the action and the path, as in "cannot write /a/b: permission denied".
    fn at(self, action: &str, path: &Path) -> Result<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn at(self, action: &str, path: &Path) -> Result<T> {
        self.map_err(|error| {
            let cause = format!("cannot {action} {}: {}", path.display(), describe(&error));

            match error.kind() {
                io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                    Error::full_disk(cause)
                }
                io::ErrorKind::FileTooLarge => {
                    Error::new(cause).hint("raise the limit that `ulimit -f` shows")
                }
                _ => Error::new(cause).hint("check the path and its permissions"),
            }
        })
    }
}

/// A library's error may have the system's reason only as its source.
fn describe(error: &dyn std::error::Error) -> String {
    let mut words = error.to_string();

    for source in std::iter::successors(error.source(), |inner| inner.source()) {
        let reason = source.to_string();
        if !words.contains(&reason) {
            words = format!("{words}: {reason}");
        }
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_later_hint_hides_a_full_disk() {
        let error = Error::new("git fetch failed: write error: No space left on device")
            .within("cannot reach the remote")
            .hint("check the network")
            .or_hint("or push without the gate");

        assert!(error.is_full_disk());
        assert_eq!(
            error.next_step().unwrap(),
            format!("{FREE_SPACE}; or push without the gate")
        );
    }

    #[test]
    fn a_full_disk_is_found_inside_a_librarys_error() {
        #[derive(Debug, thiserror::Error)]
        #[error("could not stream the object")]
        struct Wrapper(#[source] io::Error);

        let wrapped = Wrapper(io::Error::other("No space left on device"));
        let written: io::Result<()> = Err(io::Error::other(wrapped));

        let error = written.at("write to", Path::new("objects")).unwrap_err();
        assert!(error.is_full_disk(), "{error}");
    }
}
