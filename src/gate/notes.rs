//! What a reader should know beside the verdict.

use super::change::Change;
use super::report::Report;
use crate::blame::check::{Judgement, Question};
use crate::blame::finding::{Class, Finding};
use crate::blame::run::Seen;
use crate::environment::Preparer;
use crate::error::Result;
use crate::git::Commit;
use crate::git::store::{Edit, Store};
use crate::lab::compose::Composer;
use crate::policy::Policy;
use crate::python::layout;
use crate::text;

/// A change's name, with the paths that it edits.
pub type Edits = Vec<(String, Vec<String>)>;

pub fn edits_of(
    composer: &mut Composer<'_>,
    changes: &[Change],
    question: &Question,
) -> Result<Edits> {
    edits_by(
        composer,
        changes,
        &[&[question.candidate], &question.siblings[..]].concat(),
    )
}

pub fn edits_by(
    composer: &mut Composer<'_>,
    changes: &[Change],
    wanted: &[usize],
) -> Result<Edits> {
    wanted
        .iter()
        .map(|at| {
            Ok((
                changes[*at].name.clone(),
                composer
                    .edits(*at)?
                    .iter()
                    .map(|edit| edit.path.clone())
                    .collect(),
            ))
        })
        .collect()
}

/// Whether these edits could stop an existing test from running.
pub fn could_silence(store: &Store, base: &Commit, solo: &Commit, edits: &[Edit]) -> Result<bool> {
    for edit in edits {
        let name = layout::file_name(&edit.path);
        if name == "conftest.py"
            || (edit.status != 'A' && layout::is_test_code(&edit.path))
            || name.trim_start_matches('.').starts_with("pytest.")
        {
            return Ok(true);
        }
        if ["pyproject.toml", "tox.ini", "setup.cfg"].contains(&name) {
            let read = |commit| {
                store
                    .file(commit, &edit.path)
                    .map(|bytes| String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned())
            };
            if layout::pytest_settings(&read(base)?) != layout::pytest_settings(&read(solo)?) {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

pub fn about(
    report: &Report,
    judgement: &Judgement,
    preparer: &Preparer<'_>,
    policy: &Policy,
    edits: &Edits,
) -> Vec<String> {
    let mut notes = about_environment(preparer, policy, edits);
    notes.extend(about_debt(&judgement.findings, judgement.suite_size));
    let on_base = |failure: &&super::report::Failure| {
        failure.evidence.iter().any(|seen| {
            seen.changes.is_empty() && matches!(seen.result, Seen::Skipped | Seen::NotRun)
        })
    };
    let never_ran: Vec<_> = report
        .failures
        .iter()
        .filter(|failure| failure.blocks)
        .filter(on_base)
        .map(|failure| format!("`{}`", failure.id))
        .collect();
    if !never_ran.is_empty() {
        notes.push(format!(
            "The base never ran {}, so the fault may be older than this change.",
            text::some_of(&never_ran, 3)
        ));
    }
    let deferred = report
        .failures
        .iter()
        .filter(|failure| failure.class == Class::CrossWaveInteraction && !failure.blocks);
    for culprits in deferred
        .map(|failure| &failure.culprits[1..])
        .collect::<std::collections::BTreeSet<_>>()
    {
        notes.push(format!(
            "This change interacts with {}. The policy blocks only the newest of them.",
            culprits.join(", ")
        ));
    }
    if !report.silenced.is_empty() {
        notes.push(format!(
            "This change silences {} that the base runs.",
            text::count(report.silenced.len(), "test")
        ));
    }
    notes
}

pub fn about_debt(findings: &[Finding], suite_size: usize) -> Option<String> {
    let debt = findings
        .iter()
        .filter(|finding| finding.class == Class::PreExistingDebt)
        .count();
    (debt * 10 > suite_size).then(|| {
        format!(
            "The base fails {debt} of {} too. The environment may be at fault.",
            text::count(suite_size, "test")
        )
    })
}

pub fn about_environment(preparer: &Preparer<'_>, policy: &Policy, edits: &Edits) -> Vec<String> {
    let mut notes = Vec::new();
    if !preparer.directory.is_empty() && policy.pytest.directory.is_none() {
        notes.push(format!(
            "pytest ran in `{}`, the project that holds all the tests.",
            preparer.directory
        ));
    }
    notes.extend(
        preparer
            .carried
            .unmatched
            .iter()
            .map(|pattern| format!("`carry` names `{pattern}`, which the checkout does not have.")),
    );
    let editors = |is_wanted: &dyn Fn(&str) -> bool| {
        let found: Vec<_> = edits
            .iter()
            .filter_map(|(name, paths)| {
                Some(format!(
                    "`{}` in {name}",
                    paths.iter().find(|path| is_wanted(path))?
                ))
            })
            .collect();
        (!found.is_empty()).then(|| text::some_of(&found, 3))
    };
    if policy.setup.is_none() && !policy.pytest.is_off {
        let stale = editors(&layout::is_dependency_file);
        notes.extend(stale.map(|files| {
            format!("The environment may be stale: dependency files changed ({files}) and nothing was reinstalled.")
        }));
    }
    let stale = editors(&|source| {
        preparer
            .carried
            .paths()
            .any(|built| layout::is_built_from(built, source))
    });
    notes.extend(stale.map(|files| format!("Built files were copied from the checkout and not rebuilt, although their sources changed ({files}). `setup` can rebuild them.")));
    notes
}
