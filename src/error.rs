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
    pub fn new(cause: impl Into<String>) -> Self {
        Self::Failed {
            cause: cause.into(),
            next_step: None,
        }
    }

    /// Says what the user can do about it.
    pub fn hint(self, step: impl Into<String>) -> Self {
        match self {
            Self::Failed { cause, .. } => Self::Failed {
                cause,
                next_step: Some(step.into()),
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

/// The next step when the disk is full.
pub const FREE_SPACE: &str =
    "free some disk space; `preflight cache clean` empties preflight's share";

pub trait IoContext<T> {
    /// Names the action and the path, as in "cannot write /a/b: permission denied".
    fn at(self, action: &str, path: &Path) -> Result<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn at(self, action: &str, path: &Path) -> Result<T> {
        self.map_err(|error| {
            let step = match error.kind() {
                io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => FREE_SPACE,
                _ => "check the path and its permissions",
            };

            Error::new(format!("cannot {action} {}: {error}", path.display())).hint(step)
        })
    }
}
