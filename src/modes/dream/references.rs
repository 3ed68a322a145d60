//! Finds the local links and images that lead to no file, or to no heading.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, PoisonError};

use rayon::prelude::*;
use regex::Regex;

use super::issue::{Check, Issue};
use super::links::Link;
use super::memory::Memory;
use super::page::Page;
use super::reading;
use super::targets::{self, Candidates};
use crate::text::pattern;

/// The fragments that need no heading: none at all, `top`, `readme`, and lines such as `l3-l9`.
static BUILT_IN_FRAGMENT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?:|top|readme|l\d+(?:[-c]l?\d+)*)$"));

const ZERO_WIDTH_JOINER: char = '\u{200D}';

pub fn check(root: &Path, memories: &[Memory]) -> Vec<Issue> {
    let mut memory_pages = HashMap::new();
    for memory in memories {
        if let Ok(page) = &memory.page {
            memory_pages.insert(Path::new(&memory.path), page);
        }
    }

    let checker = LinkChecker {
        root,
        memory_pages,
        other_anchors: Mutex::default(),
    };

    memories
        .par_iter()
        .flat_map_iter(|memory| checker.check_file(memory))
        .collect()
}

struct LinkChecker<'a> {
    root: &'a Path,
    memory_pages: HashMap<&'a Path, &'a Page>,
    /// The anchors of the other files that links lead to, so that each is read once. `None` stands
    /// for a file whose anchors cannot be known.
    other_anchors: Mutex<HashMap<PathBuf, Option<Vec<String>>>>,
}

impl LinkChecker<'_> {
    fn check_file(&self, memory: &Memory) -> Vec<Issue> {
        let Ok(page) = &memory.page else {
            return Vec::new();
        };

        page.links
            .iter()
            .filter_map(|link| self.check_link(&memory.path, link))
            .collect()
    }

    fn check_link(&self, source: &str, link: &Link) -> Option<Issue> {
        if !targets::is_local_path(&link.target) {
            return None;
        }

        if let Some(file) = self.find_target(source, &link.target) {
            return self.check_fragment(source, link, &file);
        }

        let with_slashes = link.written.replace('\\', "/");
        if with_slashes != link.written && self.find_target(source, &with_slashes).is_some() {
            let fault = "works only where `\\` separates folders";
            let mut issue = link_issue(Check::Backslash, source, link, fault);
            issue.fix = Some(with_slashes);
            return Some(issue);
        }

        Some(link_issue(
            Check::BrokenReference,
            source,
            link,
            "leads nowhere",
        ))
    }

    fn check_fragment(&self, source: &str, link: &Link, file: &Path) -> Option<Issue> {
        let (_, fragment) = link.target.split_once('#')?;

        // Renderers disagree on whether an anchor keeps the joiner inside an emoji.
        let fragment = targets::percent_decode(fragment)
            .to_lowercase()
            .replace(ZERO_WIDTH_JOINER, "");

        if BUILT_IN_FRAGMENT.is_match(&fragment) || !self.lacks_anchor(file, &fragment) {
            return None;
        }
        Some(link_issue(
            Check::Fragment,
            source,
            link,
            "matches no heading",
        ))
    }

    /// The file that a target in `source` leads to, under any reasonable meaning.
    fn find_target(&self, source: &str, target: &str) -> Option<PathBuf> {
        let path = targets::path_part(target);
        if path.is_empty() {
            return Some(source.into());
        }

        let candidates = Candidates::of(source, path);
        if self.exists(&candidates.from_file) {
            return Some(candidates.from_file);
        }
        if self.exists(&candidates.from_root) {
            return Some(candidates.from_root);
        }

        // The links of a file behind a symlink start from where the file really is.
        if let Ok(real_source) = self.root.join(source).canonicalize() {
            let from_real_source = real_source.with_file_name(targets::percent_decode(path));
            if self.exists(&from_real_source) {
                return Some(from_real_source);
            }
        }

        // A `#`, `?` or `%` may be part of the file's name.
        let literal = Path::new(source).with_file_name(target);
        if self.exists(&literal) {
            return Some(literal);
        }

        None
    }

    fn exists(&self, path: &Path) -> bool {
        self.memory_pages.contains_key(path) || self.root.join(path).exists()
    }

    /// True only for a markdown file that can be read. Any other might have the anchor.
    fn lacks_anchor(&self, file: &Path, fragment: &String) -> bool {
        if let Some(page) = self.memory_pages.get(file) {
            return !page.anchors.contains(fragment);
        }

        let mut known = self
            .other_anchors
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let anchors = known
            .entry(file.to_owned())
            .or_insert_with(|| read_anchors(self.root, file));

        match anchors {
            Some(anchors) => !anchors.contains(fragment),
            None => false,
        }
    }
}

fn read_anchors(root: &Path, file: &Path) -> Option<Vec<String>> {
    let path = file.to_str()?;
    if !path.ends_with(".md") {
        return None;
    }

    match reading::read_text(root, path) {
        Ok(text) => Some(Page::parse(&text.raw).anchors),
        Err(issue) => {
            log::debug!(
                "fragments are not checked for {path}, which {}",
                issue.message
            );
            None
        }
    }
}

fn link_issue(check: Check, source: &str, link: &Link, fault: &str) -> Issue {
    let mut issue = Issue::new(check, source, format!("`{}` {fault}", link.written))
        .at_line(link.line)
        .with_target(&link.written);
    issue.span = Some(link.place.clone());
    issue
}
