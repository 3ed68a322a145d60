//! What a reader should know beside the verdict.

use std::collections::BTreeSet;

use super::change_set::ChangeSet;
use super::report::{Failure, Report};
use super::siblings;
use crate::blame::finding::{Class, Finding};
use crate::blame::run::Seen;
use crate::blame::{ChangeId, Combination};
use crate::environment::{Preparer, Projects, dependencies};
use crate::error::Result;
use crate::policy::{Policy, Source};
use crate::python::layout;
use crate::text;

const EXAMPLES: usize = 3;

pub fn about_check(report: &Report) -> Vec<String> {
    let mut notes = Vec::new();

    let never_ran: Vec<String> = report
        .failures
        .iter()
        .filter(|failure| failure.blocks && never_ran_on_base(failure))
        .map(|failure| format!("`{}`", failure.id))
        .collect();
    if !never_ran.is_empty() {
        let tests = text::some_of(&never_ran, EXAMPLES);
        notes.push(format!(
            "The base never ran {tests}, so the fault may be older than this change."
        ));
    }

    // The candidate is the first culprit of each interaction.
    let blocked_instead: BTreeSet<&[String]> = report
        .failures
        .iter()
        .filter(|failure| failure.class == Class::CrossWaveInteraction && !failure.blocks)
        .map(|failure| &failure.culprits[1..])
        .collect();
    for partners in blocked_instead {
        let partners = partners.join(", ");
        notes.push(format!(
            "This change interacts with {partners}. The policy blocks only the newest of them."
        ));
    }

    if !report.silenced.is_empty() {
        let tests = text::count(report.silenced.len(), "test");
        notes.push(format!("This change silences {tests} that the base runs."));
    }

    notes
}

fn never_ran_on_base(failure: &Failure) -> bool {
    let mut on_base = failure
        .evidence
        .iter()
        .filter(|observation| observation.changes.is_empty());
    on_base.any(|observation| matches!(observation.result, Seen::Skipped | Seen::NotRun))
}

/// A base that fails over a tenth of its tests is more likely to lack a service than to be that bad.
pub fn about_debt(findings: &[Finding], suite_size: usize) -> Option<String> {
    let debt = findings
        .iter()
        .filter(|finding| finding.class == Class::PreExistingDebt)
        .count();
    if debt * 10 <= suite_size {
        return None;
    }

    let tests = text::count(suite_size, "test");
    Some(format!(
        "The base fails {debt} of {tests} too. The environment may be at fault."
    ))
}

/// `names` are the changes whose exact checks did not fit in the budget.
pub fn about_unchecked(names: &[String]) -> Option<String> {
    if names.is_empty() {
        return None;
    }

    let names = text::some_of(names, EXAMPLES);
    Some(format!(
        "The budget left no time for an exact check of {names}."
    ))
}

/// Says where a wave that found no change has looked.
pub fn about_no_change(set: &ChangeSet<'_>, policy: &Policy) -> Result<String> {
    let looked = if set.gate.options.sibling.is_empty() {
        match siblings::source(set.gate, &policy.siblings)? {
            Source::Github => "preflight looked at the open pull requests on GitHub",
            Source::Worktrees => "preflight looked at the worktrees of this repository",
            Source::Auto | Source::None => "The search for siblings is turned off",
        }
    } else {
        "preflight looked only at what was named"
    };

    Ok(format!(
        "{looked}. `--sibling` takes branches or a glob: `--sibling '*'` names every branch."
    ))
}

