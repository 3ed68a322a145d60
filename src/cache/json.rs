//! Cached values, each in a JSON file that is named after its key.

use std::io::Write;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::key::Key;
use super::layout::{self, RESULTS};
use crate::error::Result;
use crate::sys::files;
use crate::text;

/// Small facts that belong to no repository.
pub fn machine_facts() -> Result<JsonCache> {
    Ok(JsonCache::at(layout::root()?.join(RESULTS)))
}

/// A folder of values. Each file starts with a line that holds the checksum of the rest.
#[derive(Clone)]
pub struct JsonCache {
    folder: PathBuf,
}

impl JsonCache {
    pub fn at(folder: impl AsRef<Path>) -> Self {
        Self {
            folder: folder.as_ref().to_owned(),
        }
    }

    fn path_of(&self, key: &Key<'_>) -> PathBuf {
        self.folder.join(key.file_name())
    }

    /// A value that is damaged, or of another type, counts as absent.
    pub fn get<T: DeserializeOwned>(&self, key: &Key<'_>) -> Option<T> {
        let path = self.path_of(key);
        let content = std::fs::read(&path).ok()?;

        let value = verified_json(&content).and_then(|json| serde_json::from_slice(json).ok());
        if value.is_none() {
            log::debug!(
                "the cached value in {} is not readable, so it is ignored",
                path.display()
            );
        }
        value
    }

    pub fn put(&self, key: &Key<'_>, value: &impl Serialize) -> Result<()> {
        files::replace(&self.path_of(key), |file| {
            let json = serde_json::to_vec(value)?;
            writeln!(file, "{}", text::digest_bytes(&json))?;
            file.write_all(&json)
        })
    }

    pub fn remove(&self, key: &Key<'_>) -> Result<()> {
        files::remove(&self.path_of(key))
    }
}

/// What follows the first line, if that line is its checksum.
fn verified_json(content: &[u8]) -> Option<&[u8]> {
    let line_end = content.iter().position(|byte| *byte == b'\n')?;
    let checksum = &content[..line_end];
    let json = &content[line_end + 1..];

    if text::digest_bytes(json).as_bytes() != checksum {
        return None;
    }
    Some(json)
}
