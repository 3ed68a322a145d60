//! Finds where the target of a broken link went, from the policy and from git's history.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::git_query::ask_git;
use super::issue::{Check, Issue};
use super::targets::{self, Candidates, normalize};
use super::workspace::Workspace;

/// The most names that one file is followed through. This also ends a circle of renames.
const MAX_CHAIN_LENGTH: usize = 8;
/// Keeps git's command line within every system's limit.
const MAX_PATHS_PER_SEARCH: usize = 500;

/// Makes a git diff print three fields for each rename: a status, the old path and the new one.
const LIST_RENAMES: [&str; 5] = ["-z", "-M", "--diff-filter=R", "--name-status", "--relative"];

/// The characters that would end a link's path, or change its meaning. `%` has to come first.
const PERCENT_CODES: [(char, &str); 8] = [
    ('%', "%25"),
    ('#', "%23"),
    ('?', "%3F"),
    ('(', "%28"),
    (')', "%29"),
    ('"', "%22"),
    ('<', "%3C"),
    ('>', "%3E"),
];

/// Gives a fix to each broken link whose target was renamed.
pub fn suggest_fixes(workspace: &Workspace, issues: &mut [Issue]) {
    let mut missing_paths = Vec::new();
    for candidates in issues.iter().filter_map(broken_candidates) {
        missing_paths.push(candidates.from_file);
        missing_paths.push(candidates.from_root);
    }
    if missing_paths.is_empty() {
        return;
    }

    let renames = Renames::find(workspace, &missing_paths);
    for issue in issues {
        if let Some(fix) = renames.fix_for(issue) {
            issue.fix = Some(fix);
        }
    }
}

/// The paths that the link may mean, if the issue is a broken link.
fn broken_candidates(issue: &Issue) -> Option<Candidates> {
    if issue.check != Check::BrokenReference {
        return None;
    }

    let path = targets::path_part(issue.target.as_ref()?).replace('\\', "/");
    Some(Candidates::of(&issue.file, &path))
}

struct Renames<'a> {
    workspace: &'a Workspace,
    /// The new path of each old one.
    new_paths: BTreeMap<PathBuf, PathBuf>,
    /// The paths that the history has been searched for.
    searched: BTreeSet<PathBuf>,
}

impl<'a> Renames<'a> {
    /// Where sources disagree, the policy wins over the index, and the index over the history.
    fn find(workspace: &'a Workspace, missing_paths: &[PathBuf]) -> Self {
        let mut renames = Self {
            workspace,
            new_paths: BTreeMap::new(),
            searched: BTreeSet::new(),
        };

        for (old, new) in &workspace.policy.renames {
            renames
                .new_paths
                .insert(normalize(Path::new(old)), normalize(Path::new(new)));
        }

        renames.add_staged();

        // A file may have been renamed several times. Each round finds one more step.
        for _ in 0..MAX_CHAIN_LENGTH {
            let paths = renames.next_paths_to_search(missing_paths);
            if paths.is_empty() {
                break;
            }
            renames.add_committed(&paths);
        }

        renames
    }

    fn add_staged(&mut self) {
        let diff = self
            .workspace
            .git()
            .args(["diff-index", "--cached"])
            .args(LIST_RENAMES)
            .args(["HEAD"]);
        self.add_from_diff(&ask_git(diff));
    }

    /// Detecting renames in every commit is slow, so only those that removed these paths are read.
    fn add_committed(&mut self, paths: &[PathBuf]) {
        let log = self
            .workspace
            .git()
            .args(["log", "-z", "--no-renames", "--no-show-signature"])
            .args(["--diff-filter=D", "--format=%H", "--"])
            .args(paths);
        let commits = ask_git(log);
        if commits.is_empty() {
            return;
        }

        let diff = self
            .workspace
            .git()
            .args(["diff-tree", "--stdin", "--no-commit-id", "-r"])
            .args(LIST_RENAMES)
            .input(commits.join("\n") + "\n");
        self.add_from_diff(&ask_git(diff));
    }

