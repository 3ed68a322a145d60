//! Why something could not be published.

use crate::error::Error;
use crate::git::CommitId;
use crate::github::error::ApiError;
use crate::text::shorten;

pub type PublishResult<T> = Result<T, PublishError>;

#[derive(Debug, thiserror::Error)]
pub enum PublishError {
    #[error(transparent)]
    Api(#[from] ApiError),
    /// A saved report may hold anything in place of an id, and the id becomes part of a URL.
    #[error("`{}` is not a commit id", shorten(.0, 80))]
    NotACommit(CommitId),
}

impl PublishError {
    /// Whether the token lacks a permission, as the token of a fork's workflow always does.
    pub fn is_denial(&self) -> bool {
        matches!(self, Self::Api(error) if error.is_denial())
    }
}

impl From<PublishError> for Error {
    fn from(error: PublishError) -> Self {
        match error {
            PublishError::Api(error) => error.into(),
            PublishError::NotACommit(_) => Self::new(error.to_string()),
        }
    }
}
