//! Lets the user's merge drivers run in their checkout while git merges in another folder.

use std::path::Path;

use super::repo::Repo;
use crate::error::Result;
use crate::text::escape;

/// What git replaces with the names of the three versions of a file. Those names are relative.
const FILE_PLACEHOLDERS: [&str; 3] = ["%O", "%A", "%B"];

pub struct MergeDriver {
    /// The name of its setting.
    pub key: String,
    command: String,
}

impl MergeDriver {
    pub fn configured(repo: &Repo) -> Result<Vec<Self>> {
        let listing = repo
            .git()
            .args(["config", "-z", "--get-regexp", r"^merge\..*\.driver$"])
            .text_if_ok()?
            .unwrap_or_default();

        let settings = listing
            .split('\0')
            .filter_map(|entry| entry.split_once('\n'));
        let drivers = settings.map(|(key, command)| Self {
            key: key.to_owned(),
            command: command.to_owned(),
        });
        Ok(drivers.collect())
    }

    /// The command, changed to start in `checkout`, where a relative path finds its script, and to
    /// work on the files that git writes to `merge_folder`.
    pub fn run_in(&self, checkout: &Path, merge_folder: &Path) -> String {
        let mut command = self.command.clone();
        for placeholder in FILE_PLACEHOLDERS {
            let absolute = format!("{}/{placeholder}", quoted(merge_folder));
            command = command.replace(placeholder, &absolute);
        }

        format!("cd {} || exit; {command}", quoted(checkout))
    }
}

/// Git expands `%` before the shell sees the command.
fn quoted(path: &Path) -> String {
    escape::shell(&path.to_string_lossy()).replace('%', "%%")
}
