//! `preflight dream`: checks the health of the files that coding assistants read.

mod config_checks;
pub mod due;
mod file_checks;
mod inventory;
pub mod page;
mod queue;
mod references;
mod renames;
mod repair;
pub mod report;
pub mod store;

use std::path::{Component, Path, PathBuf};

use rayon::prelude::*;

use crate::error::{Error, Result};
use crate::git::Git;
use crate::policy::{self, Policy};
use crate::sys::{self, files};
use inventory::Memory;
use report::{Check, Issue, SharedMemory, Snapshot};

pub struct Workspace {
    pub root: PathBuf,
    policy: policy::Dream,
}

impl Workspace {
    pub fn open(root: &Path) -> Result<Self> {
        if !root.is_dir() {
            return Err(
                Error::new(format!("the workspace {} is not a folder", root.display()))
                    .hint("check --workspace"),
            );
        }
        let root = root
            .canonicalize()
            .map_err(|error| Error::new(format!("cannot read {}: {error}", root.display())))?;
        Ok(Self {
            policy: Policy::dream_in(&root)?,
            root,
        })
    }

    /// A workspace need not be a repository, so git's failure is no answer, not an error.
    fn ask_git(&self, prepare: impl FnOnce(Git) -> Git) -> Option<Vec<String>> {
        prepare(
            Git::at(&self.root)
                .offline()
                .env("GIT_LITERAL_PATHSPECS", "1"),
        )
        .fields()
        .ok()
    }

    pub fn dream(&self, repair: bool, now: i64) -> Result<Snapshot> {
        let snapshot = self.examine(now)?;
        if !repair || snapshot.issues.iter().all(|issue| issue.fix.is_none()) {
            return Ok(snapshot);
        }
        let (repairs, failures) = repair::apply(&self.root, &snapshot.issues);
        let mut after = self.examine(now)?;
        after.repairs = repairs;
        after.notes.extend(failures);
        Ok(after)
    }

    fn examine(&self, now: i64) -> Result<Snapshot> {
        let (found, mut issues) = inventory::scan(&self.root, &self.policy.roots);
        let memories: Vec<Memory> = found
            .into_par_iter()
            .map(|(path, kind)| Memory::read(&self.root, path, kind))
            .collect();
        issues.extend(file_checks::check(&memories));
        let mut broken = references::check(&self.root, &memories);
        renames::suggest_fixes(self, &mut broken);
        references::excuse_generated(self, &mut broken);
        issues.extend(broken);
        issues.extend(config_checks::references(&self.root));
        let missing = self
            .policy
            .roots
            .iter()
            .filter(|folder| !self.root.join(folder).is_dir());
        let mut notes: Vec<_> = missing
            .map(|folder| format!("`dream.roots` names `{folder}`, which is not a folder here."))
            .collect();
        issues.extend(config_checks::brand(self, &mut notes)?);
        issues.extend(config_checks::versions(self)?);
        let review_queue = queue::read(self, now, &mut issues);
        sys::interrupt::check()?;
        let unconfigured = [
            (Check::Brand, self.policy.brand.forbidden.is_empty()),
            (Check::VersionDrift, self.policy.versions.is_empty()),
        ];
        let not_configured = unconfigured
            .into_iter()
            .filter(|(_, is_unset)| *is_unset)
            .map(|(check, _)| check)
            .collect();
        let mut snapshot = Snapshot::new(&self.root, now, &memories, issues, review_queue);
        snapshot.notes.extend(notes);
        Ok(Snapshot {
            not_configured,
            shared_memory: self.shared_memory(),
            ..snapshot
        })
    }

    fn shared_memory(&self) -> Option<SharedMemory> {
        let named = self
            .policy
            .memory_dir
            .as_ref()
            .map(|folder| self.root.join(sys::expand_home(folder.as_ref())));
        let folder =
            named.or_else(|| Some(PathBuf::from(sys::variable("OneDrive")?).join("AI-Memory")))?;
        let entries = walkdir::WalkDir::new(&folder)
            .into_iter()
            .flatten()
            .filter(|entry| entry.file_type().is_file());
        let times: Vec<_> = entries.map(|entry| files::modified(entry.path())).collect();
        let last_change = times
            .iter()
            .flatten()
            .max()
            .map(|time| crate::text::time::iso(*time));
        Some(SharedMemory {
            path: folder.to_string_lossy().into_owned(),
            exists: folder.is_dir(),
            files: times.len(),
            last_change,
        })
    }
}

/// Resolves `.` and `..` by the text alone, as a reader of links does.
fn normalize(path: &Path) -> PathBuf {
    let mut clean = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir if clean.file_name().is_some() => drop(clean.pop()),
            Component::CurDir => {}
            other => clean.push(other),
        }
    }
    clean
}

/// The text of a file, or the issue that it cannot be read.
fn read_or_issue(
    root: &Path,
    path: &str,
) -> std::result::Result<crate::text::decode::Text, Box<Issue>> {
    let unreadable = |why: String| {
        Box::new(Issue::new(
            Check::Unreadable,
            path,
            None,
            format!("cannot be read: {why}"),
        ))
    };
    let file = root.join(path);
    if !file.is_file() {
        return Err(unreadable(
            "it is not a regular file, or is a symlink that leads nowhere".into(),
        ));
    }
    let bytes =
        files::read(&file, files::TEXT_LIMIT).map_err(|error| unreadable(error.to_string()))?;
    crate::text::decode::Text::decode(&bytes.unwrap_or_default())
        .map_err(|error| unreadable(error.to_string()))
}