/// A wave of the worktrees would otherwise pass for one of all the work in the repository.
pub fn about_other_branches(set: &ChangeSet<'_>, policy: &Policy) -> Result<Option<String>> {
    let is_of_worktrees = set.gate.options.sibling.is_empty()
        && siblings::source(set.gate, &policy.siblings)? == Source::Worktrees;
    if !is_of_worktrees {
        return Ok(None);
    }

    let mut others = Vec::new();
    for branch in set.gate.repo().branches_ahead_of(&set.base.commit.id)? {
        let is_in_wave = set
            .ids()
            .any(|id| set.change(id).branch.as_ref() == Some(&branch));
        if !is_in_wave && set.base.branch.as_ref() != Some(&branch) {
            others.push(format!("`{branch}`"));
        }
    }
    if others.is_empty() {
        return Ok(None);
    }

    let others = text::some_of(&others, EXAMPLES);
    Ok(Some(format!(
        "This wave holds only the worktrees, and so leaves out {others}. `--sibling` takes \
         branches or a glob."
    )))
}

pub fn about_environment(
    set: &mut ChangeSet<'_>,
    preparer: &Preparer<'_>,
    policy: &Policy,
    tested: &Combination,
    candidate: Option<ChangeId>,
) -> Result<Vec<String>> {
    let mut notes = Vec::new();

    if policy.pytest.directory.is_empty() {
        notes.extend(about_detected(&preparer.projects));
    }
    for pattern in &preparer.carried.unmatched {
        notes.push(format!(
            "`carry` names `{pattern}`, which the checkout does not have."
        ));
    }

    let unexplained: Vec<String> = preparer
        .carried
        .unexplained()
        .map(|path| format!("`{path}`"))
        .collect();
    if !unexplained.is_empty() {
        let files = text::some_of(&unexplained, EXAMPLES);
        notes.push(format!(
            "The tests ran with files that git ignores, copied from the checkout: {files}. Commit \
             any that is source code, and list the others under `carry`."
        ));
    }

    let mut changes = tested.changes().to_vec();
    changes.sort_by_key(|change| Some(*change) != candidate);

    let installs_nothing = policy.setup.is_none() && !policy.pytest.is_off;
    if installs_nothing
        && let Some(files) = edited_files(set, &changes, layout::is_foreign_dependency_file)?
    {
        notes.push(format!(
            "The environment may be stale: dependency files changed ({files}) and nothing was reinstalled."
        ));
    }

    // A tree in which a compiled source differs from the checkout's is not run at all.
    let is_source_of_carried = |source: &str| {
        !dependencies::could_be_source(source)
            && preparer
                .carried
                .paths()
                .any(|built| layout::is_built_from(built, source))
    };
    if let Some(files) = edited_files(set, &changes, is_source_of_carried)? {
        notes.push(format!(
            "Built files were copied from the checkout and not rebuilt, although their sources \
             changed ({files}). `setup` can rebuild them."
        ));
    }

    Ok(notes)
}

fn about_detected(projects: &Projects) -> Option<String> {
    if let [only] = projects.folders.as_slice() {
        return (only != layout::TOP)
            .then(|| format!("pytest ran in `{only}`, the project that holds all the tests."));
    }

    // Leaving these out is a guess, which the reader may want to correct.
    let samples: Vec<String> = projects
        .left_out
        .iter()
        .map(|folder| layout::describe_folder(folder))
        .collect();
    (!samples.is_empty()).then(|| {
        format!(
            "Taken for examples or fixtures, and not run: {}. `pytest.directory` can list the projects.",
            text::some_of(&samples, EXAMPLES)
        )
    })
}

/// Names the first matching file of each change, as in "`setup.py` in #12".
fn edited_files(
    set: &mut ChangeSet<'_>,
    changes: &[ChangeId],
    matches: impl Fn(&str) -> bool,
) -> Result<Option<String>> {
    let mut found = Vec::new();
    for &change in changes {
        let name = set.change(change).name.clone();
        if let Some(edit) = set
            .composer
            .edits(change)?
            .iter()
            .find(|edit| matches(&edit.path))
        {
            found.push(format!("`{}` in {name}", edit.path));
        }
    }

    if found.is_empty() {
        return Ok(None);
    }
    Ok(Some(text::some_of(&found, EXAMPLES)))
}
