//! Keeps trees that cannot have their own dependencies or LFS files out of a verdict, and says what
//! the others were given.

use std::collections::BTreeMap;

use super::change_set::ChangeSet;
use super::placement::Placement;
use super::report::SiblingStatus;
use super::wave_report::{ChangeStatus, Entry, WaveReport};
use crate::blame::check::Question;
use crate::blame::{ChangeId, Changes, Combination};
use crate::environment::dependencies::{Fit, Unfit};
use crate::error::Result;
use crate::lab::ScratchLab;
use crate::text;

const PACKAGES_NAMED: usize = 8;

/// Narrows a check to the trees that fit, and gives the notes for its report. Fails if the
/// candidate's own tree does not fit.
pub fn narrow_check(
    set: &ChangeSet<'_>,
    lab: &mut ScratchLab<'_>,
    question: &mut Question,
    placements: &mut BTreeMap<ChangeId, Placement>,
) -> Result<Vec<String>> {
    let candidate = question.candidate;
    let name = &set.change(candidate).name;
    let alone = Combination::only(candidate);
    let own = lab.fit(&alone)?.map_err(|unfit| unfit.error(name))?;

    let mut notes = Vec::new();
    notes.extend(about_additions(name, own.additions()));
    notes.extend(about_shortfall(name, &own));
    notes.extend(about_removals(set, lab, candidate)?);

    for sibling in question.siblings.clone() {
        let mut leave_out = |detail: String| {
            question.siblings.retain(|other| *other != sibling);
            let status = SiblingStatus::Skipped;
            placements.insert(sibling, Placement::LeftOut { status, detail });
        };

        if let Some(detail) = about_missing_files(lab, sibling)? {
            leave_out(detail);
            continue;
        }
        if !declares_differently(lab, sibling)? {
            continue;
        }

        match lab.fit(&alone.with(sibling))? {
            Ok(together) => {
                let mut additions = together.additions();
                additions.retain(|addition| !own.additions().contains(addition));
                notes.extend(about_additions(&set.change(sibling).name, additions));
            }
            Err(unfit) => leave_out(reason(&unfit)),
        }
    }

    // A green tree needs no base, unless the policy wants every silenced test to be found.
    if !question.rules.silencing_blocks
        && lab.suite.preparer.dependencies.is_some()
        && lab.edits_tests(candidate)?
        && let Err(unfit) = lab.fit(&Combination::BASE)?
    {
        notes.push(format!(
            "Nothing says whether this change silences tests, because the base {}.",
            unfit.summary()
        ));
    }
    Ok(notes)
}

/// Marks the changes of a wave that do not fit as skipped, and gives the others.
pub fn narrow_wave(
    set: &ChangeSet<'_>,
    lab: &mut ScratchLab<'_>,
    members: &Combination,
    report: &mut WaveReport,
) -> Result<Combination> {
    let mut fitting = Vec::new();
    let mut mentioned = Vec::new();

    for change in members.iter() {
        if let Some(detail) = about_missing_files(lab, change)? {
            skip(&mut report.changes[change.position()], detail);
            continue;
        }

        let fit = match lab.fit(&Combination::only(change))? {
            Ok(fit) => fit,
            Err(unfit) => {
                skip(&mut report.changes[change.position()], reason(&unfit));
                continue;
            }
        };
        fitting.push(change);

        let name = &set.change(change).name;
        if !mentioned.contains(&fit.fingerprint()) {
            mentioned.push(fit.fingerprint());
            report.notes.extend(about_additions(name, fit.additions()));
            report.notes.extend(about_shortfall(name, &fit));
        }
        report.notes.extend(about_removals(set, lab, change)?);
    }
    Ok(fitting.into_iter().collect())
}

/// The batch takes requirements that cannot be installed together for a conflict. This gives such a
/// change its true reason.
pub fn explain_exclusions(
    lab: &mut ScratchLab<'_>,
    landable: &Combination,
    report: &mut WaveReport,
) -> Result<()> {
    for (position, entry) in report.changes.iter_mut().enumerate() {
        if entry.status != ChangeStatus::ConflictsWithSibling {
            continue;
        }

        let change = ChangeId::at(position);
        let earlier: Combination = landable.iter().filter(|other| *other < change).collect();
        let together = earlier.with(change);
        if lab.composer.compose(&together)?.clean().is_some()
            && let Err(unfit) = lab.fit(&together)?
        {
            skip(
                entry,
                format!("together with the changes before it, {}", reason(&unfit)),
            );
        }
    }
    Ok(())
}

/// Says what the base was given, if it had to be run.
pub fn about_base(set: &ChangeSet<'_>, lab: &ScratchLab<'_>) -> Option<String> {
    let fit = lab.suite.preparer.dependencies.as_ref()?.fit_of_base()?;
    about_additions(&set.base.name, fit.additions())
}

fn skip(entry: &mut Entry, reason: String) {
    entry.set_status(ChangeStatus::Skipped, reason);
    entry.is_unfit = true;
}

fn reason(unfit: &Unfit) -> String {
    on_one_line(&unfit.cause)
}

fn on_one_line(cause: &str) -> String {
    let words: Vec<&str> = cause.split_whitespace().collect();
    text::shorten(&words.join(" "), 400)
}

/// Why the change's own LFS files cannot be had, as when its author never pushed them.
fn about_missing_files(lab: &mut ScratchLab<'_>, change: ChangeId) -> Result<Option<String>> {
    let Some(solo) = lab.composer.solo(change)?.clean() else {
        return Ok(None);
    };

    let cause = lab.suite.preparer.why_files_are_missing(&solo)?;
    Ok(cause.map(|cause| {
        on_one_line(&format!(
            "has a file in Git LFS that cannot be downloaded: {cause}"
        ))
    }))
}

fn declares_differently(lab: &mut ScratchLab<'_>, change: ChangeId) -> Result<bool> {
    if lab.suite.preparer.dependencies.is_none() {
        return Ok(false);
    }

    let solo = lab.commit(&Combination::only(change))?;
    let dependencies = lab.suite.preparer.dependencies.as_ref();
    Ok(dependencies.is_some_and(|dependencies| dependencies.differs_from_base(&solo)))
}

fn about_additions(tree: &str, additions: Vec<String>) -> Option<String> {
    if additions.is_empty() {
        return None;
    }

    let listed = text::some_of(&additions, PACKAGES_NAMED);
    Some(format!(
        "Installed for {tree}, in a layer above your environment: {listed}."
    ))
}

fn about_shortfall(tree: &str, fit: &Fit) -> Option<String> {
    let shortfall = fit.shortfall.as_ref()?;
    Some(format!(
        "The checkout declares other dependencies than the base. {tree} {shortfall}, so it ran without."
    ))
}

fn about_removals(
    set: &ChangeSet<'_>,
    lab: &mut ScratchLab<'_>,
    change: ChangeId,
) -> Result<Option<String>> {
    if !declares_differently(lab, change)? {
        return Ok(None);
    }

    let solo = lab.commit(&Combination::only(change))?;
    let mut removed = Vec::new();
    if let Some(dependencies) = &lab.suite.preparer.dependencies {
        removed.extend(
            dependencies
                .removed_packages(&solo)?
                .iter()
                .map(|name| format!("`{name}`")),
        );
    }
    if removed.is_empty() {
        return Ok(None);
    }

    Ok(Some(format!(
        "{} removes the requirement of {}. Nothing is uninstalled, so code that still imports it can pass here.",
        set.change(change).name,
        text::some_of(&removed, PACKAGES_NAMED)
    )))
}
