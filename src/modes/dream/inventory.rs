//! Finds the memory files of a workspace, and tells their kind from their path.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::{self, FileType};
use std::io;
use std::path::{Path, PathBuf};

use super::issue::{Check, Issue};
use super::memory::Kind;
use crate::sys::files;

/// The root that is always searched. `dream.roots` names extra ones.
const DEFAULT_ROOT: &str = ".github";
/// The folders of a root that hold memory files.
const MEMORY_FOLDERS: [&str; 5] = ["skills", "instructions", "prompts", "agents", "commands"];
const SKIPPED_NAMES: [&str; 3] = ["node_modules", ".git", ".venv"];
const MAX_DEPTH: usize = 32;

/// The files that hold instructions for the whole repository, in lower case.
const REPOSITORY_INSTRUCTIONS: [&str; 4] = [
    "agents.md",
    "copilot-instructions.md",
    ".github/agents.md",
    ".github/copilot-instructions.md",
];

/// The kind of memory file that a path from the workspace's root names, if any.
pub fn kind_of(path: &str, extra_roots: &[String]) -> Option<Kind> {
    let path = path.to_lowercase();
    if REPOSITORY_INSTRUCTIONS.contains(&path.as_str()) {
        return Some(Kind::Companion);
    }

    if let Some(parts) = markdown_below(DEFAULT_ROOT, &path)
        && let Some(kind) = kind_in_any_root(&parts)
    {
        return Some(kind);
    }

    for root in extra_roots {
        if let Some(parts) = markdown_below(root, &path)
            && let Some(kind) = kind_in_extra_root(&parts)
        {
            return Some(kind);
        }
    }

    None
}

/// The parts of a lower-case path that follow `root`, if it names a markdown file in there.
fn markdown_below<'a>(root: &str, path: &'a str) -> Option<Vec<&'a str>> {
    if !path.ends_with(".md") {
        return None;
    }

    let rest = path.strip_prefix(&as_prefix(root).to_lowercase())?;
    Some(rest.split('/').collect())
}

fn kind_in_any_root(parts: &[&str]) -> Option<Kind> {
    match parts {
        ["skills", _, "skill.md"] => Some(Kind::Skill),
        ["skills", _, _, ..] => Some(Kind::Companion),
        ["instructions", .., file] if file.ends_with(".instructions.md") => Some(Kind::Instruction),
        ["prompts", .., file] if file.ends_with(".prompt.md") => Some(Kind::Prompt),
        ["agents", .., file] if file.ends_with(".agent.md") => Some(Kind::Agent),
        _ => None,
    }
}

/// Other assistants give their agents and commands no special ending.
fn kind_in_extra_root(parts: &[&str]) -> Option<Kind> {
    match parts {
        ["agents" | "commands", .., "readme.md"] => None,
        ["agents", .., _] => Some(Kind::Agent),
        ["commands", .., _] => Some(Kind::Prompt),
        _ => kind_in_any_root(parts),
    }
}

/// A folder as the start of the paths in it: `./a//b` gives `a/b/`, and `.` gives nothing.
fn as_prefix(folder: &str) -> String {
    let mut prefix = String::new();
    for part in folder.split('/') {
        if !part.is_empty() && part != "." {
            prefix.push_str(part);
            prefix.push('/');
        }
    }
    prefix
}

pub struct FoundFile {
    /// From the workspace's root.
    pub path: String,
    pub kind: Kind,
}

#[derive(Default)]
pub struct Scan {
    /// In the order of their paths. A file is here once, however many symlinks lead to it.
    pub files: Vec<FoundFile>,
    /// One for each folder that cannot be listed.
    pub issues: Vec<Issue>,
}

pub fn scan(workspace_root: &Path, extra_roots: &[String]) -> Scan {
    let mut walk = Walk {
        workspace_root,
        extra_roots,
        seen_folders: HashSet::new(),
        seen_files: HashSet::new(),
        scan: Scan::default(),
    };

    // Of the workspace's own folder only the files are wanted, so none of its folders is entered.
    walk.visit_root(DEFAULT_ROOT);
    walk.visit_root("");
    for root in extra_roots {
        walk.visit_root(root);
    }

    let mut scan = walk.scan;
    scan.files.sort_by(|one, other| one.path.cmp(&other.path));
    scan
}

/// A walk that follows symlinks. In its methods, `path` is the name from the workspace's root, and
/// `real` is the place on disk with every symlink resolved.
struct Walk<'a> {
    workspace_root: &'a Path,
    extra_roots: &'a [String],
    seen_folders: HashSet<PathBuf>,
    seen_files: HashSet<PathBuf>,
    scan: Scan,
}

impl Walk<'_> {
    fn visit_root(&mut self, root: &str) {
        for entry in files::children(&self.workspace_root.join(root)) {
            let name = files::name_of(&entry);
            let is_memory_folder =
                !root.is_empty() && MEMORY_FOLDERS.contains(&name.to_lowercase().as_str());
            if entry.is_dir() && !is_memory_folder {
                continue;
            }

            let path = format!("{}{name}", as_prefix(root));
            self.visit(path, &resolve_symlinks(entry), 0);
        }
    }

    fn visit(&mut self, path: String, real: &Path, depth: usize) {
        if real.is_dir() {
            self.visit_folder(&path, real, depth);
        } else {
            self.visit_file(path, real);
        }
    }

    fn visit_folder(&mut self, path: &str, real: &Path, depth: usize) {
        // A symlink to the workspace, or to a folder above it, would bring in everything.
        let holds_workspace = self.workspace_root.starts_with(real);
        if depth > MAX_DEPTH || holds_workspace {
            return;
        }

        let is_new = self.seen_folders.insert(real.to_owned());
        if !is_new {
            return;
        }

        let entries = match list_folder(real) {
            Ok(entries) => entries,
            Err(error) => {
                let issue = Issue::new(
                    Check::Unreadable,
                    path,
                    format!("cannot be listed: {error}"),
                );
                self.scan.issues.push(issue);
                return;
            }
        };

        for entry in entries {
            let inner_path = format!("{path}/{}", entry.name.to_string_lossy());
            let inner_real = real.join(entry.name);

            if entry.file_type.is_symlink() {
                self.visit(inner_path, &resolve_symlinks(inner_real), depth + 1);
            } else if entry.file_type.is_dir() {
                self.visit_folder(&inner_path, &inner_real, depth + 1);
            } else {
                self.visit_file(inner_path, &inner_real);
            }
        }
    }

    fn visit_file(&mut self, path: String, real: &Path) {
        let Some(kind) = kind_of(&path, self.extra_roots) else {
            return;
        };

        let is_new = self.seen_files.insert(real.to_owned());
        if is_new {
            self.scan.files.push(FoundFile { path, kind });
        }
    }
}

struct FolderEntry {
    name: OsString,
    file_type: FileType,
}

/// Symlinks come last, so that a file is first met under its own name.
fn list_folder(folder: &Path) -> io::Result<Vec<FolderEntry>> {
    let mut entries = Vec::new();
    for entry in fs::read_dir(folder)?.flatten() {
        let name = entry.file_name();
        if SKIPPED_NAMES.iter().any(|skipped| name == *skipped) {
            continue;
        }
        if let Ok(file_type) = entry.file_type() {
            entries.push(FolderEntry { name, file_type });
        }
    }

    entries.sort_by_cached_key(|entry| (entry.file_type.is_symlink(), entry.name.clone()));
    Ok(entries)
}

/// A symlink that leads nowhere stays as it is, to be reported when it is read.
fn resolve_symlinks(path: PathBuf) -> PathBuf {
    path.canonicalize().unwrap_or(path)
}