    /// git lists the newest rename first, and the first one of each path is kept.
    fn add_from_diff(&mut self, fields: &[String]) {
        let (renames, _) = fields.as_chunks::<3>();
        for [_status, old, new] in renames {
            self.new_paths
                .entry(old.into())
                .or_insert_with(|| new.into());
        }
    }

    /// Follows each path, and picks the ends that are still missing and have not been searched for.
    fn next_paths_to_search(&mut self, missing_paths: &[PathBuf]) -> Vec<PathBuf> {
        let mut paths = Vec::new();

        for missing in missing_paths {
            let path = self.follow(missing);
            if self.workspace.has(&path) || !is_inside_workspace(&path) {
                continue;
            }

            let is_new = self.searched.insert(path.clone());
            if is_new {
                paths.push(path);
            }
            if paths.len() == MAX_PATHS_PER_SEARCH {
                break;
            }
        }

        paths
    }

    /// Follows the known renames until they lead to something that exists, or end.
    fn follow(&self, start: &Path) -> PathBuf {
        let mut path = start.to_owned();

        for _ in 1..MAX_CHAIN_LENGTH {
            if self.workspace.has(&path) {
                break;
            }
            match self.renamed(&path).or_else(|| self.moved_folder(&path)) {
                Some(next) => path = next,
                None => break,
            }
        }

        path
    }

    /// The new path, if the file itself or a folder above it was renamed.
    fn renamed(&self, path: &Path) -> Option<PathBuf> {
        for old in path.ancestors() {
            if let Some(new) = self.new_paths.get(old)
                && let Ok(rest) = path.strip_prefix(old)
            {
                return Some(normalize(&new.join(rest)));
            }
        }
        None
    }

    /// git knows only files. A folder counts as renamed if its files all went to one other folder.
    fn moved_folder(&self, folder: &Path) -> Option<PathBuf> {
        let mut destinations = BTreeSet::new();

        for (old, new) in &self.new_paths {
            if let Ok(inner) = old.strip_prefix(folder)
                && new.ends_with(inner)
                && let Some(destination) = new.ancestors().nth(inner.components().count())
            {
                destinations.insert(destination.to_owned());
            }
        }

        if destinations.len() == 1 {
            destinations.pop_first()
        } else {
            None
        }
    }

    fn fix_for(&self, issue: &Issue) -> Option<String> {
        let candidates = broken_candidates(issue)?;
        let old_target = issue.target.as_ref()?;
        let root = Path::new("");

        let from_file = self.follow(&candidates.from_file);
        if self.workspace.has(&from_file) {
            let start = if old_target.starts_with('/') {
                root
            } else {
                Path::new(&issue.file).parent().unwrap_or(root)
            };
            return Some(rewrite_target(old_target, start, &from_file));
        }

        let from_root = self.follow(&candidates.from_root);
        if self.workspace.has(&from_root) {
            return Some(rewrite_target(old_target, root, &from_root));
        }

        None
    }
}

fn is_inside_workspace(path: &Path) -> bool {
    path.is_relative() && !path.starts_with("..") && path.file_name().is_some()
}

/// A target that leads from the folder `start` to `new`, written in the style of `old_target`.
fn rewrite_target(old_target: &str, start: &Path, new: &Path) -> String {
    let old_path = targets::path_part(old_target);
    let suffix = &old_target[old_path.len()..];

    let mut levels_up = 0;
    let mut way_down = new;
    for (levels, folder) in start.ancestors().enumerate() {
        if let Ok(rest) = new.strip_prefix(folder) {
            levels_up = levels;
            way_down = rest;
            break;
        }
    }

    let mut path = "../".repeat(levels_up) + &way_down.to_string_lossy();
    for (character, code) in PERCENT_CODES {
        path = path.replace(character, code);
    }

    // If the old path had a bare space, it stands in angle brackets, where spaces need no code.
    if !old_path.contains(' ') {
        path = path.replace(' ', "%20");
    }

    if old_path.ends_with('/') && !path.ends_with('/') {
        path.push('/');
    }

    for prefix in ["/", "./"] {
        if levels_up == 0 && old_path.starts_with(prefix) {
            path.insert_str(0, prefix);
        }
    }

    path + suffix
}
