//! Checks the fields of the front matter that name other memory files, such as `requires`.

use std::collections::HashSet;
use std::path::Path;

use super::issue::{Check, Issue};
use super::memory::{Kind, Memory};
use super::page::Page;
use super::targets::normalize;

const RELATION_KEYS: [&str; 4] = ["extends", "requires", "contradicts", "supersedes"];

/// Every way to name one of the memory files, in lower case.
pub struct KnownNames(HashSet<String>);

impl KnownNames {
    pub fn of(memories: &[Memory]) -> Self {
        let mut names = Self(HashSet::new());

        for memory in memories {
            names.add(memory.name());
            if let Some(declared) = memory.declared_name() {
                names.add(&declared);
            }

            names.add_path(&memory.path);
            if let Some(without_ending) = memory.path.strip_suffix(".md") {
                names.add_path(without_ending);
            }
            if memory.kind == Kind::Skill
                && let Some((folder, _)) = memory.path.rsplit_once('/')
            {
                names.add_path(folder);
            }
        }

        names
    }

    fn add(&mut self, name: &str) {
        self.0.insert(name.to_lowercase());
    }

    /// Adds a path with all its tails: `a/b/c`, `b/c` and `c`.
    fn add_path(&mut self, path: &str) {
        self.add(path);
        for (slash, _) in path.match_indices('/') {
            self.add(&path[slash + 1..]);
        }
    }

    pub fn check_relations(&self, memory: &Memory, page: &Page) -> Vec<Issue> {
        let mut issues = Vec::new();

        for key in RELATION_KEYS {
            for target in page.list_field(key) {
                let is_url = target.contains("://");
                if is_url || self.resolves(&memory.path, &target) {
                    continue;
                }

                let message = format!("`{key}` names `{target}`, which is no memory file");
                let issue = Issue::new(Check::BrokenReference, &memory.path, message)
                    .at_line(line_of(page, key, &target))
                    .with_target(target);
                issues.push(issue);
            }
        }

        issues
    }

    /// Whether a target is a known name, or a path from the file `source` to a memory file.
    fn resolves(&self, source: &str, target: &str) -> bool {
        if self.0.contains(&target.trim_matches('/').to_lowercase()) {
            return true;
        }

        let from_file = normalize(&Path::new(source).with_file_name(target));
        self.0.contains(&from_file.to_string_lossy().to_lowercase())
    }
}

/// The first line from the key onwards that holds the target. Parsed YAML has no positions.
fn line_of(page: &Page, key: &str, target: &str) -> usize {
    let mut has_reached_key = false;

    for (index, line) in page.front_matter_source.lines().enumerate() {
        if line.to_lowercase().starts_with(key) {
            has_reached_key = true;
        }
        if has_reached_key && line.contains(target) {
            return index + 1;
        }
    }

    1
}
