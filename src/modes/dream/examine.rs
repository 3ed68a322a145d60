//! Runs every check on a workspace, and gathers what they find in a snapshot.

use rayon::prelude::*;

use super::issue::{Check, Issue};
use super::memory::Memory;
use super::report::Snapshot;
use super::workspace::Workspace;
use super::{
    brand, config_paths, file_checks, generated, inventory, mentions, queue, references, renames,
    repair, shared_memory, versions,
};
use crate::error::Result;
use crate::sys;

impl Workspace {
    /// Examines the workspace, and changes nothing.
    pub fn examine(&self, now: i64) -> Result<Snapshot> {
        run_checks(self, now)
    }

    /// Corrects the links that have a fix. The snapshot shows what is left after that.
    pub fn examine_and_repair(&self, now: i64) -> Result<Snapshot> {
        let before = self.examine(now)?;
        let has_fixes = before.issues.iter().any(|issue| issue.fix.is_some());
        if !has_fixes {
            return Ok(before);
        }

        let repaired = repair::apply(&self.root, &before.issues);

        let mut after = self.examine(now)?;
        after.repairs = repaired.repairs;
        after.notes.extend(repaired.failures);
        Ok(after)
    }
}

fn run_checks(workspace: &Workspace, now: i64) -> Result<Snapshot> {
    let root = &workspace.root;

    let scan = inventory::scan(workspace);
    let (ignored, memories): (Vec<Memory>, Vec<Memory>) = scan
        .files
        .into_par_iter()
        .map(|file| Memory::read(root, file.path, file.role))
        .partition(|memory| workspace.ignores(&memory.path));

    let mut issues = scan.issues;
    issues.extend(file_checks::check(&memories, &ignored));
    issues.extend(check_links(workspace, &memories));
    issues.extend(config_paths::check(root));

    let brand = brand::check(workspace)?;
    issues.extend(brand.issues);

    if workspace.is_on(Check::DeletedFile) {
        issues.extend(mentions::check(workspace, &memories));
    }
    if workspace.is_on(Check::VersionDrift) {
        issues.extend(versions::check(workspace)?);
    }

    let mut review_queue = None;
    if workspace.is_on(Check::ReviewQueue) {
        review_queue = queue::read(workspace, now, &mut issues);
    }

    issues.retain(|issue| workspace.is_on(issue.check) && !workspace.ignores(&issue.file));

    // An interrupted git looks like one that has no answer, so the findings may be incomplete.
    sys::interrupt::check()?;

    let mut snapshot = Snapshot::new(root, now, &memories, issues, review_queue);
    snapshot.notes.extend(notes_on_missing_roots(workspace));
    snapshot.notes.extend(brand.notes);
    snapshot.not_configured = unconfigured_checks(workspace);
    snapshot.turned_off = workspace.turned_off.clone();
    snapshot.shared_memory = shared_memory::describe(workspace);
    Ok(snapshot)
}

fn check_links(workspace: &Workspace, memories: &[Memory]) -> Vec<Issue> {
    let mut issues = references::check(&workspace.root, memories);
    renames::suggest_fixes(workspace, &mut issues);
    generated::downgrade_ignored_targets(workspace, &mut issues);
    issues
}

fn notes_on_missing_roots(workspace: &Workspace) -> Vec<String> {
    workspace
        .missing_roots
        .iter()
        .map(|folder| format!("`dream.roots` names `{folder}`, which is not a folder here."))
        .collect()
}

fn unconfigured_checks(workspace: &Workspace) -> Vec<Check> {
    let mut checks = Vec::new();
    if workspace.policy.brand.forbidden.is_empty() {
        checks.push(Check::Brand);
    }
    if workspace.policy.versions.is_empty() {
        checks.push(Check::VersionDrift);
    }
    checks
}
