//! Local links and images that lead nowhere.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, PoisonError};

use rayon::prelude::*;
use regex::Regex;

use super::inventory::Memory;
use super::page::{Link, Page};
use super::report::{Check, Issue};
use super::{Workspace, normalize, read_or_issue};
use crate::git::Git;
use crate::text::pattern;

/// A URL, a path outside any workspace, or a hole for the reader to fill in.
static NOT_A_PATH: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"^(?:[A-Za-z][A-Za-z0-9+-]*:|//|~/|~$|www\.|#\w+:)",
        r"|[{}<>*…]|(?:^|/)\.\.\.(?:/|$)|(?i:^(?:\./|/)?path/to/)",
        r"|(?i:^(?:[a-z]+[-_])*(?:url|uri|link|href|path)\d?$)",
        r"|^(?:\.\./){2,}(?:issues|pulls?|wiki|discussions|releases|actions|security|compare|commits?|blob|tree)(?:[/?]|$)",
    ))
});
/// Also a hole, unless the file is code: web frameworks name routes `[id]/page.tsx` and `$id.tsx`.
static VARIABLE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\[.*\]|\$"));
static ROUTE_FILE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^[^$].*\.(?:[jt]sx|vue|svelte|astro)$"));
/// `file.py:12` names a line, in editors' terminals.
static LINE_SUFFIX: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?::\d+(?:-\d+)?){1,2}$"));
/// Fragments that need no heading.
static BUILT_IN_FRAGMENT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?:|top|readme|l\d+(?:[-c]l?\d+)*)$"));

pub fn is_placeholder(target: &str) -> bool {
    NOT_A_PATH.is_match(target) || (VARIABLE.is_match(target) && !ROUTE_FILE.is_match(target))
}

/// The path of a link's target, and the query or fragment that follows it.
pub fn split_target(target: &str) -> (&str, &str) {
    let end = target.find(['#', '?']).unwrap_or(target.len());
    target.split_at(
        LINE_SUFFIX
            .find(&target[..end])
            .map_or(end, |suffix| suffix.start()),
    )
}

fn decoded(text: &str) -> String {
    percent_encoding::percent_decode_str(text)
        .decode_utf8_lossy()
        .into_owned()
}

/// What a path may mean, from the workspace's root: from its file first, then from the root.
pub fn readings(source: &str, path: &str) -> [PathBuf; 2] {
    let path = decoded(path);
    let from_root = normalize(Path::new(path.trim_start_matches('/')));
    [
        if path.starts_with('/') {
            from_root.clone()
        } else {
            normalize(&Path::new(source).with_file_name(&path))
        },
        from_root,
    ]
}

struct Resolver<'a> {
    root: &'a Path,
    scanned: HashMap<&'a Path, &'a Page>,
    other_anchors: Mutex<HashMap<PathBuf, Option<Vec<String>>>>,
}

pub fn check(root: &Path, memories: &[Memory]) -> Vec<Issue> {
    let pages: Vec<_> = memories
        .iter()
        .filter_map(|memory| Some((memory.path.as_str(), memory.page.as_ref().ok()?)))
        .collect();
    let resolver = Resolver {
        root,
        scanned: pages
            .iter()
            .map(|(path, page)| (Path::new(*path), *page))
            .collect(),
        other_anchors: Mutex::default(),
    };
    pages
        .par_iter()
        .flat_map_iter(|(path, page)| {
            page.links
                .iter()
                .filter_map(|link| resolver.check(path, link))
        })
        .collect()
}

