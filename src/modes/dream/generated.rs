//! Tells broken links from links to files that a tool will create.
//!
//! A missing file that git ignores is probably generated, so a link to it is worth only a mention.

use std::collections::HashSet;

use super::git_query::ask_git;
use super::issue::{Check, Issue};
use super::targets::{self, Candidates};
use super::workspace::Workspace;

pub fn downgrade_ignored_targets(workspace: &Workspace, issues: &mut [Issue]) {
    let mut paths: Vec<String> = issues.iter().filter_map(missing_path).collect();
    if paths.is_empty() {
        return;
    }

    paths.extend(issues.iter().map(|issue| issue.file.clone()));
    let ignored = ignored_among(workspace, &paths);

    for issue in issues {
        // Where the file that links is ignored too, the rule says nothing about its target.
        if ignored.contains(&issue.file) {
            continue;
        }

        if let Some(path) = missing_path(issue)
            && ignored.contains(&path)
            && let Some(target) = &issue.target
        {
            issue.message = format!("`{target}` does not exist yet, and git ignores it");
            issue.check = Check::Generated;
            issue.severity = Check::Generated.severity();
        }
    }
}

/// The path that a broken link without a fix names, if git can be asked about it.
fn missing_path(issue: &Issue) -> Option<String> {
    if issue.check != Check::BrokenReference || issue.fix.is_some() {
        return None;
    }

    let target = issue.target.as_ref()?;
    let candidates = Candidates::of(&issue.file, targets::path_part(target));
    let path = candidates.from_file.to_str()?;

    // One path outside the repository, or one that looks like pathspec magic, fails the whole call.
    if path.is_empty() || path.starts_with(['/', ':']) || path.starts_with("..") {
        return None;
    }
    Some(path.to_owned())
}

fn ignored_among(workspace: &Workspace, paths: &[String]) -> HashSet<String> {
    // `check-ignore` refuses to run with literal pathspecs.
    let command = workspace
        .git()
        .env("GIT_LITERAL_PATHSPECS", "0")
        .args(["check-ignore", "-z", "--stdin"])
        .input(paths.join("\0") + "\0");

    ask_git(command).into_iter().collect()
}
