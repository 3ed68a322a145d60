//! The ids of commits and trees. They are different types because git accepts either in many
//! places, and a result that is stored under the wrong one would be found for the wrong files.

use std::ffi::OsStr;
use std::fmt;
use std::ops::Deref;

use serde::{Deserialize, Serialize};

macro_rules! object_id {
    ($(#[$documentation:meta])* $name:ident) => {
        $(#[$documentation])*
        #[derive(Debug, Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        #[cfg_attr(test, derive(schemars::JsonSchema))]
        #[serde(transparent)]
        pub struct $name(String);

        impl $name {
            /// Takes the hexadecimal digits that git or GitHub gave.
            pub fn new(digits: impl Into<String>) -> Self {
                Self(digits.into())
            }

            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        /// An id is also a revision, so it can be passed wherever one is wanted.
        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl AsRef<OsStr> for $name {
            fn as_ref(&self) -> &OsStr {
                self.0.as_ref()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                out.write_str(&self.0)
            }
        }
    };
}

object_id! {
    /// The full id of a commit.
    CommitId
}

object_id! {
    /// The full id of a tree. Two commits with the same tree have the same files.
    TreeId
}

/// A commit, with the tree that it holds.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Commit {
    pub id: CommitId,
    pub tree: TreeId,
}

/// The first seven digits of an id, as git abbreviates it for people.
pub fn short(id: &str) -> &str {
    id.get(..7).unwrap_or(id)
}

/// Whether the text is a full SHA-1 or SHA-256 id.
pub fn is_object_id(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
