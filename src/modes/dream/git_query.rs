//! Asks git about a workspace. A workspace need not be a repository, so a failure is no error.

use std::path::Path;

use crate::git::Git;

/// A git command that stays off the network, and takes no path for a pattern.
pub fn git_at(root: &Path) -> Git {
    Git::at(root).offline().env("GIT_LITERAL_PATHSPECS", "1")
}

/// Runs a command that has `-z`, and returns the fields of its output. There are none if it fails.
pub fn ask_git(command: Git) -> Vec<String> {
    let fields = command.fields().unwrap_or_else(|error| {
        log::debug!("dream goes on without an answer from git: {error}");
        Vec::new()
    });

    // `git log` puts a line break before the first path of each commit.
    fields
        .iter()
        .map(|field| field.trim_start_matches('\n').to_owned())
        .collect()
}
