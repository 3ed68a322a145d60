//! Reads the files of a workspace. A file that cannot be read is an issue, and the dream goes on.

use std::fmt::Display;
use std::path::Path;

use super::issue::{Check, Issue};
use crate::sys::files;
use crate::text::decode::Text;

/// The text of the file at `path` from the root, or the issue that says why there is none.
pub fn read_text(root: &Path, path: &str) -> Result<Text, Box<Issue>> {
    let file = root.join(path);
    if !file.is_file() {
        let cause = "it is not a regular file, or is a symlink that leads nowhere";
        return Err(unreadable(path, cause));
    }

    let bytes = read_bytes(root, path)?;
    Text::decode(&bytes).map_err(|error| unreadable(path, error))
}

/// A file that has just been removed counts as empty.
pub fn read_bytes(root: &Path, path: &str) -> Result<Vec<u8>, Box<Issue>> {
    match files::read(&root.join(path), files::TEXT_LIMIT) {
        Ok(bytes) => Ok(bytes.unwrap_or_default()),
        Err(error) => Err(unreadable(path, error)),
    }
}

fn unreadable(path: &str, cause: impl Display) -> Box<Issue> {
    let message = format!("cannot be read: {cause}");
    Box::new(Issue::new(Check::Unreadable, path, message))
}
