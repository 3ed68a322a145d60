//! Finds the memory files of a workspace.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::{self, FileType};
use std::io;
use std::path::{Path, PathBuf};

use super::issue::{Check, Issue};
use super::layout::{self, Layout, Role, Root};
use super::project_files::is_foreign;
use super::workspace::Workspace;
use crate::sys::files;

const MAX_DEPTH: usize = 32;

pub struct FoundFile {
    /// From the workspace's root.
    pub path: String,
    pub role: Role,
}

#[derive(Default)]
pub struct Scan {
    /// In the order of their paths. A file is here once, however many symlinks lead to it.
    pub files: Vec<FoundFile>,
    /// One for each folder that cannot be listed.
    pub issues: Vec<Issue>,
}

pub fn scan(workspace: &Workspace) -> Scan {
    let mut walk = Walk {
        workspace_root: &workspace.root,
        layout: &workspace.layout,
        seen_folders: HashSet::new(),
        seen_files: HashSet::new(),
        scan: Scan::default(),
    };

    for path in guides(workspace) {
        let real = resolve_symlinks(workspace.root.join(&path));
        walk.visit_file(path, &real);
    }
    for root in &workspace.layout.roots {
        walk.visit_root(root);
    }

    let mut scan = walk.scan;
    scan.files.sort_by(|one, other| one.path.cmp(&other.path));
    scan
}

/// The files such as `AGENTS.md`, which lie outside the roots. One is often a symlink to another,
/// so symlinks come last.
fn guides(workspace: &Workspace) -> Vec<String> {
    // Those at the top are read even if git ignores them.
    let top_files = files::children(&workspace.root);
    let mut paths: Vec<String> = top_files.iter().map(|file| files::name_of(file)).collect();
    paths.extend(workspace.project_files.iter().cloned());

    paths.retain(|path| {
        let file = || workspace.root.join(path).symlink_metadata();
        layout::is_guide(path) && file().is_ok_and(|metadata| !metadata.is_dir())
    });
    paths.sort_by_cached_key(|path| workspace.root.join(path).is_symlink());
    paths
}

/// A walk that follows symlinks. In its methods, `path` is the name from the workspace's root, and
/// `real` is the place on disk with every symlink resolved.
struct Walk<'a> {
    workspace_root: &'a Path,
    layout: &'a Layout,
    seen_folders: HashSet<PathBuf>,
    seen_files: HashSet<PathBuf>,
    scan: Scan,
}

impl Walk<'_> {
    fn visit_root(&mut self, root: &Root) {
        for entry in files::children(&self.workspace_root.join(&root.prefix)) {
            let name = files::name_of(&entry);
            if entry.is_dir() && !root.has_memory_folder(&name) {
                continue;
            }

            let path = format!("{}{name}", root.prefix);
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
        let Some(role) = self.layout.role_of(&path) else {
            return;
        };

        let is_new = self.seen_files.insert(real.to_owned());
        if is_new {
            self.scan.files.push(FoundFile { path, role });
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
        if is_foreign(&name.to_string_lossy()) {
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
