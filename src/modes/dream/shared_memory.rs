//! Describes the folder of notes that a user shares between projects.

use std::path::{Path, PathBuf};

use serde::Serialize;
use walkdir::WalkDir;

use super::workspace::Workspace;
use crate::sys::{self, env, files};
use crate::text::time;

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct SharedMemory {
    pub path: String,
    pub exists: bool,
    pub files: usize,
    pub last_change: Option<String>,
}

/// `None` if neither the policy nor the environment names such a folder.
pub fn describe(workspace: &Workspace) -> Option<SharedMemory> {
    let folder = locate(workspace)?;

    let mut file_count = 0;
    let mut last_change = None;
    for entry in WalkDir::new(&folder).into_iter().flatten() {
        if entry.file_type().is_file() {
            file_count += 1;
            last_change = last_change.max(files::modified(entry.path()));
        }
    }

    Some(SharedMemory {
        path: folder.to_string_lossy().into_owned(),
        exists: folder.is_dir(),
        files: file_count,
        last_change: last_change.map(time::iso),
    })
}

fn locate(workspace: &Workspace) -> Option<PathBuf> {
    if let Some(folder) = &workspace.policy.memory_dir {
        return Some(workspace.root.join(sys::expand_home(Path::new(folder))));
    }

    let one_drive = env::variable(env::ONE_DRIVE)?;
    Some(Path::new(&one_drive).join("AI-Memory"))
}
