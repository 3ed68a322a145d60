//! Checks the fields of the front matter that name other memory files, such as `requires`.

use std::collections::HashSet;
use std::path::Path;

use super::issue::{Check, Issue};
use super::layout::{Kind, Origin};
use super::memory::Memory;
use super::page::Page;
use super::targets::normalize;

const RELATION_KEYS: [&str; 4] = ["extends", "requires", "contradicts", "supersedes"];

/// Every way to name one of the memory files, in lower case.
pub struct KnownNames(HashSet<String>);

impl KnownNames {
    pub fn of<'a>(memories: impl Iterator<Item = &'a Memory>) -> Self {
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
            if memory.role.kind == Kind::Skill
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

                // In other assistants' files, `requires` often lists programs to install.
                let may_be_program = key == "requires"
                    && memory.role.origin == Origin::Discovered
                    && !target.ends_with(".md");

                if is_url || may_be_program || self.resolves(&memory.path, &target) {
                    continue;
                }

                let message = format!("`{key}` names `{target}`, which is no memory file");
                let issue = Issue::new(Check::BrokenReference, &memory.path, message)
                    .at_line(page.line_of_field(key, &target))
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
