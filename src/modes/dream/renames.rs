//! Finds where the target of a broken link went, from the policy and from git's history.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::references::{readings, split_target};
use super::report::{Check, Issue};
use super::{Workspace, normalize};

const LONGEST_CHAIN: usize = 8;
/// Keeps git's command line within every system's limit.
const MOST_TRACED: usize = 500;

struct Renames<'a> {
    workspace: &'a Workspace,
    known: BTreeMap<PathBuf, PathBuf>,
    traced: BTreeSet<PathBuf>,
}

impl Renames<'_> {
    /// Takes `git diff --name-status -z` for renames, newest first.
    fn learn(&mut self, fields: Option<Vec<String>>) {
        for [_, old, new] in fields.unwrap_or_default().as_chunks::<3>().0 {
            self.known.entry(old.into()).or_insert_with(|| new.into());
        }
    }

    /// Looks for renames only in the commits that removed these paths, since looking in all is slow.
    fn trace(&mut self, paths: Vec<PathBuf>) {
        let is_inside = |path: &PathBuf| {
            path.is_relative() && !path.starts_with("..") && path.file_name().is_some()
        };
        let new: Vec<_> = paths
            .into_iter()
            .filter(|path| is_inside(path) && self.traced.insert(path.clone()))
            .take(MOST_TRACED)
            .collect();
        if new.is_empty() {
            return;
        }
        let removals = self.workspace.ask_git(|git| {
            git.args([
                "log",
                "-z",
                "--no-renames",
                "--no-show-signature",
                "--diff-filter=D",
                "--format=%H",
                "--",
            ])
            .args(&new)
        });
        if let Some(commits) = removals.filter(|commits| !commits.is_empty()) {
            let diff = [
                "diff-tree",
                "--stdin",
                "--no-commit-id",
                "-r",
                "-z",
                "-M",
                "--diff-filter=R",
                "--name-status",
                "--relative",
            ];
            self.learn(
                self.workspace
                    .ask_git(|git| git.args(diff).input(commits.join("\n") + "\n")),
            );
        }
    }

    /// One step: the file itself, a folder above it, or a folder whose files all went to one place.
    fn next(&self, path: &Path) -> Option<PathBuf> {
        let direct = path.ancestors().find_map(|above| {
            Some(normalize(
                &self.known.get(above)?.join(path.strip_prefix(above).ok()?),
            ))
        });
        direct.or_else(|| {
            let new_folder = |(old, new): (&PathBuf, &PathBuf)| {
                let inner = old.strip_prefix(path).ok()?;
                new.ancestors()
                    .nth(inner.components().count())
                    .filter(|_| new.ends_with(inner))
                    .map(Path::to_owned)
            };
            let mut folders: BTreeSet<_> = self.known.iter().filter_map(new_folder).collect();
            folders.pop_first().filter(|_| folders.is_empty())
        })
    }

    /// As far as the known renames lead.
    fn follow(&self, path: &Path) -> PathBuf {
        let step = |path: &PathBuf| {
            if self.workspace.root.join(path).exists() {
                None
            } else {
                self.next(path)
            }
        };
        std::iter::successors(Some(path.to_owned()), step)
            .take(LONGEST_CHAIN)
            .last()
            .unwrap_or_default()
    }
}

pub fn suggest_fixes(workspace: &Workspace, issues: &mut [Issue]) {
    let places = |issue: &Issue| {
        Some(readings(
            &issue.file,
            &split_target(issue.target.as_ref()?).0.replace('\\', "/"),
        ))
    };
    let mut broken: Vec<_> = issues
        .iter_mut()
        .filter(|issue| issue.check == Check::BrokenReference)
        .filter_map(|issue| Some((places(issue)?, issue)))
        .collect();
    if broken.is_empty() {
        return;
    }
    let declared = workspace
        .policy
        .renames
        .iter()
        .map(|(old, new)| (normalize(old.as_ref()), normalize(new.as_ref())));
    let mut renames = Renames {
        workspace,
        known: declared.collect(),
        traced: BTreeSet::new(),
    };
    renames.learn(workspace.ask_git(|git| {
        git.args([
            "diff-index",
            "--cached",
            "-z",
            "-M",
            "--diff-filter=R",
            "--name-status",
            "--relative",
            "HEAD",
        ])
    }));
    for _ in 0..LONGEST_CHAIN {
        let ends = broken
            .iter()
            .flat_map(|(places, _)| places)
            .map(|place| renames.follow(place));
        renames.trace(
            ends.filter(|end| !workspace.root.join(end).exists())
                .collect(),
        );
    }
    for (places, issue) in &mut broken {
        let found = places
            .iter()
            .map(|place| renames.follow(place))
            .enumerate()
            .find(|(_, end)| workspace.root.join(end).exists());
        issue.fix = found
            .zip(issue.target.as_ref())
            .map(|((reading, end), written)| respell(&issue.file, written, &end, reading > 0));
    }
}

/// A link to `new`, in the manner of the old one.
fn respell(source: &str, written: &str, new: &Path, is_from_root: bool) -> String {
    let (old, suffix) = split_target(written);
    let start = if is_from_root || old.starts_with('/') {
        Path::new("")
    } else {
        Path::new(source).parent().unwrap_or(Path::new(""))
    };
    let (ups, shared) = start
        .ancestors()
        .enumerate()
        .find(|(_, above)| new.starts_with(above))
        .unwrap_or((0, Path::new("")));
    let mut path = "../".repeat(ups) + &new.strip_prefix(shared).unwrap_or(new).to_string_lossy();
    for (character, code) in [
        ('%', "%25"),
        ('#', "%23"),
        ('?', "%3F"),
        ('(', "%28"),
        (')', "%29"),
        ('"', "%22"),
        ('<', "%3C"),
        ('>', "%3E"),
    ] {
        path = path.replace(character, code);
    }
    // A link that had a bare space is in angle brackets.
    let path = if old.contains(' ') {
        path
    } else {
        path.replace(' ', "%20")
    };
    let prefix = ["/", "./"]
        .into_iter()
        .find(|prefix| old.starts_with(prefix) && ups == 0)
        .unwrap_or_default();
    format!(
        "{prefix}{path}{}{suffix}",
        if old.ends_with('/') && !path.ends_with('/') {
            "/"
        } else {
            ""
        }
    )
}
