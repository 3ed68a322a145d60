//! Lists the files that belong to a project.

use std::path::Path;

use walkdir::WalkDir;

use super::git_query::{ask_git, git_at};

/// The folders that hold git's own data or other people's code.
const FOREIGN_FOLDERS: [&str; 4] = [".git", "node_modules", ".venv", "site-packages"];

pub fn is_foreign(name: &str) -> bool {
    FOREIGN_FOLDERS.contains(&name)
}

/// Every file that git does not ignore, in order. A tracked file is listed even if it was deleted.
pub fn list(root: &Path) -> Vec<String> {
    let listing = git_at(root)
        .args(["ls-files", "-z", "--cached", "--others"])
        .args(["--exclude-standard"]);
    let mut paths = ask_git(listing);

    // git has nothing to say about a folder that is in no repository, or that one ignores.
    if paths.is_empty() {
        paths = paths_on_disk(root);
    }

    // During a merge, git lists a conflicted file more than once.
    paths.sort();
    paths.dedup();
    paths
}

fn paths_on_disk(root: &Path) -> Vec<String> {
    let walk = WalkDir::new(root)
        .min_depth(1)
        .into_iter()
        .filter_entry(|entry| !is_foreign(&entry.file_name().to_string_lossy()));

    let mut paths = Vec::new();
    for entry in walk.flatten() {
        if let Ok(relative) = entry.path().strip_prefix(root)
            && let Some(path) = relative.to_str()
        {
            paths.push(path.to_owned());
        }
    }
    paths
}
