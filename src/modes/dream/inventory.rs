//! Finds and reads the memory files.

use std::collections::HashSet;
use std::path::Path;

use super::page::Page;
use super::read_or_issue;
use super::report::{Check, Issue};
use crate::sys::files;

const HOME: &str = ".github";
const FOLDERS: [&str; 5] = ["skills", "instructions", "prompts", "agents", "commands"];
const DEEPEST: usize = 32;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Skill,
    Instruction,
    Prompt,
    Agent,
    /// Only its links are checked: a skill's other markdown, or instructions for the whole repository.
    Companion,
}

pub struct Memory {
    /// From the workspace's root.
    pub path: String,
    pub kind: Kind,
    pub page: Result<Page, Box<Issue>>,
}

impl Memory {
    pub fn read(root: &Path, path: String, kind: Kind) -> Self {
        Self {
            page: read_or_issue(root, &path).map(|text| Page::parse(&text.raw)),
            path,
            kind,
        }
    }

    /// A skill's folder, or another file's name without its endings.
    pub fn name(&self) -> &str {
        let mut parts = self.path.rsplit('/');
        let file = parts.next().unwrap_or_default();
        let without = |ending: &str| {
            file.len()
                .checked_sub(ending.len())
                .and_then(|at| file.split_at_checked(at))
                .filter(|(_, end)| end.eq_ignore_ascii_case(ending))
        };
        let stem = [".instructions.md", ".prompt.md", ".agent.md", ".md"]
            .into_iter()
            .find_map(without)
            .map_or(file, |(stem, _)| stem);
        if self.kind == Kind::Skill {
            parts.next().unwrap_or_default()
        } else {
            stem
        }
    }
}

/// What a path from the workspace's root is, if it is anything.
pub fn kind_of(path: &str, roots: &[String]) -> Option<Kind> {
    let path = path.to_lowercase();
    if [
        "agents.md",
        "copilot-instructions.md",
        ".github/agents.md",
        ".github/copilot-instructions.md",
    ]
    .contains(&path.as_str())
    {
        return Some(Kind::Companion);
    }
    let inside = |root: &str| {
        path.strip_prefix(&prefix_of(root).to_lowercase())
            .map(|rest| rest.split('/').collect::<Vec<_>>())
    };
    let by_layout = |parts: Vec<&str>, is_further: bool| match parts[..] {
        [.., file] if !file.ends_with(".md") => None,
        ["skills", _, "skill.md"] => Some(Kind::Skill),
        ["skills", _, _, ..] => Some(Kind::Companion),
        ["instructions", .., file] if file.ends_with(".instructions.md") => Some(Kind::Instruction),
        ["prompts", .., file] if file.ends_with(".prompt.md") => Some(Kind::Prompt),
        ["agents", .., file]
            if file.ends_with(".agent.md") || (is_further && file != "readme.md") =>
        {
            Some(Kind::Agent)
        }
        ["commands", .., file] if is_further && file != "readme.md" => Some(Kind::Prompt),
        _ => None,
    };
    inside(HOME)
        .and_then(|parts| by_layout(parts, false))
        .or_else(|| roots.iter().find_map(|root| by_layout(inside(root)?, true)))
}

fn prefix_of(root: &str) -> String {
    root.split('/')
        .filter(|part| !matches!(*part, "" | "."))
        .flat_map(|part| [part, "/"])
        .collect()
}

/// Each file once, however many symlinks lead to it; and an issue for each folder that cannot be listed.
pub fn scan(root: &Path, further: &[String]) -> (Vec<(String, Kind)>, Vec<Issue>) {
    let mut walk = Walk {
        root,
        further,
        folders: HashSet::new(),
        files: HashSet::new(),
        found: Vec::new(),
        issues: Vec::new(),
    };
    for layout in [HOME, ""]
        .into_iter()
        .chain(further.iter().map(String::as_str))
    {
        let is_layout = !layout.is_empty();
        for entry in files::children(&root.join(layout)) {
            let name = files::name_of(&entry);
            if !entry.is_dir() || (is_layout && FOLDERS.contains(&name.to_lowercase().as_str())) {
                walk.visit(
                    format!("{}{name}", prefix_of(layout)),
                    &entry.canonicalize().unwrap_or(entry),
                    0,
                );
            }
        }
    }
    walk.found.sort_by(|one, other| one.0.cmp(&other.0));
    (walk.found, walk.issues)
}

struct Walk<'a> {
    root: &'a Path,
    further: &'a [String],
    folders: HashSet<std::path::PathBuf>,
    files: HashSet<std::path::PathBuf>,
    found: Vec<(String, Kind)>,
    issues: Vec<Issue>,
}

impl Walk<'_> {
    fn visit(&mut self, path: String, real: &Path, depth: usize) {
        if !real.is_dir() {
            return self.add_file(path, real);
        }
        if depth > DEEPEST || self.root.starts_with(real) || !self.folders.insert(real.to_owned()) {
            return;
        }
        let entries = match std::fs::read_dir(real) {
            Ok(entries) => entries.flatten(),
            Err(error) => {
                return self.issues.push(Issue::new(
                    Check::Unreadable,
                    &path,
                    None,
                    format!("cannot be listed: {error}"),
                ));
            }
        };
        // Symlinks come last, so that a file is known by its own name.
        let mut entries: Vec<_> = entries
            .filter_map(|entry| Some((entry.file_type().ok()?, entry.file_name())))
            .collect();
        entries.sort_by(|one, other| {
            (one.0.is_symlink(), &one.1).cmp(&(other.0.is_symlink(), &other.1))
        });
        for (kind, name) in entries.into_iter().filter(|(_, name)| {
            !["node_modules", ".git", ".venv"]
                .iter()
                .any(|litter| name == litter)
        }) {
            let (inner, place) = (
                format!("{path}/{}", name.to_string_lossy()),
                real.join(name),
            );
            match kind {
                _ if kind.is_symlink() => {
                    self.visit(inner, &place.canonicalize().unwrap_or(place), depth + 1)
                }
                _ if kind.is_dir() => self.visit(inner, &place, depth + 1),
                _ => self.add_file(inner, &place),
            }
        }
    }

    fn add_file(&mut self, path: String, real: &Path) {
        if let Some(kind) = kind_of(&path, self.further)
            && self.files.insert(real.to_owned())
        {
            self.found.push((path, kind));
        }
    }
}
