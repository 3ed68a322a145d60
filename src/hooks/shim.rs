//! The scripts that preflight installs as hooks, and how it recognises them later.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::text::digest_bytes;

/// Starts a shim's last line, which holds the checksum of the rest. Every release must recognise it.
const CHECKSUM_PREFIX: &str = "# preflight shim ";

/// The extension of a hook that was there before the shim. The shims have it written in them too.
pub const EARLIER_EXTENSION: &str = "before-preflight";

pub struct Shim {
    /// The name of the git hook.
    pub name: &'static str,
    template: &'static str,
}

pub const SHIMS: [Shim; 2] = [
    Shim {
        name: "pre-push",
        template: include_str!("../../hooks/pre-push"),
    },
    Shim {
        name: "post-commit",
        template: include_str!("../../hooks/post-commit"),
    },
];

impl Shim {
    /// The script that calls this binary.
    pub fn script(&self, binary: &Path) -> String {
        // The template has the path between single quotes.
        let escaped = binary.to_string_lossy().replace('\'', r"'\''");
        let body = self.template.replace("@BINARY@", &escaped);
        let checksum = digest_bytes(body.as_bytes());

        format!("{body}{CHECKSUM_PREFIX}{checksum}\n")
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Installed,
    /// A shim that somebody changed.
    Edited,
    /// A shim that git passes over.
    NotExecutable,
    /// There is no file, or it is not a shim.
    NotInstalled,
}

/// Goes by the file's content alone, so the answer is never [`State::NotExecutable`].
pub fn state_of(file: &Path) -> State {
    let bytes = std::fs::read(file).unwrap_or_default();
    let content = String::from_utf8_lossy(&bytes);

    let Some((body, checksum)) = content.rsplit_once(CHECKSUM_PREFIX) else {
        return State::NotInstalled;
    };

    if checksum.trim() == digest_bytes(body.as_bytes()) {
        State::Installed
    } else {
        State::Edited
    }
}

/// Where the hook that was there before the shim is kept.
pub fn earlier_hook(hook: &Path) -> PathBuf {
    hook.with_extension(EARLIER_EXTENSION)
}