/// A link to a path that git ignores is to something that a tool will create, so it is only worth a mention.
pub fn excuse_generated(workspace: &Workspace, issues: &mut [Issue]) {
    let place = |issue: &Issue| {
        let [from_file, _] = readings(&issue.file, split_target(issue.target.as_ref()?).0);
        let is_broken = issue.check == Check::BrokenReference && issue.fix.is_none();
        from_file
            .to_str()
            .filter(|path| {
                is_broken
                    && !path.is_empty()
                    && !path.starts_with(['/', ':'])
                    && !path.starts_with("..")
            })
            .map(str::to_owned)
    };
    let paths: String = issues
        .iter()
        .filter_map(place)
        .map(|path| path + "\0")
        .collect();
    if paths.is_empty() {
        return;
    }
    // If the files that link are ignored too, that says nothing about their targets.
    let sources: String = issues
        .iter()
        .map(|issue| format!("{}\0", issue.file))
        .collect();
    let ask = |git: Git| {
        git.env("GIT_LITERAL_PATHSPECS", "0")
            .args(["check-ignore", "-z", "--stdin"])
            .input(paths + &sources)
    };
    let ignored: HashSet<String> = workspace
        .ask_git(ask)
        .unwrap_or_default()
        .into_iter()
        .collect();
    for issue in issues.iter_mut().filter(|issue| {
        !ignored.contains(&issue.file) && place(issue).is_some_and(|path| ignored.contains(&path))
    }) {
        let message = format!(
            "`{}` does not exist yet, and git ignores it",
            issue.target.as_deref().unwrap_or_default()
        );
        *issue = Issue {
            target: issue.target.take(),
            ..Issue::new(Check::Generated, &issue.file, issue.line, message)
        };
    }
}

impl Resolver<'_> {
    fn find(&self, source: &str, target: &str) -> Option<PathBuf> {
        let path = split_target(target).0;
        if path.is_empty() {
            return Some(source.into());
        }
        let exists = |place: &PathBuf| {
            self.scanned.contains_key(place.as_path()) || self.root.join(place).exists()
        };
        // A file that is reached through a symlink links from where it really is.
        let from_real_place = || {
            Some(
                self.root
                    .join(source)
                    .canonicalize()
                    .ok()?
                    .with_file_name(decoded(path)),
            )
        };
        let literally = || Some(Path::new(source).with_file_name(target));
        readings(source, path)
            .into_iter()
            .find(exists)
            .or_else(|| from_real_place().filter(exists))
            .or_else(|| literally().filter(exists))
    }

    /// Only a markdown file that can be read is known to lack an anchor.
    fn lacks_anchor(&self, file: &Path, fragment: &str) -> bool {
        let lacks = |anchors: &[String]| !anchors.iter().any(|anchor| anchor == fragment);
        if let Some(page) = self.scanned.get(file) {
            return lacks(&page.anchors);
        }
        let read = || {
            Some(
                Page::parse(
                    &read_or_issue(
                        self.root,
                        file.to_str().filter(|name| name.ends_with(".md"))?,
                    )
                    .ok()?
                    .raw,
                )
                .anchors,
            )
        };
        self.other_anchors
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(file.to_owned())
            .or_insert_with(read)
            .as_deref()
            .is_some_and(lacks)
    }

    fn check(&self, source: &str, link: &Link) -> Option<Issue> {
        let written = &link.written;
        let issue = |check, message| Issue {
            target: Some(written.clone()),
            place: Some(link.place.clone()),
            ..Issue::new(check, source, Some(link.line), message)
        };
        if is_placeholder(&link.target) {
            return None;
        }
        if let Some(file) = self.find(source, &link.target) {
            let fragment = decoded(link.target.split_once('#')?.1).to_lowercase();
            let is_missing =
                !BUILT_IN_FRAGMENT.is_match(&fragment) && self.lacks_anchor(&file, &fragment);
            return is_missing
                .then(|| issue(Check::Fragment, format!("`{written}` matches no heading")));
        }
        let forward = written.replace('\\', "/");
        if forward != *written && self.find(source, &forward).is_some() {
            return Some(Issue {
                fix: Some(forward),
                ..issue(
                    Check::Backslash,
                    format!("`{written}` works only where `\\` separates folders"),
                )
            });
        }
        Some(issue(
            Check::BrokenReference,
            format!("`{written}` leads nowhere"),
        ))
    }
}
